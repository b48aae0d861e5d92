use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use dip_sandbox::sandbox;

use super::{CLEAN, untimed, with};

fn doubled(text: &str) -> String {
    format!("{text}    Build -> Test\n")
}

#[test]
fn unsafe_fixes_wait_to_be_asked_for() {
    let sandbox = with(doubled(&untimed()));
    let stderr = sandbox.dip(&["lint", "--fix"]).exits(0).stderr;
    assert!(
        stderr.ends_with("Fixed 1. Found 1 warning in 1 file. --unsafe-fixes mends 1.\n"),
        "{stderr}"
    );
    assert_eq!(sandbox.read("flow.dip"), untimed());
    sandbox.dip(&["lint", "--unsafe-fixes"]).exits(0);
    assert_eq!(sandbox.read("flow.dip"), CLEAN.replacen("5s", "30s", 1));
}

#[test]
fn a_diff_writes_nothing_and_fails_if_it_has_changes() {
    let sandbox = with(doubled(CLEAN));
    let diff = sandbox.dip(&["lint", "--diff"]).exits(1).stdout;
    assert!(
        diff.starts_with("--- flow.dip\n+++ flow.dip\n") && diff.ends_with("-    Build -> Test\n")
    );
    assert_eq!(sandbox.read("flow.dip"), doubled(CLEAN));
    assert_eq!(with(CLEAN).dip(&["lint", "--diff"]).exits(0).stdout, "");
}

#[test]
fn stdin_is_fixed_to_stdout() {
    assert_eq!(
        sandbox!().dip_with_input(&["lint", "--fix", "-"], doubled(CLEAN)).exits(0).stdout,
        CLEAN
    );
}

#[test]
fn a_fixed_file_keeps_its_encoding_its_line_ends_its_mode_and_its_links() {
    let saved = |text: &str| -> Vec<u8> {
        format!("\u{feff}# é\n{text}")
            .replace('\n', "\r\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    };
    let sandbox = with(saved(&untimed()));
    let path = sandbox.path("flow.dip");
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    symlink("flow.dip", sandbox.path("link.dip")).unwrap();
    sandbox.dip(&["lint", "--unsafe-fixes", "link.dip"]).exits(0);
    assert_eq!(fs::read(&path).unwrap(), saved(&CLEAN.replacen("5s", "30s", 1)));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(sandbox.path("link.dip").is_symlink());
}

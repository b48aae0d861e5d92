use dip_sandbox::sandbox;
use insta::assert_snapshot;

use super::{CLEAN, untimed, with};

/// A fix, a related place and a finding in an included file, under a name that needs escaping.
fn lint_as(format: &str) -> String {
    let text = untimed().replace("command: echo tested", "command_file: test.sh");
    let sandbox = sandbox!();
    sandbox.write("a, b/flow.dip", text).write("a, b/test.sh", "echo é; echo ${inputs.100%}\n");
    let output = sandbox.dip(&["lint", "--format", format]).exits(1);
    (output.stdout + &output.stderr).replace(env!("CARGO_PKG_VERSION"), "VERSION")
}

#[test]
fn each_format() {
    for format in ["text", "concise", "json", "sarif", "github"] {
        assert_snapshot!(format, lint_as(format));
    }
}

#[test]
fn check_prints_one_compact_line_and_nothing_on_stderr() {
    let clean = with(CLEAN).dip(&["check", "flow.dip"]).exits(0);
    let expected = r#"{"valid":true,"errors":0,"warnings":0,"diagnostics":[],"suggested_actions":[],"file":"flow.dip"}"#;
    assert_eq!(clean.stdout, format!("{expected}\n"));
    let warned = with(untimed()).dip(&["check", "flow.dip"]).exits(0);
    assert_eq!(warned.stderr, "");
    assert_eq!(warned.json()["diagnostics"][0]["line"], 5);
    assert_eq!(warned.json()["suggested_actions"][0], "Add `timeout: 30s`");
    assert_eq!(with(CLEAN).dip(&["check", "--format", "text"]).stdout, "check passed\n");
}

#[test]
fn a_files_control_characters_never_reach_the_terminal() {
    let sandbox = with(CLEAN.replace("timeout: 5s", "timeout: \x1b]0;x\x07\u{9b}2J\u{2028}"))
        .env("CLICOLOR_FORCE", "1");
    for format in ["text", "concise", "github"] {
        let output = sandbox.dip(&["lint", "--format", format]).exits(1);
        let shown = output.stdout + &output.stderr;
        assert!(
            shown.contains("DIP000")
                && !shown.contains("\x1b]")
                && !shown.contains(['\x07', '\u{9b}']),
            "{shown:?}"
        );
    }
}

#[test]
fn a_very_long_line_is_named_and_not_shown() {
    let stderr = with(CLEAN.replacen("5s", &"x".repeat(100_000), 1)).dip(&["lint"]).exits(1).stderr;
    assert!(stderr.contains("flow.dip:6:14") && stderr.len() < 1_000, "{stderr}");
}

#[test]
fn a_place_in_a_second_file_is_right_after_text_that_is_not_ascii() {
    for width in [1, 40, 41, 42] {
        let flow = CLEAN.replace("command: echo tested", "command_file: test.sh");
        let sandbox = with(format!("# {}\n{flow}", "─".repeat(width)));
        sandbox.write("test.sh", "# é\necho ${inputs.absent}\n");
        let stderr = sandbox.dip(&["lint"]).exits(1).stderr;
        assert!(stderr.contains("test.sh:2:") && stderr.contains("flow.dip:12:19"), "{stderr}");
    }
}

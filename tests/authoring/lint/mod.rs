//! `dip lint`, `check`, `validate`, `parse` and `explain`, from outside.

mod fixing;
mod formats;
mod reading;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use dip_sandbox::{Output, Sandbox, sandbox, wait_until};

const CLEAN: &str = "\
workflow Ship
  start: Build
  exit: Test

  tool Build
    timeout: 5s
    command: echo built

  tool Test
    timeout: 5s
    command: echo tested

  edges
    Build -> Test
";

/// One warning, DIP111, on line 5.
fn untimed() -> String {
    CLEAN.replacen("    timeout: 5s\n", "", 1)
}

/// One error, DIP003, and what follows from it.
fn misspelt() -> String {
    CLEAN.replace("-> Test", "-> Tset")
}

fn with(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("flow.dip", text);
    sandbox
}

fn files_checked(output: &Output) -> Vec<String> {
    output.json_lines().iter().map(|line| line["file"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn errors_fail_and_warnings_fail_only_if_denied() {
    let clean = with(CLEAN).dip(&["lint", "--deny-warnings"]).exits(0);
    assert_eq!(clean.stdout + &clean.stderr, "");
    for command in ["lint", "check"] {
        with(untimed()).dip(&[command]).exits(0);
        with(untimed()).dip(&[command, "flow.dip", "--deny-warnings"]).exits(1);
        with(misspelt()).dip(&[command]).exits(1);
        with(CLEAN).dip(&[command, "--format", "svg"]).exits(2);
    }
}

#[test]
fn a_directory_is_walked_in_order_without_what_is_ignored() {
    let sandbox = sandbox!();
    let names =
        "z.dip a/b.dip a/a.dip built/x.dip .tracker/x.dip vendor/lib/x.dip drafts/x.dip x.txt";
    names.split(' ').for_each(|name| _ = sandbox.write(name, CLEAN));
    sandbox.write(".gitignore", "built\n").write("dip.toml", include_str!("fixtures/dip.toml"));
    assert_eq!(files_checked(&sandbox.dip(&["check"])), ["a/a.dip", "a/b.dip", "z.dip"]);
    let named = sandbox.dip(&["check", "drafts/x.dip", "a", "./a/b.dip"]);
    assert_eq!(files_checked(&named), ["drafts/x.dip", "a/a.dip", "a/b.dip"]);
}

#[test]
fn checking_nothing_is_not_a_pass() {
    assert_eq!(sandbox!().dip(&["lint"]).exits(1).stderr, "error: found no .dip file\n");
    let missing = sandbox!().dip(&["check", "gone.dip"]).exits(1).json();
    assert_eq!(missing["diagnostics"][0]["message"], "`gone.dip` does not exist");
}

#[test]
fn the_nearest_settings_set_levels_and_add_models() {
    let agent =
        "agent Test\n    provider: anthropic\n    model: claude-house-1\n    prompt: Test it.";
    let text = untimed().replace("tool Test\n    timeout: 5s\n    command: echo tested", agent);
    let sandbox = sandbox!();
    sandbox.write("flows/flow.dip", text);
    let found = |args: &[&str]| {
        let output = sandbox
            .command(&[&["lint", "--format", "concise"], args].concat())
            .current_dir(sandbox.path("flows"))
            .output();
        let stdout = Output::from(output.unwrap()).stdout;
        stdout.lines().map(|line| line.split(": ").nth(1).unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(found(&[]), ["warning[DIP111]", "warning[DIP108]"]);
    assert_eq!(found(&["--extra-models", "anthropic:claude-house-1"]), ["warning[DIP111]"]);
    sandbox.write("dip.toml", include_str!("fixtures/dip.toml"));
    assert_eq!(found(&[]), ["error[DIP111]"]);
    sandbox.write("flows/dip.toml", "");
    assert_eq!(found(&[]), ["warning[DIP111]", "warning[DIP108]"]);
}

#[test]
fn validate_reports_only_what_matters_to_a_run() {
    let passed = with(untimed()).dip(&["validate", "flow.dip"]).exits(0);
    assert_eq!((&*passed.stdout, &*passed.stderr), ("validation passed\n", ""));
    let failed = with(misspelt()).dip(&["validate", "flow.dip"]).exits(1);
    assert!(failed.stdout.is_empty() && failed.stderr.contains("error[DIP003]"));
    let calls = CLEAN.replace(
        "tool Test\n    timeout: 5s\n    command: echo tested",
        "subgraph Test\n    ref: gone.dip",
    );
    assert!(with(calls).dip(&["validate"]).exits(0).stderr.contains("warning[DIP126]"));
}

#[test]
fn explain_takes_a_code_in_any_case_or_a_name() {
    let sandbox = sandbox!();
    insta::assert_snapshot!(sandbox.dip(&["explain", "dip111"]).exits(0).stdout);
    assert_eq!(
        sandbox.dip(&["explain", "no-timeout", "--format", "json"]).json()["code"],
        "DIP111"
    );
    assert!(sandbox.dip(&["explain", "DIP999"]).exits(1).stderr.contains("DIP165, TRK101"));
    assert!(
        sandbox.dip(&["explain"]).stdout.contains("DIP111  warning  A tool has no `timeout`\n")
    );
}

#[test]
fn watching_sees_an_edit_an_included_file_and_a_new_workflow() {
    let sandbox = with(CLEAN.replace("command: echo built", "command_file: build.sh"));
    sandbox.write("build.sh", "echo built");
    let log = sandbox.home().join("log");
    let mut command = sandbox.command(&["lint", "--watch"]);
    let mut watcher = Ended(command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap());
    let sees = |text: &str| wait_until(text, || fs::read_to_string(&log).unwrap().contains(text));
    sees("Found nothing in 1 file.");
    sandbox.write("build.sh", "if true");
    sees("warning[DIP123]");
    sandbox.write("flow.dip", untimed());
    sees("warning[DIP111]");
    sandbox.write("new.dip", misspelt());
    sees("error[DIP003]");
    assert!(watcher.0.try_wait().unwrap().is_none());
}

/// Ends the process even if the test fails.
struct Ended(std::process::Child);

impl Drop for Ended {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_file_on_path_is_a_program_only_if_it_can_be_run() {
    let sandbox = with(CLEAN.replace("echo built", "builder --all"));
    let directory = sandbox.path("bin").display().to_string();
    let sandbox = sandbox.env("PATH", directory);
    sandbox.write("bin/builder", "#!/bin/sh\n");
    let is_missed = || {
        let output = sandbox.dip(&["lint", "--format", "json"]).exits(0);
        output.stdout.contains("`builder` is not installed")
    };
    assert!(is_missed());
    fs::set_permissions(sandbox.path("bin/builder"), Permissions::from_mode(0o755)).unwrap();
    assert!(!is_missed());
}

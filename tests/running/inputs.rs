use std::os::unix::fs::PermissionsExt;

use crate::{command, flow, journal, run, sh};

#[test]
fn every_problem_is_reported_before_anything_runs() {
    let sandbox = flow(
        "inputs\n  name: text\n    required: true\n  count: number\n    max: 3
vars\n  known: x\nsubgraph Call\n  ref: gone.dip\nedges\n  Start -> Call\n  Call -> Done",
    );
    sandbox.write(
        "flow.dip",
        sandbox.read("flow.dip").replace("  start:", "  requires: no-such-program\n  start:"),
    );
    let refusal = run(&sandbox, &["--input", "count=4", "--param", "knwon=y"]).exits(1).stderr;
    insta::assert_snapshot!(&refusal[refusal.find("error: the run").unwrap()..], @r"
    error: the run cannot start:
      - in `flow.dip`, the child workflow `gone.dip` does not exist
      - input `name` is required: give it with `--input name=VALUE`
      - input `count` must be at most 3, not `4`
      - the workflow has no param `knwon`: its `vars` are known
      - the workflow requires `no-such-program`, which is not on PATH
    ");
}

#[test]
fn a_secret_is_a_private_file_until_the_run_is_over() {
    let inputs = "inputs\n  key: secret\n    required: true\n  notes: file";
    let sandbox =
        command(inputs, "cat .tracker/inputs/key .tracker/inputs/notes | tee seen\ntest -e again");
    sandbox.write("key.txt", "\u{feff}s3cr3t\r\n").write("notes.bin", b" and \xc3\xa9");
    run(&sandbox, &["--input-file", "key=key.txt", "--input", "notes=notes.bin"]).exits(1);
    let staged = sandbox.path(".tracker/inputs/key");
    assert_eq!(staged.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    sandbox.write("again", "").dip(&["resume"]).exits(0);
    assert_eq!(sandbox.read("seen"), "s3cr3t and é");
    assert!(!journal(&sandbox).contains("s3cr3t") && !staged.exists());
}

#[test]
fn a_secret_is_not_written_through_a_link() {
    let sandbox = command("inputs\n  key: secret", "true");
    sandbox.write("elsewhere/keep", "").write(".tracker/keep", "");
    std::os::unix::fs::symlink("../elsewhere", sandbox.path(".tracker/inputs")).unwrap();
    assert!(
        run(&sandbox, &["--input", "key=s3cr3t"]).exits(1).stderr.contains("is a symbolic link")
    );
    assert!(!sandbox.path("elsewhere/key").exists());
}

#[test]
fn a_param_outlasts_a_resume_unless_it_is_named_like_a_secret() {
    let sandbox = command(
        "vars\n  who: x\n  api_token: x",
        "echo ${params.who} ${params.api_token} | tee seen\ntest -e again",
    );
    run(&sandbox, &["--param", "who=ada", "--param", "api_token=hidden-value"]).exits(1);
    let refusal = sandbox.write("again", "").dip(&["resume"]).exits(1).stderr;
    assert!(refusal.contains("`--param api_token` was not stored"), "{refusal}");
    sandbox.dip(&["resume", "--param", "api_token=hidden-value"]).exits(0);
    assert_eq!(sandbox.read("seen"), "ada hidden-value\n");
    assert!(!journal(&sandbox).contains("hidden-value"));
}

#[test]
fn a_resume_puts_its_own_inputs_back_and_prune_deletes_them() {
    let sandbox = command("inputs\n  key: secret", "cat .tracker/inputs/key > seen; test -e again");
    let id = |key| {
        run(&sandbox, &["--input", key]).exits(1).json()["run_id"].as_str().unwrap().to_owned()
    };
    let (first, second) = (id("key=made-up-first"), id("key=made-up-second"));
    sandbox.dip(&["resume", &first]).exits(1);
    assert_eq!(sandbox.read("seen"), "made-up-first");
    sandbox.dip(&["prune", &first, &second]).exits(0);
    assert_eq!(sh(&sandbox, "grep -rl made-up- . ~"), "./seen\n");
}

#[test]
fn a_second_live_run_with_other_inputs_is_refused() {
    let wait = "touch up; while [ ! -e go ]; do sleep 0.02; done; cat .tracker/inputs/key > seen";
    let sandbox = command("inputs\n  key: secret", wait);
    let first =
        sandbox.command(&["run", "flow.dip", "--input", "key=made-up-first"]).spawn().unwrap();
    dip_sandbox::wait_until("it runs", || sandbox.path("up").exists());
    let second = run(&sandbox, &["--input", "key=made-up-second"]);
    sandbox.write("go", "");
    assert!(first.wait_with_output().unwrap().status.success());
    assert!(second.exits(1).stderr.contains("`--worktree`"));
    assert_eq!(
        sh(&sandbox, "cat seen; ls ~/.local/state/dip/runs | wc -l | xargs"),
        "made-up-first1\n"
    );
}

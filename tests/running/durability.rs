use std::fs;
use std::process::Child;

use dip_sandbox::{Output, Sandbox, sandbox, wait_until};
use dip_scripted_model::{ScriptedModel, Turn};

use crate::{command, flow, path, run, stored, with_model};

/// Holds a lock for as long as any process of the command lives.
const HOLD: &str = "flock -n lock sh -c 'touch started; test -e again || sleep 600'";

fn started(sandbox: &Sandbox) -> Child {
    let child = sandbox.command(&["run", "flow.dip"]).spawn().unwrap();
    wait_until("the command runs", || sandbox.path("started").exists());
    child
}

#[test]
fn a_signal_stops_the_run_and_names_the_command_that_continues() {
    for signal in ["INT", "TERM"] {
        let sandbox = command("", HOLD);
        let child = started(&sandbox);
        assert!(
            sandbox
                .dip(&["resume"])
                .exits(1)
                .stderr
                .contains("another process is running this run")
        );
        sandbox
            .program("sh")
            .args(["-c", &format!("kill -{signal} {}", child.id())])
            .status()
            .unwrap();
        let said = Output::from(child.wait_with_output().unwrap()).exits(1).stdout;
        let id = &said[said.find("dip resume ").expect(&said) + 11..][..12];
        sandbox.write("again", "").dip(&["resume", &id[..4]]).exits(0);
    }
}

#[test]
fn no_command_of_a_killed_run_is_left_when_its_node_runs_again() {
    let sandbox = command("", HOLD);
    let mut child = started(&sandbox);
    child.kill().unwrap();
    child.wait().unwrap();
    // The stored sources are enough.
    fs::remove_file(sandbox.path("flow.dip")).unwrap();
    sandbox.write("again", "").dip(&["resume"]).exits(0);
    assert!(sandbox.dip(&["resume"]).exits(1).stderr.contains("is unfinished"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_reaches_a_command_that_made_its_own_group_but_not_a_daemon() {
    let daemon = "setsid -f flock daemon sh -c 'touch up; while test -e up; do sleep 0.1; done' >/dev/null 2>&1";
    let first = format!("test -e again || {daemon}; until test -e up; do sleep 0.01; done");
    let sandbox = command("", &format!("{first}; timeout 600 {HOLD}"));
    let mut child = started(&sandbox);
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox.write("again", "").dip(&["resume"]).exits(0);
    assert!(!sandbox.program("flock").args(["-n", "daemon", "true"]).status().unwrap().success());
}

#[test]
fn an_edited_file_is_resumed_with_its_changes_named() {
    let sandbox = command("", "false");
    let id = run(&sandbox, &[]).exits(1).json()["run_id"].as_str().unwrap().to_owned();
    let source = sandbox.read("flow.dip");

    sandbox.write("flow.dip", source.replace(" A", " B"));
    assert!(
        run(&sandbox, &["--resume", &id])
            .exits(1)
            .stderr
            .contains("the run is at `A`, which the workflow no longer has")
    );

    sandbox.write("flow.dip", source.replace("false", "true"));
    let said = run(&sandbox, &["--resume", &id]).exits(0).stderr;
    assert!(
        said.contains("the workflow has changed since the run stopped:\n  - changed node `A`\n"),
        "{said}"
    );
}

/// A limit on the size of files makes a write fail partway, as a full disk does.
#[test]
fn a_journal_that_cannot_grow_stops_the_run_and_still_opens() {
    let sandbox = command("", "echo A >> trail; seq 9000");
    let script =
        format!("trap '' XFSZ; ulimit -f 16; exec '{}' run flow.dip", env!("CARGO_BIN_EXE_dip"));
    let said =
        Output::from(sandbox.program("sh").args(["-c", &script]).output().unwrap()).exits(1).stderr;
    assert!(said.contains("cannot write") && said.contains("dip resume"), "{said}");
    sandbox.dip(&["resume"]).exits(0);
    assert_eq!(
        (path(&sandbox).as_str(), sandbox.read("trail").as_str()),
        ("Start A Done", "A\nA\n")
    );
}

#[test]
fn exhausted_credit_pauses_and_a_token_budget_outlasts_the_resume() {
    let model = ScriptedModel::start([Turn::text("one"), Turn::out_of_credit(), Turn::text("two")]);
    let agents =
        "agent A\n  prompt: a\nagent B\n  prompt: b\nedges\n  Start -> A\n  A -> B\n  B -> Done";
    let sandbox = with_model(flow(agents), &model);
    assert_eq!(run(&sandbox, &["--max-tokens", "200"]).exits(1).json()["status"], "paused_billing");
    assert_eq!(
        sandbox.dip(&["resume", "--format", "json"]).exits(1).json()["status"],
        "budget_exceeded"
    );
    sandbox.dip(&["resume", "--max-tokens", "300"]).exits(0);
    assert_eq!((path(&sandbox).as_str(), model.requests().len()), ("Start A B Done", 3));
}

/// The fixture was killed with an agent in its second turn, a gate answered and a child at its second node.
#[test]
fn a_run_of_format_1_opens_and_continues() {
    let model = ScriptedModel::start([Turn::text("finished")]);
    let sandbox = with_model(sandbox!(), &model);
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/running/format-1");
    let directory = serde_json::json!(sandbox.dir().canonicalize().unwrap());
    let mut manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(format!("{fixture}/manifest.json")).unwrap()).unwrap();
    manifest["directory"] = directory;
    fs::create_dir_all(
        sandbox.home().join(".local/state/dip/runs").join(manifest["id"].as_str().unwrap()),
    )
    .unwrap();
    fs::write(stored(&sandbox).join("manifest.json"), manifest.to_string()).unwrap();
    for file in ["journal", "sources.json"] {
        fs::copy(format!("{fixture}/{file}"), stored(&sandbox).join(file)).unwrap();
    }

    let before = path(&sandbox);
    sandbox.write("again", "").dip(&["resume"]).exits(0);
    let mut after: Vec<_> =
        path(&sandbox)[before.len()..].split_whitespace().map(str::to_owned).collect();
    after.sort();
    assert_eq!(after, ["Call", "Call/Wait", "Done", "Fork", "Join", "Think"]);
    assert_eq!(model.requests()[0].results().len(), 1);
    let lineage = sandbox.dip(&["lineage", "--format", "json"]).exits(0);
    assert_eq!((lineage.json().as_array().unwrap().len(), lineage.stderr.as_str()), (9, ""));
}

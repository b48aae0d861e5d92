//! `dip replay`.

use dip_sandbox::Sandbox;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::{flow, workflow};

/// It says `red`, and then `green`.
const TWO_LAPS: &str = "\
tool Test
  command: echo >> calls; echo private >&2; test -f fixed && echo green || echo red
tool Fix
  command: touch fixed
tool Ship
  command: true
edges
  Start -> Test
  Test -> Ship when ctx.tool_stdout = green
  Test -> Fix
  Fix -> Test loop
  Ship -> Done";

fn ran(body: &str, code: i32) -> Sandbox {
    let sandbox = flow(body);
    sandbox.dip(&["run", "flow.dip", "--auto-approve"]).exits(code);
    sandbox
}

#[track_caller]
fn edited(sandbox: &Sandbox, body: &str, code: i32) -> Value {
    sandbox.write("edited.dip", workflow(body));
    sandbox.dip(&["replay", "edited.dip", "--format", "json"]).exits(code).json()
}

/// The replay is the recording, and the test that is made of it passes.
#[track_caller]
fn pinned(sandbox: &Sandbox) -> Value {
    let same = sandbox.dip(&["replay", "--write-test", "--format", "json"]).exits(0).json();
    assert_eq!(same["replayed"], same["recorded"]);
    sandbox.dip(&["test"]).exits(0);
    serde_json::from_str::<Value>(&sandbox.read("flow.test.json")).unwrap()["tests"][0].take()
}

#[test]
fn a_run_becomes_a_test_without_running_again() {
    let sandbox = ran(TWO_LAPS, 0);
    let test = pinned(&sandbox);
    assert_eq!(test["scenario"]["Test.tool_stdout"], json!(["red", "green"]));
    assert!(!test.to_string().contains("private"), "{test}");
    assert_eq!(sandbox.read("calls"), "\n\n");

    sandbox.write("flow.dip", workflow(&TWO_LAPS.replace("= green", "= red")));
    sandbox.dip(&["test"]).exits(1);
}

#[test]
fn an_edit_shows_the_first_decision_that_changes_and_where_the_recording_ends() {
    let sandbox = ran(TWO_LAPS, 0);
    sandbox.write("edited.dip", workflow(&TWO_LAPS.replace("= green", "= blue")));
    let text = sandbox.dip(&["replay", "edited.dip"]).exits(1).stdout;
    let id = text.split_once("of run ").unwrap().1.split_once(')').unwrap().0;
    assert_snapshot!(text.replace(id, "ID"));

    sandbox.dip(&["replay", "edited.dip", "--write-test"]).exits(1);
    sandbox.dip(&["test", "edited.dip"]).exits(0);
}

#[test]
fn an_edit_that_changes_no_decision_passes() {
    let body = TWO_LAPS.replace("tool Test", "tool Test\n  marker_grep: \"^(red|green)$\"");
    let same = edited(&ran(TWO_LAPS, 0), &body.replace("ctx.tool_stdout", "ctx.tool_marker"), 0);
    assert_eq!(same["replayed"], same["recorded"]);
}

#[test]
fn a_branch_is_compared_with_itself_and_an_unrecorded_one_holds_up_no_other() {
    let fork = |targets: &str, last: &str| {
        let tools: String =
            targets.split(", ").map(|it| format!("tool {it}\n  command: true\n")).collect();
        format!(
            "{tools}parallel Fork -> {targets}\nfan_in Join <- {targets}\n\
             edges\n  Start -> Fork\n  Join -> Done\n{last}"
        )
    };
    let sandbox = ran(&fork("A, B", ""), 0);
    let more = edited(&sandbox, &fork("New, A, B", ""), 1);
    assert_eq!(more["change"]["replayed"], json!({ "starts": ["New", "A", "B"] }));
    assert_eq!(more["unrecorded"], json!(["New"]));

    let leaves = edited(&sandbox, &fork("A, B", "  B -> Done when ctx.outcome = success"), 1);
    assert_eq!(leaves["change"]["node"], "B");
}

#[test]
fn a_branch_that_timed_out_does_so_again_unless_its_limit_is_edited() {
    let body = "\
tool Slow
  command: sleep 60
parallel Fork -> Slow
  params:
    branch_timeout: 100ms
fan_in Join <- Slow
edges
  Start -> Fork
  Join -> Done";
    let sandbox = ran(body, 1);
    assert!(pinned(&sandbox)["scenario"]["Slow.takes"].is_string());
    let longer = edited(&sandbox, &body.replace("100ms", "1h"), 0);
    assert_eq!(
        (&longer["unrecorded"], &longer["replayed"]["status"]),
        (&json!(["Slow"]), &Value::Null)
    );
}

#[test]
fn a_run_that_failed_and_was_resumed_replays_whole() {
    let sandbox =
        ran("tool Need\n  command: test -f it\nedges\n  Start -> Need\n  Need -> Done", 1);
    sandbox.write("it", "").dip(&["resume"]).exits(0);
    assert_eq!(pinned(&sandbox)["expect"], json!({ "status": "fail", "path": ["Start", "Need"] }));
}

#[test]
fn an_answer_that_a_gate_no_longer_offers_is_not_guessed() {
    let body = "human Ask\n  mode: choice\nedges\n  Start -> Ask\n  Ask -> Done label: ship";
    let sandbox = ran(body, 0);
    assert_eq!(pinned(&sandbox)["scenario"]["Ask.preferred_label"], "ship");
    assert_eq!(edited(&sandbox, &body.replace("ship", "hold"), 0)["unrecorded"], json!(["Ask"]));
}

#[test]
fn a_missing_or_tampered_run_is_refused() {
    assert!(flow(TWO_LAPS).dip(&["replay"]).exits(1).stderr.contains("no run was started in"));
    let sandbox = ran(TWO_LAPS, 0);
    let runs = dip_history::Store::at(sandbox.home().join(".local/state/dip/runs"));
    let journal = runs.find("").unwrap().journal();
    let forged = std::fs::read_to_string(&journal).unwrap().replace("\"red\"", "\"green\"");
    std::fs::write(journal, forged).unwrap();
    assert!(sandbox.dip(&["replay"]).exits(1).stderr.contains("cannot be replayed"));
}

#[test]
fn the_test_of_a_rewound_run_goes_beside_the_users_workflow() {
    let sandbox = flow(TWO_LAPS);
    let commit =
        "git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm Begin";
    assert!(sandbox.program("sh").args(["-c", commit]).status().unwrap().success());
    let run = sandbox.dip(&["run", "flow.dip", "--format", "json"]).exits(0).json();
    let rewound = sandbox.dip(&["rewind", run["run_id"].as_str().unwrap(), "Fix"]).exits(0);
    assert!(rewound.stderr.contains("a new worktree"), "{rewound:?}");
    sandbox.dip(&["replay", "--write-test"]).exits(0);
    assert!(sandbox.path("flow.test.json").is_file());
}

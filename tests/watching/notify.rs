//! `--notify`.

use dip_sandbox::{Sandbox, wait_until};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::Value;

use crate::{AGENT, chain, id, status, tool, with_model};

const GATE: &str = "human Ask\n  mode: freeform\n  prompt: Is $(touch pwned) fine?";
const RUN: [&str; 4] = ["run", "flow.dip", "--notify", "cat >>events"];

fn events(sandbox: &Sandbox) -> Vec<Value> {
    let text = std::fs::read_to_string(sandbox.path("events")).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn kinds(sandbox: &Sandbox) -> String {
    let events = events(sandbox);
    events.iter().map(|it| it["event"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_parked_gate_is_told_once_and_the_command_stays_with_the_run() {
    let sandbox = chain(&[GATE]);
    sandbox.dip(&RUN).exits(4);
    let id = id(&sandbox);
    let [waiting] = &events(&sandbox)[..] else { panic!("{:?}", events(&sandbox)) };
    assert_eq!(waiting["text"], format!("Flow (run {id}) waits for an answer at Ask"));
    assert!(waiting["gate"]["text"].as_str().unwrap().contains("Is $(touch pwned) fine?"));

    sandbox.dip(&["answer", &id, "yes"]).exits(0);
    wait_until("the end is told", || kinds(&sandbox) == "waiting ended");
    assert_eq!(events(&sandbox)[1]["summary"]["status"], "success");
    assert!(!sandbox.path("pwned").exists());
}

#[test]
fn a_gate_of_a_live_run_is_told_but_not_one_that_is_answered_at_once() {
    let sandbox = chain(&[GATE]);
    sandbox.dip_with_input(&RUN, "yes\n").exits(0);
    assert_eq!(kinds(&sandbox), "ended");

    let id = sandbox.dip(&[&RUN[..], &["--detach"]].concat()).exits(0).stdout;
    wait_until("the gate is told", || kinds(&sandbox) == "ended waiting");
    sandbox.dip(&["cancel", id.trim()]).exits(0);
    wait_until("the pause is told", || kinds(&sandbox) == "ended waiting paused");
}

#[test]
fn the_command_can_answer_the_gate_that_it_is_told_of() {
    let sandbox = chain(&[GATE]).env("DIP", env!("CARGO_BIN_EXE_dip"));
    let answer =
        r#"sed -n 's/.*"waiting".*"run_id":"\([0-9a-f]*\)".*/\1 yes/p' | xargs -r "$DIP" answer"#;
    let output = sandbox.dip(&["run", "flow.dip", "--notify", answer]).exits(4);
    assert!(!output.stderr.contains("--notify"), "{}", output.stderr);
    wait_until("the run ends", || status(&sandbox)["status"] == "success");
}

#[test]
fn failed_work_ends_and_a_world_that_is_not_ready_pauses() {
    let sandbox = chain(&[&tool("Test", "exit 3")]);
    sandbox.dip(&RUN).exits(1);
    assert_eq!(events(&sandbox)[0]["summary"]["halt"]["node"], "Test");
    assert_eq!(kinds(&sandbox), "ended");

    let model = ScriptedModel::start([Turn::out_of_credit()]);
    let sandbox = with_model(chain(&[AGENT]), &model);
    sandbox.dip(&RUN).exits(1);
    assert!(events(&sandbox)[0]["text"].as_str().unwrap().ends_with("paused at Write: billing"));
    assert_eq!(kinds(&sandbox), "paused");
}

#[test]
fn a_command_that_fails_is_a_warning_and_no_secret_is_stored_in_one() {
    let sandbox = chain(&[&tool("Test", "true")]).env("CHAT_TOKEN", "made-up-token-0123");
    let failing = r#"echo "no route for $CHAT_TOKEN" >&2; exit 7"#;
    let stderr = sandbox.dip(&["run", "flow.dip", "--notify", failing]).exits(0).stderr;
    assert!(stderr.contains("command failed: exit code 7: no route for [redacted]"), "{stderr}");

    let refused = sandbox.dip(&["run", "flow.dip", "--notify", "post made-up-token-0123"]).exits(1);
    assert!(refused.stderr.contains("holds a secret"), "{}", refused.stderr);
}

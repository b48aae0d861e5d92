//! A session that is stopped goes on where it was.

use std::sync::atomic::{AtomicBool, Ordering};

use dip_sandbox::wait_until;
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

use crate::{bash, done, journal, lineage, project, resume, run};

const SPAWNS: &str = "params:\n  spawn_agent: true";

fn spawn() -> Turn {
    Turn::call("spawn_agent", json!({"task": "Help."}))
}

#[test]
fn a_run_killed_in_turn_forty_resumes_in_turn_forty() {
    let work = (1..40).map(|turn| bash(&format!("echo {turn} >> turns")));
    let model = ScriptedModel::start(work.chain([Turn::hang(), done()]));
    let sandbox = project(&model, "");
    let mut dip = sandbox.command(&["run", "flow.dip"]).spawn().unwrap();
    wait_until("turn 40 is asked for", || model.requests().len() == 40);
    dip.kill().unwrap();
    dip.wait().unwrap();

    let summary = resume(&sandbox, &[]).exits(0).json();
    let requests = model.requests();
    assert_eq!((requests.len(), &requests[40].body), (41, &requests[39].body));
    assert_eq!(sandbox.read("turns").lines().count(), 39);
    assert_eq!(summary["spend"]["input_tokens"], 4000);
    let edges = lineage(&sandbox, &["status", "supersedes"]);
    assert_eq!(edges, json!([["superseded", null], ["completed", "D-1"]]));
}

#[test]
fn a_command_in_flight_dies_with_the_run_and_is_reported_as_interrupted() {
    let lingering = bash("sleep 600 & echo $! > pid.new; mv pid.new pid; wait");
    let is_running = bash("ps -o stat= -p $(cat pid) | grep -v Z || echo gone");
    let model = ScriptedModel::start([lingering, is_running, done()]);
    let sandbox = project(&model, "");
    let mut dip = sandbox.command(&["run", "flow.dip"]).spawn().unwrap();
    wait_until("the command runs", || sandbox.path("pid").exists());
    dip.kill().unwrap();
    dip.wait().unwrap();

    resume(&sandbox, &[]).exits(0);
    let last = model.requests().pop().unwrap();
    assert!(last.results()[0].contains("interrupted"));
    assert_eq!(last.results()[1], "gone");
}

#[test]
fn an_empty_account_pauses_the_run_and_spends_no_retry() {
    let model = ScriptedModel::start([bash("echo >> runs"), Turn::out_of_credit(), done()]);
    let sandbox = project(&model, "max_retries: 0");
    let paused = run(&sandbox, &[]).exits(1).json();
    assert_eq!(paused["status"], "paused_billing");
    assert!(paused["halt"]["message"].as_str().unwrap().contains("ANTHROPIC_API_KEY"));

    resume(&sandbox, &[]).exits(0);
    assert_eq!((sandbox.read("route"), sandbox.read("runs")), ("passed".into(), "\n".into()));
    assert_eq!(lineage(&sandbox, &["status"]), json!([["cancelled"], ["completed"]]));
}

#[test]
fn a_fallback_takes_over_and_the_switch_is_recorded() {
    let model = ScriptedModel::start([Turn::out_of_credit(), done()]);
    let sandbox = project(&model, "params:\n  llm_fallbacks: openai/gpt-5.4");
    assert!(run(&sandbox, &[]).exits(0).stderr.contains("trying openai/gpt-5.4"));
    assert!(journal(&sandbox).contains("llm_failover"));
}

#[test]
fn children_enter_the_lineage_under_their_parent() {
    let model =
        ScriptedModel::start([spawn(), Turn::text("One."), spawn(), Turn::text("Two."), done()]);
    let sandbox = project(&model, SPAWNS);
    assert_eq!(run(&sandbox, &[]).exits(0).json()["spend"]["input_tokens"], 500);

    let edges = lineage(&sandbox, &["parent", "child", "summary", "brief_digest"]);
    assert_eq!([&edges[1][0], &edges[2][0]], [&edges[0][1]; 2]);
    assert_eq!([&edges[1][2], &edges[2][2]], ["One.", "Two."]);
    for (edge, request) in [(0, 0), (1, 1)] {
        assert_eq!(edges[edge][3], dip_engine::digest(model.requests()[request].user_texts()[0]));
    }
}

#[test]
fn a_child_that_spends_the_runs_budget_is_stopped_and_later_continued() {
    let costly = bash("echo >> runs").usage(100_000, 0);
    let model = ScriptedModel::start([spawn(), costly, Turn::text("Helped."), done()]);
    let sandbox = project(&model, SPAWNS);
    assert_eq!(run(&sandbox, &["--max-cost", "10"]).exits(1).json()["status"], "budget_exceeded");
    assert!(!sandbox.path("runs").exists());

    resume(&sandbox, &["--max-cost", "100"]).exits(0);
    assert_eq!((sandbox.read("runs"), model.requests().len()), ("\n".into(), 4));
    let edges = lineage(&sandbox, &["id", "supersedes"]);
    assert_eq!(edges, json!([["D-1", null], ["D-2", null], ["D-3", "D-1"], ["D-4", "D-2"]]));
}

#[test]
fn a_reply_that_finishes_the_node_counts_even_over_budget() {
    let model = ScriptedModel::start([done().usage(100_000, 0)]);
    let sandbox = project(&model, "");
    assert_eq!(run(&sandbox, &["--max-cost", "10"]).exits(1).json()["status"], "budget_exceeded");
    resume(&sandbox, &["--max-cost", "100"]).exits(0);
    assert_eq!((sandbox.read("route"), model.requests().len()), ("passed".into(), 1));
    assert_eq!(lineage(&sandbox, &["status"]), json!([["completed"]]));
}

#[test]
fn a_pause_in_a_branch_pauses_the_run_though_the_other_branch_would_do() {
    let broke = AtomicBool::new(true);
    let model = ScriptedModel::answering(move |seen| {
        let is_unpaid = seen.mentions("Node: B") && broke.swap(false, Ordering::Relaxed);
        if is_unpaid { Turn::out_of_credit() } else { done() }
    });
    let sandbox = project(&model, "");
    let fork = "workflow F\n  start: P\n  exit: J\n  parallel P -> A, B\n  fan_in J <- A, B\n";
    sandbox
        .write("flow.dip", format!("{fork}  agent A\n    prompt: a\n  agent B\n    prompt: b\n"));
    assert_eq!(run(&sandbox, &[]).exits(1).json()["status"], "paused_billing");
    resume(&sandbox, &[]).exits(0);
    assert_eq!(model.requests().len(), 3);
}

use dip_engine::{Return, Setup, Work};
use dip_ir::Budget;

use crate::bench::{Bench, bench};
use crate::children::calling;

const FORK: &str = "parallel Fork -> A, B\nfan_in Join <- A, B";

#[test]
fn a_breach_deep_in_a_child_cancels_every_branch() {
    let body = format!("defaults\n  max_total_tokens: 100\n{FORK}\nsubgraph A\n  ref: child.dip");
    let mut run = calling(&body, "Start -> Fork; Join -> Done", "defaults\n  max_total_tokens: 50");
    run.spend("B", 60, 0.0);
    run.spend("A/X", 40, 0.0);
    assert!(run.cancelled.is_empty());
    run.spend("A/X", 1, 0.0);
    assert_eq!(run.cancelled.len(), 2);
    run.obey_cancels();
    assert_eq!(run.message(), "the run has used 101 tokens, over its budget of 100");
}

#[test]
fn a_childs_budget_fails_its_call_and_leaves_the_rest_running() {
    let body = format!("{FORK}\nsubgraph A\n  ref: child.dip");
    let mut run = calling(&body, "Start -> Fork; Join -> Done", "defaults\n  max_cost_cents: 50");
    run.spend("B", 0, 5.0);
    run.spend("A/X", 0, 0.51);
    assert_eq!(run.cancelled, [run.task("A/X").id]);
    run.obey_cancels();
    let run = run.play(&[]);
    assert_eq!(run.story(), "A B Fork Join Done => success");
    let error = run.finishes().find(|it| &*it.node == "A").unwrap().outcome.error.as_deref();
    assert_eq!(error, Some("the child of `A` has cost $0.51, over its budget of $0.50"));
}

#[test]
fn a_childs_time_counts_from_its_call() {
    let edges = "Start -> B; B -> A; A -> Done";
    let mut run = calling("subgraph A\n  ref: child.dip", edges, "defaults\n  max_wall_time: 10s");
    run.wait(60_000);
    run.finish("B", "success");
    assert_eq!(run.wake_at, Some(70_001));
    run.wait(10_001);
    run.obey_cancels();
    assert_eq!(run.story(), "B A => fail NodeFailed");
}

#[test]
fn an_agent_is_told_what_its_earlier_attempts_cost() {
    let edges = "Start -> A; A -> B; B -> A on fail restart: true; B -> Done on success";
    let mut run = bench("agent A\n  prompt: x", edges);
    let mut spent = Vec::new();
    for result in ["retry", "retry", "success"] {
        let Work::Agent(work) = &run.task("A").work else { panic!("an agent") };
        spent.push(work.spent_usd);
        run.spend("A", 0, 0.25);
        run.finish("A", result);
        run.wait(60_000);
    }
    run.finish("B", "fail");
    let Work::Agent(work) = &run.task("A").work else { panic!("an agent") };
    assert_eq!((spent, work.spent_usd), (vec![0.0, 0.25, 0.5], 0.0));
}

#[test]
fn a_finished_turn_ends_a_stall() {
    let mut run = bench("defaults\n  stall_timeout: 5s", "Start -> A; A -> Done");
    run.wait(4000);
    run.spend("A", 1, 0.0);
    assert_eq!(run.wake_at, Some(9001));
}

#[test]
fn a_reply_that_breaches_still_counts_and_spend_outlasts_a_resume() {
    let mut run = bench("defaults\n  max_cost_cents: 100", "Start -> A; A -> B; B -> Done");
    run.spend("A", 0, 1.01);
    run.finish("A", "success");
    assert_eq!(run.story(), "A => budget_exceeded Budget");
    assert_eq!(run.resume().story(), "A => budget_exceeded Budget");

    let larger =
        Setup { budget: Budget { cost_cents: Some(200), ..Budget::default() }, ..Setup::default() };
    let resumed =
        Bench::recover(run.engine.state().root().plan.clone(), &run.records, larger).unwrap();
    assert_eq!(resumed.play(&[]).story(), "A B Done => success");
}

#[test]
fn wall_time_interrupts_a_node_and_leaves_out_people_and_downtime() {
    let mut run = bench(
        "defaults\n  max_wall_time: 10s\nhuman Ask",
        "Start -> A; A -> Ask; Ask -> B; B -> Done",
    );
    run.wait(4000);
    run.finish("A", "success");
    assert_eq!(run.wake_at, None);
    run.wait(3_600_000);
    run.finish("Ask", "success");
    let mut run = run.resume();
    assert_eq!(run.wake_at, Some(run.now + 6001));
    run.wait(6001);
    run.obey_cancels();
    assert_eq!(run.message(), "the run has taken more than its budget of 10s");
}

#[test]
fn a_retry_does_not_end_a_stall() {
    let body = "defaults\n  stall_timeout: 5s\nagent B\n  prompt: x\n  retry_policy: aggressive";
    let mut run = bench(body, "Start -> A; A -> B; B -> Done");
    run.wait(4000);
    run.finish("A", "success");
    let run = run.play(&[("B", &["retry"])]);
    assert_eq!(
        (run.now, run.message()),
        (9001, "no node or turn has finished within the `stall_timeout` of 5s")
    );
}

#[test]
fn a_billing_pause_lets_other_work_finish_and_spends_no_retry() {
    let mut run = bench(FORK, "Start -> Fork; Join -> Done");
    run.give("A", Return::NotReady(dip_engine::Obstacle::Credit, "no credit".to_owned()));
    assert!(run.cancelled.is_empty());
    run.finish("B", "success");
    assert_eq!(run.story(), "B => paused_billing Billing");
    assert_eq!(run.resume().play(&[]).story(), "B A Fork Join Done => success");
}

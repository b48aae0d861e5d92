//! The ways in which a session is stopped.

use dip_agent::{Ending, Record, Verdict};
use dip_scripted_model::Turn;
use serde_json::json;

use crate::bench::{Bench, bash, busy, done, write};

/// Costs $0.30 at the bench's model.
fn costly(turn: Turn) -> Turn {
    turn.usage(100_000, 0)
}

#[test]
fn the_fourth_identical_turn_is_not_run() {
    let bench = Bench::new();
    let spelled = |arguments| Turn::text("").and_raw_call("bash", arguments);
    let one = spelled(r#"{"command": "echo >> runs", "timeout": 5}"#);
    let other = spelled(r#"{"timeout":5,"command":"echo >> runs"}"#);
    let run = bench.run([one.clone(), other.clone(), one.clone(), other]);
    assert_eq!((bench.read("runs").len(), run.tool_ends().len()), (3, 4));
    assert_eq!(
        (run.outcome.verdict, run.context("turn_breach_class")),
        (Verdict::Fail, "pathological")
    );
    assert!(
        run.context("turn_limit_msg").contains(r#"same result from: bash {"timeout":5,"command""#)
    );

    let broken = [vec![one.clone(); 3], vec![bash("true"), one, done()]].concat();
    assert_eq!(bench.run(broken).outcome.verdict, Verdict::Success);
}

#[test]
fn a_repeated_call_is_no_loop_while_its_result_changes() {
    let polls = vec![bash("echo >> runs; wc -l < runs"); 6];
    assert_eq!(
        Bench::new().run(polls.into_iter().chain([done()])).outcome.verdict,
        Verdict::Success
    );
}

#[test]
fn only_a_written_verify_command_that_passes_excuses_the_turn_limit() {
    let breach = |bench: Bench| {
        let run = bench.with(|config| config.settings.max_turns = 2).run(busy(2));
        assert!(run.context("turn_limit_msg").contains("turn limit of 2"));
        (run.outcome.verdict, run.context("turn_breach_class").to_owned())
    };
    let verified = |command| Bench::new().set("verify_command", command);
    let detected = Bench::new().file("go.mod", "").program("go", "true");
    assert_eq!(breach(verified("true")), (Verdict::Success, "verified_green".into()));
    assert_eq!(breach(verified("false")), (Verdict::Fail, "operator_decision".into()));
    assert_eq!(breach(detected), (Verdict::Fail, "operator_decision".into()));
    assert_eq!(
        breach(verified("true").set("turn_breach_policy", "fail")),
        (Verdict::Fail, "".into())
    );
}

#[test]
fn after_the_first_edit_only_edits_are_progress() {
    let turns =
        busy(3).chain([write("a", "1")]).chain(busy(1)).chain([write("a", "2")]).chain(busy(2));
    let run = Bench::new().set("no_progress_turns", "2").run(turns);
    assert_eq!((run.outcome.verdict, run.report.turns), (Verdict::Retry, 8));
    assert_eq!(run.context("node_no_progress"), "true");
}

#[test]
fn the_cost_ceiling_holds_even_on_a_final_turn() {
    let bench = Bench::new().set("max_cost_usd", "0.5");
    let run = bench.run(busy(2).map(costly));
    assert_eq!((run.outcome.verdict, run.context("last_cost")), (Verdict::Retry, "0.6000"));
    assert_eq!(run.context("node_cost_exceeded"), "true");
    let run = bench.set("cost_exceeded_action", "fail").run([bash("true"), done()].map(costly));
    assert_eq!((run.report.ending, run.outcome.verdict), (Ending::CostCeiling, Verdict::Fail));
}

#[test]
fn the_cost_ceiling_covers_earlier_attempts() {
    let after = |spent| Bench::new().set("max_cost_usd", "0.5").with(|it| it.spent_usd = spent);
    let run = after(0.3).run(busy(1).map(costly));
    assert_eq!(run.reason(), "the agent went over its cost ceiling, at $0.6000");
    assert_eq!(after(0.6).run([]).report.ending, Ending::CostCeiling);
}

#[test]
fn an_empty_account_or_a_bad_key_pauses_and_a_refusal_fails() {
    let run = Bench::new().run([Turn::out_of_credit()]);
    assert_eq!(run.outcome.verdict, Verdict::Pause);
    assert!(run.reason().contains("ANTHROPIC_API_KEY"));
    let run = Bench::new().run([Turn::error(401, "authentication_error", "bad key")]);
    assert_eq!(run.outcome.verdict, Verdict::Pause);
    assert_eq!(Bench::new().run([done().filtered()]).outcome.verdict, Verdict::Fail);
}

#[test]
fn attempts_that_broke_off_count_against_the_cost_ceiling() {
    let broken = Turn::text("Half").usage(100_000, 0).failing();
    let run = Bench::new().set("max_cost_usd", "0.5").run([broken.clone(), broken]);
    assert_eq!((&run.report.ending, run.context("last_cost")), (&Ending::CostCeiling, "0.6000"));
}

#[test]
fn a_param_sets_the_output_limit() {
    let run = Bench::new().set("max_output_tokens", "4000").run([done()]);
    assert_eq!(run.last().body["max_tokens"], 4000);
}

#[test]
fn a_session_stays_with_the_fallback_that_served() {
    let bench = Bench::new().set("llm_fallbacks", "openai/gpt-5.4");
    let run = bench.run([bash("true").thinking("Hm."), Turn::out_of_credit(), bash(":"), done()]);
    let models: Vec<_> = run.requests.iter().map(|seen| &*seen.model).collect();
    assert_eq!(models, ["claude-sonnet-4-6", "claude-sonnet-4-6", "gpt-5.4", "gpt-5.4"]);
}

#[test]
fn a_cancel_stops_further_work_but_not_a_reply_that_finishes() {
    let mut bench = Bench::new();
    bench.cancel_at = |record| matches!(record, Record::Reply(_));
    assert_eq!(bench.run([write("a", "")]).report.ending, Ending::Cancelled);
    assert!(!bench.path("a").exists());
    assert_eq!(bench.run([done()]).report.ending, Ending::Finished);
}

#[test]
fn a_child_has_its_own_conversation_and_spends_its_parents_money() {
    let spawn =
        || Turn::call("spawn_agent", json!({"task": "Count.", "system_prompt": "Be exact."}));
    assert!(
        Bench::new().run([spawn(), done()]).last().results()[0].starts_with("There is no tool")
    );

    let bench = Bench::new().set("spawn_agent", "true");
    let run = bench.run([spawn(), bash("true"), Turn::text("Three."), done()].map(costly));
    let child = &run.requests[1];
    assert_eq!(child.user_texts(), ["Count."]);
    assert!(child.system.ends_with("Be exact.") && !child.tools.contains(&"spawn_agent".into()));
    assert_eq!(run.last().results(), ["Three."]);
    assert_eq!((run.context("last_cost"), run.context("last_turns")), ("1.2000", "2"));

    let run = bench.set("max_cost_usd", "0.5").run([spawn(), bash("true")].map(costly));
    assert_eq!(run.report.ending, Ending::CostCeiling);
    assert!(
        run.records
            .iter()
            .any(|record| matches!(record, Record::ChildEnded { succeeded: false, .. }))
    );
}

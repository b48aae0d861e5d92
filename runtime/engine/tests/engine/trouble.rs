//! Timeouts, conditionals, a world that is not ready, and loops that go nowhere.

use dip_engine::{
    Actor, Cause, Limit, Obstacle, Outcome, Return, RunStatus, Setup, State, ToolEnd, Work,
};

use crate::bench::{Bench, bench, outcome, plan, workflow};

/// `A` prints `red`, and then hangs.
fn after_a_timeout(body: &str, edges: &str) -> String {
    let mut run = bench(body, &format!("Start -> A; {edges}"));
    let Work::Tool(work) = &run.task("A").work else { panic!("a tool") };
    run.give("A", Return::Done(work.outcome(ToolEnd::TimedOut, "red", "")));
    run.play(&[]).story()
}

#[test]
fn a_timeout_is_routed_by_its_outcome_alone() {
    let (mended, halted) = ("A Mend Done => success", "A => fail NodeFailed");
    let red = "ctx.tool_stdout = red";
    for (edges, story) in [
        ("A -> Mend on fail; A -> Done".to_owned(), mended),
        ("A -> Done on success; A -> Mend".to_owned(), mended),
        ("A -> Mend when ctx.node.A.outcome != success; A -> Done".to_owned(), mended),
        (format!("A -> Done when {red}; A -> Mend on fail"), mended),
        (format!("A -> Mend when ctx.outcome = fail or {red}; A -> Done"), mended),
        (format!("A -> Done when ctx.outcome = success or {red}; A -> Mend"), mended),
        (format!("A -> Mend when {red}; A -> Done"), halted),
        (format!("A -> Mend when not {red}; A -> Done"), halted),
        (format!("A -> Mend when ctx.outcome = fail and {red}; A -> Done"), halted),
        (format!("A -> Mend when ctx.outcome = success and {red}; A -> Done"), halted),
        ("A -> Mend on retry; A -> Done".to_owned(), halted),
    ] {
        assert_eq!(after_a_timeout("", &format!("{edges}; Mend -> Done")), story, "{edges}");
    }
    let edges = format!("A -> Done when {red}; A -> B; B -> Done; Mend -> Done");
    assert_eq!(after_a_timeout("defaults\n  on_failure: Mend", &edges), mended);
}

#[test]
fn partial_output_decides_nothing_at_a_conditional_either() {
    let edges = "A -> C on fail; C -> Mend when ctx.tool_stdout = red; C -> Done; Mend -> Done";
    assert_eq!(after_a_timeout("conditional C", edges), "A C => fail NodeFailed");
    let edges = "A -> C; C -> Done when ctx.tool_stdout = red; C -> Mend on fail; Mend -> Done";
    assert_eq!(after_a_timeout("conditional C", edges), "A C Mend Done => success");
}

#[test]
fn a_failure_reaches_only_a_conditional_that_reads_the_outcome() {
    let story = |edges: &str| {
        let edges = format!("Start -> A; Bad -> Done; {edges}");
        let body =
            if edges.contains("D ->") { "conditional C\nconditional D" } else { "conditional C" };
        bench(body, &edges).play(&[("A", &["fail"])]).story()
    };
    assert_eq!(story("A -> C; C -> Done on success; C -> Bad on fail"), "A C Bad Done => success");
    assert_eq!(
        story("A -> D; D -> C; C -> Done on success; C -> Bad"),
        "A D C Bad Done => success"
    );
    assert_eq!(story("A -> C; C -> Bad when ctx.k = 1; C -> Done"), "A => fail NodeFailed");
    // The author has routed it already.
    assert_eq!(story("A -> C on fail; C -> Bad"), "A C Bad Done => success");
}

#[test]
fn a_failure_that_a_conditional_cannot_route_is_resumed_where_it_happened() {
    let body = "defaults\n  restart_target: Start\nconditional C";
    let run = bench(body, "Start -> A; A -> C; C -> Done on success").play(&[("A", &["fail"])]);
    assert_eq!(run.message(), "`A` failed");
    assert_eq!(run.resume().play(&[]).story(), "A C A C Done => success");
}

#[test]
fn on_failure_that_only_leaves_is_no_success() {
    let run =
        bench("defaults\n  on_failure: Done", "Start -> A; A -> Done").play(&[("A", &["fail"])]);
    assert_eq!((&*run.story(), run.message()), ("A Done => fail NodeFailed", "`A` failed"));
    assert_eq!(run.resume().play(&[]).story(), "A Done A Done => success");
}

#[test]
fn a_prompt_has_the_outcome_of_the_node_before() {
    let mut run =
        bench("agent B\n  prompt: It was ${ctx.outcome}.", "Start -> A; A -> B on fail; B -> Done");
    run.finish("A", "fail");
    assert_eq!(run.prompt("B"), "It was fail.");
}

fn not_ready(obstacle: Obstacle) -> Return {
    Return::NotReady(obstacle, "not now".to_owned())
}

fn nested() -> Bench {
    let main = workflow(
        "parallel Fork -> Call, Red, Slow\nsubgraph Call\n  ref: child.dip\nfan_in Join <- Call, Red, Slow",
        "Start -> Fork; Slow -> Then; Then -> Join; Join -> Done",
    );
    let child = workflow("defaults\n  on_failure: Done", "Start -> X; X -> Y; Y -> Done");
    let mut run =
        Bench::start(plan(&[("main.dip", &main), ("child.dip", &child)]), Setup::default());
    run.finish("Call/X", "success");
    run.finish("Red", "fail");
    run
}

#[test]
fn trouble_in_a_child_stops_the_run_once_the_other_branches_have_finished() {
    for (result, cause, status) in [
        (not_ready(Obstacle::Key), Cause::KeyRejected, RunStatus::Fail),
        (not_ready(Obstacle::Credit), Cause::Billing, RunStatus::PausedBilling),
        (not_ready(Obstacle::Answer), Cause::Unanswered, RunStatus::PausedGate),
        (Return::Fatal("never".to_owned()), Cause::Fatal, RunStatus::Fail),
    ] {
        let mut run = nested();
        run.give("Call/Y", result);
        let run = run.play(&[]);
        assert_eq!(run.story(), format!("Call/X Red Slow Then => {status} {cause:?}"));
        assert_eq!(&*run.end().halt.as_ref().unwrap().node, "Call/Y");

        // Neither what finished nor what failed runs again.
        let resumed = run.resume();
        assert_eq!(resumed.busy(), ["Call/Y"]);
        assert!(resumed.play(&[]).story().ends_with("Call Fork Join Done => success"));
    }
}

#[test]
fn a_crash_anywhere_in_such_a_stop_needs_only_one_resume() {
    let mut run = nested();
    run.give("Call/Y", not_ready(Obstacle::Outage));
    let run = run.play(&[]).resume();
    let plan = run.engine.state().root().plan.clone();
    for kept in 1..=run.records.len() {
        let recovered = Bench::recover(plan.clone(), &run.records[..kept], Setup::default());
        let ended = recovered.unwrap().play(&[]);
        assert_eq!(ended.end().status, RunStatus::Success, "after {kept} records");
        assert_eq!(State::fold(plan.clone(), &ended.records).end.as_ref(), Some(ended.end()));
    }
}

#[test]
fn a_parked_run_loses_no_fidelity() {
    let body = "human Ask\n  mode: freeform\nagent B\n  prompt: Go on.";
    let mut run = bench(body, "Start -> Ask; Ask -> B; B -> Done");
    run.give("Ask", not_ready(Obstacle::Answer));
    let mut run = run.resume();
    run.answer("Ask", "this", Actor::Human);
    assert!(run.prompt("B").starts_with("Go on."), "{}", run.prompt("B"));
}

#[test]
fn gates_that_take_turns_are_asked_in_declared_order() {
    let main = workflow(
        "parallel Fork -> Slow, Second\nhuman First\nhuman Second\nfan_in Join <- Slow, Second",
        "Start -> Fork; Slow -> First; First -> Work; Work -> Join; Join -> Done",
    );
    let setup = Setup { gates_take_turns: true, ..Setup::default() };
    let mut run = Bench::start(plan(&[("main.dip", &main)]), setup);
    assert_eq!(run.busy(), ["Slow"]);
    run.finish("Slow", "success");
    assert_eq!(run.busy(), ["First", "Second"]);
}

#[test]
fn a_letter_answers_the_option_that_shows_it() {
    let edges =
        "Start -> Ask; Ask -> Done label: \"[Y] Ready\"; Ask -> B label: \"N) Not yet\"; B -> Done";
    let run = bench("human Ask", edges);
    let found = ["y", "ready", "N", "r"].map(|text| run.question("Ask").find(text));
    assert_eq!(
        found.map(|it| it.map(|it| it.label.as_str())),
        [Some("[Y] Ready"), Some("[Y] Ready"), Some("N) Not yet"), None]
    );
}

/// How many laps are paid for. `lap` gives the check's output, its files, and what the agent costs.
fn laps_paid(lap: impl Fn(usize) -> (String, String, u64)) -> (usize, Bench) {
    let mut run = bench(
        "defaults\n  max_restarts: 8\nagent Fix\n  prompt: x",
        "Start -> A; A -> Done on success; A -> Fix on fail; Fix -> A loop",
    );
    let mut count = 0;
    while !run.busy().is_empty() {
        let (printed, files, tokens) = lap(count);
        assert!(run.task("A").is_in_a_loop);
        let failure = outcome(&format!("fail tool_stdout={printed}"));
        run.give("A", Return::Done(Outcome { files: Some(files), ..failure }));
        if !run.busy().is_empty() {
            run.spend("Fix", tokens, 0.0);
            run.finish("Fix", "success");
            count += 1;
        }
    }
    (count, run)
}

#[test]
fn a_loop_stops_after_three_paid_laps_that_change_nothing() {
    let same = || "same".to_owned();
    let (laps, run) = laps_paid(|lap| (format!("failed/0.{lap}s"), same(), 10));
    assert_eq!((laps, run.end().status), (3, RunStatus::BudgetExceeded));
    assert_eq!(run.end().halt.as_ref().unwrap().limit, Some(Limit::Laps));
    assert_eq!(run.resume().busy(), ["Fix"]);

    assert_eq!(laps_paid(|lap| (format!("{lap}-failed"), same(), 10)).0, 9);
    assert_eq!(laps_paid(|lap| (same(), (lap / 3).to_string(), 10)).0, 9);
    assert_eq!(laps_paid(|_| (same(), same(), 0)).0, 9);
}

#[test]
fn the_agent_after_a_join_is_shown_every_branch_and_no_bookkeeping() {
    for fidelity in ["full", "summary:high", "summary:medium"] {
        let body = format!(
            "parallel Fork -> L, R\nfan_in Join <- L, R\nagent Merge\n  prompt: x\n  fidelity: {fidelity}\nagent Next\n  prompt: x"
        );
        let mut run = bench(&body, "Start -> Fork; Join -> Merge; Merge -> Next; Next -> Done");
        run.finish("L", "success last_response=left response.L=left last_cost=0.5 last_turns=7");
        run.finish("R", "fail last_response=right response.R=right");
        let prompt = run.prompt("Merge");
        let branches = "## Branch L (success)\nleft\n\n## Branch R (fail)\n`R` failed\n\nright";
        assert!(prompt.contains(branches) && prompt.matches("left").count() == 1, "{prompt}");
        assert!(!["node.", "last_", "parallel."].iter().any(|it| prompt.contains(it)), "{prompt}");
        run.finish("Merge", "success last_response=merged");
        assert!(run.prompt("Next").ends_with("## Previous Node Output\nmerged"));
    }
}

use dip_engine::{Actor, Setup};

use crate::bench::{Bench, bench, plan, workflow};
use crate::children::calling;

const FORK: &str = "parallel Fork -> A, B\nfan_in Join <- A, B";

fn with_edit(run: &Bench, body: &str, edges: &str) -> Result<Bench, String> {
    Bench::recover(plan(&[("main.dip", &workflow(body, edges))]), &run.records, Setup::default())
}

#[test]
fn a_failed_run_tries_its_failed_node_again() {
    let failed = bench("", "Start -> A; A -> B; B -> Done").play(&[("B", &["fail"])]);
    assert_eq!(failed.resume().play(&[]).story(), "A B B Done => success");
}

#[test]
fn a_failed_fork_or_join_runs_only_its_failed_branches_again() {
    let policy = "\n  params:\n    fan_in_policy: all";
    for body in [FORK.replacen("B", &format!("B{policy}"), 1), format!("{FORK}{policy}")] {
        let resumed =
            bench(&body, "Start -> Fork; Join -> Done").play(&[("B", &["fail"])]).resume();
        assert_eq!(resumed.busy(), ["B"]);
        assert!(resumed.play(&[]).story().ends_with("B Fork Join Done => success"));
    }
}

#[test]
fn a_failed_child_goes_on_from_where_it_failed() {
    let failed = calling("subgraph Call\n  ref: child.dip", "Start -> Call; Call -> Done", "")
        .play(&[("Call/Y", &["fail"])]);
    assert_eq!(failed.resume().busy(), ["Call/Y"]);
}

#[test]
fn an_unmet_gate_is_run_again() {
    let failed = bench(
        "agent G\n  prompt: x\n  goal_gate: true",
        "Start -> G; G -> B on fail; G -> B on success; B -> Done",
    );
    assert_eq!(
        failed.play(&[("G", &["fail"])]).resume().play(&[]).story(),
        "G B Done G B Done => success"
    );
}

#[test]
fn an_edit_routes_a_finished_node_without_running_it() {
    let stuck = bench("", "Start -> A; A -> Done when ctx.k = 1").play(&[("A", &["success k=2"])]);
    let resumed =
        with_edit(&stuck, "", "Start -> A; A -> New when ctx.k = 2; New -> Done").unwrap();
    assert_eq!(resumed.play(&[]).story(), "A New Done => success");
}

#[test]
fn an_edit_may_drop_a_finished_node_but_not_one_in_flight() {
    let mut run = bench(FORK, "Start -> Old; Old -> Fork; Join -> Done");
    run.finish("Old", "success");
    assert_eq!(with_edit(&run, FORK, "Start -> Fork; Join -> Done").unwrap().busy(), ["A", "B"]);
    let refusal = with_edit(&run, &FORK.replace('B', "C"), "Start -> Fork; Join -> Done").err();
    assert_eq!(
        refusal.unwrap(),
        "`Fork` is in flight, and no longer has the same branches or child"
    );
    let refusal = with_edit(&run, "", "Start -> Done").err();
    assert_eq!(refusal.unwrap(), "the run is at `Fork`, which the workflow no longer has");
}

#[test]
fn a_finished_run_is_not_resumed() {
    let done = bench("", "Start -> Done");
    assert_eq!(
        with_edit(&done, "", "Start -> Done").err().unwrap(),
        "the run has already ended, as `success`"
    );
}

#[test]
fn two_open_gates_are_answered_in_either_order_across_a_crash() {
    for [first, second] in [["A", "B"], ["B", "A"]] {
        let mut run = bench(
            &format!("{FORK}\nhuman A\n  mode: freeform\nhuman B\n  mode: freeform"),
            "Start -> Fork; Join -> Done",
        );
        run.answer(first, "one", Actor::Human);
        let mut run = run.resume();
        assert_eq!(run.busy(), [second]);
        run.answer(second, "two", Actor::Human);
        assert_eq!(
            [first, second].map(|gate| run.read(&format!("response.{gate}")).to_owned()),
            ["one", "two"]
        );
    }
}

//! Items that wait for a person.

use super::budget::{cents, taking};
use super::*;

const ASK: &str = "human Ask\n  mode: freeform\n  default: fine";

fn waiting(sandbox: &Sandbox) -> Vec<String> {
    let runs = dip(sandbox, &["list", "--waiting"]).exits(0).json();
    let mut items: Vec<_> =
        runs.as_array().unwrap().iter().map(|it| text(&it["batch"]["item"]).to_owned()).collect();
    items.sort();
    items
}

fn answer(sandbox: &Sandbox, batch: &Value, index: usize) -> Output {
    dip(sandbox, &["answer", text(&batch["items"][index]["run_id"]), "yes"])
}

#[test]
fn a_gate_holds_no_slot_and_its_answer_wakes_only_that_item() {
    let sandbox = project(&[ASK, &tool("Work", "echo ${ctx.human_response} > out")], 3);
    let parked = batch(&sandbox, &["--parallel", "1"]).exits(4).json();
    assert_eq!(waiting(&sandbox), ["1", "2", "3"]);
    assert_eq!(dip(&sandbox, &["resume"]).exits(4).json(), parked);

    assert_eq!(answer(&sandbox, &parked, 1).exits(0).json()["queued"], false);
    let after = settled(&sandbox);
    assert_eq!(column(&after, "stage"), json!(["waiting", "succeeded", "waiting"]));
    assert_eq!(
        sh(&sandbox, &format!("git show {}:out", text(&after["items"][1]["branch"]))),
        "yes\n"
    );

    sandbox.dip_with_input(&["resume", text(&parked["items"][0]["run_id"])], "alone\n").exits(0);
    assert_eq!(waiting(&sandbox), ["3"]);
    sandbox.dip(&["resume", "--auto-approve"]).exits(0);
}

#[test]
fn answers_wait_for_a_slot_of_the_running_batch() {
    let work = tool("Work", "echo ${params.n} >> ~/begun; until test -e ~/go; do sleep 0.05; done");
    let sandbox = project(&[ASK, &work], 3);
    let parked = batch(&sandbox, &["--parallel", "1"]).exits(4).json();
    let queued =
        [0, 1].map(|index| answer(&sandbox, &parked, index).exits(0).json()["queued"].clone());
    assert_eq!(queued, [false, true]);
    assert_eq!(waiting(&sandbox), ["3"]);
    answer(&sandbox, &parked, 1).exits(1);
    sh(&sandbox, "touch ~/go");
    assert_eq!(column(&settled(&sandbox), "stage"), json!(["succeeded", "succeeded", "waiting"]));
}

#[test]
fn answered_items_stay_within_the_budget() {
    let model = taking(|_| 3);
    let sandbox = with_model(project(&[ASK, AGENT], 3), &model);
    let parked = batch(&sandbox, &["--parallel", "1", "--max-cost", "4"]).exits(4).json();
    for index in 0..3 {
        answer(&sandbox, &parked, index).exits(0);
        settled(&sandbox);
    }
    let stopped = settled(&sandbox);
    assert_eq!(column(&stopped, "stage"), json!(["succeeded", "stopped", "waiting"]));
    assert_eq!((cents(&stopped), model.requests().len()), (5, 5));
    // The third answer was kept.
    assert_eq!(cents(&dip(&sandbox, &["resume", "--max-cost", "20"]).exits(0).json()), 9);
}

#[test]
fn a_running_batch_times_a_parked_gate_out() {
    let slow = tool("Slow", "test ${params.n} = 1 || until test -e ~/go; do sleep 0.05; done");
    let sandbox = project(&[&slow, &format!("{ASK}\n  timeout: 1s"), &tool("Go", "touch ~/go")], 2);
    let ended = batch(&sandbox, &[]).json();
    assert_eq!(ended["items"][0]["status"], "success");
}

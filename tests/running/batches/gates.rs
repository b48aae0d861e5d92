//! Items that wait for a person.

use super::budget::{cents, taking};
use super::*;

pub const ASK: &str = "human Ask\n  mode: freeform\n  default: fine";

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

fn answer_without_a_key(sandbox: &Sandbox, batch: &Value, index: usize) -> Output {
    let mut command = sandbox.command(&["answer", text(&batch["items"][index]["run_id"]), "yes"]);
    command.env_remove("ANTHROPIC_API_KEY").output().unwrap().into()
}

#[test]
fn an_answer_that_starts_the_batch_without_a_key_says_so_and_is_kept() {
    let model = taking(|_| 1);
    let sandbox = with_model(project(&[ASK, AGENT], 2), &model);
    let parked = batch(&sandbox, &["--notify", "cat >> ~/events"]).exits(4).json();
    let told = answer_without_a_key(&sandbox, &parked, 0).exits(1).stderr;
    assert!(told.contains("ANTHROPIC_API_KEY") && told.contains("dip resume"), "{told}");
    assert_eq!(column(&settled(&sandbox), "stage"), json!(["stopped", "waiting"]));
    wait_until("the stop is told", || sh(&sandbox, "cat ~/events").contains("1 stopped"));

    let resumed = dip(&sandbox, &["resume"]).exits(4).json();
    assert_eq!(column(&resumed, "stage"), json!(["succeeded", "waiting"]));
}

#[test]
fn a_running_batch_needs_no_key_from_whoever_answers() {
    let model = taking(|_| 1);
    let slow = tool("Slow", "test ${params.n} = 1 || until test -e ~/go; do sleep 0.05; done");
    let sandbox = with_model(project(&[&slow, ASK, AGENT], 2), &model);
    batch(&sandbox, &["--detach"]).exits(0);
    let status = || dip(&sandbox, &["status"]).json();
    wait_until("the first item waits", || status()["items"][0]["stage"] == "waiting");
    answer_without_a_key(&sandbox, &status(), 0).exits(0);
    wait_until("it has succeeded", || status()["items"][0]["stage"] == "succeeded");
    sh(&sandbox, "touch ~/go");
    settled(&sandbox);
}

#[test]
fn an_answer_to_a_batch_that_a_rejected_key_has_paused_says_so() {
    let model = taking(|_| 1);
    let slow = tool("Slow", "test ${params.n} != 3 || until test -e ~/go; do sleep 0.05; done");
    let sandbox = with_model(project(&[&slow, ASK, AGENT], 3), &model);
    let mut command = sandbox.command(&["batch", "flow.dip", "--each", "items.jsonl", "--detach"]);
    Output::from(command.env("ANTHROPIC_API_KEY", "a-wrong-key").output().unwrap()).exits(0);
    let status = || dip(&sandbox, &["status"]).json();
    wait_until("two items wait", || status()["counts"]["waiting"] == 2);
    answer(&sandbox, &status(), 0).exits(0);
    let log =
        store(&sandbox).join("batches").join(text(&status()["batch_id"])).join("detached.log");
    wait_until("the batch has seen the stop", || fs::read_to_string(&log).unwrap().contains('■'));

    let told = answer(&sandbox, &status(), 1).exits(1).stderr;
    assert!(told.contains("its batch has paused at item 1"), "{told}");
    sh(&sandbox, "touch ~/go");
    settled(&sandbox);
    assert_eq!(model.take_refusals().len(), 1);
}

#[test]
fn prune_takes_a_waiting_item_or_its_batch_only_when_told() {
    let sandbox = project(&[ASK], 2);
    let parked = batch(&sandbox, &[]).exits(4).json();
    answer(&sandbox, &parked, 0).exits(0);
    let before = settled(&sandbox);
    let id = text(&before["batch_id"]);
    assert!(sandbox.dip(&["prune", id]).exits(1).stderr.contains("`--unfinished`"));
    assert_eq!(settled(&sandbox), before);
    assert_eq!(waiting(&sandbox), ["2"]);

    let told = sandbox.dip(&["prune", id, "--unfinished"]).exits(0).stdout;
    assert!(told.contains("Deleted 2 runs and 1 batch"), "{told}");
}

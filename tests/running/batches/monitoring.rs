//! `--notify` and spans, which no item waits for.

use std::sync::atomic::{AtomicBool, Ordering};

use dip_scripted_model::Inbox;

use super::gates::ASK;
use super::*;

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

#[test]
fn items_do_not_wait_for_the_notify_command_and_no_event_is_lost() {
    let sandbox = project(&[&tool("Work", "true")], 3);
    let notify = "until test -e ~/go; do sleep 0.05; done; cat >> ~/events";
    batch(&sandbox, &["--parallel", "1", "--detach", "--notify", notify]).exits(0);
    let ended = settled(&sandbox);
    assert_eq!(ended["status"], "success");

    sh(&sandbox, "touch ~/events ~/go");
    wait_until("the batch's end is told", || sh(&sandbox, "cat ~/events").contains("batch_id"));
    let events = sh(&sandbox, "head -n 3 ~/events");
    let run_of = |line| serde_json::from_str::<Value>(line).unwrap()["run_id"].clone();
    assert_eq!(events.lines().map(run_of).collect::<Value>(), column(&ended, "run_id"));
}

#[test]
fn the_notify_command_can_answer_the_last_item_in_the_same_process() {
    let sandbox = project(&[ASK], 1);
    let notify = format!(
        r#"id=$(sed -n '/"event":"waiting"/s/.*"run_id":"\([0-9a-f]*\)".*/\1/p'); test -z "$id" || '{}' answer $id yes"#,
        env!("CARGO_BIN_EXE_dip")
    );
    batch(&sandbox, &["--notify", &notify, "--param", "api_key=never-stored"]).exits(0);
}

#[test]
fn spans_wait_for_a_silent_collector_while_the_next_items_run() {
    static ANSWERS: AtomicBool = AtomicBool::new(false);
    let collector = Inbox::answering(|_| {
        wait_until("the collector may answer", || ANSWERS.load(Ordering::SeqCst));
        200
    });
    let work =
        "test ${params.n} != 3 || { touch ~/last; until test -e ~/go; do sleep 0.05; done; }";
    let sandbox = project(&[&tool("Work", work)], 3).env(ENDPOINT, collector.url());
    batch(&sandbox, &["--parallel", "1", "--detach"]).exits(0);
    wait_until("the last item runs", || sandbox.home().join("last").exists());

    ANSWERS.store(true, Ordering::SeqCst);
    wait_until("the first two items' root spans have come", || {
        let bodies: Vec<_> = collector.requests().into_iter().flat_map(|it| it.body).collect();
        String::from_utf8_lossy(&bodies).matches("invoke_workflow Flow").count() >= 2
    });
    sh(&sandbox, "touch ~/go");
    assert_eq!(settled(&sandbox)["status"], "success");
}

#[test]
fn a_broken_monitor_is_warned_of_once() {
    let refusing = Inbox::answering(|_| 401);
    for (endpoint, why) in [
        ("http://127.0.0.1:9".to_owned(), "cannot be reached"),
        (refusing.url(), "answered 401"),
        ("collector:4317".to_owned(), "not an http or https URL"),
    ] {
        let sandbox = project(&[&tool("Work", "true")], 3).env(ENDPOINT, endpoint);
        let stderr = batch(&sandbox, &["--notify", "exit 3"]).exits(0).stderr;
        assert_eq!(stderr.matches(why).count(), 1, "{stderr}");
        assert_eq!(stderr.matches("`--notify` command failed").count(), 1, "{stderr}");
    }
}

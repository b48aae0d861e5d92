use dip_agent::{Ending, Record};
use dip_scripted_model::{Item, Seen, Turn};
use serde_json::json;

use crate::bench::{Bench, bash, done, read, write};

fn is_reply(record: &Record) -> bool {
    match record {
        Record::Child { record } => is_reply(record),
        record => matches!(record, Record::Reply(_)),
    }
}

fn is_start_of_call(record: &Record) -> bool {
    match record {
        Record::Child { record } => is_start_of_call(record),
        record => matches!(record, Record::ToolStarted { name, .. } if name != "spawn_agent"),
    }
}

/// Ids are left out, since each scripted model makes up its own.
fn conversation(seen: &Seen) -> (Vec<&str>, Vec<&str>, usize) {
    (seen.user_texts(), seen.results(), seen.items.len())
}

#[test]
fn a_session_cut_after_any_record_ends_alike_and_pays_for_nothing_twice() {
    let bench = Bench::new()
        .set("plan", "true")
        .set("spawn_agent", "true")
        .set("turn_checkpoints", "0.03")
        .set("verify_after_edit", "true")
        .set("verify_command", "false")
        .set("max_verify_retries", "1");
    let script = [
        Turn::text("1. Work."),
        Turn::empty(),
        bash("echo one").and_call("read", json!({"path": "gone"})).thinking("Hm."),
        write("a", "1"),
        Turn::text("It cannot be repaired."),
        Turn::call("spawn_agent", json!({"task": "Help."})),
        bash("echo two"),
        Turn::text("Helped."),
        read("a").cut(),
        Turn::text("Do").cut(),
        Turn::text("ne."),
    ];
    let whole = bench.run(script.clone());
    assert_eq!((&whole.report.ending, &*whole.report.response), (&Ending::Finished, "Done."));

    // A cut inside a call is the next test's.
    let cuts = (0..=whole.records.len()).map(|cut| &whole.records[..cut]);
    for past in cuts.filter(|past| !past.last().is_some_and(is_start_of_call)) {
        let paid = past.iter().filter(|record| is_reply(record)).count();
        let resumed = bench.resume(past.to_vec(), script[paid..].to_vec());
        assert_eq!(resumed.report, whole.report, "after {:?}", past.last());
        let expected: Vec<_> = whole.requests[paid..].iter().map(conversation).collect();
        assert_eq!(resumed.requests.iter().map(conversation).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_call_in_flight_is_reported_as_interrupted_and_the_rest_are_run() {
    let mut bench = Bench::new();
    bench.cancel_at = is_start_of_call;
    let first = bench.run([bash("sleep 600").and_call("bash", json!({"command": "echo second"}))]);
    assert_eq!(first.report.ending, Ending::Cancelled);

    bench.cancel_at = |_| false;
    let run = bench.resume(first.records, [done()]);
    let is_interrupted = |item: &Item| matches!(item, Item::Result { content, is_error: true, .. } if content.contains("interrupted"));
    assert!(run.last().items.iter().any(is_interrupted));
    assert_eq!(run.last().results()[1], "second");
}

#[test]
fn a_childs_billing_error_pauses_its_parent_and_both_go_on() {
    let bench = Bench::new().set("spawn_agent", "true");
    let spawn = Turn::call("spawn_agent", json!({"task": "Help."}));
    let first = bench.run([spawn, bash("echo kept"), Turn::out_of_credit()]);
    assert!(matches!(first.report.ending, Ending::NotReady(..)));

    let run = bench.resume(first.records, [Turn::text("Helped."), done()]);
    assert_eq!((run.requests[0].results(), run.last().results()), (vec!["kept"], vec!["Helped."]));
    let starts = run.records.iter().filter(|record| matches!(record, Record::ChildStarted { .. }));
    assert_eq!(starts.count(), 2);
}

/// Journals hold these records, so a later release must go on reading them.
#[test]
fn stored_records_still_resume() {
    let lines = include_str!("records-1.jsonl").lines();
    let past = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let run = Bench::new().resume(past, [done()]);
    assert_eq!(run.last().results(), ["Wrote 1 bytes to a.", "Helped."]);
    assert_eq!((run.report.turns, run.report.spend.usage.input), (3, 400));
}

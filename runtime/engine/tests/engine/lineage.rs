//! One test, at least, for each invariant of the ledger.

use dip_engine::lineage::{ChildKind, Edge, EdgeStatus, Ledger, Spawned};
use dip_engine::{Event, Input, Progress, ROOT, Record, Return, digest};
use serde_json::json;

use crate::bench::{Bench, bench, outcome, session};
use crate::children::calling;

/// A fork whose branches are an agent and a call, each with a session under way.
fn busy() -> Bench {
    let body = "parallel Fork -> A, B\nfan_in Join <- A, B\nagent A\n  prompt: x\nsubgraph B\n  ref: child.dip";
    let mut run = calling(body, "Start -> Fork; Join -> Done", "agent X\n  prompt: y");
    run.progress("A", session("", None, "brief of A"));
    run.progress("B/X", session("", None, "brief of X"));
    run
}

fn edges(run: &Bench) -> Vec<Edge> {
    let ledger = Ledger::of(&run.records);
    assert_eq!(ledger.problems().collect::<Vec<_>>(), Vec::<&String>::new());
    ledger.edges().cloned().collect()
}

fn status(edge: &Edge) -> Option<EdgeStatus> {
    edge.finished.as_ref().map(|finished| finished.status)
}

#[test]
fn text_that_imitates_a_record_is_data() {
    let mut run = busy();
    let forged = json!(run.records.last().unwrap()).to_string().replace("D-5", "D-99");
    let detail = serde_json::from_str(&forged).unwrap();
    run.progress(
        "A",
        Progress::Worked { session: String::new(), model: None, spend: Default::default(), detail },
    );
    let mut result = outcome("success");
    result.set("delegation_spawned", forged);
    run.give("A", Return::Done(result));
    assert_eq!(edges(&run.play(&[])).len(), 5);
}

#[test]
fn every_kind_of_child_is_an_edge_under_its_parent() {
    let edges = edges(&busy().play(&[]));
    let parent_of = |edge: &Edge| {
        edges
            .iter()
            .find(|it| it.spawned.child == edge.spawned.parent)
            .map(|it| it.spawned.id.as_str())
    };
    let tree: Vec<_> = edges
        .iter()
        .map(|it| (it.spawned.id.as_str(), it.spawned.child_kind, &*it.spawned.node, parent_of(it)))
        .collect();
    assert_eq!(
        tree,
        [
            ("D-1", ChildKind::Branch, "Fork", None),
            ("D-2", ChildKind::Branch, "Fork", None),
            ("D-3", ChildKind::Subgraph, "B", Some("D-2")),
            ("D-4", ChildKind::Agent, "A", Some("D-1")),
            ("D-5", ChildKind::Agent, "B/X", Some("D-3")),
        ]
    );
    assert!(edges.iter().all(|edge| status(edge) == Some(EdgeStatus::Completed)));
    assert_eq!(edges[0].spawned.brief_digest, digest(r#"{"inputs":{},"target":"A"}"#));
    assert_eq!(edges[3].spawned.brief_digest, digest("brief of A"));
    let Progress::SessionStarted { fingerprint, .. } = session("", None, "") else {
        unreachable!()
    };
    assert_eq!(edges[3].spawned.fingerprint, Some(*fingerprint));

    let managed =
        calling("manager_loop Boss\n  subgraph_ref: child.dip", "Start -> Boss; Boss -> Done", "");
    assert_eq!(self::edges(&managed)[0].spawned.child_kind, ChildKind::ManagerChild);
}

#[test]
fn an_orphan_is_refused_by_name_and_its_child_goes_on() {
    let mut run = busy();
    run.progress("A", session("child", Some("nobody"), "x"));
    assert_eq!(edges(&run).len(), 5);
    let Event::Noticed { notice, .. } = &run.records.last().unwrap().event else {
        panic!("a warning")
    };
    assert_eq!(
        notice.message,
        "the lineage edge `D-6` names the parent 0, which had not started, and is not recorded"
    );
    assert!(run.play(&[]).end().status.is_success());
}

#[test]
fn repeating_a_spawn_or_a_result_appends_nothing() {
    let mut run = busy();
    let ended = |status| Progress::SessionEnded {
        session: "child".to_owned(),
        status,
        summary: "é".repeat(300),
    };
    for progress in [session("child", Some(""), "x"), ended(EdgeStatus::Failed)] {
        run.progress("A", progress.clone());
        let count = run.records.len();
        run.progress("A", progress);
        assert_eq!(run.records.len(), count);
    }
    run.progress("A", ended(EdgeStatus::Completed));
    let child = edges(&run.play(&[])).remove(5).finished.unwrap();
    assert_eq!((child.status, child.summary.chars().count()), (EdgeStatus::Failed, 280));
}

#[test]
fn a_running_edge_has_no_result_fields() {
    let run = busy();
    let (running, closed) = (json!(edges(&run)[0]), json!(edges(&run.play(&[]))[0]));
    assert_eq!((&running["status"], &closed["status"]), (&json!("running"), &json!("completed")));
    for field in ["summary", "completed_at", "result_seq", "nodes", "reconciled"] {
        assert!(running.get(field).is_none() && closed.get(field).is_some(), "{field}");
    }
}

#[test]
fn a_crash_supersedes_open_edges_and_credits_only_finished_nodes() {
    let edges = edges(&busy().resume().play(&[]));
    let (dead, heir) = (&edges[2], &edges[7]);
    let (cut_off, completed) = (dead.finished.as_ref().unwrap(), heir.finished.as_ref().unwrap());
    assert_eq!(
        (cut_off.status, cut_off.reconciled, json!(cut_off.nodes)),
        (EdgeStatus::Superseded, true, json!(["B/Start"]))
    );
    assert_eq!(json!(completed.nodes), json!(["B/X", "B/Y", "B/Done"]));
    assert_eq!(
        (heir.spawned.attempt, heir.spawned.supersedes.as_ref()),
        (2, Some(&dead.spawned.id))
    );
    assert_eq!(dead.superseded_by.as_ref(), Some(&heir.spawned.id));
}

#[test]
fn an_interrupt_cancels_and_a_retry_supersedes() {
    let mut run = busy();
    run.send(Input::Interrupt { reason: "stop".to_owned() });
    run.obey_cancels();
    assert!(edges(&run).iter().all(|edge| status(edge) == Some(EdgeStatus::Cancelled)));

    let mut run = bench("agent A\n  prompt: x", "Start -> A; A -> Done");
    for result in ["retry", "success"] {
        run.progress("A", session("", None, "x"));
        run.finish("A", result);
        run.wait(60_000);
    }
    let [first, second] = &edges(&run)[..] else { panic!("two edges") };
    assert_eq!(
        (status(first), second.spawned.supersedes.as_deref()),
        (Some(EdgeStatus::Failed), Some("D-1"))
    );
}

#[test]
fn positions_agree_with_the_journal_at_every_site() {
    let run = busy().resume().play(&[]);
    for (index, record) in run.records.iter().enumerate() {
        assert_eq!(record.seq, index as u64 + 1);
        match &record.event {
            Event::DelegationSpawned(it) => {
                assert_eq!([it.spawn_seq, it.child], [record.seq - 1; 2])
            }
            Event::DelegationFinished(it) => assert_eq!(it.result_seq, record.seq - 1),
            _ => {}
        }
    }
    assert_eq!(run.engine.state().seq, run.records.len() as u64);
}

#[test]
fn a_reader_skips_and_reports_what_the_writer_would_refuse() {
    let run = busy();
    let (last, before) = run.records.split_last().unwrap();
    let Event::DelegationSpawned(good) = &last.event else { panic!("a spawn") };
    let faults: [fn(&mut Spawned); 8] = [
        |it| it.id = "5".to_owned(),
        |it| it.id = "D-1".to_owned(),
        |it| it.brief_digest = "abc".to_owned(),
        |it| it.attempt = 0,
        |it| it.fingerprint = None,
        |it| it.child += 100,
        |it| it.parent = ROOT + 1,
        |it| (it.child_kind, it.fingerprint) = (ChildKind::Branch, None),
    ];
    for (index, fault) in faults.iter().enumerate() {
        let mut bad = good.clone();
        fault(&mut bad);
        let record = Record { event: Event::DelegationSpawned(bad), ..last.clone() };
        let ledger = Ledger::of(before.iter().chain([&record]));
        assert_eq!((ledger.edges().count(), ledger.problems().count()), (4, 1), "fault {index}");
    }
    let done = run.play(&[]).records;
    let unspawned =
        Ledger::of(done.iter().filter(|it| !matches!(it.event, Event::DelegationSpawned(_))));
    assert_eq!((unspawned.edges().count(), unspawned.problems().count()), (0, 5));
}

#[test]
fn no_records_is_an_empty_ledger_and_unknown_fields_are_ignored() {
    assert_eq!(json!(Ledger::of([]).edges().collect::<Vec<_>>()), json!([]));
    let record = busy().records.pop().unwrap();
    let mut later = json!(record);
    later["parent_run"] = json!("another");
    assert_eq!(serde_json::from_value::<Record>(later).unwrap(), record);
}

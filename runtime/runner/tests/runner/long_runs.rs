//! A long run is held, listed and resumed without its history.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dip_engine::{Event, Outcome, Record, Return, RunStatus, Task};
use dip_history::journal::Journal;
use dip_history::view::View;
use dip_history::{History, Store, StoredRun};
use dip_ir::NodeKind;
use dip_runner::{Ended, Launch, Registry, Run};
use serde_json::json;

use crate::{resume, stubs};

const LOOP: &str = "workflow Loop
  start: Split
  exit: Done
  defaults
    max_restarts: 1000
  parallel Split -> A, B
  tool A
    command: true
  tool B
    command: true
  fan_in Join <- A, B
  tool Check
    command: true
  tool Done
    command: true
  edges
    Join -> Check
    Check -> Split when ctx.tool_stdout = again loop
    Check -> Done when ctx.tool_stdout != again
";

/// Each branch prints the same 20 KB at every lap, and the exit fails.
async fn laps(scratch: &Path, laps: usize) -> (StoredRun, Ended) {
    let lap = AtomicUsize::new(0);
    let tool = move |task: &Task| {
        let mut outcome = Outcome::default();
        match &*task.node {
            "Check" if lap.fetch_add(1, Relaxed) + 1 < laps => outcome.set("tool_stdout", "again"),
            "Done" => outcome.fail("not yet"),
            _ => outcome.set("tool_stdout", "x".repeat(20_000)),
        }
        outcome.set("own", format!("{}{}", task.id, "y".repeat(5000)));
        Return::Done(outcome)
    };
    let compiled = dip_check::compile_texts(&[("loop.dip", LOOP)]).unwrap();
    let registry = Registry::default().with_kind(NodeKind::Tool, tool);
    let (store, launch) =
        (Store::at(scratch.join("store")), Launch { registry, ..Launch::default() });
    let run = Run::begin(&store, compiled, scratch.to_owned(), launch).await.unwrap();
    (run.stored.clone(), run.drive().await.unwrap())
}

#[tokio::test]
async fn the_recent_view_has_the_totals_of_the_whole_one_at_every_bookmark() {
    let scratch = tempfile::tempdir().unwrap();
    let (stored, ended) = laps(scratch.path(), 20).await;
    assert!(ended.view.visits().len() == 6 && ended.view.frames.len() == 3);

    let agrees = || {
        let [whole, recent] = [History::of, History::recent].map(|it| it(stored.clone()).unwrap());
        assert_eq!(json!(whole.summary()), json!(recent.summary()));
        assert_eq!((whole.journal.problems, recent.journal.problems), (vec![], vec![]));
        assert_eq!(whole.view.culprit().map(|it| it.task), recent.view.culprit().map(|it| it.task));
        whole.view.total("A").unwrap().visits
    };
    assert_eq!(agrees(), 20);

    // A bookmark that is some records old, as in a live run.
    let bookmark = stored.path.join("bookmark.json");
    let old = fs::read(&bookmark).unwrap();
    assert_eq!(resume(&stored, stubs("")).await.unwrap().end.status, RunStatus::Success);
    fs::write(&bookmark, old).unwrap();
    agrees();
    fs::write(&bookmark, "{").unwrap();
    agrees();
}

#[tokio::test]
async fn the_recent_view_reads_only_what_follows_the_bookmark() {
    let scratch = tempfile::tempdir().unwrap();
    let (stored, _) = laps(scratch.path(), 20).await;
    let mut bytes = fs::read(stored.journal()).unwrap();
    bytes[2000..4000].fill(b'#');
    fs::write(stored.journal(), &bytes).unwrap();
    assert!(stored.read().unwrap().damage().is_some());
    assert!(stored.recent().unwrap().1.problems.is_empty());

    // It does not fit a journal that was cut short.
    fs::write(stored.journal(), &bytes[..bytes.len() / 2]).unwrap();
    assert!(stored.recent().unwrap().0.end.is_none());
}

#[test]
fn a_text_that_the_reader_has_let_go_of_is_read_again() {
    let texts = [0, 1, 2, 3, 0].map(|number| format!("\0{number}{}", "z".repeat(3 << 20)));
    let record = |(seq, text): (u64, &String)| Record {
        seq,
        at: 0,
        event: Event::RunStarted { workflow: text.clone(), setup: Default::default() },
    };
    let records: Vec<_> = (1..).zip(&texts).map(record).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    Journal::open(file.path()).unwrap().0.append(&records).unwrap();
    assert!(fs::metadata(&file).unwrap().len() < 13 << 20);

    let mut view = View::recent();
    let (_, reader) = Journal::open_reading(file.path(), |record| view.apply(&record)).unwrap();
    assert!(reader.problems.is_empty() && view.workflow == texts[0]);
}

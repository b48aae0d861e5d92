//! The runner as a library, with its handlers replaced.

mod journal;
mod long_runs;
mod registry;

use std::path::Path;

use dip_engine::{Outcome, Return, Task};
use dip_history::{Store, StoredRun};
use dip_ir::NodeKind;
use dip_runner::{Ended, Launch, Registry, Run};

const FORK: &str = "workflow Fork
  start: Split
  exit: Last
  parallel Split -> A, B
  agent A
    prompt: one
  tool B
    command: false
  fan_in Join <- A, B
  tool Last
    command: false
  edges
    Join -> Last
";

/// Every node succeeds, and prints `printed`.
fn stubs(printed: &str) -> Registry {
    let mut outcome = Outcome::default();
    outcome.set("tool_stdout", printed);
    let stub = move |_: &Task| Return::Done(outcome.clone());
    Registry::default().with_kind(NodeKind::Agent, stub.clone()).with_kind(NodeKind::Tool, stub)
}

async fn run(scratch: &Path, registry: Registry) -> (StoredRun, Ended) {
    let compiled = dip_check::compile_texts(&[("fork.dip", FORK)]).unwrap();
    let launch = Launch { registry, ..Launch::default() };
    let run = Run::begin(&Store::at(scratch.join("store")), compiled, scratch.to_owned(), launch)
        .await
        .unwrap();
    (run.stored.clone(), run.drive().await.unwrap())
}

async fn resume(stored: &StoredRun, registry: Registry) -> Result<Ended, dip_runner::Error> {
    Run::resume(stored.clone(), None, Launch { registry, ..Launch::default() }).await?.drive().await
}

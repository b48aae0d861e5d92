//! The explorer's findings. They are sought on a thread of their own once typing has stopped, so nothing waits for them.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use dip_engine::Plan;
use dip_simulator::explore::Explorer;

use crate::worker::Worker;
use crate::workspace::Workspace;

const TYPING_PAUSE: Duration = Duration::from_millis(400);
/// Fewer than `dip explore` allows itself, as a search cannot be interrupted.
const MAX_STATES: usize = 5_000;

/// Each message on `changes` says that some workflow may have changed.
pub fn seek(worker: Worker<Workspace>, changes: mpsc::Receiver<()>) {
    while changes.recv().is_ok() {
        while changes.recv_timeout(TYPING_PAUSE).is_ok() {}
        let unproved = worker.ask(|workspace| (workspace.revision, workspace.unproved()));
        let (revision, paths) = unproved.blocking_recv().unwrap_or_default();
        for path in paths {
            prove(&worker, path, revision);
        }
    }
}

fn prove(worker: &Worker<Workspace>, path: PathBuf, revision: u64) -> Option<()> {
    // Compiling gives way to whatever else the editor asks, and is given up after a change.
    let compiled = loop {
        let (path, interrupt) = (path.clone(), worker.interrupt());
        let tried = worker
            .ask(move |it| (it.revision == revision).then(|| it.compile_unless(&path, interrupt)));
        if let Some(compiled) = tried.blocking_recv().ok()?? {
            break compiled.ok()?;
        }
    };
    let (plan, catalog) = (Plan::new(Arc::clone(&compiled.program)), compiled.settings.catalog());
    let explorer = Explorer { plan: &plan, catalog, max_states: MAX_STATES, writes_tests: false };
    let findings = crate::worker::survive(|| explorer.run().findings)?;
    worker.tell(move |workspace| workspace.proved(&path, revision, findings));
    Some(())
}

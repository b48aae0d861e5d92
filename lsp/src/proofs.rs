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
        let unproved = worker.ask(|workspace| workspace.unproved()).blocking_recv();
        for path in unproved.unwrap_or_default() {
            prove(&worker, path);
        }
    }
}

fn prove(worker: &Worker<Workspace>, path: PathBuf) -> Option<()> {
    let asked = path.clone();
    let compiled = worker.ask(move |it| Some((it.revision, it.compile(&asked)?)));
    let (revision, compiled) = compiled.blocking_recv().ok()??;
    let (plan, catalog) = (Plan::new(Arc::clone(&compiled.program)), compiled.settings.catalog());
    let explorer = Explorer { plan: &plan, catalog, max_states: MAX_STATES, writes_tests: false };
    let findings = crate::worker::survive(|| explorer.run().findings)?;
    worker.tell(move |workspace| workspace.proved(&path, revision, findings));
    Some(())
}

//! The cost forecast, with what the stored runs of a workflow can teach it.

use std::path::Path;

use dip_check::analysis::Subject;
use dip_history::{Store, StoredRun};
use dip_simulator::forecast::{Experience, Forecast};
use jiff::Timestamp;

/// Only the latest runs are read: at most so many, and no more once they come to so many bytes.
const MOST_RUNS: usize = 50;
const MOST_BYTES: u64 = 64 << 20;

pub fn of(subject: &Subject) -> Forecast {
    before(subject, Timestamp::MAX)
}

/// As it would have been at that time.
pub fn before(subject: &Subject, time: Timestamp) -> Forecast {
    let (mut experience, mut bytes) = (Experience::of(&subject.program), 0);
    for run in runs_of(subject, time).into_iter().take(MOST_RUNS) {
        // A damaged journal teaches as far as it goes.
        _ = run.stream(|record| experience.learn(&record));
        bytes += run.journal().metadata().map_or(0, |metadata| metadata.len());
        if bytes > MOST_BYTES {
            break;
        }
    }
    Forecast::of(subject, &experience)
}

/// Those with the same workflow's name and file's name: of this directory if it has any, else of anywhere.
fn runs_of(subject: &Subject, time: Timestamp) -> Vec<StoredRun> {
    let (name, file) = (&subject.program.workflow.name, Path::new(&subject.program.path));
    let mut runs = Store::locate().map(|store| store.runs()).unwrap_or_default();
    // A rewound run begins with copies of another's records.
    runs.retain(|StoredRun { manifest: it, .. }| {
        (&it.workflow, it.file.file_name()) == (name, file.file_name())
            && it.started_at < time
            && it.origin.is_none()
    });
    let here = std::env::current_dir().unwrap_or_default();
    if runs.iter().any(|run| run.manifest.home() == here) {
        runs.retain(|run| run.manifest.home() == here);
    }
    runs
}

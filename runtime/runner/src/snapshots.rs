//! A run's files as they were before each piece of work, for a rewind to start from.
//!
//! They are kept with the run and not in the repository, which gains no ref and no object.

mod capture;
mod moment;
mod notes;
mod restore;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use dip_engine::{State, Worktree};
use dip_history::StoredRun;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use serde::{Deserialize, Serialize};

use self::notes::Notes;
use crate::{Error, RunContext};
pub use moment::{Moment, Restored};

const LOG: &str = "snapshots.jsonl";
const OBJECTS: &str = "objects";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    /// Of the last record before it was taken.
    pub seq: u64,
    /// The working directory, or why it was not saved.
    pub files: Result<Files, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub worktrees: Vec<(Worktree, Result<Files, String>)>,
    #[serde(default, skip_serializing_if = "Notes::is_empty")]
    pub notes: Notes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Files {
    /// `None` before the first commit.
    head: Option<String>,
    tree: String,
    /// The changed paths that the tree lacks, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    left_out: Vec<(String, String)>,
}

/// Takes the snapshots of a live run.
#[derive(Default)]
pub(crate) struct Snapshots {
    /// The branches' worktrees that were in use at the last one.
    in_use: Vec<Worktree>,
}

/// A snapshot in the making, which all the work that follows it waits for.
pub(crate) type Taking = Shared<BoxFuture<'static, ()>>;

impl Snapshots {
    pub fn take(&mut self, context: &Arc<RunContext>, state: &State) -> Taking {
        let now = state.frames.values().filter_map(|frame| frame.worktree.clone()).collect();
        // One that has just gone out of use is saved once more, as it was left.
        let mut worktrees = std::mem::replace(&mut self.in_use, now);
        worktrees.retain(|worktree| !self.in_use.contains(worktree));
        worktrees.extend(self.in_use.clone());
        let (context, seq, plan) = (context.clone(), state.seq, state.root().plan.clone());
        let taking = async move {
            let _turn = context.repository.lock().await;
            let home = &context.manifest.directory;
            let files = capture::files(&context, home).await;
            let notes = Notes::save(&context, &plan);
            let mut snapshot = Snapshot { seq, files, worktrees: Vec::new(), notes };
            for worktree in worktrees {
                let root = home.join(&worktree.path);
                if root.join(".git").exists() {
                    snapshot.worktrees.push((worktree, capture::files(&context, &root).await));
                }
            }
            // A run is worth more than its snapshots, and a rewind says which it lacks.
            let _ = append(&context.stored_at, &[snapshot]);
        };
        taking.boxed().shared()
    }
}

/// In order. A run that was resumed from a shortened journal has overtaken those of the lost records.
pub fn of(run: &StoredRun) -> Vec<Snapshot> {
    let log = fs::read(run.path.join(LOG)).unwrap_or_default();
    let mut snapshots: Vec<Snapshot> = Vec::new();
    for line in log.split(|&byte| byte == b'\n') {
        if let Ok(snapshot) = serde_json::from_slice::<Snapshot>(line) {
            snapshots.truncate(snapshots.partition_point(|it| it.seq < snapshot.seq));
            snapshots.push(snapshot);
        }
    }
    snapshots
}

/// Gives a new run the `snapshots` of the one that it is rewound from, so that it outlives that run.
pub fn inherit(from: &StoredRun, to: &StoredRun, snapshots: &[Snapshot]) -> Result<(), Error> {
    let link = || {
        for fan in fs::read_dir(from.path.join(OBJECTS)).into_iter().flatten() {
            let fan = fan?;
            let place = to.path.join(OBJECTS).join(fan.file_name());
            fs::create_dir_all(&place)?;
            for object in fs::read_dir(fan.path())?.flatten() {
                let (old, new) = (object.path(), place.join(object.file_name()));
                fs::hard_link(&old, &new).or_else(|_| fs::copy(&old, &new).map(drop))?;
            }
        }
        append(&to.path, snapshots)
    };
    link().map_err(Error::at("copy the snapshots to", &to.path))
}

fn append(run: &Path, snapshots: &[Snapshot]) -> io::Result<()> {
    let mut lines = Vec::new();
    for snapshot in snapshots {
        serde_json::to_writer(&mut lines, snapshot)?;
        lines.push(b'\n');
    }
    File::options().append(true).create(true).mode(0o600).open(run.join(LOG))?.write_all(&lines)
}

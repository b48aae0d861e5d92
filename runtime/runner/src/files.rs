//! Joins a run to its [`Workspace`]: what that is opened with, and when it takes a snapshot.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use dip_engine::{Cause, Plan, Return, RunEnd, RunStatus, Status, Work};
use dip_exec::{Environment, Reaper};
use dip_history::Manifest;
use dip_workspace::{Error, Git, Notes, Workspace, Worktree, ref_part};

use crate::{Job, RunContext, artifacts};

/// For use outside a live run.
pub fn git(directory: &Path, environment: &Environment) -> Git {
    Git::new(directory, environment, Reaper::default())
}

/// A branch's worktree, in a run that works in `directory`.
pub fn worktree(directory: &Path, named: &dip_engine::Worktree) -> Worktree {
    Worktree { branch: named.branch.clone(), root: directory.join(&named.path) }
}

/// The worktree that the whole run works in, if it has one.
pub fn own_worktree(manifest: &Manifest) -> Option<Worktree> {
    manifest.worktree().map(|(branch, root)| Worktree { branch, root })
}

/// What commands keep in `$TRACKER_RUN_DIR`, such as a counter or a plan.
pub fn notes(manifest: &Manifest, plan: Arc<Plan>) -> Notes {
    // A rewound run writes dip's own files again from its journal.
    let is_dips = move |path: &Path, is_directory: bool| {
        let name = path.to_string_lossy();
        match is_directory {
            true => plan.graph.find(&name).is_some(),
            false => {
                artifacts::OWN.contains(&name.trim_start_matches('.').trim_end_matches(".draft"))
            }
        }
    };
    Notes { root: manifest.artifacts(), filter: Arc::new(is_dips) }
}

impl RunContext {
    /// Does work on the run's files, away from the threads that carry its streams and timers.
    pub(crate) async fn files<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Workspace) -> T + Send + 'static,
    ) -> T {
        let workspace = self.workspace.clone();
        let done = tokio::task::spawn_blocking(move || work(&workspace)).await;
        done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    /// Commits the work of a run that was given `--worktree`. Gives what could not be put on its branch.
    pub(crate) async fn seal(&self) -> Result<Vec<PathBuf>, Error> {
        match own_worktree(&self.manifest).filter(|_| self.manifest.isolation.is_some()) {
            Some(worktree) => self.files(move |files| files.seal(&worktree)).await,
            None => Ok(Vec::new()),
        }
    }

    /// The forks' git branches whose work is not on the branch of a run that was given `--worktree`.
    pub(crate) async fn unmerged_branches(&self) -> Vec<String> {
        let own = own_worktree(&self.manifest).filter(|_| self.manifest.isolation.is_some());
        let Some(own) = own else { return Vec::new() };
        let prefix = format!("dip/{}/", self.manifest.id);
        self.files(move |files| files.unmerged_into(&own, &prefix)).await.unwrap_or_default()
    }

    /// The git ref that now holds a failed run's uncommitted work, if it has any.
    pub(crate) async fn save_work(&self, end: &RunEnd) -> Option<Result<String, Error>> {
        let has_failed = end.status == RunStatus::Fail;
        let halt =
            end.halt.as_ref().filter(|halt| has_failed && halt.cause != Cause::Interrupted)?;
        let (id, node) = (&self.manifest.id, &halt.node);
        let reference = format!("refs/tracker/wip/{id}/{}", ref_part(node));
        let message = format!("Uncommitted work when run {id} failed at {node}");
        let save = move |files: &Workspace| {
            Ok(files.save_work(&reference, &message)?.then_some(reference))
        };
        self.files(save).await.transpose()
    }
}

impl Job {
    /// Saves the run's files, and those of the task's worktree, as of the last record on disk.
    pub(crate) async fn snapshot(&self) {
        let (seq, own) = (self.context.reached.load(Ordering::Acquire), self.own_worktree());
        if own.is_some() || !self.context.workspace.has_snapshot(seq) {
            self.context.files(move |files| files.snapshot(seq, own.as_slice())).await;
        }
    }

    /// The next task saves the run's own files, but may not be in the worktrees that this one has changed.
    pub(crate) async fn snapshot_worktrees(&self) {
        let sealed =
            if let Work::Seal(sealed) = &self.task.work { self.placed(sealed) } else { Vec::new() };
        let all: Vec<_> = self.own_worktree().into_iter().chain(sealed.clone()).collect();
        if !all.is_empty() {
            let seq = self.context.reached.load(Ordering::Acquire);
            let save = move |files: &Workspace| {
                files.snapshot(seq, &all);
                sealed.iter().for_each(|worktree| files.leave(worktree));
            };
            self.context.files(save).await;
        }
    }

    /// A failure in a loop says what files it left, so that the engine can tell when the loop goes nowhere.
    pub(crate) async fn with_fingerprint(&self, mut result: Return) -> Return {
        if let Return::Done(outcome) = &mut result
            && outcome.status == Status::Fail
            && self.task.is_in_a_loop
            && let Ok(directory) = self.directory().await
        {
            outcome.files = self.context.files(move |files| files.fingerprint(&directory)).await;
        }
        result
    }

    pub(crate) fn placed(&self, worktrees: &[dip_engine::Worktree]) -> Vec<Worktree> {
        worktrees.iter().map(|it| worktree(&self.context.manifest.directory, it)).collect()
    }

    fn own_worktree(&self) -> Option<Worktree> {
        self.placed(&self.task.worktrees).pop()
    }
}

//! A batch goes with all of its runs, and outlives any one of them.

use dip_history::batch::{BatchStatus, StoredBatch};
use dip_history::{Store, StoredRun};

use super::{Pruned, Pruner, Retention, delete, size};
use crate::batch::{BatchError, base_of};
use crate::{Error, files};

pub fn expired(store: &Store, retention: &Retention) -> (Vec<String>, usize) {
    let is_old = |batch: &StoredBatch| {
        let written = batch.last_written().unwrap_or(batch.manifest.started_at.into());
        written.elapsed().unwrap_or_default() >= retention.older_than && !batch.is_live()
    };
    let batches = store.batches(retention.directory).into_iter().skip(retention.keep);
    let (going, spared): (Vec<_>, Vec<_>) = batches
        .filter(is_old)
        .partition(|batch| retention.unfinished || unfinished_part(batch).is_none());
    (going.into_iter().map(|batch| batch.manifest.id).collect(), spared.len())
}

/// In words. A failed item counts, since it could be resumed, as a failed run could.
fn unfinished_part(batch: &StoredBatch) -> Option<String> {
    match batch.summary() {
        Ok(summary) if summary.status == BatchStatus::Success => None,
        Ok(summary) => Some(summary.counts.to_string()),
        Err(error) => Some(error.to_string()),
    }
}

impl Pruner<'_> {
    /// Deletes its runs, which it adds to `runs`, and then the batch, even if that cannot be read.
    pub fn prune_batch(&mut self, id: &str, runs: &mut Vec<Pruned>) -> Result<Pruned, Error> {
        let mut pruned = Pruned { run_id: id.to_owned(), ..Pruned::default() };
        let batch = self.store.open_batch(id);
        if batch.as_ref().is_ok_and(StoredBatch::is_live) {
            return Err(BatchError::Running(id.to_owned()).into());
        } else if !self.unfinished
            && let Some(part) =
                batch.as_ref().map_or_else(|it| Some(it.to_string()), unfinished_part)
        {
            return Err(BatchError::Unfinished(id.to_owned(), part).into());
        }
        if let Ok(batch) = &batch {
            for item in batch.items().unwrap_or_default() {
                if self.store.path_of(&item.run_id).exists() {
                    runs.push(self.prune(&item.run_id)?);
                }
            }
            pruned.workflow = Some(batch.manifest.workflow.clone());
            self.remove_base(batch, &mut pruned)?;
        }
        pruned.bytes += delete(&self.store.batch_path(id), self.trial)?;
        Ok(pruned)
    }

    /// Gives the run's batch what it must know of the run, so as neither to repeat it nor to forget what it cost.
    pub(super) fn leave_result(&self, run: &StoredRun) -> Result<(), Error> {
        let (Ok(Some(batch)), Some(member)) = (run.batch(), &run.manifest.batch) else {
            return Ok(());
        };
        if batch.is_live() && !run.is_finished() {
            return Err(BatchError::Running(batch.manifest.id).into());
        } else if !self.trial {
            batch.note(&member.item, &run.manifest.id, None).1?;
        }
        Ok(())
    }

    fn remove_base(&self, batch: &StoredBatch, pruned: &mut Pruned) -> Result<(), Error> {
        let (home, base) = (&batch.manifest.directory, base_of(&batch.manifest));
        let git = files::git(home, &self.environment);
        pruned.git_refs = git.refs(&[format!("refs/heads/{}", base.branch)]).unwrap_or_default();
        if !base.is_on_a_branch(&git, &batch.path).unwrap_or(false) {
            pruned.worktrees.push(base.root);
        } else if !pruned.git_refs.is_empty() {
            pruned.bytes += size(&base.root).unwrap_or_default();
            if !self.trial {
                base.remove(&git, home)?;
            }
        }
        Ok(())
    }
}

//! Deletes stored runs. Their branches may be someone's work, and stay, as does a worktree with work that is on none.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dip_exec::Environment;
use dip_history::{Store, StoredRun};
use dip_workspace::{Git, STARTS, WORKTREES, Worktree};
use serde::Serialize;

use crate::{Error, files, inputs};

/// Which runs are old enough to go. A live one never is.
pub struct Retention<'r> {
    /// `None` for the runs of every directory.
    pub directory: Option<&'r Path>,
    /// Since the journal was last written.
    pub older_than: Duration,
    /// This many of the latest stay, however old.
    pub keep: usize,
    /// Those that could be resumed go too.
    pub unfinished: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    pub run_id: String,
    pub workflow: Option<String>,
    pub bytes: u64,
    /// The run's branches and saved work, which are not deleted.
    pub git_refs: Vec<String>,
    /// Its worktrees that are not deleted, since they have work that is on no branch.
    pub worktrees: Vec<PathBuf>,
}

/// The ids of the runs that may go, and how many more would if they were finished.
pub fn expired(store: &Store, retention: &Retention) -> (Vec<String>, usize) {
    let runs = retention.directory.map_or_else(|| store.runs(), |it| store.runs_in(it));
    let is_old = |run: &&StoredRun| {
        let written = fs::metadata(run.journal()).and_then(|journal| journal.modified());
        let written = written.unwrap_or(run.manifest.started_at.into());
        written.elapsed().unwrap_or_default() >= retention.older_than && !run.is_live()
    };
    let may_go = |run: &&StoredRun| retention.unfinished || run.is_finished();
    let (going, spared): (Vec<_>, Vec<_>) =
        runs.iter().skip(retention.keep).filter(is_old).partition(may_go);
    (going.into_iter().map(|run| run.manifest.id.clone()).collect(), spared.len())
}

/// Deletes a run with its files, inputs and worktrees, even if it cannot be read. A `trial` only looks.
pub fn prune(store: &Store, id: &str, trial: bool) -> Result<Pruned, Error> {
    let path = store.path_of(id);
    // Held to the end, so that nobody resumes what is being deleted.
    let journal = File::open(path.join("journal"));
    if journal.as_ref().is_ok_and(|journal| journal.try_lock_shared().is_err()) {
        return Err(Error::Running(id.to_owned()));
    }
    let mut pruned = Pruned { run_id: id.to_owned(), ..Pruned::default() };
    if let Ok(run) = store.open(id) {
        let manifest = &run.manifest;
        if !trial {
            inputs::delete_all(&run)?;
        }
        let repository =
            if manifest.worktree().is_some() { manifest.home() } else { &manifest.directory };
        let git = files::git(repository, &Environment::inherited());
        let own = files::own_worktree(manifest);
        let others = own.as_ref().map(|_| store.runs()).unwrap_or_default();
        let mut is_gone = false;
        for worktree in branch_worktrees(&run, &git).iter().chain(&own) {
            let root = &worktree.root;
            let is_used = |other: &StoredRun| {
                other.manifest.id != id && other.manifest.directory.starts_with(root)
            };
            let stays = others.iter().any(is_used)
                || pruned.worktrees.iter().any(|inner| inner.starts_with(root))
                || !worktree.is_on_a_branch(&git, &path).unwrap_or(false);
            if stays {
                pruned.worktrees.push(root.clone());
                continue;
            }
            is_gone = own.as_ref() == Some(worktree);
            // A trial has left the branches' worktrees inside the run's own, and they are counted already.
            let counted = if is_gone && trial { pruned.bytes } else { 0 };
            pruned.bytes += size(root).unwrap_or_default().saturating_sub(counted);
            if !trial && repository.is_dir() {
                worktree.remove(&git, repository)?;
            }
        }
        if !(is_gone && manifest.options.artifact_dir.is_none()) {
            pruned.bytes += delete(&manifest.artifacts(), trial)?;
        }
        let mut refs = vec![format!("refs/heads/dip/{id}/"), format!("refs/tracker/wip/{id}/")];
        refs.extend(own.map(|it| format!("refs/heads/{}", it.branch)));
        pruned.git_refs = git.refs(&refs).unwrap_or_default();
        pruned.workflow = Some(manifest.workflow.clone());
    }
    pruned.bytes += delete(&path, trial)?;
    Ok(pruned)
}

/// Also those that someone has deleted, and that have left a ref of dip's own behind.
fn branch_worktrees(run: &StoredRun, git: &Git) -> Vec<Worktree> {
    let id = &run.manifest.id;
    let place = run.manifest.directory.join(WORKTREES).join(id);
    let entries = fs::read_dir(&place).into_iter().flatten().flatten();
    let mut names: BTreeSet<_> =
        entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    let starts = git.refs(&[format!("{STARTS}/dip/{id}/")]).unwrap_or_default();
    names.extend(starts.iter().filter_map(|it| it.rsplit('/').next().map(str::to_owned)));
    names.retain(|name| !name.starts_with('.'));
    names
        .iter()
        .map(|name| Worktree { branch: format!("dip/{id}/{name}"), root: place.join(name) })
        .collect()
}

/// Gives the bytes that it took.
fn delete(place: &Path, trial: bool) -> Result<u64, Error> {
    let bytes = size(place).unwrap_or_default();
    if !trial && place.symlink_metadata().is_ok() {
        fs::remove_dir_all(place).map_err(Error::at("delete", place))?;
    }
    Ok(bytes)
}

fn size(path: &Path) -> io::Result<u64> {
    match path.symlink_metadata()? {
        found if found.is_dir() => fs::read_dir(path)?.map(|entry| size(&entry?.path())).sum(),
        found => Ok(found.len()),
    }
}

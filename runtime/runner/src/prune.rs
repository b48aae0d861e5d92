//! Deletes stored runs. Their branches may be someone's work, and stay, as does a worktree with work that is on none.

mod batches;

use std::collections::{BTreeSet, HashMap};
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

/// The ids of the runs and batches that may go, and how many more would if they were finished.
pub fn expired(store: &Store, retention: &Retention) -> (Vec<String>, usize) {
    let runs = retention.directory.map_or_else(|| store.runs(), |it| store.runs_in(it));
    let runs = store.outside_batches(runs);
    let is_old = |run: &&StoredRun| {
        let written = fs::metadata(run.journal()).and_then(|journal| journal.modified());
        let written = written.unwrap_or(run.manifest.started_at.into());
        written.elapsed().unwrap_or_default() >= retention.older_than && !run.is_live()
    };
    let may_go = |run: &&StoredRun| retention.unfinished || run.is_finished();
    let (going, spared): (Vec<_>, Vec<_>) =
        runs.iter().skip(retention.keep).filter(is_old).partition(may_go);
    let (batches, spared_batches) = batches::expired(store, retention);
    let ids = going.into_iter().map(|run| run.manifest.id.clone()).chain(batches);
    (ids.collect(), spared.len() + spared_batches)
}

/// Deletes runs one by one, and looks only once at what they share.
pub struct Pruner<'s> {
    store: &'s Store,
    trial: bool,
    unfinished: bool,
    environment: Environment,
    /// The branches and dip's own refs, by the directory that git was asked in.
    refs: HashMap<PathBuf, BTreeSet<String>>,
    /// Each stored run's directory and id, once a run with a worktree has needed them.
    directories: Option<BTreeSet<(PathBuf, String)>>,
}

impl<'s> Pruner<'s> {
    /// A `trial` only looks. Without `unfinished`, a batch that is not known to have succeeded is refused.
    pub fn new(store: &'s Store, trial: bool, unfinished: bool) -> Self {
        let environment = Environment::inherited();
        Self { store, trial, unfinished, environment, refs: HashMap::new(), directories: None }
    }

    /// Deletes a run with its files, inputs and worktrees, even if it cannot be read.
    pub fn prune(&mut self, id: &str) -> Result<Pruned, Error> {
        let path = self.store.path_of(id);
        // Held to the end, so that nobody resumes what is being deleted.
        let journal = File::open(path.join("journal"));
        if journal.as_ref().is_ok_and(|journal| journal.try_lock_shared().is_err()) {
            return Err(Error::Running(id.to_owned()));
        }
        let mut pruned = Pruned { run_id: id.to_owned(), ..Pruned::default() };
        if let Ok(run) = self.store.open(id) {
            self.leave_result(&run)?;
            self.clear_directory(&run, &mut pruned)?;
        }
        pruned.bytes += delete(&path, self.trial)?;
        Ok(pruned)
    }

    /// Deletes what the run keeps where it worked.
    fn clear_directory(&mut self, run: &StoredRun, pruned: &mut Pruned) -> Result<(), Error> {
        let (manifest, id, trial) = (&run.manifest, &run.manifest.id, self.trial);
        if !trial {
            inputs::delete_all(run)?;
        }
        let own = files::own_worktree(manifest);
        let repository = if own.is_some() { manifest.repository() } else { &manifest.directory };
        let git = files::git(repository, &self.environment);
        let refs = self.refs.entry(repository.to_owned()).or_insert_with(|| all_refs(&git));
        let branch = own.as_ref().and_then(|it| refs.get(&format!("refs/heads/{}", it.branch)));
        let places = [format!("refs/heads/dip/{id}/"), format!("refs/tracker/wip/{id}/")];
        let others = places.iter().flat_map(|place| starting(refs, place));
        pruned.git_refs = branch.into_iter().chain(others).cloned().collect();
        pruned.workflow = Some(manifest.workflow.clone());

        let mut is_gone = false;
        for worktree in branch_worktrees(run, refs).iter().chain(&own) {
            let root = &worktree.root;
            let stays = (own.is_some() && self.has_another_run(root, id))
                || pruned.worktrees.iter().any(|inner| inner.starts_with(root))
                || !worktree.is_on_a_branch(&git, &run.path).unwrap_or(false);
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
        Ok(())
    }

    /// Whether a run other than `id`, and still stored, works in `root` or below it.
    fn has_another_run(&mut self, root: &Path, id: &str) -> bool {
        let directories = self.directories.get_or_insert_with(|| {
            let runs = self.store.runs().into_iter();
            runs.map(|run| (run.manifest.directory, run.manifest.id)).collect()
        });
        directories
            .range((root.to_owned(), String::new())..)
            .take_while(|(directory, _)| directory.starts_with(root))
            .any(|(_, other)| other != id && self.store.path_of(other).exists())
    }
}

/// None outside a repository.
fn all_refs(git: &Git) -> BTreeSet<String> {
    let found = git.refs(&["refs/heads".into(), "refs/tracker".into()]);
    found.into_iter().flatten().collect()
}

fn starting<'r>(refs: &'r BTreeSet<String>, start: &'r str) -> impl Iterator<Item = &'r String> {
    refs.range(start.to_owned()..).take_while(move |name| name.starts_with(start))
}

/// Also those that someone has deleted, and that have left a ref of dip's own behind.
fn branch_worktrees(run: &StoredRun, refs: &BTreeSet<String>) -> Vec<Worktree> {
    let id = &run.manifest.id;
    let place = run.manifest.directory.join(WORKTREES).join(id);
    let entries = fs::read_dir(&place).into_iter().flatten().flatten();
    let mut names: BTreeSet<_> =
        entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    let starts = format!("{STARTS}/dip/{id}/");
    names.extend(starting(refs, &starts).filter_map(|it| it.rsplit('/').next().map(str::to_owned)));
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

//! Deletes stored runs. Whatever they left in git may be someone's work, and stays.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use dip_exec::Environment;
use dip_history::{Store, StoredRun};
use serde::Serialize;

use crate::Error;
use crate::git::Git;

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

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub run_id: String,
    pub workflow: Option<String>,
    pub bytes: u64,
    /// The run's branches and saved work, which are not deleted.
    pub git_refs: Vec<String>,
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

/// Deletes a run and its files in `.tracker/runs`, even if it cannot be read. A `trial` only looks.
pub async fn prune(store: &Store, id: &str, trial: bool) -> Result<Pruned, Error> {
    let (path, manifest) = (store.path_of(id), store.open(id).ok().map(|run| run.manifest));
    // Held to the end, so that nobody resumes what is being deleted.
    let journal = File::open(path.join("journal"));
    if journal.as_ref().is_ok_and(|journal| journal.try_lock_shared().is_err()) {
        return Err(Error::Refused(format!("run {id} is running: `dip cancel {id}` stops it")));
    }
    let mut pruned =
        Pruned { run_id: id.to_owned(), workflow: None, bytes: 0, git_refs: Vec::new() };
    let mut places = vec![path];
    if let Some(manifest) = manifest {
        places.insert(0, manifest.artifacts());
        let refs = [
            format!("refs/heads/dip/{id}/"),
            format!("refs/heads/{}", manifest.rewind_branch()),
            format!("refs/tracker/wip/{id}/"),
        ];
        let list = ["for-each-ref", "--format=%(refname)"].into_iter();
        let git = Git::new(manifest.home(), &Environment::inherited());
        let found = git.run(list.chain(refs.iter().map(String::as_str))).await;
        pruned.git_refs = found.unwrap_or_default().lines().map(str::to_owned).collect();
        pruned.workflow = Some(manifest.workflow);
    }
    for place in places.iter().filter(|place| place.symlink_metadata().is_ok()) {
        pruned.bytes += size(place).unwrap_or_default();
        if !trial {
            fs::remove_dir_all(place).map_err(Error::at("delete", place))?;
        }
    }
    Ok(pruned)
}

fn size(path: &Path) -> io::Result<u64> {
    match path.symlink_metadata()? {
        found if found.is_dir() => fs::read_dir(path)?.map(|entry| size(&entry?.path())).sum(),
        found => Ok(found.len()),
    }
}

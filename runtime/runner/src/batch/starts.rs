//! What each item's worktree starts from. That is fixed when the batch begins, so every item of it is comparable.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use dip_check::Compiled;
use dip_exec::{Environment, Reaper, Secrets};
use dip_history::Start;
use dip_history::batch::{BadLine, BadLines, BatchManifest, StoredBatch, StoredItem};
use dip_history::text::glimpse;
use dip_workspace::{Git, Notes, Origin, Setup, WORKTREES, Workspace, Worktree, prefix_of};

use super::BatchError;
use super::values::secret_files;
use crate::preflight::{GitProblem, room_for_branches};
use crate::{Error, Launch};

/// The worktree that keeps the working directory's files as they were when the batch began.
pub fn base_of(manifest: &BatchManifest) -> Worktree {
    let root = manifest.directory.join(WORKTREES).join(&manifest.id);
    Worktree { branch: format!("dip-batch/{}", manifest.id), root }
}

pub fn needs_base(stored: &StoredItem) -> bool {
    stored.item.repo.is_none() && stored.item.reference.is_none()
}

/// Gives each item its start. As many repositories are cloned at once as items will run.
pub fn find(
    items: &mut [StoredItem],
    manifest: &BatchManifest,
    items_file: &Path,
    environment: &Environment,
) -> Result<(), BatchError> {
    let home = &manifest.directory;
    let base = Start::Files(base_of(manifest).root.join(prefix_of(home)).components().collect());
    let mut by_repository = BTreeMap::<_, Vec<_>>::new();
    for stored in items {
        if needs_base(stored) {
            stored.start = Some(base.clone());
        } else {
            let named = stored.item.repo.clone().unwrap_or(home.to_string_lossy().into_owned());
            by_repository.entry(named).or_default().push(stored);
        }
    }
    let threads = by_repository.len().min(manifest.parallel);
    let repositories = Mutex::new(by_repository.into_iter());
    let work = || {
        let next = || repositories.lock().ok()?.next();
        let found = std::iter::from_fn(next)
            .flat_map(|(named, items)| find_in(open(&named, home, environment), items));
        found.collect::<Vec<_>>()
    };
    let mut lines: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        let found = workers.into_iter().map(|worker| worker.join());
        found.flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    lines.sort_by_key(|bad| bad.line);
    if lines.is_empty() { Ok(()) } else { Err(BadLines { file: items_file.into(), lines }.into()) }
}

fn open(named: &str, home: &Path, environment: &Environment) -> Result<Origin, GitProblem> {
    let origin = Origin::open(named, home, environment)?;
    room_for_branches("dip", environment, &origin.directory)?;
    Ok(origin)
}

fn find_in(origin: Result<Origin, GitProblem>, items: Vec<&mut StoredItem>) -> Vec<BadLine> {
    let (mut starts, mut lines) = (BTreeMap::new(), Vec::new());
    for StoredItem { item, start, .. } in items {
        let found = starts.entry(item.reference.clone()).or_insert_with(|| {
            let origin = origin.as_ref().map_err(ToString::to_string)?;
            let commit = origin.commit(item.reference.as_deref()).map_err(|it| it.to_string())?;
            Ok::<_, String>(Start::Commit { repository: origin.directory.clone(), commit })
        });
        match found {
            Ok(found) => *start = Some(found.clone()),
            Err(problem) => lines.push(BadLine { line: item.line, problem: glimpse(problem, 400) }),
        }
    }
    lines
}

/// Makes it as a run's own worktree is made, or finishes that after a kill.
pub fn make_base(
    batch: &StoredBatch,
    items: &[StoredItem],
    compiled: &Compiled,
    each: &Launch,
) -> Result<(), Error> {
    if !items.iter().any(needs_base) {
        return Ok(());
    }
    let (manifest, lock) = (&batch.manifest, batch.path.join("commands.lock"));
    let (home, base) = (&manifest.directory, base_of(manifest));
    let reaper = Reaper::lock(&lock).map_err(Error::at("lock", &lock))?;
    Workspace::open(Setup {
        directory: base.root.join(prefix_of(home)),
        worktree: Some((home.clone(), base)),
        commit: None,
        store: batch.path.clone(),
        notes: Notes { root: batch.path.clone(), filter: std::sync::Arc::new(|_, _| true) },
        git: Git::new(home, &each.environment, reaper),
        secrets: Secrets::of(&each.environment).with(each.providers.secrets()),
        secret_files: secret_files(manifest, items, &compiled.program.workflow),
        keep: compiled.settings.keep.clone(),
        takes_snapshots: false,
    })?;
    Ok(())
}

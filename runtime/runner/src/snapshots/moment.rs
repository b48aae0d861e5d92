//! Chooses the snapshots that stand for one moment of a run, and gives a rewound run its files.

use std::path::{Path, PathBuf};

use dip_engine::{Event, Record, Worktree};
use dip_exec::Environment;
use dip_history::view::{View, Visit};
use dip_history::{Manifest, StoredRun, disk};
use dip_ir::NodeKind;

use super::restore::{Restoring, lacking};
use super::{Files, Snapshot};
use crate::git::Git;

/// What is known of the files just before the visit.
pub struct Moment<'m> {
    pub from: &'m StoredRun,
    pub earlier: &'m [Snapshot],
    pub snapshot: Option<&'m Snapshot>,
    pub history: &'m [Record],
}

/// The files that a rewound run starts with.
pub enum Restored {
    /// Those of that moment, in a worktree on this git branch, apart from what is `lacking`.
    Worktree { branch: String, lacking: Vec<String> },
    /// The directory's own, as was asked.
    InPlace,
    /// The directory's own, as those of that moment were not saved, for this reason.
    Unsaved(String),
}

impl Moment<'_> {
    /// Sets the manifest's directory to where the run is to work.
    pub async fn restore(
        &self,
        manifest: &mut Manifest,
        asked: Option<PathBuf>,
        environment: &Environment,
    ) -> Result<Restored, String> {
        let repository = asked.clone().unwrap_or(manifest.directory.clone());
        let restoring = Restoring { from: self.from, repository: &repository, environment };
        let worktrees = self.worktrees()?;
        for (_, files) in &worktrees {
            restoring.check(files).await?;
        }
        let git = Git::new(&repository, environment);
        manifest.directory = repository.clone();
        let restored = match self.snapshot.map(|snapshot| &snapshot.files) {
            _ if asked.is_some() => Restored::InPlace,
            None => Restored::Unsaved("the run has no snapshot of it".to_owned()),
            Some(Err(why)) => Restored::Unsaved(why.clone()),
            Some(Ok(_)) if git.run(["check-ignore", "--quiet", "."]).await.is_ok() => {
                Restored::Unsaved("git ignores it".to_owned())
            }
            Some(Ok(files)) => {
                restoring.check(files).await.map_err(|error| {
                    format!("its files are gone, and `-w .` takes those of now instead: {error}")
                })?;
                let root = place(manifest.home(), ".tracker/rewinds")?.join(&manifest.id);
                let branch = manifest.rewind_branch();
                restoring.worktree(files, &root, &branch).await?;
                let prefix = git.run(["rev-parse", "--show-prefix"]).await?;
                manifest.directory = root.join(prefix).components().collect();
                let mut lacking = lacking(files, &git).await;
                lacking.extend(self.under_way());
                Restored::Worktree { branch, lacking }
            }
        };
        for (Worktree { branch, path }, files) in worktrees {
            place(&manifest.directory, ".tracker/worktrees")?;
            restoring.worktree(files, &manifest.directory.join(path), branch).await?;
        }
        Ok(restored)
    }

    /// Each worktree that a branch had worked in by then, as it was last saved.
    fn worktrees(&self) -> Result<Vec<(&Worktree, &Files)>, String> {
        let (view, mut found) = (View::of(self.history), Vec::<(&Worktree, &Files)>::new());
        for record in self.history {
            let Event::FrameStarted(opening) = &record.event else { continue };
            let Some(worktree) = &opening.worktree else { continue };
            let saved = self.earlier.iter().chain(self.snapshot).flat_map(|it| &it.worktrees);
            let has_worked =
                view.visits().any(|it| it.frame == record.seq && it.outcome().is_some());
            match saved.rev().find(|(it, _)| it == worktree) {
                _ if found.iter().any(|(it, _)| *it == worktree) => {}
                Some((_, Ok(files))) => found.push((worktree, files)),
                None if !has_worked || self.snapshot.is_some() => {}
                lost => {
                    let why = lost.and_then(|(_, files)| files.as_ref().err());
                    let why = why.map(|why| format!(", as {why}")).unwrap_or_default();
                    let fork = &opening.node;
                    return Err(format!(
                        "the worktrees of `{fork}` were not saved{why}; rewind to `{fork}` or before"
                    ));
                }
            }
        }
        Ok(found)
    }

    fn under_way(&self) -> Vec<String> {
        let view = View::of(self.history);
        let commands = view.running().filter(|visit| visit.kind == NodeKind::Tool);
        let told = |visit: &Visit| {
            format!("the files from before `{}`, which had begun and runs again", visit.node)
        };
        // One that started along with the visit had not yet touched anything.
        let began_by = self.earlier.last().map_or(0, |snapshot| snapshot.seq);
        commands.filter(|visit| visit.task <= began_by).map(told).collect()
    }
}

fn place(directory: &Path, relative: &str) -> Result<PathBuf, String> {
    disk::make_ignored(directory, relative).map_err(|error| error.to_string())?;
    Ok(directory.join(relative))
}

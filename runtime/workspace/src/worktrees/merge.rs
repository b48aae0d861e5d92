//! Merges a worktree's files into those of the directory that it came from, uncommitted ones too.
//!
//! The merge is worked out among git's objects, and no file is touched until it is known to be clean.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::land::{Landing, Plan};
use super::seal::Sealed;
use super::{Worktree, Worktrees};
use crate::disk::{self, digest_of};
use crate::error::{Error, Result};
use crate::name::listed;
use crate::repository::{Repository, Standing};
use crate::snapshots::Why;
use crate::survey::{MAX_FILE_BYTES, Made, Surveyor};
use crate::trees::{Change, Paths};

#[derive(Debug, Default)]
pub struct Merged {
    /// The ignored files that stay in the worktree, since they are too many, or the directory has changed them too.
    pub left_behind: Vec<PathBuf>,
}

/// Why a worktree is not merged. Nothing has been changed.
#[derive(Debug, thiserror::Error)]
pub enum Unmerged {
    #[error(
        "cannot be merged while a merge is under way in the working directory: finish or abort that"
    )]
    Busy,
    #[error("conflicts in {}", .0.iter().map(|it| it.display().to_string()).collect::<Vec<_>>().join(", "))]
    Conflicts(Vec<PathBuf>),
    #[error("has conflict markers of its own in {}", listed(.0))]
    Unresolved(Vec<PathBuf>),
    #[error("has changed {}, and a repository inside another cannot be merged; that work is in its worktree", listed(.0))]
    Repositories(Vec<PathBuf>),
}

impl Unmerged {
    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Busy => &[],
            Self::Conflicts(paths) | Self::Unresolved(paths) | Self::Repositories(paths) => paths,
        }
    }
}

impl Worktrees {
    /// Files of the `target` that were written since `since` are read, whatever git says of them.
    pub fn merge(
        &self,
        target: &Repository,
        worktree: &Worktree,
        since: SystemTime,
    ) -> Result<Result<Merged, Unmerged>> {
        let mut sealed = self.seal(worktree)?;
        let all = |paths: &Paths| paths.iter().cloned().collect();
        if target.own.join("MERGE_HEAD").exists() {
            return Ok(Err(Unmerged::Busy));
        } else if !sealed.repositories.is_empty() {
            return Ok(Err(Unmerged::Repositories(all(&sealed.repositories))));
        } else if !sealed.unresolved.is_empty() {
            return Ok(Err(Unmerged::Unresolved(all(&sealed.unresolved))));
        }
        if let Some(landing) = &sealed.state.landing {
            landing.unlock(target, worktree)?;
        }
        let (carried, mut left_behind) = outside_git(&target.root, &worktree.root, &sealed);
        let contested: Paths = left_behind.intersection(&sealed.withheld).cloned().collect();
        if !contested.is_empty() {
            return Ok(Err(Unmerged::Conflicts(all(&contested))));
        }
        let plan = match self.plan(target, worktree, &sealed, since)? {
            Ok(plan) => plan,
            Err(unmerged) => return Ok(Err(unmerged)),
        };
        if let Some(plan) = plan {
            sealed.state.landing = Some(plan.landing.clone());
            sealed.state.write(&self.store, worktree)?;
            plan.land(self.trees(target), worktree)?;
        }
        for name in &carried {
            super::land::carry(worktree, &target.root, name)?;
            sealed.state.carried.insert(name.as_path().into(), digest_of(&worktree.root, name));
        }
        let landed = sealed.state.landing.take();
        let was_contested =
            std::mem::replace(&mut sealed.state.is_contested, !left_behind.is_empty());
        if landed.is_some() || !carried.is_empty() || was_contested != sealed.state.is_contested {
            sealed.state.write(&self.store, worktree)?;
        }
        if landed.is_some_and(|landing| landing.tip != sealed.tip) {
            // That was a merge that had been cut short, and the worktree has changed since.
            return self.merge(target, worktree, since);
        }
        let bulk = sealed.survey.left_out.into_iter().filter(|(_, (why, _))| *why != Why::Cache);
        left_behind.extend(bulk.map(|(name, _)| name));
        Ok(Ok(Merged { left_behind: all(&left_behind) }))
    }

    /// `None` if the branch is merged already.
    fn plan(
        &self,
        target: &Repository,
        worktree: &Worktree,
        sealed: &Sealed,
        since: SystemTime,
    ) -> Result<Result<Option<Plan>, Unmerged>> {
        let trees = self.trees(target);
        let tip = sealed.state.landing.as_ref().map_or(&sealed.tip, |landing| &landing.tip);
        let head = target.resolve("HEAD")?.ok_or_else(|| Error::NoCommit(target.root.clone()))?;
        let common = match target.git.call("merge-base").args([&head, tip]).answer()? {
            Some(common) if common == *tip => return Ok(Ok(None)),
            Some(common) => common,
            None => trees.empty()?,
        };
        let (base, theirs, mut paths) = match (&sealed.state.landing, &sealed.state.start) {
            // What is left of a merge that was cut short is itself a change to merge.
            (Some(Landing { before, after, paths, .. }), _) => {
                (before.clone(), after.clone(), paths.iter().map(|it| it.0.clone()).collect())
            }
            (None, Some(start)) => {
                let origin = format!("{start}^");
                let inherited =
                    &trees.differing(&origin, start)? - &trees.differing(&origin, &common)?;
                (trees.graft(&common, start, &inherited)?, sealed.tree.clone(), Paths::new())
            }
            (None, None) => (trees.tree_of(&common)?, sealed.tree.clone(), Paths::new()),
        };
        let mut made = Made::since(SystemTime::now());
        let mut surveyor = Surveyor::new(&target.root, &self.rules, &mut made);
        surveyor.touched_since = Some(since);
        let survey = surveyor.repository(&self.git, Path::new(""))?;
        if !survey.unmerged.is_empty() {
            return Ok(Err(Unmerged::Busy));
        }
        let is_small =
            |_: &Path, standing, bytes| standing != Standing::Untracked || bytes <= MAX_FILE_BYTES;
        let ours = trees.write(&survey, &self.rules, is_small)?;
        let mut unmerged = ours.tree.clone();
        if sealed.state.landing.is_some() {
            // What was done before the kill is taken back first, since half a rename would be a conflict.
            let done = &trees.differing(&base, &theirs)? - &trees.differing(&ours.tree, &theirs)?;
            unmerged = trees.graft(&ours.tree, &base, &done)?;
        }
        let after = match trees.merge(&base, &unmerged, &theirs)? {
            Ok(merged) => merged,
            Err(conflicts) => return Ok(Err(Unmerged::Conflicts(conflicts.into_iter().collect()))),
        };
        let mut changes = trees.changes(&ours.tree, &after)?;
        paths.extend(changes.iter().map(|change| change.path.clone()));
        paths.extend(trees.differing(&common, tip)?);
        // A file that the worktree still has was only taken out of git there.
        changes.retain(|it| !it.is_deleted() || digest_of(&worktree.root, &it.path).is_none());
        let mut unknown = trees.hidden_edits(&ours.tree, &changes)?;
        unknown.extend(ours.withheld);
        let collisions = collisions(&target.root, &worktree.root, &changes, &unknown, sealed);
        if !collisions.is_empty() {
            return Ok(Err(Unmerged::Conflicts(collisions)));
        }
        let tree = trees.graft(&head, &after, &paths)?;
        let commit =
            target.commit(&tree, &[&head, tip], &format!("Merge branch '{}'", worktree.branch))?;
        let paths = paths.iter().map(|path| path.as_path().into()).collect();
        let landing = Landing { before: ours.tree, after, paths, tip: tip.clone(), commit };
        Ok(Ok(Some(Plan { landing, head, changes })))
    }
}

/// The changes that would overwrite something which git does not have, such as an ignored file.
fn collisions(
    target: &Path,
    worktree: &Path,
    changes: &[Change],
    withheld: &Paths,
    sealed: &Sealed,
) -> Vec<PathBuf> {
    let deleted: Paths =
        changes.iter().filter(|it| it.is_deleted()).map(|it| it.path.clone()).collect();
    let collides = |change: &&Change| {
        let name = &change.path;
        if let Some(ancestor) = disk::broken_ancestor(target, name) {
            return disk::exists(&target.join(ancestor)) && !deleted.contains(ancestor);
        } else if disk::is_directory(&target.join(name)) {
            return !change.is_deleted()
                && !change.is_submodule()
                && !holds_only(target, name, &deleted);
        } else if !change.is_added && !withheld.contains(name) {
            return false;
        }
        let ours = digest_of(target, name);
        ours.is_some()
            && sealed.state.agreed(name) != Some(&ours)
            && digest_of(worktree, name) != ours
    };
    changes.iter().filter(collides).map(|change| change.path.clone()).collect()
}

fn holds_only(root: &Path, name: &Path, files: &Paths) -> bool {
    let is_listed = |entry: fs::DirEntry| holds_only(root, &name.join(entry.file_name()), files);
    match disk::is_directory(&root.join(name)) {
        true => fs::read_dir(root.join(name)).is_ok_and(|entries| entries.flatten().all(is_listed)),
        false => files.contains(name),
    }
}

/// Of the worktree's changes that git does not carry, those that can be copied whole, and those that cannot.
fn outside_git(target: &Path, worktree: &Path, sealed: &Sealed) -> (Paths, Paths) {
    let Sealed { survey, state, withheld, .. } = sealed;
    let ignored = survey.found.iter().filter(|it| *it.1 == Standing::Ignored).map(|it| it.0);
    let known = state.inherited.keys().chain(state.carried.keys()).map(|name| &name.0);
    let deleted = known.filter(|name| !disk::exists(&worktree.join(name)));
    let (mut carried, mut contested) = (Paths::new(), Paths::new());
    for name in ignored.chain(withheld).chain(deleted).filter(|name| !survey.is_nested(name)) {
        let (agreed, theirs) = (state.agreed(name).cloned().flatten(), digest_of(worktree, name));
        if theirs == agreed {
            continue;
        }
        let ours = digest_of(target, name);
        let is_blocked = match disk::broken_ancestor(target, name) {
            Some(ancestor) => disk::exists(&target.join(ancestor)),
            None => disk::is_directory(&target.join(name)),
        };
        if (ours == agreed || ours == theirs) && !is_blocked {
            carried.insert(name.clone());
        } else if theirs.is_some() {
            contested.insert(name.clone());
        }
    }
    (carried, contested)
}

//! Gives each branch of an isolated fork a git worktree, and merges what they made.

use std::path::PathBuf;

use dip_engine::{Outcome, Return, Worktree};
use dip_workspace::{Error, Merged, Workspace, listed};

use crate::Job;

pub async fn directory(job: &Job) -> Result<PathBuf, Error> {
    let (home, worktrees) =
        (job.context.manifest.directory.clone(), job.placed(&job.task.worktrees));
    if worktrees.is_empty() {
        return Ok(home);
    }
    let enter = move |files: &Workspace| {
        worktrees.iter().try_fold(home, |around, it| files.enter(&around, it))
    };
    job.context.files(enter).await
}

/// Commits what each branch left, so that its git branch holds all of its work.
pub async fn seal(job: &Job, worktrees: &[Worktree]) -> Result<Return, Error> {
    let around = directory(job).await?;
    for (Worktree { branch, path }, worktree) in worktrees.iter().zip(job.placed(worktrees)) {
        let around = around.clone();
        let seal = move |files: &Workspace| {
            files.enter(&around, &worktree).and_then(|_| files.seal(&worktree))
        };
        let left = job.context.files(seal).await?;
        if !left.is_empty() {
            job.warn(format!(
                "the git branch `{branch}` cannot hold {}, in `{path}`",
                listed(&left)
            ));
        }
    }
    Ok(Return::Done(Outcome::default()))
}

/// Stops at the first that cannot be merged. Every branch is kept, and one that is merged already is skipped.
pub async fn merge(job: &Job, worktrees: &[Worktree]) -> Result<Return, Error> {
    let around = directory(job).await?;
    for (Worktree { branch, path }, worktree) in worktrees.iter().zip(job.placed(worktrees)) {
        let around = around.clone();
        match job.context.files(move |files| files.merge(&around, &worktree)).await? {
            Ok(Merged { left_behind }) if left_behind.is_empty() => {}
            Ok(Merged { left_behind }) => job.warn(format!(
                "ignored by git and not merged, in `{path}`: {}",
                listed(&left_behind)
            )),
            Err(unmerged) => {
                let mut outcome = Outcome::failed(format!("the git branch `{branch}` {unmerged}"));
                let paths: Vec<_> =
                    unmerged.paths().iter().map(|it| it.to_string_lossy()).collect();
                outcome.set("fan_in.unmerged_branch", branch.as_str());
                outcome.set("fan_in.conflicts", paths.join("\n"));
                return Ok(Return::Done(outcome));
            }
        }
    }
    Ok(Return::Done(Outcome::default()))
}

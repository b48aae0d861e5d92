//! Gives each branch of an isolated fork a git worktree, and merges what they made.

use std::path::{Path, PathBuf};

use dip_engine::{Outcome, Return, Worktree};
use dip_history::disk;

use crate::{Job, inputs};

pub async fn directory(job: &Job) -> Result<PathBuf, String> {
    let mut directory = job.context.manifest.directory.clone();
    for worktree in &job.task.worktrees {
        directory = ensure(job, &directory, worktree).await?;
    }
    Ok(directory)
}

/// Commits what each branch left, so that its git branch holds all of its work.
pub async fn seal(job: &Job, worktrees: &[Worktree]) -> Result<Return, String> {
    let around = job.directory().await?;
    for worktree in worktrees {
        let git = job.context.git(ensure(job, &around, worktree).await?);
        let _turn = job.context.repository.lock().await;
        if git.is_dirty().await? {
            git.add_work().await?;
            let message = format!("Work of the branch {}", worktree.branch);
            git.run(["commit", "--quiet", "--no-verify", "-m", &message]).await?;
        }
    }
    Ok(Return::Done(Outcome::default()))
}

/// Stops at the first conflict, which it takes back. Every branch is kept, and one that is merged already is skipped.
pub async fn merge(job: &Job, worktrees: &[Worktree]) -> Result<Return, String> {
    let git = job.context.git(job.directory().await?);
    let _turn = job.context.repository.lock().await;
    if git.has("MERGE_HEAD").await {
        return Ok(Return::Done(Outcome::failed(
            "a merge is under way in the working directory: finish or abort it",
        )));
    }
    for Worktree { branch, .. } in worktrees {
        let Err(error) = git.run(["merge", "--no-ff", "--no-edit", "--no-verify", branch]).await
        else {
            continue;
        };
        let conflicts = git.run(["diff", "--name-only", "--diff-filter=U"]).await?;
        let mut outcome = Outcome::failed(match conflicts.lines().collect::<Vec<_>>().join(", ") {
            files if files.is_empty() => error,
            files => format!("the git branch `{branch}` conflicts in {files}"),
        });
        if git.has("MERGE_HEAD").await {
            git.run(["merge", "--abort"]).await?;
        }
        outcome.set("fan_in.unmerged_branch", branch.as_str());
        outcome.set("fan_in.conflicts", conflicts);
        return Ok(Return::Done(outcome));
    }
    Ok(Return::Done(Outcome::default()))
}

/// The place in the worktree that stands for `around`, the directory of the fork.
async fn ensure(job: &Job, around: &Path, worktree: &Worktree) -> Result<PathBuf, String> {
    let (home, git) = (&job.context.manifest.directory, job.context.git(around));
    let root = home.join(&worktree.path);
    let _turn = job.context.repository.lock().await;
    let directory = root.join(git.run(["rev-parse", "--show-prefix"]).await?.trim_end_matches('/'));
    if !root.join(".git").exists() {
        disk::make_ignored(home, ".tracker/worktrees").map_err(|error| error.to_string())?;
        let (path, branch) = (root.to_string_lossy(), worktree.branch.as_str());
        if git.has(branch).await {
            git.run(["worktree", "add", "--force", &path, branch]).await?;
        } else {
            if git.is_dirty().await? {
                job.warn("the branch's worktree starts from the last commit, and lacks the uncommitted changes");
            }
            git.run(["worktree", "add", "-b", branch, &path]).await?;
        }
        link_inputs(home, &directory)
            .map_err(|error| format!("cannot prepare `{}`: {error}", root.display()))?;
    }
    Ok(directory.components().collect())
}

/// Commands read a file or a secret at one relative path, in a worktree too.
fn link_inputs(home: &Path, directory: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(directory.join(".tracker"))?;
    let staged = home.join(inputs::DIRECTORY);
    if staged.is_dir() {
        std::os::unix::fs::symlink(staged, directory.join(inputs::DIRECTORY))
    } else {
        Ok(())
    }
}

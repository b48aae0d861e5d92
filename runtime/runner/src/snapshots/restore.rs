//! Puts saved files in a new git worktree.

use std::path::Path;

use dip_exec::Environment;
use dip_history::StoredRun;

use super::{Files, OBJECTS};
use crate::git::Git;

const MOST_NAMES: usize = 8;

pub struct Restoring<'r> {
    /// The run whose snapshots are restored.
    pub from: &'r StoredRun,
    /// Any directory of its repository.
    pub repository: &'r Path,
    pub environment: &'r Environment,
}

impl Restoring<'_> {
    /// A snapshot borrows what the repository already had, which git may since have thrown away.
    pub async fn check(&self, files: &Files) -> Result<(), String> {
        let walk = ["rev-list", "--quiet", "--objects", "--no-walk", &files.tree];
        self.git(self.repository).run(walk.into_iter().chain(files.head.as_deref())).await.map(drop)
    }

    /// `branch` is made at the commit of that moment. What was uncommitted then is uncommitted there.
    pub async fn worktree(&self, files: &Files, root: &Path, branch: &str) -> Result<(), String> {
        // It must not see the run's objects, or it would take them for the repository's own.
        let git = Git::new(self.repository, self.environment);
        let head = match &files.head {
            Some(head) => head.clone(),
            None => git.run(["commit-tree", &git.run(["mktree"]).await?, "-m", "Begin"]).await?,
        };
        let path = root.to_string_lossy();
        git.run(["worktree", "add", "--no-checkout", "-b", branch, "--", &path, &head]).await?;
        self.git(root).run(["read-tree", "--reset", "-u", &files.tree]).await?;
        self.git(root).run(["reset", "--quiet"]).await.map(drop)
    }

    fn git(&self, directory: &Path) -> Git {
        Git::new(directory, self.environment).borrowing_from(&self.from.path.join(OBJECTS))
    }
}

/// What a worktree made from `files` lacks of the directory that `git` is in, in words.
pub async fn lacking(files: &Files, git: &Git) -> Vec<String> {
    let mut lacking: Vec<_> =
        files.left_out.iter().map(|(path, why)| format!("`{path}`, as {why}")).collect();
    let ignored =
        "ls-files -z --others --ignored --directory --exclude-standard -x .env -x .tracker";
    let ignored = git.run(ignored.split(' ')).await.unwrap_or_default();
    let ignored = ignored
        .split_terminator('\0')
        .filter(|path| !path.split('/').any(|part| part == ".tracker"));
    lacking.extend(named(ignored).map(|names| format!("what is ignored: {names}")));
    let staged = git.run(["ls-files", "-z", "--stage"]).await.unwrap_or_default();
    let links = staged.split('\0').filter_map(|it| it.strip_prefix("160000 ")?.split_once('\t'));
    lacking.extend(named(links.map(|(_, path)| path)).map(|names| format!("submodules: {names}")));
    lacking
}

fn named<'p>(mut paths: impl Iterator<Item = &'p str>) -> Option<String> {
    let mut names: Vec<_> = paths.by_ref().take(MOST_NAMES).map(|it| format!("`{it}`")).collect();
    names.extend(Some(paths.count()).filter(|&more| more > 0).map(|it| format!("and {it} more")));
    (!names.is_empty()).then(|| names.join(", "))
}

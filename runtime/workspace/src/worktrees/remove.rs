//! Removes a worktree that holds nothing which its branch lacks.

use std::path::Path;

use super::make::discard;
use super::seal::changed_repositories;
use super::{Stage, State, Worktree, Worktrees};
use crate::disk;
use crate::error::Result;
use crate::git::Git;
use crate::repository::{Repository, Standing};
use crate::rules::Rules;
use crate::survey::Made;

impl Worktree {
    /// Whether removing it would lose nothing but ignored files that no merge wanted. `store` is its run's.
    pub fn is_on_a_branch(&self, git: &Git, store: &Path) -> Result<bool> {
        let state = State::read(store, self)?.unwrap_or_default();
        if state.stage != Stage::Made || !disk::exists(&self.root) {
            return Ok(true);
        } else if state.is_contested || !self.root.join(".git").is_file() {
            return Ok(false);
        }
        let worktrees = Worktrees {
            git: git.clone(),
            rules: Rules::default(),
            store: store.into(),
            scratch: store.into(),
        };
        let checkout = Repository::at(git, &self.root);
        let survey =
            worktrees.survey(&self.root, Made::since(std::time::SystemTime::now()), None)?;
        let is_work = |(name, standing): (&std::path::PathBuf, &Standing)| {
            matches!(standing, Standing::Changed | Standing::Untracked)
                && !survey.is_nested(name)
                && !disk::is_directory(&self.root.join(name))
                && state.agreed(name) != Some(&disk::digest_of(&self.root, name))
        };
        let branches = checkout.git.call("for-each-ref --count=1 --contains=HEAD refs/heads");
        Ok(!survey.found.iter().any(is_work)
            && changed_repositories(&checkout, &state, &survey)?.is_empty()
            && !branches.text()?.is_empty())
    }

    /// Its branch stays.
    pub fn remove(&self, git: &Git, repository: &Path) -> Result<()> {
        let repository = Repository::around(git, repository)?;
        discard(&repository, self)?;
        // The run's directory of worktrees, if this was the last.
        let _ = self.root.parent().map(std::fs::remove_dir);
        repository.git.call("update-ref -d").arg(self.start_reference()).run()
    }
}

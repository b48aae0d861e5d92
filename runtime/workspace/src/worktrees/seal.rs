//! Commits whatever a worktree holds to its branch, wherever its `HEAD` has got to.

use std::path::{Path, PathBuf};

use super::{State, Worktree, Worktrees, nested};
use crate::disk;
use crate::error::{Error, Result};
use crate::repository::{Repository, Standing};
use crate::snapshots::Why;
use crate::survey::{MAX_FILE_BYTES, Made, Survey};
use crate::trees::{Paths, Written};

pub struct Sealed {
    pub(super) state: State,
    pub(super) survey: Survey,
    /// The branch's last commit.
    pub(super) tip: String,
    /// All of the worktree's files that git may have, the inherited ones too.
    pub(super) tree: String,
    /// Changed, and not ignored, but kept out of git.
    pub(super) withheld: Paths,
    /// The repositories inside it that have changed, which no commit of this one can hold.
    pub(super) repositories: Paths,
    /// Files that a merge or a rebase of its own has left with conflict markers.
    pub(super) unresolved: Paths,
}

impl Sealed {
    /// The work that is in the worktree and not on its branch.
    pub fn left_behind(&self) -> Vec<PathBuf> {
        self.withheld.union(&self.repositories).cloned().collect()
    }
}

impl Worktrees {
    pub fn seal(&self, worktree: &Worktree) -> Result<Sealed> {
        let root = &worktree.root;
        if !root.join(".git").is_file() {
            return Err(Error::NotAWorktree(root.clone()));
        }
        let checkout = Repository::at(&self.git, root);
        let mut state = State::read(&self.store, worktree)?.unwrap_or_default();
        let survey = self.survey(root, Made::everything(), state.made_at)?;
        let is_as_inherited =
            |name: &Path| state.inherited.get(name) == Some(&disk::digest_of(root, name));
        let is_wanted = |name: &Path, standing, bytes| {
            standing != Standing::Untracked || bytes <= MAX_FILE_BYTES || !is_as_inherited(name)
        };
        let Written { tree, mut withheld } =
            self.trees(&checkout).write(&survey, &self.rules, is_wanted)?;
        withheld.retain(|name| !is_as_inherited(name));
        let has_markers = |name: &&PathBuf| {
            let content = disk::read(&root.join(name)).unwrap_or_default();
            content.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"<<<<<<<"))
        };
        let unresolved: Paths = survey.unmerged.iter().filter(has_markers).cloned().collect();

        let before = checkout.resolve(&worktree.reference())?;
        let tip =
            self.commit(&checkout, worktree, &state, [survey.head(), before.as_deref()], &tree)?;
        if before.as_ref() != Some(&tip) {
            checkout.set_own_ref(&worktree.reference(), &tip)?;
        }
        if checkout.branch().as_deref() != Some(Path::new(&worktree.reference())) {
            checkout.git.call("symbolic-ref HEAD").arg(worktree.reference()).run()?;
        }
        if unresolved.is_empty() && (survey.head() != Some(&tip) || !survey.changed.is_empty()) {
            checkout.git.call("reset --quiet").run()?;
        }
        if state.sealed.replace(tree.clone()).as_ref() != Some(&tree) || !state.has_been_sealed {
            state.has_been_sealed = true;
            state.write(&self.store, worktree)?;
        }
        let repositories = changed_repositories(&checkout, &state, &survey)?;
        Ok(Sealed { state, survey, tip, tree, withheld, repositories, unresolved })
    }

    /// A commit that has the worktree's own changes, and descends from both its `HEAD` and its branch.
    fn commit(
        &self,
        checkout: &Repository,
        worktree: &Worktree,
        state: &State,
        [head, branch]: [Option<&str>; 2],
        files: &str,
    ) -> Result<String> {
        let trees = self.trees(checkout);
        let merging = std::fs::read_to_string(checkout.own.join("MERGE_HEAD")).unwrap_or_default();
        let mut parents: Vec<_> =
            head.into_iter().chain(branch.filter(|_| branch != head)).collect();
        parents.extend(merging.lines());
        if parents.len() > 1 {
            let newest = checkout.git.call("merge-base --independent").args(&parents).text()?;
            parents.retain(|parent| newest.contains(parent));
        }
        let first = *parents.first().ok_or_else(|| Error::NoCommit(worktree.root.clone()))?;
        let (mut tree, mut has_news) = (files.to_owned(), false);
        if let Some(start) = &state.start {
            let origin = format!("{start}^");
            let untouched = &trees.differing(&origin, start)? - &trees.differing(start, files)?;
            let committed = trees.differing(&origin, first)?;
            tree = trees.graft(files, first, &(&untouched - &committed))?;
            // Deleting an inherited file changes no commit, and must still be merged.
            has_news = state.sealed.as_deref().is_none_or(|sealed| {
                !trees.differing(sealed, files).is_ok_and(|news| news.is_subset(&committed))
            });
        }
        if parents.len() == 1 && !has_news && tree == trees.tree_of(first)? {
            return Ok(first.to_owned());
        }
        checkout.commit(&tree, &parents, &format!("Work of the branch {}", worktree.branch))
    }
}

pub(super) fn changed_repositories(
    checkout: &Repository,
    state: &State,
    survey: &Survey,
) -> Result<Paths> {
    let (now, mut changed) = (nested(&checkout.root, survey), Paths::new());
    for name in
        now.keys().chain(state.nested.keys()).filter(|it| now.get(*it) != state.nested.get(*it))
    {
        // A submodule that has only been checked out is clean, and at a commit that its origin has.
        let is_new = !state.nested.contains_key(name);
        let inner = Repository::at(&checkout.git, &checkout.root.join(&name.0));
        let is_fetched = is_new
            && now.get(name) == checkout.resolve(&format!("HEAD:{}", name.display()))?.as_ref()
            && inner.git.call("rev-list -n1 HEAD --not --remotes").text()?.is_empty();
        if !is_fetched {
            changed.insert(name.0.clone());
        }
    }
    let is_unread = |(name, (why, _)): &(&PathBuf, &(Why, bool))| {
        let is_ignored = || checkout.git.call("check-ignore --quiet --").arg(name).answer();
        matches!(why, Why::Repository | Why::Unreadable) && matches!(is_ignored(), Ok(None))
    };
    changed.extend(survey.left_out.iter().filter(is_unread).map(|(name, _)| name.clone()));
    Ok(changed)
}

//! Worktrees that start from a directory's files as they are, and whose work ends on a branch.
//!
//! What a worktree inherits uncommitted stays uncommitted there, so its branch holds only its own work.

mod land;
mod make;
mod merge;
mod remove;
mod seal;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use make::{Seed, adopt, check_out, clone_nested, hide, link, pointed_at};
pub use merge::{Merged, Unmerged};

use crate::disk;
use crate::error::Result;
use crate::git::Git;
use crate::name::Name;
use crate::repository::{Repository, Standing};
use crate::rules::Rules;
use crate::survey::{MAX_FILE_BYTES, Made, Survey, Surveyor};
use crate::trees::{Paths, Trees};

/// Where a run's worktrees are, from its directory.
pub const WORKTREES: &str = ".tracker/worktrees";
/// With a worktree's branch, the name of the ref that holds what it inherited.
pub const STARTS: &str = "refs/tracker/start";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Worktree {
    pub branch: String,
    /// Absolute, two levels or more below a `.tracker`. Its last part is unique within the run.
    pub root: PathBuf,
}

/// One run's worktrees. Git fails rather than waits for its own locks, so the caller lets one change go on at a time.
pub struct Worktrees {
    pub git: Git,
    pub rules: Rules,
    pub store: PathBuf,
    pub scratch: PathBuf,
}

/// What is stored about a worktree, so that any step can be done again after a kill.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct State {
    stage: Stage,
    made_at: Option<SystemTime>,
    /// Its work has been put on its branch, so it can be made again from there.
    has_been_sealed: bool,
    /// If it inherited uncommitted work: a commit of that, on top of the one that it started from.
    start: Option<String>,
    /// The tree of all its files when it was last sealed, or made.
    sealed: Option<String>,
    /// The digest of each path that it inherited. `None` for one that was gone.
    inherited: BTreeMap<Name, Option<String>>,
    /// The same for the paths that a merge has since copied back.
    carried: BTreeMap<Name, Option<String>>,
    /// A digest of each repository inside it, as it was made.
    nested: BTreeMap<Name, String>,
    landing: Option<land::Landing>,
    /// Its last merge left an ignored file in it, since both sides had changed that.
    is_contested: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    /// Nothing has worked in it yet.
    Making,
    /// It was deleted, and is being made again from its branch.
    Remaking,
    #[default]
    Made,
}

impl Worktree {
    pub(crate) fn name(&self) -> &str {
        self.root.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// Keeps [`State::start`] from being collected.
    fn start_reference(&self) -> String {
        format!("{STARTS}/{}", self.branch)
    }
}

impl State {
    fn path(store: &Path, worktree: &Worktree) -> PathBuf {
        store.join("worktrees").join(format!("{}.json", worktree.name()))
    }

    fn read(store: &Path, worktree: &Worktree) -> Result<Option<Self>> {
        disk::read_json(&Self::path(store, worktree))
    }

    fn write(&self, store: &Path, worktree: &Worktree) -> Result<()> {
        disk::write_json(&Self::path(store, worktree), self)
    }

    /// What the worktree and the directory that it came from last agreed that `name` has.
    fn agreed(&self, name: &Path) -> Option<&Option<String>> {
        self.carried.get(name).or(self.inherited.get(name))
    }
}

impl Worktrees {
    pub fn trees<'t>(&'t self, repository: &'t Repository) -> Trees<'t> {
        Trees { repository, scratch: &self.scratch }
    }

    pub fn is_made(&self, worktree: &Worktree) -> bool {
        let state = || State::read(&self.store, worktree).map(Option::unwrap_or_default);
        worktree.root.join(".git").is_file() && state().is_ok_and(|it| it.stage == Stage::Made)
    }

    /// The uncommitted paths that it began with.
    pub fn inherited(&self, worktree: &Worktree) -> Result<Paths> {
        let state = State::read(&self.store, worktree)?.unwrap_or_default();
        Ok(state.inherited.into_keys().map(|name| name.0).collect())
    }

    /// A commit of what is uncommitted under `scope`, on top of `HEAD` and on no branch. `None` if nothing is.
    pub fn uncommitted(
        &self,
        repository: &Repository,
        scope: &Path,
        touched_since: Option<SystemTime>,
        message: &str,
    ) -> Result<Option<String>> {
        let (root, rules) = (&repository.root, &self.rules);
        let mut made = Made::since(SystemTime::now());
        let mut surveyor = Surveyor::new(root, rules, &mut made);
        surveyor.touched_since = touched_since;
        let survey = surveyor.repository(&self.git, scope)?;
        let Some(head) = survey.head() else { return Ok(None) };
        let trees = self.trees(repository);
        // Nothing is merged from here, so even a tracked file can stay out for the secret in it.
        let is_clean = |name: &Path, standing, bytes| {
            standing == Standing::Untracked
                || bytes > MAX_FILE_BYTES
                || !disk::read(&root.join(name)).is_ok_and(|it| rules.secrets.appear_in(&it))
        };
        let tree = trees.write(&survey, rules, is_clean)?.tree;
        if tree == trees.tree_of(head)? {
            return Ok(None);
        }
        repository.commit(&tree, &[head], message).map(Some)
    }

    /// With every untracked file, however many.
    fn survey(
        &self,
        root: &Path,
        mut made: Made,
        touched_since: Option<SystemTime>,
    ) -> Result<Survey> {
        let mut surveyor = Surveyor::new(root, &self.rules, &mut made);
        surveyor.is_unlimited = true;
        surveyor.touched_since = touched_since;
        surveyor.repository(&self.git, Path::new(""))
    }
}

/// A digest of the commit and the uncommitted files of each repository inside the surveyed one.
fn nested(root: &Path, survey: &Survey) -> BTreeMap<Name, String> {
    let digest = |repository: &Path, head: Option<&str>| {
        let mut text = head.unwrap_or_default().to_owned();
        for (name, standing) in survey.found.iter().filter(|(name, _)| name.starts_with(repository))
        {
            if matches!(standing, Standing::Changed | Standing::Untracked) {
                text = disk::digest(format!("{text}{name:?}{:?}", disk::digest_of(root, name)));
            }
        }
        text
    };
    survey.nested().map(|(name, head)| (name.into(), digest(name, head))).collect()
}

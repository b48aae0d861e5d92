//! Makes a worktree, or takes up one from the run's former life.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Stage, State, Worktree, Worktrees, nested};
use crate::disk;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::name::path_of;
use crate::repository::{Repository, Standing};
use crate::survey::{MAX_FILE_BYTES, Made};

/// What a new worktree starts with.
pub enum Seed {
    /// The source's files. These tell which ignored ones go along, and since when git may have missed a change.
    Files(Made, SystemTime),
    Commit(String),
}

impl Worktrees {
    /// No command is running in the worktree.
    pub fn open(&self, source: &Repository, worktree: &Worktree, seed: Seed) -> Result<()> {
        let former = State::read(&self.store, worktree)?;
        let has_been_sealed = former.as_ref().is_none_or(|state| state.has_been_sealed);
        let stage = match former.map(|state| state.stage) {
            None | Some(Stage::Made) if disk::exists(&worktree.root) => {
                return take_up(source, worktree);
            }
            Some(Stage::Made) if !has_been_sealed => {
                return Err(Error::Deleted(worktree.root.clone()));
            }
            Some(stage @ (Stage::Making | Stage::Remaking)) => stage,
            _ if source.resolve(&worktree.reference())?.is_some() => Stage::Remaking,
            _ => Stage::Making,
        };
        State { stage, ..State::default() }.write(&self.store, worktree)?;
        let mut state = match (stage, seed) {
            (Stage::Making, Seed::Files(made, since)) => {
                self.make(source, worktree, made, since)?
            }
            (Stage::Making, Seed::Commit(commit)) => self.make_at(source, worktree, &commit)?,
            _ => check_out(source, worktree, None).map(|_| State::default())?,
        };
        (state.made_at, state.has_been_sealed) = (Some(disk::now()), stage == Stage::Remaking);
        state.write(&self.store, worktree)
    }

    fn make_at(&self, source: &Repository, worktree: &Worktree, commit: &str) -> Result<State> {
        let (checkout, root) = (check_out(source, worktree, Some(commit))?, &worktree.root);
        let sealed = Some(self.trees(&checkout).tree_of(commit)?);
        if !disk::exists(&root.join(".gitmodules")) {
            return Ok(State { sealed, ..State::default() });
        }
        let turn = disk::lock(&source.common)?;
        checkout.git.call("submodule --quiet init").run()?;
        drop(turn);
        checkout.git.call("submodule --quiet update --init --recursive").run()?;
        let survey = self.survey(root, Made::since(SystemTime::now()), None)?;
        Ok(State { sealed, nested: nested(root, &survey), ..State::default() })
    }

    fn make(
        &self,
        source: &Repository,
        worktree: &Worktree,
        made: Made,
        since: SystemTime,
    ) -> Result<State> {
        let (from, to) = (&source.root, &worktree.root);
        let mut survey = self.survey(from, made, Some(since))?;
        let head = survey.head().ok_or_else(|| Error::NoCommit(from.clone()))?.to_owned();
        let checkout = check_out(source, worktree, Some(&head))?;
        for (name, head) in survey.nested() {
            clone_nested(&self.git, from, to, name, head)?;
        }
        survey.found.retain(|name, standing| {
            let is_tracked = matches!(standing, Standing::Changed | Standing::Touched);
            let path = from.join(name);
            let is_unreadable = !path.is_symlink() && path.is_file() && disk::open(&path).is_err();
            let holds_repository = survey.heads.keys().any(|it| it.starts_with(name));
            !self.rules.is_secret_file(from, name, is_tracked)
                && !is_unreadable
                && !holds_repository
        });
        let mut state = State::default();
        for name in survey.found.keys() {
            disk::copy(&from.join(name), &disk::clear(to, name)?)?;
            state.inherited.insert(name.as_path().into(), disk::digest_of(to, name));
        }
        // A tracked secret that was not copied is as the commit has it, not gone.
        survey.changed.retain(|name| name.ancestors().any(|it| survey.found.contains_key(it)));
        state.nested = nested(to, &survey);

        let trees = self.trees(&checkout);
        let is_small =
            |_: &Path, standing, bytes| standing != Standing::Untracked || bytes <= MAX_FILE_BYTES;
        let tree = trees.write(&survey, &self.rules, is_small)?.tree;
        if tree != trees.tree_of(&head)? {
            let start = checkout.commit(&tree, &[&head], "What the worktree inherited")?;
            checkout.set_own_ref(&worktree.start_reference(), &start)?;
            state.start = Some(start);
        }
        state.sealed = Some(tree);
        Ok(state)
    }
}

/// Makes the worktree afresh, with its branch moved to `commit` if one is given.
pub fn check_out(
    source: &Repository,
    worktree: &Worktree,
    commit: Option<&str>,
) -> Result<Repository> {
    let root = &worktree.root;
    hide(root)?;
    // Git reads the records of all worktrees as it adds one, and fails at one that another git is writing.
    let turn = disk::lock(&source.common)?;
    discard(source, worktree)?;
    source.unlock_own_ref(&worktree.reference())?;
    if let Some(commit) = commit {
        source.set_own_ref(&worktree.reference(), commit)?;
    }
    let add = source.git.call("worktree add --quiet --force --no-checkout --");
    add.arg(root).arg(&worktree.branch).run()?;
    drop(turn);
    let checkout = Repository::at(&source.git, root);
    checkout.git.call("read-tree --reset -u HEAD").run()?;
    Ok(checkout)
}

/// Keeps a worktree out of the repository around it.
pub fn hide(root: &Path) -> Result<()> {
    let mut around = root.ancestors().skip(1).zip(root.ancestors().skip(2));
    if let Some((place, tracker)) = around.find(|(_, parent)| parent.ends_with(".tracker")) {
        let name = place.file_name().unwrap_or_default().to_string_lossy();
        disk::make_ignored(tracker.parent().unwrap_or(tracker), &format!(".tracker/{name}"))?;
    }
    Ok(())
}

/// Deletes a worktree and git's record of it, however far git got with them.
pub(super) fn discard(source: &Repository, worktree: &Worktree) -> Result<()> {
    disk::remove(&worktree.root)?;
    for entry in fs::read_dir(source.common.join("worktrees")).into_iter().flatten().flatten() {
        let record = entry.path();
        let is_ours = match pointed_at(&record) {
            Some(data) => data == worktree.root.join(".git"),
            None => entry.file_name().to_string_lossy().starts_with(worktree.name()),
        };
        if is_ours {
            // Last, since it is what says whose record this is.
            for part in fs::read_dir(&record).into_iter().flatten().flatten() {
                if part.file_name() != "gitdir" {
                    disk::remove(&part.path())?;
                }
            }
            disk::remove(&record)?;
        }
    }
    Ok(())
}

/// The `.git` that git's record of a worktree names.
pub fn pointed_at(record: &Path) -> Option<PathBuf> {
    let text = fs::read(record.join("gitdir")).ok().filter(|text| text.ends_with(b"\n"))?;
    let path = record.join(path_of(text.trim_ascii_end()));
    Some(path.canonicalize().unwrap_or(path))
}

/// Mends what a kill, or a move of the project, has done to a worktree.
fn take_up(source: &Repository, worktree: &Worktree) -> Result<()> {
    let data = worktree.root.join(".git");
    let named = Repository::at(&source.git, &worktree.root).own;
    let record = source.common.join("worktrees").join(named.file_name().unwrap_or_default());
    let record = record.canonicalize().ok().filter(|_| data.is_file());
    let record = record.ok_or_else(|| Error::NotAWorktree(worktree.root.clone()))?;
    if named.canonicalize().ok().as_ref() != Some(&record)
        || pointed_at(&record) != data.canonicalize().ok()
    {
        link(&record, &data)?;
    }
    ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"]
        .iter()
        .try_for_each(|it| disk::remove(&record.join(it)))?;
    source.unlock_own_ref(&worktree.reference())
}

/// Points git's record of a worktree and its `.git` at each other.
pub fn link(record: &Path, data: &Path) -> Result<()> {
    let line = |label: &str, path: &Path| {
        [label.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat()
    };
    disk::write_private(&record.join("gitdir"), &line("", data))?;
    disk::write_private(data, &line("gitdir: ", record))
}

/// Gives a restored worktree the state of the one in the store `from` that it is a copy of, if there is one.
pub fn adopt(checkout: &Repository, worktree: &Worktree, from: &Path, to: &Path) -> Result<()> {
    let State { start, sealed, inherited, nested, .. } =
        State::read(from, worktree)?.unwrap_or_default();
    let start = start.filter(|start| checkout.has_whole(start));
    if let Some(start) = &start {
        checkout.set_own_ref(&worktree.start_reference(), start)?;
    }
    // Whether it had been sealed by then is not known, so it counts as just made.
    let sealed = match &start {
        Some(start) => checkout.resolve(&format!("{start}^{{tree}}"))?,
        None => sealed,
    };
    let made_at = Some(disk::now());
    State { made_at, start, sealed, inherited, nested, ..State::default() }.write(to, worktree)
}

/// Copies a submodule, or any repository inside another, as it is at `head`. It needs no network.
pub fn clone_nested(
    git: &Git,
    from: &Path,
    to: &Path,
    name: &Path,
    head: Option<&str>,
) -> Result<()> {
    let root = disk::clear(to, name)?;
    let Some(head) = head else {
        return git.at(to).call("init --quiet --template=").arg(root).run();
    };
    git.at(to)
        .call("clone --quiet --no-checkout --template= --")
        .arg(from.join(name))
        .arg(&root)
        .run()?;
    let clone = Repository::at(git, &root);
    clone.git.call("update-ref --no-deref HEAD").arg(head).run()?;
    clone.git.call("read-tree --reset -u HEAD").run()
}

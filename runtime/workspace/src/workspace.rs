//! The files of one live run.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use dip_exec::Secrets;
use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::{Error, Result};
use crate::fingerprint::fingerprint;
use crate::git::Git;
use crate::inputs::INPUTS;
use crate::repository::{Repository, prefix_of, top_of};
use crate::rules::{Filter, Keep, Rules};
use crate::snapshots::{MAIN, NOTES, Snapshots, Source, Unsaved};
use crate::survey::Made;
use crate::worktrees::{Merged, Seed, Unmerged, Worktree, Worktrees};

pub struct Setup {
    /// Where the run works. Absolute, like every path here.
    pub directory: PathBuf,
    /// If that is in a worktree of the run's own: the directory that it is made from, and the worktree.
    pub worktree: Option<(PathBuf, Worktree)>,
    /// That worktree starts at this commit, and not from the directory's files.
    pub commit: Option<String>,
    /// The run's directory in the store.
    pub store: PathBuf,
    pub notes: Notes,
    pub git: Git,
    pub secrets: Secrets,
    /// The files that secrets were read from.
    pub secret_files: Vec<PathBuf>,
    /// Patterns, from `directory`, of what a snapshot holds whatever its size.
    pub keep: Vec<String>,
    pub takes_snapshots: bool,
}

/// A second directory, which is saved whole and needs no git.
pub struct Notes {
    pub root: PathBuf,
    /// Given a path in it and whether that is a directory, says whether it is passed over.
    pub filter: Filter,
}

pub struct Workspace {
    directory: PathBuf,
    notes: Notes,
    takes_snapshots: bool,
    /// Ignored files in `directory` that changed from then on are the run's.
    made_since: SystemTime,
    opened_at: SystemTime,
    worktrees: Worktrees,
    snapshots: Mutex<Snapshots>,
    /// The work tree around `directory`, once git has said that it ignores that.
    ignoring: Mutex<Option<PathBuf>>,
    /// The worktrees that are known to be whole.
    open: Mutex<Vec<Worktree>>,
    /// Held for each change to the repository.
    turn: Mutex<()>,
}

/// See [`Workspace::pause`]. The run's commands go on meanwhile.
pub struct Paused<'w> {
    workspace: &'w Workspace,
    _turn: MutexGuard<'w, ()>,
    snapshots: MutexGuard<'w, Snapshots>,
}

/// `workspace.json`: what a resume must know, and is not told again.
#[derive(Serialize, Deserialize)]
struct Stored {
    directory: PathBuf,
    since: SystemTime,
    secret_files: Vec<PathBuf>,
}

impl Workspace {
    /// No command of the run's former life is left.
    pub fn open(setup: Setup) -> Result<Self> {
        let Setup { directory, worktree, store, notes, git, secrets, .. } = setup;
        let stored = Stored::update(&store, &directory, setup.secret_files)?;
        let prefix = prefix_of(worktree.as_ref().map_or(&directory, |(source, _)| source));
        let rules = Rules {
            secrets,
            secret_files: stored.secret_files,
            own: vec![
                store.parent().unwrap_or(&store).to_owned(),
                store.clone(),
                notes.root.clone(),
            ],
            filter: None,
            keep: Keep::new(prefix, &setup.keep)?,
            inherited: Default::default(),
        };
        let scratch = store.join("scratch");
        disk::remove(&scratch)?;
        let mut workspace = Self {
            directory,
            notes,
            takes_snapshots: setup.takes_snapshots,
            made_since: stored.since,
            opened_at: disk::now(),
            snapshots: Mutex::new(Snapshots::open(&store)?),
            worktrees: Worktrees { git, rules, store, scratch },
            ignoring: Mutex::default(),
            open: Mutex::default(),
            turn: Mutex::default(),
        };
        if let Some((source, worktree)) = worktree {
            let source = Repository::around(&workspace.worktrees.git, &source)?;
            let now = SystemTime::now();
            let seed = setup.commit.map_or(Seed::Files(Made::since(now), now), Seed::Commit);
            workspace.worktrees.open(&source, &worktree, seed)?;
            disk::make_directory(&workspace.directory)?;
            (workspace.made_since, workspace.opened_at) = (SystemTime::UNIX_EPOCH, disk::now());
        }
        Ok(workspace)
    }

    /// Has snapshots hold even the large files that the run's `own` worktree began with. A run that moves to another
    /// machine has nowhere else to take them from. Comes before the first snapshot.
    pub fn save_inherited(&mut self, own: &Worktree) -> Result<()> {
        self.worktrees.rules.inherited = self.worktrees.inherited(own)?.into();
        Ok(())
    }

    /// Saves the files as of the journal's record `seq`: the run's own two directories, unless that has been done
    /// since, and those of the `worktrees` that exist. Any other worktree stays as it was last saved.
    pub fn snapshot(&self, seq: u64, worktrees: &[Worktree]) {
        self.take_snapshot(&mut locked(&self.snapshots), seq, worktrees, false);
    }

    /// Whether the run's own directories have been saved since the record `seq`. It never waits.
    pub fn has_snapshot(&self, seq: u64) -> bool {
        self.snapshots.try_lock().is_ok_and(|snapshots| snapshots.covers(seq))
    }

    pub fn last_snapshot(&self, seq: u64) {
        let mut snapshots = locked(&self.snapshots);
        self.take_snapshot(&mut snapshots, seq, &[], true);
        [MAIN, NOTES].into_iter().for_each(|place| snapshots.stop_following(place));
    }

    /// Waits for any change of dip's own to the repository or the snapshots, and holds off the next.
    pub fn pause(&self) -> Paused<'_> {
        Paused { workspace: self, _turn: locked(&self.turn), snapshots: locked(&self.snapshots) }
    }

    /// Equal for as long as the notes and the files around `directory` are, with or without git or snapshots.
    /// `None` if there are too many to tell.
    pub fn fingerprint(&self, directory: &Path) -> Option<String> {
        let root = top_of(directory).filter(|top| !self.is_home(top)).unwrap_or(directory);
        let files = fingerprint(root, &self.worktrees.rules, self.opened_at)?;
        Some(disk::digest(
            files + &fingerprint(&self.notes.root, &self.notes_rules(), self.opened_at)?,
        ))
    }

    /// The place in `worktree` that stands for `around`, from whose files it is made when first needed.
    pub fn enter(&self, around: &Path, worktree: &Worktree) -> Result<PathBuf> {
        let directory: PathBuf = worktree.root.join(prefix_of(around)).components().collect();
        let is_open = || locked(&self.open).contains(worktree) && worktree.root.exists();
        if is_open() {
            return Ok(directory);
        }
        let _turn = locked(&self.turn);
        if !is_open() {
            let source = Repository::around(&self.worktrees.git, around)?;
            let mut made = Made::everything();
            if top_of(&self.directory) == Some(&source.root) {
                made.since = self.made_since;
                made.paths.extend(locked(&self.snapshots).known(MAIN));
            }
            self.worktrees.open(&source, worktree, Seed::Files(made, self.opened_at))?;
            disk::make_directory(&directory)?;
            self.link_inputs(&directory)?;
            locked(&self.open).push(worktree.clone());
        }
        Ok(directory)
    }

    /// Commits the work of a worktree that has been entered to its branch. Gives what could not be put there.
    pub fn seal(&self, worktree: &Worktree) -> Result<Vec<PathBuf>> {
        let _turn = locked(&self.turn);
        Ok(self.worktrees.seal(worktree)?.left_behind())
    }

    /// The git branches under `prefix` that have commits which the branch of `worktree` lacks.
    pub fn unmerged_into(&self, worktree: &Worktree, prefix: &str) -> Result<Vec<String>> {
        let git = self.worktrees.git.at(&worktree.root);
        let list = git.call("for-each-ref --format=%(refname:short) --no-merged=HEAD");
        let branches = list.arg(format!("refs/heads/{prefix}")).text()?;
        Ok(branches.lines().map(str::to_owned).collect())
    }

    /// Merges whatever `worktree` holds into the files around `around`, and its branch into their `HEAD`.
    pub fn merge(&self, around: &Path, worktree: &Worktree) -> Result<Result<Merged, Unmerged>> {
        self.enter(around, worktree)?;
        let _turn = locked(&self.turn);
        let target = Repository::around(&self.worktrees.git, around)?;
        self.worktrees.merge(&target, worktree, self.opened_at)
    }

    /// Stops watching a worktree in which no more work is expected.
    pub fn leave(&self, worktree: &Worktree) {
        locked(&self.snapshots).stop_following(worktree.name());
    }

    /// Commits what is uncommitted to `reference`, leaving the files, the index and `HEAD` alone. `false` if nothing is.
    pub fn save_work(&self, reference: &str, message: &str) -> Result<bool> {
        let Ok(Source { root, scope, .. }) = self.main_source() else { return Ok(false) };
        let repository = Repository::at(&self.worktrees.git, &root);
        let work =
            self.worktrees.uncommitted(&repository, &scope, Some(self.opened_at), message)?;
        let Some(commit) = work else { return Ok(false) };
        repository.set_own_ref(reference, &commit).map(|()| true)
    }

    fn take_snapshot(
        &self,
        snapshots: &mut Snapshots,
        seq: u64,
        worktrees: &[Worktree],
        is_last: bool,
    ) {
        let is_covered = snapshots.covers(seq);
        if is_covered && worktrees.is_empty() {
            return;
        } else if !self.takes_snapshots {
            snapshots.record_none(Unsaved::Off);
            return snapshots.finish(seq);
        } else if !is_covered {
            self.follow_own(snapshots);
            [MAIN, NOTES].into_iter().for_each(|place| snapshots.record(place, is_last));
        }
        for worktree in worktrees {
            // One that is still being made, or was when the run was killed, is not yet the run's files.
            if snapshots.root_of(worktree.name()).is_none() && self.worktrees.is_made(worktree) {
                snapshots.follow(worktree.name(), self.source(&worktree.root), Made::everything());
            }
            snapshots.record(worktree.name(), is_last);
        }
        snapshots.finish(seq);
    }

    fn follow_own(&self, snapshots: &mut Snapshots) {
        // A run may make its own repository.
        if snapshots.root_of(MAIN).is_none_or(|root| Some(root) != top_of(&self.directory)) {
            match self.main_source() {
                Ok(source) => snapshots.follow(MAIN, source, Made::since(self.made_since)),
                Err(why) => snapshots.record_none(why),
            }
        }
        if snapshots.root_of(NOTES).is_none() {
            let rules = self.notes_rules();
            let source =
                Source { root: self.notes.root.clone(), git: None, scope: PathBuf::new(), rules };
            snapshots.follow(NOTES, source, Made::everything());
        }
    }

    fn main_source(&self) -> Result<Source, Unsaved> {
        let top = top_of(&self.directory).ok_or(Unsaved::NotInGit)?;
        let (git, mut ignoring) = (self.worktrees.git.at(&self.directory), locked(&self.ignoring));
        let is_ignored = || git.call("check-ignore --quiet .").run().is_ok();
        if ignoring.as_deref() == Some(top) || (top != self.directory && is_ignored()) {
            *ignoring = Some(top.to_owned());
            return Err(Unsaved::Ignored);
        }
        let mut source = self.source(top);
        if self.is_home(top) {
            source.scope = prefix_of(&self.directory).to_owned();
        }
        Ok(source)
    }

    /// A home directory may be a repository for its dotfiles, and the rest of it is none of the run's business.
    fn is_home(&self, top: &Path) -> bool {
        self.worktrees.git.home().and_then(|home| home.canonicalize().ok()).as_deref() == Some(top)
    }

    fn notes_rules(&self) -> Rules {
        let secrets = self.worktrees.rules.secrets.clone();
        Rules { secrets, filter: Some(self.notes.filter.clone()), ..Rules::default() }
    }

    fn source(&self, root: &Path) -> Source {
        let Worktrees { git, rules, .. } = &self.worktrees;
        Source {
            root: root.to_owned(),
            git: Some(git.clone()),
            scope: PathBuf::new(),
            rules: rules.clone(),
        }
    }

    /// Commands read an input at one relative path, in a worktree too.
    fn link_inputs(&self, directory: &Path) -> Result<()> {
        let staged = self.directory.join(INPUTS);
        if staged.is_dir() {
            disk::make_ignored(directory, ".tracker")?;
            let link = disk::clear(directory, Path::new(INPUTS))?;
            symlink(staged, &link).map_err(Error::at("write", &link))?;
        }
        Ok(())
    }
}

impl Paused<'_> {
    /// Saves the run's own directories as of the record `seq`, and every worktree that may have changed.
    pub fn snapshot(&mut self, seq: u64) -> Result<(), Unsaved> {
        let mut worktrees = locked(&self.workspace.open).clone();
        worktrees.retain(|worktree| !self.snapshots.has_left(worktree.name()));
        self.workspace.take_snapshot(&mut self.snapshots, seq, &worktrees, false);
        self.snapshots.flaw().map_or(Ok(()), Err)
    }
}

impl Stored {
    fn update(store: &Path, directory: &Path, mut secret_files: Vec<PathBuf>) -> Result<Self> {
        let (path, mut since) = (store.join("workspace.json"), disk::now());
        if let Some(former) = disk::read_json::<Self>(&path)? {
            // A copy of a project has only new files, so there the snapshots alone say which are the run's.
            if former.directory == directory {
                since = former.since;
            }
            let top = top_of(directory).unwrap_or(directory);
            let former_top = former.directory.ancestors().nth(prefix_of(directory).iter().count());
            for file in former.secret_files {
                let inside = former_top.and_then(|it| file.strip_prefix(it).ok());
                secret_files.push(inside.map_or(file.clone(), |inside| top.join(inside)));
            }
        }
        secret_files.sort();
        secret_files.dedup();
        let stored = Self { directory: directory.to_owned(), since, secret_files };
        disk::write_json(&path, &stored).map(|()| stored)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

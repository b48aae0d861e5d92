//! Puts a finished merge in the user's files, index and branch, in steps that a kill cannot leave half done.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Worktree;
use crate::disk::{self, Stamp};
use crate::error::{Error, Result};
use crate::git::ref_part;
use crate::name::Name;
use crate::repository::Repository;
use crate::trees::{self, Change, Trees};

/// An editor's `git status` holds the index for a moment.
const INDEX_ATTEMPTS: usize = 30;
const INDEX_PAUSE: Duration = Duration::from_millis(100);

/// Stored before the first file is touched.
#[derive(Clone, Serialize, Deserialize)]
pub struct Landing {
    /// The trees of the user's files.
    pub before: String,
    pub after: String,
    /// Those that the commit takes from `after`.
    pub paths: Vec<Name>,
    /// The last commit of the branch that is merged, and the commit of the merge.
    pub tip: String,
    pub commit: String,
}

pub struct Plan {
    pub landing: Landing,
    pub head: String,
    /// To the files.
    pub changes: Vec<Change>,
}

impl Plan {
    pub fn land(&self, trees: Trees, worktree: &Worktree) -> Result<()> {
        let (target, commit) = (trees.repository, &self.landing.commit);
        self.write_files(&trees, worktree)?;
        write_index(target, worktree, &trees.changes(&self.head, commit)?)?;
        let reason = format!("merge {}", worktree.branch);
        target.git.call("update-ref -m").args([&reason, "HEAD", commit, &self.head]).run()
    }

    fn write_files(&self, trees: &Trees, worktree: &Worktree) -> Result<()> {
        let (root, staging) = (&trees.repository.root, staging(worktree));
        let (deleted, written): (Vec<_>, Vec<_>) =
            self.changes.iter().partition(|it| it.is_deleted());
        let written: Vec<_> =
            written.iter().filter(|it| !it.is_submodule()).map(|it| &*it.path).collect();
        disk::remove(&staging)?;
        let draft = trees.draft(&self.landing.after)?;
        let checkout = draft.git.call("checkout-index --force -z --stdin --prefix");
        checkout.arg(staging.join("")).paths(written.iter().copied()).run()?;
        deleted.iter().try_for_each(|change| delete(root, &change.path))?;
        written.iter().try_for_each(|name| replace(&staging.join(name), root, name))?;
        disk::remove(&staging)
    }
}

impl Landing {
    /// Removes the locks that this merge held when it was killed. Each has the start of what it was to hold.
    pub fn unlock(&self, target: &Repository, worktree: &Worktree) -> Result<()> {
        let (commit, index) =
            (format!("{}\n", self.commit), fs::read(index_draft(target, worktree)).ok());
        let branch = target.branch().map(|branch| target.common.join(branch));
        let refs =
            branch.into_iter().chain([target.own.join("HEAD")]).map(|it| (it, commit.as_bytes()));
        for (file, content) in refs.chain(index.as_deref().map(|it| (target.own.join("index"), it)))
        {
            if fs::read(lock_of(&file)).is_ok_and(|held| content.starts_with(&held)) {
                disk::remove(&lock_of(&file))?;
            }
        }
        Ok(())
    }
}

/// Gives `target` the worktree's version of a file that git does not have.
pub fn carry(worktree: &Worktree, target: &Path, name: &Path) -> Result<()> {
    let staging = staging(worktree);
    disk::remove(&staging)?;
    disk::copy(&worktree.root.join(name), &staging)?;
    if disk::exists(&staging) { replace(&staging, target, name) } else { delete(target, name) }
}

/// Beside the worktree, and so on the file system of the user's files.
fn staging(worktree: &Worktree) -> PathBuf {
    worktree.root.with_file_name(format!(".{}.merging", worktree.name()))
}

fn index_draft(target: &Repository, worktree: &Worktree) -> PathBuf {
    target.own.join(format!("index-{}", ref_part(&worktree.branch)))
}

fn lock_of(file: &Path) -> PathBuf {
    file.with_added_extension("lock")
}

fn replace(new: &Path, root: &Path, name: &Path) -> Result<()> {
    let path = root.join(name);
    if disk::broken_ancestor(root, name).is_some() || disk::is_directory(&path) {
        disk::clear(root, name)?;
    }
    keep_access(&path, new).and_then(|()| fs::rename(new, &path)).map_err(Error::at("write", &path))
}

/// Git knows only whether a file can be run, and would open a private one to everybody.
fn keep_access(old: &Path, new: &Path) -> io::Result<()> {
    let mode = |path: &Path| Some(path.symlink_metadata().ok().filter(|it| it.is_file())?.mode());
    let Some((old, fresh)) = mode(old).zip(mode(new)) else { return Ok(()) };
    let runners = if fresh & 0o100 == 0 { 0 } else { (old & 0o444) >> 2 };
    fs::set_permissions(new, Permissions::from_mode(old & 0o666 | runners))
}

/// With the directories that it leaves empty.
fn delete(root: &Path, name: &Path) -> Result<()> {
    if disk::broken_ancestor(root, name).is_none() && !disk::is_directory(&root.join(name)) {
        disk::remove(&root.join(name))?;
    }
    let mut around = name.ancestors().filter(|it| it.parent().is_some()).map(|it| root.join(it));
    around.find(|path| disk::exists(path) && fs::remove_dir(path).is_err());
    Ok(())
}

/// Git works on a copy, so that the user's index is locked only for one write.
fn write_index(target: &Repository, worktree: &Worktree, changes: &[Change]) -> Result<()> {
    let (index, draft) = (target.own.join("index"), index_draft(target, worktree));
    let (git, lock) = (target.git.clone().with("GIT_INDEX_FILE", &draft), lock_of(&index));
    for _ in 0..INDEX_ATTEMPTS {
        let before = Stamp::at(&index);
        [&draft, &lock_of(&draft)].into_iter().try_for_each(|it| disk::remove(it))?;
        disk::copy(&index, &draft)?;
        trees::stage(&git, changes)?;
        git.call("update-index -q --ignore-submodules --refresh").answer()?;
        let content = fs::read(&draft).map_err(Error::at("read", &draft))?;
        match File::create_new(&lock) {
            Ok(mut file) if Stamp::at(&index) == before => {
                let written = file.write_all(&content).and_then(|()| fs::rename(&lock, &index));
                written
                    .inspect_err(|_| _ = fs::remove_file(&lock))
                    .map_err(Error::at("write", &index))?;
                return disk::remove(&draft);
            }
            Ok(_) => disk::remove(&lock)?,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                std::thread::sleep(INDEX_PAUSE)
            }
            Err(error) => return Err(Error::at("lock", &index)(error)),
        }
    }
    disk::remove(&draft)?;
    Err(Error::Locked(lock))
}

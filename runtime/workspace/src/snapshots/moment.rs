//! A run's files as they were at one record, and the worktrees that a rewind makes of them.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use super::contents::{Contents, SMALL};
use super::files::{Entry, Files, Unsaved, Why};
use super::log::{self, LOG, Written};
use super::{MAIN, NOTES, OBJECTS, commits};
use crate::disk::{self, Stamp};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::repository::{Repository, Standing, is_top};
use crate::rules::Rules;
use crate::trees::Trees;
use crate::worktrees::{self, Worktree};

pub struct Moment {
    git: Git,
    contents: Contents,
    /// The lines up to the moment's own.
    lines: Vec<Written>,
    is_taken: bool,
    places: BTreeMap<String, Files>,
}

/// A path that a restored directory lacks, or has only as the commit has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Missing {
    pub path: PathBuf,
    pub why: Why,
    /// The run wrote it, and nothing says that it can be made again.
    pub is_loss: bool,
}

impl Moment {
    /// The first snapshot in `store` that was taken after the record `seq`.
    pub fn at(store: &Path, seq: u64, git: Git) -> Self {
        let mut lines = log::read(store);
        let before = lines.partition_point(|line| line.seq < seq);
        lines.truncate(before + 1);
        let (is_taken, places) = (lines.len() > before, log::fold(&lines));
        Self { git, contents: Contents::new(store), lines, is_taken, places }
    }

    /// The last snapshot in `store`.
    pub fn last(store: &Path, git: Git) -> Self {
        Self { is_taken: true, ..Self::at(store, u64::MAX, git) }
    }

    /// The `seq` of the snapshot before this one.
    pub fn previous(&self) -> u64 {
        self.lines.iter().rev().nth(self.is_taken.into()).map_or(0, |line| line.seq)
    }

    /// Why the working directory, or a worktree, has no snapshot.
    pub fn unsaved(&self, worktree: Option<&Worktree>) -> Option<Unsaved> {
        match self.places.get(place_of(worktree)).filter(|_| self.is_taken || worktree.is_some()) {
            Some(files) => files.base.unsaved.clone(),
            None => Some(Unsaved::NotTaken),
        }
    }

    /// What a copy of the working directory, or of a worktree, would lack. The original is now at `source`.
    ///
    /// An error means that `repository` has lost the commit that it rests on.
    pub fn missing(
        &mut self,
        worktree: Option<&Worktree>,
        repository: &Path,
        source: &Path,
    ) -> Result<Vec<Missing>> {
        let files = self.files(place_of(worktree));
        let repository = self.borrowing(Repository::around(&self.git, repository)?);
        for id in files.head().into_iter().chain(files.base.tree.as_deref()) {
            if !repository.has_whole(id) {
                commits::give_back(&repository, self.contents.store())?;
                repository.git.call("rev-list --quiet --objects --no-walk").arg(id).run()?;
            }
        }
        let mut missing = self.missing_entries(&files, source);
        for (name, head) in files.base.heads.iter().filter(|(name, _)| name.parent().is_some()) {
            if head.as_ref().is_some_and(|head| !self.has_nested(&source.join(&name.0), head)) {
                missing.push(Missing { path: name.0.clone(), why: Why::Repository, is_loss: true });
            }
        }
        if worktree.is_none() && is_top(source) {
            let (status, rules) =
                (Repository::at(&self.git, source).status(Path::new(""))?, Rules::default());
            for (path, standing) in status.paths {
                let is_dips = path.iter().any(|part| part == ".tracker");
                let is_told = !crate::name::within(&files.entries, &path).is_empty();
                if standing == Standing::Ignored
                    && !is_dips
                    && !is_told
                    && !rules.is_secret_file(source, &path, false)
                {
                    missing.push(Missing { path, why: Why::Ignored, is_loss: false });
                }
            }
        }
        Ok(missing)
    }

    pub fn missing_notes(&mut self, source: &Path) -> Vec<Missing> {
        self.missing_entries(&self.files(NOTES), source)
    }

    /// Makes `made`, a new worktree for the run in `store`, as a copy of the working directory or of a `worktree`.
    ///
    /// What was uncommitted then is uncommitted there.
    pub fn restore(
        &mut self,
        worktree: Option<&Worktree>,
        repository: &Path,
        source: &Path,
        made: &Worktree,
        store: &Path,
    ) -> Result<()> {
        let files = self.files(place_of(worktree));
        let repository = Repository::around(&self.git, repository)?;
        let head = match files.head() {
            Some(head) => head.to_owned(),
            None => repository.commit(&repository.git.call("mktree").text()?, &[], "Begin")?,
        };
        let checkout = worktrees::check_out(&repository, made, Some(&head))?;
        if let Some(tree) = &files.base.tree {
            self.borrowing(checkout.clone()).git.call("read-tree --reset -u").arg(tree).run()?;
            checkout.git.call("reset --quiet").run()?;
        }
        for (name, head) in files.base.heads.iter().filter(|(name, _)| is_inside(name)) {
            if head.as_ref().is_none_or(|head| self.has_nested(&source.join(&name.0), head)) {
                worktrees::clone_nested(&self.git, source, &made.root, name, head.as_deref())?;
            }
        }
        self.apply(&files, source, &made.root)?;
        worktrees::adopt(&checkout, made, self.contents.store(), store)
    }

    /// Gives an empty work tree the files of a place, and leaves its index and its refs alone. Gives what it lacks.
    pub(crate) fn refill(&mut self, place: &str, checkout: &Repository) -> Result<Vec<Missing>> {
        let (files, root) = (self.files(place), &checkout.root);
        let trees = Trees { repository: checkout, scratch: &checkout.own };
        let draft = trees.draft(files.head().unwrap_or("--empty"))?;
        draft.git.call("checkout-index --all").run()?;
        self.apply(&files, root, root)?;
        // Or git would read every file again, each time that it is asked.
        checkout.git.call("update-index -q --unmerged --refresh").answer()?;
        let nested = files.base.heads.keys().filter(|name| is_inside(name));
        let nested =
            nested.map(|it| Missing { path: it.0.clone(), why: Why::Repository, is_loss: true });
        Ok(self.missing_entries(&files, root).into_iter().chain(nested).collect())
    }

    pub fn restore_notes(&mut self, source: &Path, root: &Path) -> Result<()> {
        self.apply(&self.files(NOTES), source, root)
    }

    /// Gives a new run the snapshots up to this one, so that it outlives the run that it is rewound from.
    pub fn bequeath(&self, to: &Path) -> Result<()> {
        let from = self.contents.store();
        let lines: Vec<_> = self.lines.iter().flat_map(|line| [&line.text[..], b"\n"]).collect();
        disk::write_private(&to.join(LOG), &lines.concat())?;
        for shelf in fs::read_dir(from.join(OBJECTS)).into_iter().flatten().flatten() {
            let place = to.join(OBJECTS).join(shelf.file_name());
            disk::make_directory(&place)?;
            for object in fs::read_dir(shelf.path()).into_iter().flatten().flatten() {
                let (old, new) = (object.path(), place.join(object.file_name()));
                fs::hard_link(&old, &new).or_else(|_| disk::copy(&old, &new))?;
            }
        }
        disk::copy(&from.join(SMALL), &to.join(SMALL))
    }

    fn files(&self, place: &str) -> Files {
        let is_known = self.is_taken || place != NOTES;
        self.places.get(place).filter(|_| is_known).cloned().unwrap_or_default()
    }

    /// Also reads the git objects of format 1.
    fn borrowing(&self, mut repository: Repository) -> Repository {
        let objects = self.contents.store().join(OBJECTS);
        if objects.exists() {
            // Quoted, as a colon would end the path.
            let path = objects.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
            repository.git =
                repository.git.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{path}\""));
        }
        repository
    }

    fn has_nested(&self, root: &Path, head: &str) -> bool {
        is_top(root) && Repository::at(&self.git, root).has_whole(head)
    }

    fn missing_entries(&mut self, files: &Files, source: &Path) -> Vec<Missing> {
        let mut missing = Vec::new();
        for (name, entry) in &files.entries {
            let (why, written) = match entry {
                Entry::File { digest, .. } if self.contents.get(digest).is_none() => {
                    (Why::Dropped, true)
                }
                Entry::LeftOut { why, written, .. }
                    if !is_unchanged(entry, &source.join(&name.0)) =>
                {
                    (why.clone(), *written)
                }
                _ => continue,
            };
            missing.push(Missing {
                path: name.0.clone(),
                is_loss: written && why != Why::Cache,
                why,
            });
        }
        missing
    }

    fn apply(&mut self, files: &Files, source: &Path, root: &Path) -> Result<()> {
        for (name, entry) in files.entries.iter().filter(|(name, _)| is_inside(name)) {
            match entry {
                Entry::File { digest, mode } => {
                    let Some(content) = self.contents.get(digest) else { continue };
                    let path = disk::clear(root, name)?;
                    let write = fs::write(&path, content);
                    let write = write
                        .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(*mode)));
                    write.map_err(Error::at("write", &path))?;
                }
                Entry::Link(to) => {
                    let path = disk::clear(root, name)?;
                    symlink(&to.0, &path).map_err(Error::at("write", &path))?;
                }
                Entry::Directory if files.base.heads.keys().any(|it| it.starts_with(&name.0)) => {}
                Entry::Directory => disk::make_directory(&disk::clear(root, name)?)?,
                Entry::Gone => _ = disk::clear(root, name)?,
                Entry::LeftOut { .. } if is_unchanged(entry, &source.join(&name.0)) => {
                    disk::copy(&source.join(&name.0), &disk::clear(root, name)?)?
                }
                Entry::LeftOut { .. } => {}
            }
        }
        Ok(())
    }
}

fn place_of(worktree: Option<&Worktree>) -> &str {
    worktree.map_or(MAIN, Worktree::name)
}

/// A damaged log must not lead a write elsewhere.
fn is_inside(name: &Path) -> bool {
    name.parent().is_some() && name.components().all(|part| matches!(part, Component::Normal(_)))
}

/// A file that was not saved can still be copied. The user's own secrets stay where they are.
fn is_unchanged(entry: &Entry, path: &Path) -> bool {
    match entry {
        Entry::LeftOut { why: Why::Secret, written: false, .. } => false,
        Entry::LeftOut { why: Why::Secret | Why::Large, stamp: Some(stamp), .. } => {
            Stamp::at(path) == Some(*stamp)
        }
        _ => false,
    }
}

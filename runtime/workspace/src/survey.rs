//! Finds every path in a directory that may differ from the commit that it rests on.
//!
//! Git says what is changed, untracked and ignored. A walk adds what git does not say: which ignored files the run
//! made, empty directories, nested repositories, and files rewritten with their old size and time.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::disk::{self, changed_since};
use crate::error::Result;
use crate::git::Git;
use crate::repository::{Repository, Standing, is_top};
use crate::rules::Rules;
use crate::snapshots::Why;
use crate::watcher::Watcher;

pub const CACHE_TAG: &str = "CACHEDIR.TAG";
pub const MAX_FILE_BYTES: u64 = 10 << 20;
/// A file is held in memory while it is searched for secrets.
pub const MAX_KEPT_BYTES: u64 = 1 << 30;
/// The most that one untracked directory may hold.
const UNTRACKED: Size = Size { files: 10_000, bytes: 200 << 20 };
/// The most that the run may have written in one ignored directory.
pub const IGNORED: Size = Size { files: 2_000, bytes: 50 << 20 };
/// Of the files that git ignores one by one, such as `*.o`, and of small ignored directories.
const ALL_IGNORED_BYTES: u64 = 200 << 20;
/// An ignored directory with more entries is not searched for what the run wrote.
const MOST_ENTRIES: usize = 20_000;
/// Beyond this many touched files, as after a checkout, git is trusted wherever it can be.
const MOST_TOUCHED: usize = 1_000;

#[derive(Default)]
pub struct Survey {
    /// The commit of each repository. The outermost has the empty name.
    pub heads: BTreeMap<PathBuf, Option<String>>,
    /// Files, links, paths that are gone, and directories that have nothing from the commit.
    pub found: BTreeMap<PathBuf, Standing>,
    /// Why each is left out, and whether the run wrote there.
    pub left_out: BTreeMap<PathBuf, (Why, bool)>,
    /// The tracked files that differ, each by its own name even where its whole directory is gone.
    pub changed: Vec<PathBuf>,
    pub unmerged: Vec<PathBuf>,
}

/// Tells the ignored files that the run made or changed from those that were there before.
#[derive(Clone)]
pub struct Made {
    pub since: SystemTime,
    /// Known to be the run's, whatever their time.
    pub paths: BTreeSet<PathBuf>,
    /// The ignored directories of the first survey. The files of one that was moved in later keep their old times.
    pub directories: Option<FxHashSet<(PathBuf, u64)>>,
}

pub struct Surveyor<'s> {
    root: &'s Path,
    rules: &'s Rules,
    made: &'s mut Made,
    /// Tracked files that were written since then are found, whatever git says.
    pub touched_since: Option<SystemTime>,
    pub watcher: Option<&'s mut Watcher>,
    /// No untracked directory is too large.
    pub is_unlimited: bool,
    git: Option<&'s Git>,
    survey: Survey,
    listed: FxHashMap<OsString, Standing>,
    /// The directories that have a listed path in them.
    parents: FxHashSet<OsString>,
    /// Not yet in the survey, since their directory may still prove too large. With their sizes.
    candidates: Vec<(PathBuf, Standing, u64)>,
    touched: Vec<(PathBuf, Metadata)>,
    directories: FxHashSet<(PathBuf, u64)>,
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub files: usize,
    pub bytes: u64,
}

/// An untracked or ignored directory, which is taken whole or not at all.
struct Group {
    standing: Standing,
    size: Size,
    entries: usize,
    is_written: bool,
}

struct TooLarge;

impl Made {
    pub fn since(since: SystemTime) -> Self {
        Self { since, paths: BTreeSet::new(), directories: None }
    }

    /// For a directory that dip made.
    pub fn everything() -> Self {
        Self::since(SystemTime::UNIX_EPOCH)
    }
}

impl Size {
    pub fn add(&mut self, bytes: u64) {
        self.files += 1;
        self.bytes += if bytes > MAX_FILE_BYTES { 0 } else { bytes };
    }

    pub fn exceeds(self, limit: Self) -> bool {
        self.files > limit.files || self.bytes > limit.bytes
    }
}

impl Survey {
    pub fn head(&self) -> Option<&str> {
        self.heads.get(Path::new(""))?.as_deref()
    }

    pub fn nested(&self) -> impl Iterator<Item = (&Path, Option<&str>)> {
        let all = self.heads.iter().map(|(name, head)| (&**name, head.as_deref()));
        all.filter(|(name, _)| name.parent().is_some())
    }

    pub fn is_nested(&self, name: &Path) -> bool {
        self.nested().any(|(repository, _)| name.starts_with(repository))
    }
}

impl<'s> Surveyor<'s> {
    pub fn new(root: &'s Path, rules: &'s Rules, made: &'s mut Made) -> Self {
        Self {
            root,
            rules,
            made,
            touched_since: None,
            watcher: None,
            is_unlimited: false,
            git: None,
            survey: Survey::default(),
            listed: FxHashMap::default(),
            parents: FxHashSet::default(),
            candidates: Vec::new(),
            touched: Vec::new(),
            directories: FxHashSet::default(),
        }
    }

    /// The part of the work tree under `scope`.
    pub fn repository(mut self, git: &'s Git, scope: &Path) -> Result<Survey> {
        self.git = Some(git);
        self.ask_git(git, Path::new(""), scope)?;
        self.tracked(scope);
        for name in &self.survey.changed {
            let name = disk::broken_ancestor(self.root, name).unwrap_or(name);
            if !self.survey.heads.contains_key(name) {
                self.survey.found.insert(name.to_owned(), Standing::Changed);
            }
        }
        self.add_touched();
        self.made.directories.get_or_insert(std::mem::take(&mut self.directories));
        Ok(self.finish())
    }

    /// Everything under `name`, without asking git.
    pub fn directory(mut self, name: &Path) -> Survey {
        self.group(name, Standing::Untracked, true);
        self.finish()
    }

    fn finish(mut self) -> Survey {
        self.candidates.sort_by_key(|(.., bytes)| *bytes);
        let mut ignored = 0;
        for (name, standing, bytes) in self.candidates {
            let counts = standing == Standing::Ignored && !self.rules.keep.has(&name);
            ignored += if counts { bytes } else { 0 };
            if counts && ignored > ALL_IGNORED_BYTES && bytes <= MAX_FILE_BYTES {
                self.survey.left_out.insert(name, (Why::Bulk, true));
            } else {
                self.survey.found.entry(name).or_insert(standing);
            }
        }
        self.survey
    }

    fn ask_git(&mut self, git: &Git, name: &Path, scope: &Path) -> Result<()> {
        let status = Repository::at(git, &self.root.join(name)).status(scope)?;
        self.survey.heads.insert(name.to_owned(), status.head);
        self.survey.unmerged.extend(status.unmerged.iter().map(|path| name.join(path)));
        for (path, mut standing) in status.paths {
            let path = name.join(path);
            if standing == Standing::Changed {
                self.survey.changed.push(path.clone());
            } else if path.iter().any(|part| part == ".tracker") {
                standing = Standing::Ignored;
            }
            self.parents.insert(path.parent().unwrap_or(name).into());
            self.listed.entry(path.into()).or_insert(standing);
        }
        Ok(())
    }

    fn entries(&mut self, name: &Path) -> Option<Vec<DirEntry>> {
        if let Some(watcher) = &mut self.watcher {
            watcher.watch(self.root, name);
        }
        match fs::read_dir(self.root.join(name)) {
            Ok(entries) => Some(entries.flatten().collect()),
            Err(_) if !disk::is_directory(&self.root.join(name)) => None,
            Err(_) => {
                self.survey.left_out.insert(name.to_owned(), (Why::Unreadable, false));
                None
            }
        }
    }

    /// Walks a directory that git has not listed as a whole.
    fn tracked(&mut self, name: &Path) {
        let Some(entries) = self.entries(name) else { return };
        let is_unknown = name.parent().is_some() && !self.survey.heads.contains_key(name);
        if is_unknown && has(&entries, ".git") && self.nested(name, Standing::Untracked) {
            return;
        }
        let has_listed = self.parents.contains(name.as_os_str());
        // A cache that ignores itself is listed file by file.
        if has_listed && is_unknown && self.listed(&name.join(CACHE_TAG)) == Some(Standing::Ignored)
        {
            return self.leave_out(name, Why::Cache, false);
        } else if entries.is_empty() && is_unknown {
            self.candidates.push((name.to_owned(), Standing::Touched, 0));
        }
        for entry in entries {
            let is_directory = is_directory(&entry);
            if !is_directory && !has_listed && self.touched_since.is_none() {
                continue;
            }
            let path = name.join(entry.file_name());
            if self.rules.passes_over(self.root, &path, is_directory) {
                continue;
            }
            match (has_listed.then(|| self.listed(&path)).flatten(), is_directory) {
                (None | Some(Standing::Touched), true) => self.tracked(&path),
                // A directory has taken the place of a file, or a submodule has moved on.
                (Some(Standing::Changed), true) => self.group(&path, Standing::Untracked, false),
                (Some(standing), true) => {
                    let is_new = standing == Standing::Ignored && self.is_new(&path, &entry);
                    self.group(&path, standing, is_new)
                }
                (Some(Standing::Changed), false) => {}
                (Some(standing), false) => _ = self.file(path, &entry, standing, false),
                (None, false) => {
                    let since = self.touched_since;
                    let found = since.and_then(|since| {
                        entry.metadata().ok().filter(|found| changed_since(found, since))
                    });
                    self.touched.extend(found.map(|found| (path, found)));
                }
            }
        }
    }

    fn listed(&self, name: &Path) -> Option<Standing> {
        self.listed.get(name.as_os_str()).copied()
    }

    /// Takes up the repository at `name`, if there is one.
    fn nested(&mut self, name: &Path, standing: Standing) -> bool {
        let root = self.root.join(name);
        if !is_top(&root) {
            return false;
        }
        let git = self.git.filter(|_| standing != Standing::Ignored || self.rules.keep.has(name));
        if git.is_some_and(|git| self.ask_git(git, name, Path::new("")).is_ok()) {
            self.tracked(name);
        } else {
            self.leave_out(name, Why::Repository, false);
        }
        true
    }

    fn group(&mut self, name: &Path, standing: Standing, is_new: bool) {
        let mut group = Group { standing, size: Size::default(), entries: 0, is_written: false };
        let before = self.candidates.len();
        if self.untracked(name, &mut group, is_new).is_err() {
            self.candidates.truncate(before);
            self.survey.left_out.retain(|inner, _| !inner.starts_with(name));
            self.leave_out(name, Why::Bulk, group.is_written);
        }
    }

    fn untracked(&mut self, name: &Path, group: &mut Group, is_new: bool) -> Result<(), TooLarge> {
        let Some(entries) = self.entries(name) else { return Ok(()) };
        if has(&entries, ".git") && name.parent().is_some() && self.nested(name, group.standing) {
            return Ok(());
        } else if has(&entries, CACHE_TAG) && !self.rules.keep.has(name) {
            self.leave_out(name, Why::Cache, false);
            return Ok(());
        }
        let is_ignored = group.standing == Standing::Ignored;
        if entries.is_empty() && name.parent().is_some() && (!is_ignored || self.is_written(name)) {
            self.candidates.push((name.to_owned(), group.standing, 0));
        }
        for entry in entries {
            let (path, is_directory) = (name.join(entry.file_name()), is_directory(&entry));
            if self.rules.passes_over(self.root, &path, is_directory) {
                continue;
            }
            let is_apart = !is_ignored
                && self.git.is_some()
                && (self.listed(&path) == Some(Standing::Ignored) || path.ends_with(".tracker"));
            let standing = if is_apart { Standing::Ignored } else { group.standing };
            if is_directory {
                let is_new = is_new | (standing == Standing::Ignored && self.is_new(&path, &entry));
                match is_apart {
                    true => self.group(&path, standing, is_new),
                    false => self.untracked(&path, group, is_new)?,
                }
            } else if let Some((bytes, is_written)) = self.file(path, &entry, standing, is_new) {
                group.size.add(bytes);
                group.is_written |= is_written;
            }
            group.entries += 1;
            let is_too_large = match is_ignored {
                true => group.size.exceeds(IGNORED) || group.entries > MOST_ENTRIES,
                false => group.size.exceeds(UNTRACKED) && !self.is_unlimited,
            };
            if is_too_large {
                return Err(TooLarge);
            }
        }
        Ok(())
    }

    /// Its size and whether the run wrote it, if it is taken.
    fn file(
        &mut self,
        name: PathBuf,
        entry: &DirEntry,
        standing: Standing,
        is_new: bool,
    ) -> Option<(u64, bool)> {
        let found = entry.metadata().ok()?;
        let is_written = changed_since(&found, self.made.since);
        let is_taken = standing != Standing::Ignored
            || is_written
            || is_new
            || self.made.paths.contains(&name)
            || self.rules.keep.has(&name);
        is_taken.then(|| {
            let bytes = if found.len() > MAX_FILE_BYTES { 0 } else { found.len() };
            self.candidates.push((name, standing, bytes));
            (bytes, is_written)
        })
    }

    fn is_new(&mut self, name: &Path, entry: &DirEntry) -> bool {
        let identity = (name.to_owned(), entry.ino());
        match &self.made.directories {
            Some(first) => !first.contains(&identity),
            None => {
                self.directories.insert(identity);
                false
            }
        }
    }

    fn is_written(&self, name: &Path) -> bool {
        let found = self.root.join(name).symlink_metadata();
        self.made.paths.contains(name) || found.is_ok_and(|it| changed_since(&it, self.made.since))
    }

    fn leave_out(&mut self, name: &Path, why: Why, is_written: bool) {
        if let Some(watcher) = &mut self.watcher {
            watcher.forget(name);
            watcher.watch(self.root, name);
        }
        if !self.rules.keep.has(name) {
            let is_written = is_written || self.is_written(name);
            self.survey.left_out.insert(name.to_owned(), (why, is_written));
        }
        self.kept(name);
    }

    /// Takes what `keep` names from a directory that is left out.
    fn kept(&mut self, name: &Path) {
        let entries = self.rules.keep.reaches(name).then(|| self.entries(name)).flatten();
        for entry in entries.unwrap_or_default() {
            let (path, is_directory) = (name.join(entry.file_name()), is_directory(&entry));
            if self.rules.passes_over(self.root, &path, is_directory) {
                continue;
            } else if is_directory {
                self.kept(&path);
            } else if self.rules.keep.has(&path) {
                self.candidates.push((path, Standing::Ignored, 0));
            }
        }
    }

    /// Git misses a change that keeps a file's size and time, or is made to a file that it was told to assume unchanged.
    fn add_touched(&mut self) {
        let taken: FxHashSet<&Path> = self.candidates.iter().map(|(name, ..)| &**name).collect();
        for name in self.made.paths.iter().filter(|name| !taken.contains(name.as_path())) {
            let is_left_out = name.ancestors().any(|it| self.survey.left_out.contains_key(it));
            let found = self.root.join(name).symlink_metadata().ok().filter(|it| !it.is_dir());
            let found = found.filter(|_| disk::broken_ancestor(self.root, name).is_none());
            self.touched.extend(found.filter(|_| !is_left_out).map(|it| (name.clone(), it)));
        }
        if self.touched.len() > MOST_TOUCHED {
            let times =
                |it: &Metadata| [(it.mtime(), it.mtime_nsec()), (it.ctime(), it.ctime_nsec())];
            self.touched.retain(|(_, found)| matches!(times(found), [set, real] if set != real));
        }
        self.candidates
            .extend(self.touched.drain(..).map(|(name, _)| (name, Standing::Touched, 0)));
    }
}

fn has(entries: &[DirEntry], name: &str) -> bool {
    entries.iter().any(|entry| entry.file_name() == name)
}

fn is_directory(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

//! Follows one directory from snapshot to snapshot.
//!
//! It saves the paths that the watcher reports. Whenever that could be wrong or too much, it surveys the directory.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::commits;
use super::contents::Contents;
use super::files::{Base, Change, Entry, Files, Unsaved, Why};
use crate::disk::{self, Stamp};
use crate::error::Result;
use crate::git::Git;
use crate::name::{Name, within};
use crate::repository::{HeadStamp, Repository, Standing};
use crate::rules::Rules;
use crate::survey::{CACHE_TAG, IGNORED, MAX_FILE_BYTES, MAX_KEPT_BYTES, Made, Size, Surveyor};
use crate::watcher::{Changes, Watcher};

/// The coarsest clock of any file system. A file that is younger can change and keep its stamp.
const TICK: Duration = Duration::from_secs(2);

pub struct Source {
    pub root: PathBuf,
    /// `None` to save every file, with no commit to rest on.
    pub git: Option<Git>,
    /// Only what is under this is saved.
    pub scope: PathBuf,
    pub rules: Rules,
}

pub struct Recorder {
    place: PathBuf,
    source: Source,
    made: Made,
    files: Files,
    /// What the log has not been told yet.
    change: Change,
    watcher: Option<Watcher>,
    heads: Vec<(Repository, HeadStamp)>,
    /// The commits that have been kept, or were there before the run.
    commits: Vec<String>,
    /// The files that need not be read again while they have these.
    stamps: HashMap<PathBuf, Stamp>,
    first_survey: Option<SystemTime>,
    /// The new paths since the last survey, which may have made a directory too large.
    growth: Size,
}

/// What stands where the watcher heard of a change.
enum Found {
    Nothing {
        was_free: bool,
    },
    File,
    /// With all that is in it.
    Directory(Vec<PathBuf>),
}

impl Recorder {
    pub(super) fn new(place: &str, source: Source, made: Made, former: &Files) -> Self {
        Self {
            place: place.into(),
            source,
            made,
            files: Files::default(),
            change: Change::whole(Base::default()),
            watcher: None,
            heads: Vec::new(),
            commits: former.head().into_iter().map(str::to_owned).collect(),
            stamps: HashMap::new(),
            first_survey: None,
            growth: Size::default(),
        }
    }

    pub(super) fn root(&self) -> &Path {
        &self.source.root
    }

    pub(super) fn files(&self) -> &Files {
        &self.files
    }

    pub(super) fn update(&mut self, contents: &mut Contents, is_last: bool) -> Change {
        let changes = self.watcher.as_mut().and_then(Watcher::changes);
        let is_steady = self.files.base.unsaved.is_none()
            && self.heads.iter().all(|(repository, stamp)| repository.head_stamp() == *stamp);
        let saved = match changes.filter(|_| is_steady).and_then(|it| self.look_at(it)) {
            Some(found) => self.save(found, contents),
            None => self.survey(contents, is_last),
        };
        if let Err(error) = saved {
            self.set_base(Base::unsaved(Unsaved::Failed(error.to_string())));
        }
        std::mem::take(&mut self.change)
    }

    /// `None` if only a survey can tell what the changes come to.
    fn look_at(&mut self, changes: Changes) -> Option<Vec<(PathBuf, Found)>> {
        let mut all: Vec<(PathBuf, Found)> = Vec::new();
        let mut written_in = Vec::new();
        let Source { root, rules, .. } = &self.source;
        for (name, was_free) in changes {
            if all.last().is_some_and(|(around, _)| name.starts_with(around)) {
                continue;
            }
            let is_left_out =
                |it: &&Path| matches!(self.files.entries.get(*it), Some(Entry::LeftOut { .. }));
            let left_out = name.ancestors().skip(1).find(is_left_out);
            let moves_repository = !within(&self.files.base.heads, &name).is_empty();
            if name.ends_with(".git") || name.ends_with(CACHE_TAG) || moves_repository {
                return None;
            }
            let path = root.join(&name);
            let found = path.symlink_metadata().ok();
            let is_directory = found.as_ref().is_some_and(Metadata::is_dir);
            if rules.passes_over(root, &name, is_directory) {
                continue;
            } else if let Some(around) = left_out.filter(|_| !rules.keep.has(&name)) {
                if is_directory && rules.keep.reaches(&name) {
                    return None;
                }
                written_in.push(Name::from(around));
                continue;
            }
            if let Some(watcher) = &mut self.watcher {
                watcher.forget(&name);
            }
            let found = match found {
                None => Found::Nothing { was_free },
                Some(_) if is_directory => {
                    let mut surveyor = Surveyor::new(root, rules, &mut self.made);
                    surveyor.watcher = self.watcher.as_mut();
                    let survey = surveyor.directory(&name);
                    if !survey.left_out.is_empty() {
                        return None;
                    }
                    for inner in survey.found.keys() {
                        grow(&mut self.growth, &root.join(inner).symlink_metadata().ok()?)?;
                    }
                    Found::Directory(survey.found.into_keys().collect())
                }
                Some(found) => {
                    let mut unchanged = Size::default();
                    let is_new = !self.files.entries.contains_key(&*name);
                    grow(if is_new { &mut self.growth } else { &mut unchanged }, &found)?;
                    Found::File
                }
            };
            all.push((name, found));
        }
        for name in written_in {
            if let Some(Entry::LeftOut { why, stamp, .. }) = self.files.entries.get(&name).cloned()
            {
                self.set(&name, Some(Entry::LeftOut { why, written: true, stamp }));
            }
        }
        Some(all)
    }

    fn save(&mut self, found: Vec<(PathBuf, Found)>, contents: &mut Contents) -> Result<()> {
        for (name, found) in found {
            for inner in within(&self.files.entries, &name).iter().filter(|it| ***it != *name) {
                self.set(inner, None);
            }
            self.stamps.remove(&name);
            let (entry, inside) = match found {
                // A temporary file has come and gone.
                Found::Nothing { was_free: true } if !self.files.entries.contains_key(&*name) => {
                    continue;
                }
                Found::Nothing { .. } => (Entry::Gone, Vec::new()),
                Found::File => (self.capture(&name, None, contents)?, Vec::new()),
                Found::Directory(inside) => (Entry::Directory, inside),
            };
            self.set(&name, Some(entry));
            for inner in inside {
                let entry = self.capture(&inner, None, contents)?;
                self.set(&inner, Some(entry));
            }
        }
        Ok(())
    }

    fn survey(&mut self, contents: &mut Contents, is_last: bool) -> Result<()> {
        let Source { root, git, scope, rules } = &self.source;
        if self.watcher.is_none() && !is_last {
            self.watcher = Watcher::new();
        }
        if self.first_survey.is_some() {
            self.made.paths = self.files.known().collect();
        }
        let stamp = |git: &Git, name: &Path| {
            let repository = Repository::at(git, &root.join(name));
            let stamp = repository.head_stamp();
            (repository, stamp)
        };
        // Before git is asked, so that a commit made meanwhile is noticed next time.
        self.heads = git.iter().map(|git| stamp(git, Path::new(""))).collect();
        let mut surveyor = Surveyor::new(root, rules, &mut self.made);
        surveyor.touched_since = self.first_survey;
        surveyor.watcher = self.watcher.as_mut();
        self.first_survey.get_or_insert_with(disk::now);
        let survey = match git {
            Some(git) => surveyor.repository(git, scope)?,
            None => surveyor.directory(scope),
        };
        if let Some(git) = git {
            self.heads.extend(survey.nested().map(|(name, _)| stamp(git, name)));
        }
        self.growth = Size::default();

        if let Some(head) = survey.head().filter(|head| !self.commits.iter().any(|it| it == head)) {
            let is_the_runs = !self.commits.is_empty() || !self.files.base.heads.is_empty();
            if is_the_runs {
                commits::keep(
                    &self.heads[0].0,
                    head,
                    &self.commits,
                    &rules.secrets,
                    contents.store(),
                )?;
            }
            self.commits.push(head.to_owned());
        }
        let mut entries = HashMap::new();
        for (name, standing) in survey.found {
            let entry = self.capture(&name, Some(standing), contents)?;
            // The commit has it, as far as git can tell.
            if standing != Standing::Touched || !matches!(entry, Entry::LeftOut { .. }) {
                entries.insert(name, entry);
            }
        }
        for (name, (why, written)) in survey.left_out {
            entries.insert(name, Entry::LeftOut { why, written, stamp: None });
        }
        let outdated = self.files.entries.keys().filter(|name| !entries.contains_key(&name.0));
        for name in outdated.cloned().collect::<Vec<_>>() {
            self.set(&name, None);
        }
        entries.into_iter().for_each(|(name, entry)| self.set(&name, Some(entry)));
        let heads = survey.heads.into_iter().map(|(name, head)| (Name(name), head)).collect();
        self.set_base(Base { heads, ..Base::default() });
        Ok(())
    }

    /// Only a survey knows the `standing`.
    fn capture(
        &mut self,
        name: &Path,
        standing: Option<Standing>,
        contents: &mut Contents,
    ) -> Result<Entry> {
        let Source { root, rules, .. } = &self.source;
        let path = root.join(name);
        let found = match path.symlink_metadata() {
            Ok(found) if found.is_dir() => return Ok(Entry::Directory),
            Ok(found) if found.is_symlink() => {
                return Ok(path.read_link().map_or(Entry::Gone, |to| Entry::Link(Name(to))));
            }
            Ok(found) if found.is_file() => found,
            _ => return Ok(Entry::Gone),
        };
        let stamp = Stamp::of(&found);
        if let Some(entry) =
            self.files.entries.get(name).filter(|_| self.stamps.get(name) == Some(&stamp))
        {
            return Ok(entry.clone());
        }
        let is_tracked = matches!(standing, Some(Standing::Changed | Standing::Touched));
        let is_kept = rules.keep.has(name) || rules.inherited.contains(name);
        let limit = if is_kept { MAX_KEPT_BYTES } else { MAX_FILE_BYTES };
        let content = match found.len() {
            _ if rules.is_secret_file(root, name, is_tracked) => Err(Why::Secret),
            bytes if bytes > limit => Err(Why::Large),
            _ => disk::read(&path).map_err(|_| Why::Unreadable),
        };
        if !disk::changed_since(&found, SystemTime::now() - TICK) {
            self.stamps.insert(name.to_owned(), stamp);
        }
        let why = match content {
            Ok(content) if !rules.secrets.appear_in(&content) => {
                let digest = contents.put(&self.place.join(name), &content)?;
                return Ok(Entry::File { digest, mode: found.mode() & 0o777 });
            }
            Ok(_) => Why::Secret,
            Err(why) => why,
        };
        let written = standing.is_none() || disk::changed_since(&found, self.made.since);
        Ok(Entry::LeftOut { why, written, stamp: Some(stamp) })
    }

    fn set(&mut self, name: &Path, entry: Option<Entry>) {
        if self.files.entries.get(name) != entry.as_ref() {
            self.change.entries.insert(name.into(), entry.clone());
            match entry {
                Some(entry) => self.files.entries.insert(name.into(), entry),
                None => self.files.entries.remove(name),
            };
        }
    }

    fn set_base(&mut self, base: Base) {
        if self.files.base != base {
            self.change.base = Some(base.clone());
            self.files.base = base;
        }
    }
}

/// `None` if it is time for a survey. A write to a file with two names is reported under only one.
fn grow(growth: &mut Size, found: &Metadata) -> Option<()> {
    growth.add(found.len());
    (!growth.exceeds(IGNORED) && (found.is_dir() || found.nlink() == 1)).then_some(())
}

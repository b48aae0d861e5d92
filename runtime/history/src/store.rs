//! Where runs are kept, out of reach of the directory that they work in.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dip_check::{Compiled, Sources};
use dip_engine::Record;
use dip_exec::Environment;
use dip_ir::{Child, Program};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::disk::{read_json, sync_directory, write_json};
use crate::journal::{self, Reader};
use crate::view::View;
use crate::{Error, Options};

const MANIFEST: &str = "manifest.json";
const SOURCES: &str = "sources.json";

#[derive(Clone, Debug)]
pub struct Store {
    base: PathBuf,
}

#[derive(Clone, Debug)]
pub struct StoredRun {
    pub path: PathBuf,
    pub manifest: Manifest,
}

/// What must be known of a run before its journal can be read or continued.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// Of the run's directory as a whole.
    pub version: u32,
    pub id: String,
    pub workflow: String,
    /// The workflow's file, as it was named on the command line.
    pub file: PathBuf,
    /// The absolute working directory.
    pub directory: PathBuf,
    pub started_at: Timestamp,
    pub options: Options,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub isolation: Option<Isolation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Start>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<Member>,
    /// Workers drive it, and whatever else has it has only a copy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_fleet: bool,
    /// Of such a copy: it needs a resume, for a reason that its journal does not have.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stopped: bool,
    /// For each `graph.workflow_dir` that was read on another machine, its place in the run's worktree.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub workflow_dirs: BTreeMap<String, PathBuf>,
}

/// What a run's worktree starts from, if not the files of the directory that it was started in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// Those of another worktree of the same repository.
    Files(PathBuf),
    /// `repository` is a work tree, or a directory in one.
    Commit { repository: PathBuf, commit: String },
}

/// Of a run that is an item of a batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub batch: String,
    pub item: String,
}

impl Start {
    pub fn commit(&self) -> Option<&str> {
        if let Self::Commit { commit, .. } = self { Some(commit) } else { None }
    }
}

/// Of a run that was given `--worktree`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Isolation {
    /// The directory that it was started in.
    pub home: PathBuf,
    /// The git branch that its work ends on.
    pub branch: String,
}

/// Where a rewound run comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub run: String,
    pub node: String,
    pub visit: usize,
    /// How many of the journal's first records are copies of that run's.
    pub records: usize,
    /// The directory of the run that all the rewinds go back to.
    pub home: PathBuf,
}

impl Manifest {
    /// What names its workflow on a command line: the bundle that holds its file, or else the file.
    pub fn argument(&self) -> &Path {
        let is_bundle =
            |it: &&Path| it.extension().is_some_and(|it| it.eq_ignore_ascii_case("dipx"));
        self.file.ancestors().find(is_bundle).unwrap_or(&self.file)
    }

    /// The name of its workflow, if that is a built-in one and the user has no copy of it to edit.
    pub fn uncopied_builtin(&self) -> Option<&str> {
        let is_bare =
            |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let name = self.file.to_str().filter(is_bare)?;
        let files = [name.to_owned(), format!("{name}.dip")];
        files.iter().all(|file| !self.home().join(file).is_file()).then_some(name)
    }

    pub const VERSION: u32 = 1;

    /// The user's own directory, where the run works in a worktree below it.
    pub fn home(&self) -> &Path {
        let isolated = self.isolation.as_ref().map(|it| &it.home);
        self.origin.as_ref().map(|it| &it.home).or(isolated).unwrap_or(&self.directory)
    }

    /// A directory of the repository that has the branch of the run's worktree.
    pub fn repository(&self) -> &Path {
        match &self.start {
            Some(Start::Commit { repository, .. }) => repository,
            _ => self.home(),
        }
    }

    /// The directory that the run's worktree is made from.
    pub fn source(&self) -> &Path {
        if let Some(Start::Files(files)) = &self.start { files } else { self.repository() }
    }

    /// The git branch and the root of the worktree that the whole run works in, if it has one.
    pub fn worktree(&self) -> Option<(String, PathBuf)> {
        if let Some(Isolation { home, branch }) = &self.isolation {
            return Some((branch.clone(), home.join(".tracker/worktrees").join(&self.id)));
        }
        let root = self.rewind_root();
        self.directory.starts_with(&root).then(|| (self.rewind_branch(), root))
    }

    /// The same run, in a project that is now at `place`.
    pub fn moved_to(&self, place: &Path) -> Self {
        let former = if self.worktree().is_some() { self.home() } else { &self.directory };
        let mut moved = self.clone();
        let homes = [
            moved.origin.as_mut().map(|it| &mut it.home),
            moved.isolation.as_mut().map(|it| &mut it.home),
            moved
                .start
                .as_mut()
                .map(|(Start::Files(it) | Start::Commit { repository: it, .. })| it),
        ];
        let others = [Some(&mut moved.directory), moved.options.artifact_dir.as_mut()];
        for path in homes.into_iter().chain(others).flatten() {
            if let Ok(inside) = path.strip_prefix(former) {
                *path = place.join(inside).components().collect();
            }
        }
        moved
    }

    /// Its status if it is not running, and its journal has no end.
    pub fn unended(&self) -> &'static str {
        if self.is_stopped { "stopped" } else { "crashed" }
    }

    pub fn belongs_to(&self, directory: &Path) -> bool {
        self.directory == directory || self.home() == directory
    }

    pub fn rewind_root(&self) -> PathBuf {
        self.home().join(".tracker/rewinds").join(&self.id)
    }

    pub fn rewind_branch(&self) -> String {
        format!("dip/rewind-{}", self.id)
    }

    /// The directory of the files that scripts read.
    pub fn artifacts(&self) -> PathBuf {
        let runs = self.options.artifact_dir.as_deref().unwrap_or(Path::new(".tracker/runs"));
        self.directory.join(runs).join(&self.id)
    }
}

impl Store {
    pub fn at(base: impl Into<PathBuf>) -> Self {
        Self { base: base.into() }
    }

    /// The user's own store.
    pub fn locate() -> Result<Self, Error> {
        let environment = Environment::inherited();
        let under = |name, rest| Some(Path::new(environment.get(name)?).join(rest));
        let places = [
            environment.setting("AUDIT_DIR").map(PathBuf::from),
            under("XDG_STATE_HOME", "dip/runs"),
            under("HOME", ".local/state/dip/runs"),
        ];
        let base = places.into_iter().flatten().find(|place| place.is_absolute());
        base.map(Self::at).ok_or(Error::NoStore)
    }

    /// In no order, and whether or not each can be opened.
    pub fn ids(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.base).into_iter().flatten().flatten();
        let runs = entries.filter(|entry| entry.path().join(MANIFEST).exists());
        runs.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// The run whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<StoredRun, Error> {
        match self.id_starting(prefix)? {
            id if self.has_batch(&id) => Err(Error::IsBatch(id)),
            id => self.open(&id),
        }
    }

    pub fn has_run(&self, id: &str) -> bool {
        self.path_of(id).join(MANIFEST).exists()
    }

    /// Of a run or a batch.
    pub fn id_starting(&self, prefix: &str) -> Result<String, Error> {
        let mut ids = [self.ids(), self.batch_ids()].concat();
        ids.retain(|id| id.starts_with(prefix));
        ids.sort();
        match ids.as_slice() {
            [id] => Ok(id.clone()),
            [] => Err(Error::UnknownId(prefix.to_owned())),
            _ => Err(Error::AmbiguousId { prefix: prefix.to_owned(), ids }),
        }
    }

    pub fn path_of(&self, id: &str) -> PathBuf {
        self.base.join(id)
    }

    pub fn open(&self, id: &str) -> Result<StoredRun, Error> {
        let path = self.path_of(id);
        let manifest: serde_json::Value = read_json(&path.join(MANIFEST))?;
        if let Some(version) =
            manifest["version"].as_u64().filter(|&it| it > Manifest::VERSION.into())
        {
            return Err(Error::LaterRun { id: id.to_owned(), version });
        }
        let manifest: Manifest =
            serde_json::from_value(manifest).map_err(Error::at("read", &path.join(MANIFEST)))?;
        if manifest.id != id {
            return Err(Error::Misplaced(path));
        }
        Ok(StoredRun { path, manifest })
    }

    /// Those that can be opened, newest first.
    pub fn runs(&self) -> Vec<StoredRun> {
        let mut runs: Vec<_> = self.ids().iter().filter_map(|id| self.open(id).ok()).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.manifest.started_at));
        runs
    }

    pub fn runs_in(&self, directory: &Path) -> Vec<StoredRun> {
        self.runs().into_iter().filter(|run| run.manifest.belongs_to(directory)).collect()
    }

    /// The run that an id prefix names, or else the latest of `directory`.
    pub fn named_or_latest(
        &self,
        prefix: Option<&str>,
        directory: &Path,
    ) -> Result<StoredRun, Error> {
        let none = || Error::NoRunIn(directory.to_owned());
        prefix.map_or_else(
            || self.runs_in(directory).into_iter().next().ok_or_else(none),
            |it| self.find(it),
        )
    }

    /// As [`Self::named_or_latest`], but the one that is running in `directory` comes before its latest.
    pub fn named_or_current(
        &self,
        prefix: Option<&str>,
        directory: &Path,
    ) -> Result<StoredRun, Error> {
        let mut live = if prefix.is_none() { self.runs_in(directory) } else { Vec::new() };
        live.retain(StoredRun::is_live);
        let ids: Vec<_> = live.into_iter().map(|run| run.manifest.id).collect();
        if ids.len() > 1 {
            return Err(Error::SeveralRunning(ids));
        }
        self.named_or_latest(prefix.or(ids.first().map(String::as_str)), directory)
    }

    pub fn latest_unfinished(&self, directory: &Path) -> Result<StoredRun, Error> {
        let runs = self.outside_batches(self.runs_in(directory));
        let found = runs.into_iter().find(|run| !run.is_finished());
        found.ok_or_else(|| Error::NoneUnfinished(directory.to_owned()))
    }

    pub fn create(&self, manifest: Manifest, sources: &Sources) -> Result<StoredRun, Error> {
        let run = StoredRun { path: self.base.join(&manifest.id), manifest };
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&run.path)
            .map_err(|cause| Error::StoreUnwritable { base: self.base.clone(), cause })?;
        // The journal is made first, so that whatever has a manifest has one.
        drop(journal::Journal::open(&run.journal())?);
        run.save(sources)?;
        sync_directory(&self.base)?;
        Ok(run)
    }
}

impl StoredRun {
    pub fn journal(&self) -> PathBuf {
        self.path.join("journal")
    }

    /// Holds every record in memory, which [`Self::stream`] does not.
    pub fn read(&self) -> Result<Reader, Error> {
        let mut reader = Reader::default();
        reader.catch_up(&self.journal()).map(|()| reader)
    }

    pub fn stream(&self, each: impl FnMut(Record)) -> Result<Reader, Error> {
        let mut reader = Reader::default();
        reader.stream(&self.journal(), each).map(|()| reader)
    }

    /// Its [`View::recent`]. Of a long journal only the end is read, and so only the end is checked.
    pub fn recent(&self) -> Result<(View, Reader), Error> {
        let mut view = View::recent();
        let Some((mut view, mut reader)) = journal::bookmark::find(&self.journal()) else {
            return self.checked(|record| view.apply(&record)).map(|reader| (view, reader));
        };
        reader.stream(&self.journal(), |record| view.apply(&record)).map(|()| (view, reader))
    }

    /// As [`Self::stream`], and finds a journal whose end was cut off.
    pub(crate) fn checked(&self, each: impl FnMut(Record)) -> Result<Reader, Error> {
        // In this order, a run that goes on meanwhile is not taken for a shortened one.
        let (reached, mut reader) = (self.reached(), self.stream(each)?);
        reader.expect(reached.unwrap_or_default());
        Ok(reader)
    }

    /// The record that the last snapshot was taken after, which the journal must therefore have reached.
    fn reached(&self) -> Option<u64> {
        let log = fs::read(self.path.join("snapshots.jsonl")).ok()?;
        let seq = |line| serde_json::from_slice::<serde_json::Value>(line).ok()?["seq"].as_u64();
        log.rsplit(|&byte| byte == b'\n').find_map(seq)
    }

    pub fn is_live(&self) -> bool {
        journal::is_locked(&self.journal())
    }

    /// It has ended, and cannot be resumed.
    pub fn is_finished(&self) -> bool {
        self.recent()
            .is_ok_and(|(view, _)| view.end.as_ref().is_some_and(|end| !end.is_resumable()))
    }

    /// The files that the run was last started or resumed from.
    pub fn sources(&self) -> Result<Sources, Error> {
        read_json(&self.path.join(SOURCES))
    }

    pub fn compile(&self) -> Result<Compiled, Error> {
        let refused = |rejected| Error::StoredWorkflow { id: self.manifest.id.clone(), rejected };
        let mut compiled = self.sources()?.compile().map_err(refused)?;
        let places = &self.manifest.workflow_dirs;
        if let Some((_, root)) = self.manifest.worktree().filter(|_| !places.is_empty()) {
            compiled.program = moved(&compiled.program, places, &root, &mut BTreeMap::new());
        }
        Ok(compiled)
    }

    pub fn save(&self, sources: &Sources) -> Result<(), Error> {
        write_json(&self.path.join(SOURCES), sources)?;
        write_json(&self.path.join(MANIFEST), &self.manifest)?;
        sync_directory(&self.path)
    }
}

/// `program` and its children, with their directories at their `places` below `root`. `done` keeps a child that is
/// called many times from being copied for each.
fn moved(
    program: &Program,
    places: &BTreeMap<String, PathBuf>,
    root: &Path,
    done: &mut BTreeMap<String, Arc<Program>>,
) -> Arc<Program> {
    if let Some(known) = done.get(&program.path) {
        return known.clone();
    }
    let mut program = program.clone();
    if let Some(inside) = program.directory.as_ref().and_then(|it| places.get(it)) {
        let place: PathBuf = root.join(inside).components().collect();
        program.directory = Some(place.display().to_string());
    }
    for child in program.children.values_mut() {
        if let Child::Resolved(child) = child {
            *child = moved(child, places, root, done);
        }
    }
    done.entry(program.path.clone()).or_insert(program.into()).clone()
}

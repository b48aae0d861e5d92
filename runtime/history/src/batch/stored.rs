//! A batch's directory in the store. Its runs are beside every other run.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use dip_check::{Compiled, Sources};
use dip_engine::{Allowance, digest};
use dip_ir::Budget;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Answers, BatchSummary, Item, ItemSummary, Stage};
use crate::disk::{read_json, sync_directory, write_json};
use crate::{Error, History, Options, Start, Store, StoredRun, journal};

const MANIFEST: &str = "batch.json";
const ITEMS: &str = "items.json";
const SOURCES: &str = "sources.json";
const RESULTS: &str = "results.jsonl";
const DRIVER_LOCK: &str = "driver.lock";
const BUDGET_LOCK: &str = "budget.lock";
const CANCEL: &str = "cancel";

#[derive(Clone, Debug)]
pub struct StoredBatch {
    pub store: Store,
    pub path: PathBuf,
    pub manifest: BatchManifest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchManifest {
    /// Of the batch's directory as a whole.
    pub version: u32,
    pub id: String,
    pub workflow: String,
    /// The absolute working directory.
    pub directory: PathBuf,
    pub started_at: Timestamp,
    /// Absolute. It is read again only for the secrets in it.
    pub items_file: PathBuf,
    pub parallel: usize,
    /// Of all the items together.
    pub budget: Allowance,
    /// Of each, in place of the workflow's own.
    pub item_budget: Budget,
    pub options: Options,
    pub shared: Shared,
}

/// What the command line gives each item that has no value of its own. Paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shared {
    pub params: BTreeMap<String, String>,
    pub inputs: BTreeMap<String, String>,
    pub input_files: BTreeMap<String, PathBuf>,
    pub withheld: Withheld,
}

/// The names of the values that were given, and are too secret to store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Withheld {
    pub params: Vec<String>,
    pub inputs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredItem {
    #[serde(flatten)]
    pub item: Item,
    /// Fixed before the run exists, so that no crash can give an item two.
    pub run_id: String,
    #[serde(default)]
    pub start: Option<Start>,
    #[serde(default)]
    pub withheld: Withheld,
}

/// A line of `results.jsonl`. It stands for a run's journal while that has this length, and once it is deleted.
#[derive(Serialize, Deserialize)]
struct Noted {
    journal_bytes: Option<u64>,
    item: ItemSummary,
}

/// Held until it is dropped.
#[derive(Debug)]
pub struct Lock(File);

impl BatchManifest {
    pub const VERSION: u32 = 1;
}

impl StoredItem {
    /// `index` counts from 0.
    pub fn new(batch_id: &str, index: usize, item: Item) -> Self {
        let run_id = digest(format!("{batch_id}/{index}"))[..12].to_owned();
        Self { item, run_id, start: None, withheld: Withheld::default() }
    }
}

impl Store {
    pub fn create_batch(
        &self,
        manifest: BatchManifest,
        items: &[StoredItem],
        sources: &Sources,
    ) -> Result<StoredBatch, Error> {
        let path = self.batch_path(&manifest.id);
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&path);
        made.map_err(|cause| Error::StoreUnwritable { base: self.path_of(""), cause })?;
        write_json(&path.join(ITEMS), &items)?;
        write_json(&path.join(SOURCES), sources)?;
        // Last, since it is what makes this a batch.
        let batch = StoredBatch { store: self.clone(), path, manifest };
        batch.save()?;
        sync_directory(&self.batch_path(""))?;
        Ok(batch)
    }

    pub fn open_batch(&self, id: &str) -> Result<StoredBatch, Error> {
        let (path, file) = (self.batch_path(id), self.batch_path(id).join(MANIFEST));
        let manifest: serde_json::Value = read_json(&file)?;
        let version = manifest["version"].as_u64().unwrap_or_default();
        if version > BatchManifest::VERSION.into() {
            return Err(Error::LaterBatch { id: id.to_owned(), version });
        }
        let manifest: BatchManifest =
            serde_json::from_value(manifest).map_err(Error::at("read", &file))?;
        if manifest.id != id {
            return Err(Error::Misplaced(path));
        }
        Ok(StoredBatch { store: self.clone(), path, manifest })
    }

    pub fn has_batch(&self, id: &str) -> bool {
        self.batch_path(id).join(MANIFEST).exists()
    }

    /// In no order, and whether or not each can be opened.
    pub fn batch_ids(&self) -> Vec<String> {
        let entries = fs::read_dir(self.batch_path("")).into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().into_string().ok());
        ids.filter(|id| self.has_batch(id)).collect()
    }

    /// Those of `directory`, or of everywhere, that can be opened, newest first.
    pub fn batches(&self, directory: Option<&Path>) -> Vec<StoredBatch> {
        let ids = self.batch_ids();
        let mut batches: Vec<_> = ids.iter().filter_map(|id| self.open_batch(id).ok()).collect();
        batches.retain(|batch| directory.is_none_or(|it| batch.manifest.directory == it));
        batches.sort_by_key(|batch| std::cmp::Reverse(batch.manifest.started_at));
        batches
    }

    /// The batch that an id prefix names. `None` if that names a run, or nothing.
    pub fn find_batch(&self, prefix: &str) -> Result<Option<StoredBatch>, Error> {
        match self.id_starting(prefix) {
            Ok(id) if self.has_batch(&id) => self.open_batch(&id).map(Some),
            Ok(_) | Err(Error::UnknownId(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The batch that is running in `directory`, or else its latest, unless a run comes before it by the same rule.
    pub fn current_batch(&self, directory: &Path) -> Result<Option<StoredBatch>, Error> {
        let batches = self.batches(Some(directory));
        let Some(latest) = batches.first() else { return Ok(None) };
        let runs = self.outside_batches(self.runs_in(directory));
        let live: Vec<_> = batches.iter().filter(|batch| batch.is_live()).collect();
        let mut ids: Vec<_> = live.iter().map(|batch| batch.manifest.id.clone()).collect();
        ids.extend(runs.iter().filter(|run| run.is_live()).map(|run| run.manifest.id.clone()));
        let is_later = |run: &StoredRun| run.manifest.started_at > latest.manifest.started_at;
        match ids.len() {
            0 => Ok(Some(latest).filter(|_| !runs.first().is_some_and(is_later)).cloned()),
            1 => Ok(live.first().copied().cloned()),
            _ => Err(Error::SeveralRunning(ids)),
        }
    }

    /// Unless a later run of `directory` is unfinished too. `has_work` says which batches are.
    pub fn latest_unfinished_batch(
        &self,
        directory: &Path,
        has_work: impl Fn(&BatchSummary) -> bool,
    ) -> Option<StoredBatch> {
        let is_unfinished = |batch: &StoredBatch| batch.summary().is_ok_and(|it| has_work(&it));
        let batch = self.batches(Some(directory)).into_iter().find(is_unfinished)?;
        let is_later = |run: StoredRun| run.manifest.started_at > batch.manifest.started_at;
        (!self.latest_unfinished(directory).is_ok_and(is_later)).then_some(batch)
    }

    pub fn outside_batches(&self, mut runs: Vec<StoredRun>) -> Vec<StoredRun> {
        runs.retain(|run| !run.manifest.batch.as_ref().is_some_and(|it| self.has_batch(&it.batch)));
        runs
    }

    /// Among the runs, so that whatever hides those from an agent hides it too.
    pub fn batch_path(&self, id: &str) -> PathBuf {
        self.path_of("batches").join(id)
    }
}

impl StoredRun {
    /// The batch that it is an item of, if that is stored here too.
    pub fn batch(&self) -> Result<Option<StoredBatch>, Error> {
        let store = self.store();
        let member = self.manifest.batch.as_ref().filter(|it| store.has_batch(&it.batch));
        member.map(|member| store.open_batch(&member.batch)).transpose()
    }

    /// Those that wait for its batch to take them up.
    pub fn answers(&self) -> Option<Answers> {
        Some(Answers::of(&self.store().batch_path(&self.manifest.batch.as_ref()?.batch)))
    }

    fn store(&self) -> Store {
        Store::at(self.path.parent().unwrap_or(&self.path))
    }
}

impl StoredBatch {
    pub fn save(&self) -> Result<(), Error> {
        write_json(&self.path.join(MANIFEST), &self.manifest)?;
        sync_directory(&self.path)
    }

    pub fn items(&self) -> Result<Vec<StoredItem>, Error> {
        read_json(&self.path.join(ITEMS))
    }

    pub fn compile(&self) -> Result<Compiled, Error> {
        let refused = |rejected| Error::StoredWorkflow { id: self.manifest.id.clone(), rejected };
        read_json::<Sources>(&self.path.join(SOURCES))?.compile().map_err(refused)
    }

    pub fn answers(&self) -> Answers {
        Answers::of(&self.path)
    }

    pub fn summary(&self) -> Result<BatchSummary, Error> {
        // In this order, a batch that ends meanwhile is not taken for a stopped one.
        let is_live = self.is_live();
        Ok(self.summary_of(is_live, self.item_summaries(&self.items()?)))
    }

    pub fn summary_of(&self, is_live: bool, items: Vec<ItemSummary>) -> BatchSummary {
        let BatchManifest { id, workflow, started_at, budget, .. } = &self.manifest;
        BatchSummary::of(id, workflow, *started_at, *budget, is_live, items)
    }

    /// Only a journal that has grown since it was noted is read.
    pub fn item_summaries(&self, items: &[StoredItem]) -> Vec<ItemSummary> {
        let lines = fs::read(self.path.join(RESULTS)).unwrap_or_default();
        let lines = lines.split(|&byte| byte == b'\n');
        let noted = lines.filter_map(|line| serde_json::from_slice::<Noted>(line).ok());
        let mut noted: BTreeMap<_, _> = noted.map(|it| (it.item.id.clone(), it)).collect();
        let summary = |StoredItem { item, run_id, .. }: &StoredItem| {
            let bytes = self.journal_bytes(run_id);
            match noted.remove(&item.id) {
                Some(noted) if noted.journal_bytes == bytes => noted.item,
                Some(noted) if bytes.is_none() => deleted(noted.item),
                _ => self.read(&item.id, run_id),
            }
        };
        items.iter().map(summary).collect()
    }

    /// Reads the run of an item that nothing is driving, and keeps the result. `problem` is why it could not go on.
    pub fn note(&self, id: &str, run_id: &str, problem: Option<String>) -> (ItemSummary, Written) {
        let (journal_bytes, mut item) = (self.journal_bytes(run_id), self.read(id, run_id));
        // It was taken up for an answer or a timeout, so it is a resume that it now needs, and not a person.
        if problem.is_some() && item.stage == Stage::Waiting {
            item.stage = Stage::Stopped;
        }
        item.message = problem.or(item.message);
        let (noted, path) = (Noted { journal_bytes, item }, self.path.join(RESULTS));
        // The newline comes first, so that a torn line spoils no other.
        let line = format!("\n{}", serde_json::json!(noted));
        let append = || {
            let mut file = File::options().create(true).append(true).mode(0o600).open(&path)?;
            file.write_all(line.as_bytes())
        };
        let written = if noted.item.stage == Stage::Running { Ok(()) } else { append() };
        (noted.item, written.map_err(Error::at("write", &path)))
    }

    /// Whether a process is driving it.
    pub fn is_live(&self) -> bool {
        journal::is_locked(&self.path.join(DRIVER_LOCK))
    }

    /// The right to drive it. `None` if another process has that.
    pub fn lock(&self) -> Result<Option<Lock>, Error> {
        let lock = Lock::take(&self.path.join(DRIVER_LOCK))?;
        if lock.is_some() {
            let _ = fs::remove_file(self.path.join(CANCEL));
        }
        Ok(lock)
    }

    /// The right to lend out its budget, which a run that is resumed alone takes too.
    pub fn lock_budget(&self) -> Result<Option<Lock>, Error> {
        Lock::take(&self.path.join(BUDGET_LOCK))
    }

    /// Asks whoever drives it to stop.
    pub fn cancel(&self) -> Result<(), Error> {
        let path = self.path.join(CANCEL);
        File::create(&path).map(drop).map_err(Error::at("write", &path))
    }

    pub fn is_cancelled(&self) -> bool {
        self.path.join(CANCEL).exists()
    }

    /// When it was begun or resumed, or an item last stopped.
    pub fn last_written(&self) -> Option<std::time::SystemTime> {
        let written = |name| fs::metadata(self.path.join(name)).ok()?.modified().ok();
        written(MANIFEST).max(written(RESULTS))
    }

    /// `None` until the run has a record.
    fn journal_bytes(&self, run_id: &str) -> Option<u64> {
        let journal = fs::metadata(self.store.path_of(run_id).join("journal")).ok()?;
        Some(journal.len()).filter(|&bytes| bytes > 0)
    }

    fn read(&self, id: &str, run_id: &str) -> ItemSummary {
        if self.journal_bytes(run_id).is_none() {
            return ItemSummary::pending(id);
        }
        match self.store.open(run_id).and_then(History::recent) {
            // Its first line may be torn.
            Ok(history) if history.view.workflow.is_empty() => ItemSummary::pending(id),
            Ok(history) => ItemSummary::of(id, &history),
            Err(error) => ItemSummary {
                run_id: Some(run_id.to_owned()),
                status: "unreadable".to_owned(),
                stage: Stage::Stopped,
                message: Some(error.to_string()),
                ..ItemSummary::pending(id)
            },
        }
    }
}

type Written = Result<(), Error>;

/// An item whose run is gone is not begun again, and what it spent still counts.
fn deleted(item: ItemSummary) -> ItemSummary {
    if item.stage.has_ended() || item.stage == Stage::Pending {
        return item;
    }
    let message = Some("its run was deleted before it ended".to_owned());
    let status = "deleted".to_owned();
    ItemSummary { status, stage: Stage::Failed, cause: None, limit: None, message, ..item }
}

impl Lock {
    fn take(path: &Path) -> Result<Option<Self>, Error> {
        let file = File::options().create(true).append(true).mode(0o600).open(path);
        let file = file.map_err(Error::at("open", path))?;
        match journal::lock(&file, path) {
            Err(Error::Locked) => Ok(None),
            locked => locked.map(|()| Some(Self(file))),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing would not do while a command that is being started has a copy of the descriptor.
        let _ = self.0.unlock();
    }
}

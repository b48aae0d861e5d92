//! What `dip` asks of `dip-fleet`, which has all that needs Temporal or the store.
//!
//! Each request is a line of JSON on that program's stdin, and its reply a `Result` on a line of its stdout. The two
//! are of one release.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use dip_engine::Allowance;
use dip_history::batch::{BatchSummary, ItemSummary, StoredItem};
use dip_history::{Manifest, StandIn};
use dip_runner::Terms;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A batch's queue must fit in one of Temporal's payloads.
pub const MOST_ITEMS: usize = 50_000;

#[derive(clap::Args)]
pub struct WorkerFlags {
    /// How many runs to drive at a time
    #[arg(long, value_name = "N", default_value = "4")]
    pub slots: NonZeroUsize,
    /// Where the runs work; the same path on every worker is best [default: ~/.local/state/dip/worker]
    #[arg(short, long, value_name = "DIR")]
    pub workdir: Option<PathBuf>,
}

/// Each says what its reply is. `here` is the asker's working directory.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// `()`, once the store and Temporal have answered. It comes first.
    Greet { release: String },
    /// `()`.
    Ready,
    /// `()`. A repository of this machine is put in the store, for the runs that will name it.
    Pack { repository: Repository, reference: Option<String> },
    /// The [`Named`] things whose ids start so.
    Find { prefix: String },
    /// [`Copies`]. For as long as the program lives it keeps a live run's copy up to date and locked, and speaks for
    /// the run at its socket.
    Mirror { ids: Vec<String>, here: PathBuf },
    /// The ids of the latest runs.
    List { most: Option<usize>, only_open: bool },
    /// [`Remarks`], of a run that has been mirrored.
    Remarks { id: String },
    /// Warnings.
    Start(Box<NewRun>),
    /// Warnings.
    Resume { id: String, terms: Box<Terms> },
    /// The path of a store with a copy of the run whose files are in `directory` too.
    Fetch { id: String, directory: PathBuf },
    /// [`Pulled`].
    Pull { id: String, here: PathBuf },
    /// `()`. The run waits for its batch to be started.
    AddItem { index: u32, run: Box<NewRun> },
    /// Warnings.
    StartBatch { plan: BatchPlan, budget: Allowance },
    /// [`BatchState`].
    Batch { id: String },
    /// Warnings. Whatever is not given stays as it was.
    ResumeBatch {
        id: String,
        budget: Allowance,
        parallel: Option<usize>,
        retries_failed: bool,
        terms: Box<Terms>,
    },
    /// `()`.
    CancelBatch { id: String },
    /// Whether any worker takes work from its queue.
    HasWorkers { batch: String },
}

#[derive(Serialize, Deserialize)]
pub struct NewRun {
    pub manifest: Manifest,
    pub terms: Terms,
    pub repository: Repository,
    pub reference: Option<String>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repository {
    /// Which workers fetch.
    Url(String),
    /// A directory of this machine, whose repository goes through the store.
    Path(PathBuf),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Named {
    Run(String),
    Batch(String),
}

#[derive(Serialize, Deserialize)]
pub struct Copies {
    pub store: PathBuf,
    /// One for each run that has no copy there.
    pub problems: Vec<String>,
}

/// What a run's worker has said that is not in its journal.
#[derive(Serialize, Deserialize)]
pub struct Remarks {
    pub warnings: Vec<String>,
    /// Why it could not go on.
    pub refusal: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Pulled {
    pub branch: String,
    pub commit: String,
    /// What the run wrote and the store lacks, in words.
    pub missing: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BatchPlan {
    pub id: String,
    pub workflow: String,
    pub started_at: Timestamp,
    pub parallel: usize,
    pub notify: Option<String>,
    pub stand_in: Option<StandIn>,
    /// Their ids, in order.
    pub items: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct BatchState {
    pub plan: BatchPlan,
    pub budget: Allowance,
    pub is_live: bool,
    pub items: Vec<ItemSummary>,
    /// Why none of its queue's workers can take its items.
    pub hindrance: Option<String>,
}

impl BatchState {
    pub fn summary(&self) -> BatchSummary {
        let BatchPlan { id, workflow, started_at, .. } = &self.plan;
        BatchSummary::of(id, workflow, *started_at, self.budget, self.is_live, self.items.clone())
    }
}

/// Of a batch's item, by its position from 0.
pub fn run_id(batch: &str, index: u32) -> String {
    StoredItem::new(batch, index as usize, Default::default()).run_id
}

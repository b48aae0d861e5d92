//! One workflow over many items, on this machine.
//!
//! - Each item is an ordinary [`Run`] with a fixed id, and its journal is the only record of how far it has got.
//! - One process at a time lends out the budget.
//! - A *leg* drives one run until it ends, waits for a person or has used its allowance. Only then is a slot held.

mod items;
mod leg;
mod monitoring;
mod schedule;
mod starts;
mod values;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use dip_check::Compiled;
use dip_engine::Allowance;
use dip_history::batch::{
    BatchManifest, BatchSummary, ItemSummary, Lock, Purse, Shared, Stage, StoredBatch, StoredItem,
};
use dip_history::{Member, Store, StoredRun, now};
use dip_ir::Budget;

use crate::{Check, Error, Launch, Run, preflight, random_hex};
pub use items::{read_items, read_items_to_send};
pub use monitoring::tell;
pub use schedule::Change;
pub use starts::base_of;
use values::Values;
pub use values::{shared_of, withhold_secrets};

pub const DEFAULT_PARALLEL: usize = 4;

/// What a batch is begun or resumed with. Whatever a resume leaves out stays as it was.
#[derive(Default)]
pub struct BatchLaunch {
    /// What every item is launched with. Its budget is each item's own.
    pub each: Launch,
    /// Of all the items together.
    pub budget: Allowance,
    pub parallel: Option<usize>,
}

/// Which items a resume takes up, besides those that have been answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Answered,
    Unfinished,
    /// The failed ones too, each from the node that failed.
    Unsuccessful,
}

/// Checked, stored and locked. Nothing has run yet.
pub struct Batch {
    pub stored: StoredBatch,
    pub warnings: Vec<String>,
    compiled: Compiled,
    items: Vec<StoredItem>,
    summaries: Vec<ItemSummary>,
    /// The items that are to be driven, in order.
    chosen: Vec<usize>,
    each: Launch,
    values: Values,
    stop: Stop,
    locks: Option<[Lock; 2]>,
}

/// Stops a batch cleanly, from any thread.
#[derive(Clone, Default)]
pub struct Stop(Arc<OnceLock<String>>);

#[derive(Debug, thiserror::Error)]
pub enum BatchError {
    #[error("batch {0} is running: `dip cancel {0}` stops it")]
    Running(String),
    #[error("a run of batch {0} is being resumed alone, and has its budget until it stops")]
    Lent(String),
    #[error(
        "this run shares the budget of batch {0}, which is in use: `dip status {0}` shows by what"
    )]
    Shared(String),
    #[error("the budget of batch {0} is spent: `dip resume {0}` takes a larger one")]
    Spent(String),
    #[error(
        "batch {0} is unfinished ({1}), so it stays: add `--unfinished` to delete it with all of its runs"
    )]
    Unfinished(String, String),
    #[error("batch {} works in `{}`, which is gone", .0, .1.display())]
    Homeless(String, PathBuf),
    #[error("`--{flag} {name}` was not stored: give it again, to `dip resume {batch}`")]
    NotGiven { batch: String, flag: &'static str, name: String },
    #[error("the secret `{name}` of the item `{item}` was not stored, and is no longer in `{}`", file.display())]
    NotInFile { item: String, name: String, file: PathBuf },
    #[error("each item reads the input `{}` for itself, and `{}` is not a regular file", .0, .1.display())]
    NotAFile(String, PathBuf),
    #[error("`{}` {}", .0.display(), .1)]
    Unreadable(PathBuf, dip_check::ReadError),
    #[error("its run panicked, which is a bug in dip")]
    Panicked,
    #[error(transparent)]
    Items(#[from] dip_history::batch::BadLines),
}

/// What the checks leave for the batch to use.
struct Checked {
    manifest: BatchManifest,
    items: Vec<StoredItem>,
    values: Values,
    warnings: Vec<String>,
}

impl Batch {
    /// `directory` is absolute. Every item is checked before any is begun.
    pub async fn begin(
        store: &Store,
        compiled: Compiled,
        directory: PathBuf,
        items_file: &Path,
        launch: BatchLaunch,
    ) -> Result<Self, Error> {
        let Checked { manifest, items, values, warnings } =
            check(&compiled, directory, items_file, &launch).await?;
        let stored = store.create_batch(manifest, &items, &compiled.sources)?;
        let batch = Self {
            locks: Some(lock(&stored)?),
            summaries: items.iter().map(|it| ItemSummary::pending(&it.item.id)).collect(),
            chosen: (0..items.len()).collect(),
            each: launch.each,
            stop: Stop::default(),
            stored,
            warnings,
            compiled,
            items,
            values,
        };
        batch.make_base().map(|()| batch)
    }

    /// Makes the checks of [`Self::begin`], for which it clones. Gives the number of items, and the warnings.
    pub async fn check(
        compiled: &Compiled,
        directory: PathBuf,
        items_file: &Path,
        launch: &BatchLaunch,
    ) -> Result<(usize, Vec<String>), Error> {
        let checked = check(compiled, directory, items_file, launch).await?;
        Ok((checked.items.len(), checked.warnings))
    }

    /// `items_file` is where the items' secrets are now, if not where they were.
    pub async fn resume(
        mut stored: StoredBatch,
        scope: Scope,
        items_file: Option<&Path>,
        BatchLaunch { each, budget, parallel }: BatchLaunch,
    ) -> Result<Self, Error> {
        let locks = Some(lock(&stored)?);
        // The last to drive it may have changed its limits since it was opened.
        stored = stored.store.open_batch(&stored.manifest.id)?;
        let (compiled, items) = (stored.compile()?, stored.items()?);
        let manifest = &mut stored.manifest;
        if !manifest.directory.is_dir() {
            let gone = BatchError::Homeless(manifest.id.clone(), manifest.directory.clone());
            return Err(gone.into());
        }
        manifest.parallel = parallel.unwrap_or(manifest.parallel);
        manifest.budget = budget.or(manifest.budget);
        manifest.item_budget = each.budget.or(manifest.item_budget);
        manifest.options = each.options.clone().or(manifest.options.clone());
        manifest.shared = shared_of(&each, &compiled.program.workflow, manifest.shared.clone())?;
        if let Some(file) = items_file {
            manifest.items_file = absolute(file)?;
        }

        let summaries = stored.item_summaries(&items);
        let chosen = choose(&stored, &items, &summaries, scope);
        let values = Values::recall(&stored.manifest, &items, &compiled.program.workflow);
        let (stop, warnings) = Default::default();
        let mut batch = Self {
            stored,
            warnings,
            compiled,
            items,
            summaries,
            chosen,
            each,
            values,
            stop,
            locks,
        };
        for &index in &batch.chosen {
            batch.launch_of(index)?;
        }
        // A key that is missing is told of once, and not for each item.
        if let Some(&index) = batch.chosen.iter().find(|&&it| batch.summaries[it].run_id.is_none())
        {
            let (directory, launch) =
                (batch.stored.manifest.directory.clone(), batch.launch_of(index)?);
            batch.warnings = Run::check(&batch.compiled, directory, sample(launch)).await?;
            batch.make_base()?;
        }
        batch.stored.save()?;
        Ok(batch)
    }

    pub fn summary(&self) -> BatchSummary {
        self.stored.summary_of(true, self.summaries.clone())
    }

    pub fn stopper(&self) -> Stop {
        self.stop.clone()
    }

    fn launch_of(&self, index: usize) -> Result<Launch, BatchError> {
        let has_begun = self.summaries[index].run_id.is_some();
        self.values.launch(&self.stored.manifest, &self.each, &self.items[index], has_begun)
    }

    fn make_base(&self) -> Result<(), Error> {
        starts::make_base(&self.stored, &self.items, &self.compiled, &self.each)
    }
}

impl Stop {
    pub fn stop(&self, reason: &str) {
        let _ = self.0.set(reason.to_owned());
    }
}

async fn check(
    compiled: &Compiled,
    directory: PathBuf,
    items_file: &Path,
    BatchLaunch { each, budget, parallel }: &BatchLaunch,
) -> Result<Checked, Error> {
    let workflow = &compiled.program.workflow;
    let manifest = BatchManifest {
        version: BatchManifest::VERSION,
        id: random_hex(12),
        workflow: workflow.name.clone(),
        started_at: jiff::Timestamp::now(),
        items_file: absolute(items_file)?,
        parallel: parallel.unwrap_or(DEFAULT_PARALLEL),
        budget: *budget,
        item_budget: each.budget,
        options: each.options.clone(),
        shared: shared_of(each, workflow, Shared::default())?,
        directory,
    };
    let whole = read_items(items_file, compiled, &manifest.directory, each)?;
    let stored = |(index, item)| {
        let mut stored = StoredItem::new(&manifest.id, index, item);
        stored.withheld = withhold_secrets(&mut stored.item, workflow);
        stored
    };
    let mut items: Vec<_> = whole.iter().cloned().enumerate().map(stored).collect();
    let values = Values::of(whole);

    // What is the same for every item is checked with the first, and before anything is cloned.
    let mut launch = sample(values.launch(&manifest, each, &items[0], false)?);
    if items.iter().any(starts::needs_base) {
        launch.git = crate::GitCheck::Require;
        let room =
            |name| preflight::room_for_branches(name, &each.environment, &manifest.directory);
        let taken = ["dip", "dip-batch"].into_iter().filter_map(|name| room(name).err());
        Error::unless_empty(Check::Git.found(taken))?;
    }
    let warnings = Run::check(compiled, manifest.directory.clone(), launch).await?;
    starts::find(&mut items, &manifest, items_file, &each.environment)?;
    Ok(Checked { manifest, items, values, warnings })
}

/// For the checks that do not depend on an item's repository.
fn sample(launch: Launch) -> Launch {
    Launch { worktree: false, start: None, git: crate::GitCheck::Off, ..launch }
}

/// What has been paid for already comes first.
fn choose(
    stored: &StoredBatch,
    items: &[StoredItem],
    summaries: &[ItemSummary],
    scope: Scope,
) -> Vec<usize> {
    let answered: BTreeSet<_> = stored.answers().gates().into_iter().map(|(run, _)| run).collect();
    let is_chosen = |&index: &usize| {
        let (item, run_id) = (&summaries[index], &items[index].run_id);
        match item.stage {
            Stage::Waiting if answered.contains(run_id) => true,
            _ if scope == Scope::Answered => false,
            Stage::Waiting => {
                stored.manifest.options.stand_in.is_some()
                    || item.deadline.is_some_and(|deadline| deadline <= now())
            }
            Stage::Pending | Stage::Stopped => true,
            Stage::Failed => {
                let can_go_on = || stored.store.open(run_id).is_ok_and(|run| !run.is_finished());
                scope == Scope::Unsuccessful && can_go_on()
            }
            Stage::Running | Stage::Succeeded => false,
        }
    };
    let mut chosen: Vec<_> = (0..items.len()).filter(is_chosen).collect();
    chosen.sort_by_key(|&index| summaries[index].run_id.is_none());
    chosen
}

fn lock(stored: &StoredBatch) -> Result<[Lock; 2], Error> {
    let id = || stored.manifest.id.clone();
    let driving = stored.lock()?.ok_or_else(|| BatchError::Running(id()))?;
    // In this order, they are dropped so that whoever finds the batch stopped can take both.
    Ok([stored.lock_budget()?.ok_or_else(|| BatchError::Lent(id()))?, driving])
}

fn absolute(path: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(path).map_err(Error::at("find", path))
}

/// Keeps an item's run within its batch's budget when it is resumed alone. The lock is held until the run stops.
pub(crate) fn resume_alone(run: &StoredRun, launch: &mut Launch) -> Result<Option<Lock>, Error> {
    let Some(batch) = run.batch()? else { return Ok(None) };
    launch.answer = launch.answer.take().or_else(|| batch.answers().first(&run.manifest.id));
    if batch.manifest.budget == Allowance::default() {
        return Ok(None);
    }
    let id = || batch.manifest.id.clone();
    let lock = batch.lock_budget()?.ok_or_else(|| BatchError::Shared(id()))?;
    let mut purse = Purse::new(batch.manifest.budget, batch.summary()?.spend);
    let loan = purse.lend(run.recent()?.0.spend, 1).ok_or_else(|| BatchError::Spent(id()))?;
    launch.allowance = loan.allowance();
    Ok(Some(lock))
}

/// The flags' limits on cost and tokens are the whole batch's. Gives those, and what is left for each item.
pub fn split_budget(flags: Budget, item_cents: Option<u64>) -> (Allowance, Budget) {
    (Allowance::of(flags), Budget { tokens: None, cost_cents: item_cents, ..flags })
}

fn member(manifest: &BatchManifest, item: &StoredItem) -> Member {
    Member { batch: manifest.id.clone(), item: item.item.id.clone() }
}

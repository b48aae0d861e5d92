//! A batch that a fleet drives.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use dip::fleet::{BatchPlan, BatchState, MOST_ITEMS, Named, NewRun, Request, run_id};
use dip_check::Compiled;
use dip_history::batch::{BadLine, BadLines, Item};
use dip_history::{Member, Store};
use dip_runner::batch::{BatchLaunch, Change, DEFAULT_PARALLEL, read_items_to_send};
use dip_runner::{Launch, Supplied, Terms, random_hex};

use super::{ask, describe, instead, repository};
use crate::live::Flags;
use crate::live::batch::{Progress, conclude, print_id};
use crate::output::{Usage, warn_all};

/// Each glance lists the batch's items in the store.
const GLANCE: Duration = Duration::from_millis(500);
const ITEMS_FOR_A_GLANCE: usize = 500;

/// Checked, and not stored yet.
pub struct NewBatch<'b> {
    id: String,
    compiled: &'b Compiled,
    launch: BatchLaunch,
    flags: &'b Flags,
    here: &'b Path,
    pub items: Vec<Item>,
}

impl<'b> NewBatch<'b> {
    pub fn check(
        compiled: &'b Compiled,
        (here, file): (&'b Path, &Path),
        launch: BatchLaunch,
        flags: &'b Flags,
    ) -> anyhow::Result<Self> {
        let items = read_items_to_send(file, compiled, here, &launch.each)?;
        ensure!(items.len() <= MOST_ITEMS, "a batch on a fleet has at most {MOST_ITEMS} items");
        let batch = Self { id: random_hex(12), compiled, launch, flags, here, items };
        let bad = |(index, item): (u32, &Item)| {
            let check = |run: NewRun| {
                ask::<()>(Request::Pack { repository: run.repository, reference: run.reference })
            };
            let error = batch.run_of(index, item).and_then(check).err()?;
            Some(BadLine { line: item.line, problem: format!("{error:#}") })
        };
        ask::<()>(Request::Ready)?;
        let lines: Vec<_> = (0..).zip(&batch.items).filter_map(bad).collect();
        if lines.is_empty() { Ok(batch) } else { Err(BadLines { file: file.into(), lines }.into()) }
    }

    pub fn start(self, json: bool) -> anyhow::Result<ExitCode> {
        for (index, item) in (0..).zip(&self.items) {
            ask::<()>(Request::AddItem { index, run: self.run_of(index, item)?.into() })?;
        }
        let plan = BatchPlan {
            id: self.id.clone(),
            workflow: self.compiled.program.workflow.name.clone(),
            started_at: jiff::Timestamp::now(),
            parallel: self.launch.parallel.unwrap_or(DEFAULT_PARALLEL),
            notify: self.launch.each.options.notify.clone(),
            stand_in: self.launch.each.options.stand_in,
            items: self.items.into_iter().map(|item| item.id).collect(),
        };
        warn_all(ask::<Vec<String>>(Request::StartBatch { plan, budget: self.launch.budget })?)?;
        follow(&self.id, self.flags, json)
    }

    fn run_of(&self, index: u32, item: &Item) -> anyhow::Result<NewRun> {
        let (each, shared) = (&self.launch.each, &self.flags.fleet);
        let own = item.inputs.iter().map(|(name, it)| (name.clone(), Supplied::Text(it.clone())));
        let launch = Launch {
            id: Some(run_id(&self.id, index)),
            member: Some(Member { batch: self.id.clone(), item: item.id.clone() }),
            inputs: each.inputs.clone().into_iter().chain(own).collect(),
            params: each.params.clone().into_iter().chain(item.params.clone()).collect(),
            options: each.options.clone(),
            budget: each.budget,
            environment: each.environment.clone(),
            providers: each.providers.clone(),
            ..Launch::default()
        };
        let repository = repository(item.repo.as_deref().or(shared.repo.as_deref()), self.here)?;
        let reference =
            item.reference.clone().or(shared.reference.clone().filter(|_| item.repo.is_none()));
        describe(self.compiled, &launch, (repository, reference), self.flags)
    }
}

/// The fleet's batch whose id starts so, if this machine has nothing by that id.
pub fn find(prefix: &str) -> anyhow::Result<Option<BatchState>> {
    match Store::locate()?.id_starting(prefix).map_err(instead) {
        Err(Ok(Named::Batch(id))) => state(&id).map(Some),
        Err(Err(error)) if !error.is::<dip_history::Error>() => Err(error),
        _ => Ok(None),
    }
}

pub fn resume(
    id: &str,
    BatchLaunch { each, budget, parallel }: BatchLaunch,
    retries_failed: bool,
    flags: &Flags,
    json: bool,
) -> anyhow::Result<ExitCode> {
    ensure!(
        each.inputs.is_empty() && each.params.is_empty(),
        Usage("the items of a fleet's batch keep their inputs and params".to_owned())
    );
    let mut terms = Terms::to_resume_items(&each);
    terms.allow_missing = flags.allow_missing;
    let request = Request::ResumeBatch {
        id: id.to_owned(),
        budget,
        parallel,
        retries_failed,
        terms: terms.into(),
    };
    warn_all(ask::<Vec<String>>(request)?)?;
    follow(id, flags, json)
}

/// Waits for its items to stop, for as long as any worker is there to stop them.
pub fn cancel(id: &str) -> anyhow::Result<()> {
    ask::<()>(Request::CancelBatch { id: id.to_owned() })?;
    while state(id)?.is_live && ask(Request::HasWorkers { batch: id.to_owned() })? {
        std::thread::sleep(GLANCE);
    }
    Ok(())
}

fn state(id: &str) -> anyhow::Result<BatchState> {
    ask(Request::Batch { id: id.to_owned() })
}

/// Leaving does not stop the batch.
fn follow(id: &str, flags: &Flags, json: bool) -> anyhow::Result<ExitCode> {
    if flags.detach {
        return print_id(id, None, json);
    }
    let mut known = state(id)?;
    let mut progress = Progress::start(&known.summary(), flags, json);
    while known.is_live && known.hindrance.is_none() {
        progress.show(Change::Tick(&known.items));
        std::thread::sleep(GLANCE * known.items.len().div_ceil(ITEMS_FOR_A_GLANCE).min(60) as u32);
        // A watcher waits out an outage, as the batch does.
        let Ok(now) = state(id) else { continue };
        let changed =
            now.items.iter().zip(&known.items).filter(|(now, was)| now.stage != was.stage);
        changed.for_each(|(item, _)| progress.show(Change::Item(item)));
        known = now;
    }
    progress.finish();
    if let Some(why) = known.hindrance {
        bail!(
            "batch {id} cannot go on, as {why}\nIt waits for a worker that can, until: dip cancel {id}"
        );
    }
    Ok(conclude(&known.summary(), known.plan.stand_in, flags, json))
}

//! Decides which items run, and lends each its allowance.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use dip_engine::{Id, Millis};
use dip_history::batch::{BatchManifest, BatchSummary, ItemSummary, Loan, Purse, Stage};
use dip_history::text::glimpse;
use dip_history::{History, now};
use tokio::runtime::Handle;

use super::leg::{Leg, Report};
use super::monitoring::{Warned, tell};
use super::{Batch, BatchError, lock};
use crate::monitors::Monitors;
use crate::{Control, Error};

/// How often the batch looks for answers and for a cancel, and is shown.
const TICK: Duration = Duration::from_millis(100);

/// What whoever watches a batch is told.
pub enum Change<'b> {
    /// An item has begun, gone on or stopped.
    Item(&'b ItemSummary),
    Warning(String),
    /// From time to time, with the items in order.
    Tick(&'b [ItemSummary]),
}

struct Schedule<'w> {
    batch: Batch,
    runtime: Handle,
    watcher: &'w mut dyn FnMut(Change),
    monitors: &'w mut Monitors,
    warned: &'w mut Warned,
    purse: Purse,
    queue: VecDeque<usize>,
    legs: BTreeMap<usize, Live>,
    by_run: BTreeMap<String, usize>,
    /// The items that are queued or have a leg, and those that could not be started, which are tried only once.
    taken: BTreeSet<usize>,
    /// Why each of the latter could not.
    unstarted: BTreeMap<usize, String>,
    /// When the gates that this process has parked time out.
    deadlines: BTreeSet<(Millis, usize)>,
    /// Why nothing more is started. What is running goes on, unless the batch is stopped as well.
    hold: Option<String>,
    reports: Sender<(usize, Report)>,
}

struct Live {
    loan: Loan,
    control: Option<Control>,
    /// When its run's time was zero, had it never stopped.
    began: Millis,
    /// The gate whose answer it was launched with.
    began_with: Option<Id>,
}

impl Batch {
    /// Blocks until no item can go on.
    pub fn drive(self, runtime: &Handle, watcher: &mut dyn FnMut(Change)) -> BatchSummary {
        let (stored, environment) = (self.stored.clone(), self.each.environment.clone());
        let BatchManifest { options, directory, parallel, .. } = &stored.manifest;
        let (command, mut warnings) = (options.notify.as_deref(), Vec::new());
        let mut monitors = runtime.block_on(async {
            Monitors::start(command, directory, &environment, *parallel, &mut warnings)
        });
        warnings.into_iter().for_each(|text| watcher(Change::Warning(text)));

        let mut warned = Warned::default();
        let items = Schedule::run(self, runtime, &mut monitors, &mut warned, watcher);
        let summary = stored.summary_of(false, items);
        watcher(Change::Tick(&summary.items));
        let mut failures = runtime.block_on(monitors.finish());
        failures.extend(runtime.block_on(tell(command, directory, &environment, &summary)));
        warned.news(failures).into_iter().for_each(|text| watcher(Change::Warning(text)));
        summary
    }
}

impl Schedule<'_> {
    fn run(
        batch: Batch,
        runtime: &Handle,
        monitors: &mut Monitors,
        warned: &mut Warned,
        watcher: &mut dyn FnMut(Change),
    ) -> Vec<ItemSummary> {
        let (reports, inbox) = mpsc::channel();
        let run_ids = batch.items.iter().map(|item| item.run_id.clone());
        let mut schedule = Schedule {
            runtime: runtime.clone(),
            watcher,
            monitors,
            warned,
            purse: Purse::new(batch.stored.manifest.budget, batch.summary().spend),
            queue: batch.chosen.iter().copied().collect(),
            legs: BTreeMap::new(),
            by_run: run_ids.zip(0..).collect(),
            taken: batch.chosen.iter().copied().collect(),
            deadlines: BTreeSet::new(),
            unstarted: BTreeMap::new(),
            hold: None,
            reports,
            batch,
        };
        let mut next_tick = Instant::now();
        loop {
            if Instant::now() >= next_tick {
                next_tick = Instant::now() + TICK;
                schedule.tick();
            }
            schedule.fill_slots();
            if schedule.is_idle() && !schedule.has_late_answer() {
                // Someone may have resumed an item alone meanwhile.
                return schedule.batch.stored.item_summaries(&schedule.batch.items);
            }
            let wait = next_tick.saturating_duration_since(Instant::now());
            if let Ok((index, report)) = inbox.recv_timeout(wait) {
                schedule.hear(index, report);
            }
        }
    }

    fn tick(&mut self) {
        if self.batch.stored.is_cancelled() {
            self.batch.stop.stop("cancelled with `dip cancel`");
        }
        for (&index, live) in &mut self.legs {
            self.batch.summaries[index].elapsed_ms = now().saturating_sub(live.began);
            if let Some(reason) = self.batch.stop.0.get()
                && let Some(control) = live.control.take()
            {
                control.interrupt(reason);
            }
        }
        while let Some(&(_, index)) = self.deadlines.first().filter(|(due, _)| *due <= now()) {
            self.deadlines.pop_first();
            if self.batch.summaries[index].deadline.is_some_and(|deadline| deadline <= now()) {
                self.wake(index);
            }
        }
        self.fill_slots();
        self.take_answers();
        for text in self.warned.news(self.monitors.take_failures()) {
            (self.watcher)(Change::Warning(text));
        }
        (self.watcher)(Change::Tick(&self.batch.summaries));
    }

    fn is_idle(&mut self) -> bool {
        if !self.legs.is_empty() {
            return false;
        }
        // The `--notify` command may answer a gate, and another process would lack this one's secrets.
        let may_be_answered = self.can_start()
            && self.monitors.is_notifying()
            && self.batch.summaries.iter().any(|item| item.stage == Stage::Waiting);
        // Whoever has answered is told of an obstacle before the batch is gone.
        self.take_answers();
        self.legs.is_empty() && !may_be_answered
    }

    fn take_answers(&mut self) {
        let answers = self.batch.stored.answers();
        for (run_id, task) in answers.gates() {
            let Some(&index) = self.by_run.get(&run_id) else { continue };
            if !self.taken.contains(&index) {
                match self.is_parked_at(&run_id, task) {
                    Some(true) => self.wake(index),
                    Some(false) => answers.remove(&run_id, task),
                    None => {}
                }
                self.fill_slots();
            }
            if self.legs.get(&index).is_none_or(|live| live.began_with != Some(task)) {
                answers.queue(&run_id, task, self.obstacle(index));
            }
        }
    }

    /// Why this process will not go on with the item, whatever slots come free.
    fn obstacle(&self, index: usize) -> Option<String> {
        let stop = self.batch.stop.0.get().map(|reason| format!("its batch was {reason}"));
        self.unstarted.get(&index).or(self.hold.as_ref()).cloned().or(stop)
    }

    /// `None` if the run has stopped for something else, and may yet come back to that gate.
    fn is_parked_at(&self, run_id: &str, task: Id) -> Option<bool> {
        let history = self.batch.stored.store.open(run_id).and_then(History::recent).ok()?;
        let stage = Stage::after(history.view.end.as_ref()?);
        let is_parked = history.view.parked_gates().any(|(visit, _)| visit.task == task);
        (stage != Stage::Stopped).then_some(is_parked && stage == Stage::Waiting)
    }

    /// Before the items that have cost nothing yet.
    fn wake(&mut self, index: usize) {
        if self.taken.insert(index) {
            self.queue.push_front(index);
        }
    }

    /// Whoever answers starts the batch again only if it is not locked. So it is unlocked before the last look.
    fn has_late_answer(&mut self) -> bool {
        self.batch.locks = None;
        let (answers, stored) = (self.batch.stored.answers(), &self.batch.stored);
        let is_due = |(run_id, task): &(String, Id)| {
            self.by_run.get(run_id).is_some_and(|index| !self.taken.contains(index))
                && self.is_parked_at(run_id, *task) == Some(true)
        };
        if !self.can_start() || !answers.gates().iter().any(is_due) {
            return false;
        }
        let Ok(locks) = lock(stored) else { return false };
        self.batch.summaries = stored.item_summaries(&self.batch.items);
        self.batch.locks = Some(locks);
        self.purse = Purse::new(self.batch.stored.manifest.budget, self.batch.summary().spend);
        true
    }

    fn can_start(&self) -> bool {
        self.hold.is_none() && self.batch.stop.0.get().is_none() && self.purse.can_lend()
    }

    fn fill_slots(&mut self) {
        while self.can_start() && self.legs.len() < self.batch.stored.manifest.parallel {
            let free = self.batch.stored.manifest.parallel - self.legs.len();
            let sharers = free.min(self.queue.len());
            let Some(index) = self.queue.pop_front() else { return };
            if let Some(loan) = self.purse.lend(self.batch.summaries[index].spend, sharers) {
                self.start(index, loan);
            }
        }
    }

    fn start(&mut self, index: usize, loan: Loan) {
        let (batch, reports) = (&self.batch, self.reports.clone());
        let (run_id, runtime) = (batch.items[index].run_id.clone(), self.runtime.clone());
        let answer = batch.stored.answers().first(&run_id);
        let began_with = answer.as_ref().map(|(task, _)| *task);
        let monitors = Some(self.monitors.queues(index));
        let leg = batch.launch_of(index).map(|launch| Leg {
            index,
            run_id,
            batch: batch.stored.clone(),
            compiled: batch.compiled.clone(),
            launch: crate::Launch { allowance: loan.allowance(), answer, monitors, ..launch },
            reports: reports.clone(),
        });
        let began = now().saturating_sub(batch.summaries[index].elapsed_ms);
        self.legs.insert(index, Live { loan, control: None, began, began_with });
        std::thread::spawn(move || {
            let drive = AssertUnwindSafe(|| leg?.drive(&runtime));
            let result = catch_unwind(drive).unwrap_or_else(|_| Err(BatchError::Panicked.into()));
            let _ = reports.send((index, Report::Stopped(result)));
        });
    }

    fn hear(&mut self, index: usize, report: Report) {
        let item = &mut self.batch.summaries[index];
        match report {
            Report::Opened(control) => {
                self.legs.entry(index).and_modify(|live| live.control = Some(control));
                let is_news = !item.wants_more();
                *item = ItemSummary {
                    run_id: Some(self.batch.items[index].run_id.clone()),
                    status: "running".to_owned(),
                    stage: Stage::Running,
                    spend: item.spend,
                    elapsed_ms: item.elapsed_ms,
                    node: item.node.take(),
                    ..ItemSummary::pending(&item.id)
                };
                if is_news {
                    (self.watcher)(Change::Item(item));
                }
            }
            Report::Reached(node) => item.node = Some(node),
            Report::Spent(spend) => item.spend += spend,
            Report::Stopped(result) => self.settle(index, result),
        }
    }

    fn settle(&mut self, index: usize, result: Result<Vec<Error>, Error>) {
        let (stored, known) = (&self.batch.items[index], self.batch.summaries[index].spend);
        let problem = result.as_ref().err().map(|error| glimpse(&error.to_string(), 400));
        self.unstarted.extend(problem.clone().map(|problem| (index, problem)));
        let (item, written) = self.batch.stored.note(&stored.item.id, &stored.run_id, problem);
        if let Some(live) = self.legs.remove(&index) {
            // A journal that cannot be read has not become cheaper.
            self.purse
                .settle(live.loan, if item.status == "unreadable" { known } else { item.spend });
        }
        // A store that cannot be written fails every other item too.
        if item.stops_the_batch() || matches!(result, Err(Error::Stored(_))) {
            let why = item.message.as_deref().unwrap_or(item.word());
            self.hold = Some(format!("its batch has paused at item {}: {why}", item.id));
        }
        if result.is_ok() {
            self.taken.remove(&index);
            self.deadlines.extend(item.deadline.map(|deadline| (deadline, index)));
        }
        if result.is_ok() && item.wants_more() {
            self.wake(index);
        } else {
            (self.watcher)(Change::Item(&item));
        }
        for undone in result.into_iter().flatten().chain(written.err().map(Error::from)) {
            (self.watcher)(Change::Warning(format!("item {}: {undone}", item.id)));
        }
        self.batch.summaries[index] = item;
    }
}

//! Puts each step of a leg in the run's log.

use std::error::Error;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use dip_engine::{Cause, Event, Record};
use dip_exec::CancellationToken;
use dip_history::batch::ItemSummary;
use dip_history::{History, StoredRun};
use dip_runner::{Checkpoint, Replica};
use dip_workspace::PortableRepository;
use tokio::runtime::Handle;

use crate::bucket::Bucket;
use crate::files::Tracker;
use crate::log::{Ending, Log, State};

pub struct Writer {
    bucket: Bucket,
    log: Arc<tokio::sync::Mutex<Log>>,
    run: StoredRun,
    repository: PortableRepository,
    tracker: tokio::sync::Mutex<Tracker>,
    secrets: Vec<String>,
    shared: Arc<Shared>,
    /// The worker's, which has the connections to the store.
    runtime: Handle,
    failure: Mutex<Option<anyhow::Error>>,
    is_leaving: AtomicBool,
}

/// What the writer must know of the leg around it.
pub struct Shared {
    /// See [`State::steered`].
    pub steered: AtomicUsize,
    /// By a person.
    pub is_cancelled: AtomicBool,
    pub stop: CancellationToken,
}

impl Shared {
    pub fn new(steered: usize, stop: CancellationToken) -> Self {
        Self { steered: steered.into(), is_cancelled: false.into(), stop }
    }
}

impl Writer {
    pub fn new(
        bucket: Bucket,
        log: Arc<tokio::sync::Mutex<Log>>,
        (run, repository, tracker): (&StoredRun, PortableRepository, Tracker),
        secrets: Vec<String>,
        shared: Arc<Shared>,
    ) -> Self {
        Self {
            bucket,
            log,
            run: run.clone(),
            repository,
            tracker: tracker.into(),
            secrets,
            shared,
            runtime: Handle::current(),
            failure: Mutex::default(),
            is_leaving: false.into(),
        }
    }

    /// Why a step could not be saved.
    pub fn failure(&self) -> Option<anyhow::Error> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    async fn append(&self, step: Checkpoint<'_>) -> Result<()> {
        let (mut log, mut tracker) = (self.log.lock().await, self.tracker.lock().await);
        let (files, seq) =
            ((&*self.run.path, &self.repository), step.records.last().map_or(0, |it| it.seq));
        let mut entry = tracker
            .changes(&self.bucket, files, step.workspace.pause(), (seq, step.secrets))
            .await?;
        let is_progress = |it: &Record| matches!(it.event, Event::NodeFinished(_)) || has_spent(it);
        entry.state = State {
            stalls: if step.records.iter().any(is_progress) { 0 } else { log.state.stalls },
            steered: self.shared.steered.load(Relaxed),
            spend: step.state.root().spend,
            // With the last record, so that no crash can come between a run's end and the word of it.
            ending: self.ending(&step),
            ..log.state.clone()
        };
        log.append(entry).await
    }

    fn ending(&self, step: &Checkpoint) -> Option<Ending> {
        let Event::RunEnded(end) = &step.records.last()?.event else { return None };
        let (run, mut view) = (self.run.clone(), step.before.clone());
        step.records.iter().for_each(|record| view.apply(record));
        let gates = view.parked_gates().map(|(visit, _)| visit.task).collect();
        let history = History { run, journal: Default::default(), view, is_live: false };
        let summary = ItemSummary::of(crate::batch::item_id(&self.run.manifest), &history);
        let is_handed_over =
            summary.cause == Some(Cause::Interrupted) && !self.shared.is_cancelled.load(Relaxed);
        self.is_leaving.store(is_handed_over, Relaxed);
        let goes_on = is_handed_over || summary.wants_more();
        Some(Ending { summary, gates, is_final: !end.is_resumable(), goes_on, refusal: None })
    }
}

impl Replica for Writer {
    fn secrets(&self) -> Vec<String> {
        self.secrets.clone()
    }

    fn save(&self, step: Checkpoint) -> Result<(), Box<dyn Error + Send + Sync>> {
        tokio::task::block_in_place(|| self.runtime.block_on(self.append(step))).map_err(|error| {
            let words = format!("{error:#}").into();
            // Another attempt is made, or else the leg tells of its refusal.
            self.is_leaving.store(true, Relaxed);
            *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            words
        })
    }

    fn goes_on_elsewhere(&self) -> bool {
        self.is_leaving.load(Relaxed)
    }
}

fn has_spent(record: &Record) -> bool {
    matches!(&record.event, Event::Worked { model: Some(_), .. })
}

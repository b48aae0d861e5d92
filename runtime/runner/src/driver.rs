//! Ferries between the engine, the journal and the handlers.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use dip_engine::{
    Detail, Effect, Engine, Id, Input, Millis, Return, RunEnd, State, Step, Task, Work,
};
use dip_exec::{CancellationToken, Secrets};
use dip_history::journal::Journal;
use dip_history::now;
use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};

use crate::artifacts::Artifacts;
use crate::secret_params::SecretParams;
use crate::telemetry::Tracing;
use crate::{Error, Job, Registry, RunContext, Update};

/// How long a cancelled handler has to return before it is dropped.
const GRACE: Duration = Duration::from_secs(30);

/// An input, and who waits to hear that its records are on disk.
pub type Message = (Input, Option<oneshot::Sender<()>>);

pub struct Driver {
    pub context: Arc<RunContext>,
    pub tracing: Option<Tracing>,
    engine: Engine,
    journal: Journal,
    artifacts: Artifacts,
    /// When driving began, by the wall and by a clock that does not run during a suspend.
    began: (Millis, Instant),
    registry: Registry,
    hidden: SecretParams,
    past: BTreeMap<Id, Vec<Detail>>,
    running: BTreeMap<Id, CancellationToken>,
    sender: mpsc::UnboundedSender<Message>,
    inbox: mpsc::UnboundedReceiver<Message>,
}

pub struct Driven {
    pub end: RunEnd,
    pub state: State,
    pub artifacts: Artifacts,
    /// The work in the run's own worktree that its branch cannot hold.
    pub left_behind: Vec<PathBuf>,
    /// It holds the run's lock, so the run counts as live until its files are complete.
    pub journal: Journal,
}

impl Driver {
    pub fn new(
        engine: Engine,
        journal: Journal,
        artifacts: Artifacts,
        context: Arc<RunContext>,
        registry: Registry,
        hidden: SecretParams,
        past: BTreeMap<Id, Vec<Detail>>,
    ) -> Self {
        let (sender, inbox) = mpsc::unbounded_channel();
        Self {
            context,
            tracing: None,
            engine,
            journal,
            artifacts,
            began: (now(), Instant::now()),
            registry,
            hidden,
            past,
            running: BTreeMap::new(),
            sender,
            inbox,
        }
    }

    pub async fn drive(mut self, mut step: Step) -> Result<Driven, Error> {
        let mut waiting = Vec::new();
        loop {
            let (wake_at, mut left_behind) = (step.wake_at, Vec::new());
            let is_over = self.engine.state().end.as_ref().is_some_and(|end| !end.is_resumable());
            if is_over && self.context.manifest.isolation.is_some() {
                // The end is recorded last, so that a kill before the work is on its branch can be resumed.
                let ending = step.records.pop().into_iter().collect();
                self.carry_out(std::mem::replace(
                    &mut step,
                    Step { records: ending, ..Step::default() },
                ))?;
                left_behind = self.context.seal().await?;
            }
            if let Err(error) = self.carry_out(step) {
                self.running.values().for_each(CancellationToken::cancel);
                drop(waiting);
                self.drain().await;
                return Err(error);
            }
            self.context.control.set_in_flight(self.running.len());
            // Only now, so that a handler which has breached the budget finds itself cancelled.
            waiting.drain(..).for_each(|waiter: oneshot::Sender<()>| _ = waiter.send(()));
            if let Some(end) = &self.engine.state().end {
                let (end, state) = (end.clone(), self.engine.state().clone());
                let seq = state.seq;
                self.context.files(move |files| files.last_snapshot(seq)).await;
                return Ok(Driven {
                    end,
                    state,
                    left_behind,
                    artifacts: self.artifacts,
                    journal: self.journal,
                });
            }

            // Whatever has arrived together shares one write and one sync.
            step = Step::default();
            for (input, waiter) in self.receive(wake_at).await {
                if let Input::Returned { task, .. } = &input {
                    self.running.remove(task);
                }
                let next = self.engine.step(self.now(), input);
                step.records.extend(next.records);
                step.effects.extend(next.effects);
                step.wake_at = next.wake_at;
                waiting.extend(waiter);
            }
        }
    }

    fn now(&self) -> Millis {
        let (wall, awake) = self.began;
        match self.context.manifest.options.sleep_aware {
            true => wall + awake.elapsed().as_millis() as Millis,
            false => now(),
        }
    }

    fn carry_out(&mut self, mut step: Step) -> Result<(), Error> {
        self.hidden.hide(&mut step.records);
        self.journal.append(&step.records)?;
        self.journal.sync()?;
        self.context.replicate(&step.records, self.engine.state(), &self.artifacts.view)?;
        for record in step.records {
            self.artifacts.apply(&record);
            if let Some(tracing) = &mut self.tracing {
                tracing.apply(&self.artifacts.view, &record);
            }
            self.context.control.publish(Update::Record(Arc::new(record)));
        }
        self.journal.bookmark(&self.artifacts.view);
        self.context.reached.store(self.engine.state().seq, Ordering::Release);
        if self.running.is_empty() && !step.effects.is_empty() {
            // Nothing else is waiting, and the way to another thread and back takes longer than most snapshots.
            self.context.workspace.snapshot(self.engine.state().seq, &[]);
        }
        for effect in step.effects {
            match effect {
                Effect::Run(task) => self.start(*task),
                Effect::Cancel(task) => {
                    self.running.get(&task).into_iter().for_each(CancellationToken::cancel)
                }
            }
        }
        Ok(())
    }

    async fn receive(&mut self, wake_at: Option<Millis>) -> Vec<Message> {
        let wait = Duration::from_millis(wake_at.unwrap_or_default().saturating_sub(self.now()));
        let mut messages = Vec::new();
        tokio::select! {
            biased;
            reason = self.context.control.interruption() => messages.push((Input::Interrupt { reason }, None)),
            _ = self.inbox.recv_many(&mut messages, 1024) => {}
            () = std::future::ready(()), if wake_at.is_some() && wait.is_zero() => messages.push((Input::Tick, None)),
            () = tokio::time::sleep(wait), if wake_at.is_some() => messages.push((Input::Tick, None)),
        }
        messages
    }

    fn start(&mut self, task: Task) {
        let (id, handler) = (task.id, self.registry.handler_for(&task));
        if matches!(task.work, Work::Ask(_)) {
            self.context.control.line_up(id);
        }
        tracing::debug!(task = id, node = %task.node, kind = %task.kind, "starting");
        let job = Job {
            past: self.past.remove(&id).unwrap_or_default(),
            cancel: CancellationToken::new(),
            context: self.context.clone(),
            sender: self.sender.clone(),
            task,
        };
        self.running.insert(id, job.cancel.clone());
        tokio::spawn(async move {
            let work = async {
                job.snapshot().await;
                let result = match handler {
                    _ if job.cancel.is_cancelled() => Return::Cancelled,
                    Some(handler) => handler.handle(&job).await,
                    None => Return::Fatal(format!("nothing handles a {} node", job.task.kind)),
                };
                job.snapshot_worktrees().await;
                result
            };
            let result = tokio::select! {
                result = AssertUnwindSafe(work).catch_unwind() => {
                    result.unwrap_or_else(|_| Return::Fatal("its handler panicked, which is a bug in dip".to_owned()))
                }
                () = job.cancel.cancelled().then(|()| tokio::time::sleep(GRACE)) => Return::Cancelled,
            };
            let ending = match &result {
                Return::Done(outcome) => outcome.status.word(),
                Return::Fatal(_) => "fatal",
                Return::NotReady(..) => "not ready",
                Return::Cancelled => "cancelled",
            };
            tracing::debug!(task = id, ending, "returned");
            job.context.control.forget(id);
            let _ = job.sender.send((
                Input::Returned { task: id, result: redacted(result, &job.context.secrets) },
                None,
            ));
        });
    }

    /// Waits for the handlers, and records nothing.
    async fn drain(&mut self) {
        while !self.running.is_empty() {
            if let Some((Input::Returned { task, .. }, _)) = self.inbox.recv().await {
                self.running.remove(&task);
            }
        }
    }
}

fn redacted(result: Return, secrets: &Secrets) -> Return {
    match result {
        Return::Done(mut outcome) => {
            outcome.updates.values_mut().for_each(|value| *value = secrets.redact(&**value).into());
            outcome.error = outcome.error.map(|error| secrets.redact(error));
            Return::Done(outcome)
        }
        Return::Fatal(message) => Return::Fatal(secrets.redact(message)),
        Return::NotReady(obstacle, message) => Return::NotReady(obstacle, secrets.redact(message)),
        Return::Cancelled => Return::Cancelled,
    }
}

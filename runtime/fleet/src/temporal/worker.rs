//! `dip worker`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use dip::fleet::WorkerFlags;
use dip_exec::{CancellationToken, Environment};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::signal::unix::{SignalKind, signal};

use super::Temporal;
use super::batch::BatchWorkflow;
use super::run::RunWorkflow;
use crate::batch::{Board, Plan};
use crate::bucket::Bucket;
use crate::inbox::{Inbox, Message};
use crate::leg::{Host, Leg, Report};
use crate::note;

/// A leg is given up as dead after this many heartbeats in a row have not come.
const BEATS: u32 = 4;
/// How long a leg that is to stop may take to find out why.
const CANCELLING: Duration = Duration::from_secs(3);
const CANCELLED: &str = "cancelled with its batch, by `dip cancel`";

/// Until a signal. The runs that it has then go on elsewhere.
pub async fn work(flags: WorkerFlags) -> Result<()> {
    // Or a command could read the worker's variables from `/proc`.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    let environment = Environment::inherited();
    let bucket = Bucket::of(&environment)?;
    bucket.prove().await?;
    let identity = format!("{}, store {}", name(), bucket.make_id().await?);
    let temporal = Temporal::connect(&environment, identity).await?;
    let queue = temporal.routing.queue.clone();
    temporal.has_workers(&queue).await?;

    let directory = match flags.workdir {
        Some(directory) => directory,
        None => dip::Store::locate()?.path_of("").with_file_name("worker"),
    };
    let directory = std::fs::create_dir_all(&directory)
        .and_then(|()| directory.canonicalize())
        .with_context(|| format!("cannot work in `{}`", directory.display()))?;
    let here = std::env::current_dir()?;
    dip::launch(&here)?;
    let host =
        Host { bucket, directory, name: name(), launch: Box::new(move || dip::launch(&here)) };
    host.tidy();

    let slots = |count| FixedSizeSlotSupplier::new(count);
    let tuner = TunerHolder::builder()
        .workflow_task_slot_supplier(slots(100))
        .activity_task_slot_supplier(slots(flags.slots.get()))
        .local_activity_task_slot_supplier(slots(1))
        .nexus_task_slot_supplier(slots(1));
    let options = WorkerOptions::new(queue.clone())
        .register_workflow::<RunWorkflow>()?
        .register_workflow::<BatchWorkflow>()?
        .register_activities(Activities { host, temporal: temporal.clone() })
        .tuner(tuner.build())
        // A leg sets its own pace.
        .max_heartbeat_throttle_interval(Duration::from_millis(250))
        // A workflow waits this long for the worker that last had it, which may be dead.
        .sticky_queue_schedule_to_start_timeout(Duration::from_secs(1))
        .graceful_shutdown_period(Duration::ZERO);
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker = Worker::new(&runtime, temporal.client, options.build())?;

    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let shut_down = worker.shutdown_handle();
    let stop = async {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        note("stopping, and handing the runs over");
        shut_down();
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        // The log is ready for that at any moment.
        std::process::exit(1)
    };
    note(format!(
        "worker {} takes {} runs at a time from the queue `{queue}`",
        name(),
        flags.slots
    ));
    tokio::select! {
        stopped = worker.run() => Ok(stopped?),
        never = stop => never,
    }
}

pub fn name() -> String {
    let host = rustix::system::uname();
    format!("{}@{}", std::process::id(), host.nodename().to_string_lossy())
}

pub struct Activities {
    host: Host,
    temporal: Temporal,
}

impl Activities {
    /// Temporal asks a leg to stop in one way, whether its worker is stopping or a person has cancelled its batch.
    async fn stop(&self, run: &str, hand_over: &CancellationToken) {
        let cancel = async {
            ensure!(self.temporal.is_cancelling(run).await?);
            let mut inbox = Inbox::read(&self.host.bucket, run).await?;
            while !inbox.send(Message::Cancel { reason: CANCELLED.to_owned() }).await? {}
            Ok(())
        };
        if !matches!(tokio::time::timeout(CANCELLING, cancel).await, Ok(Ok(()))) {
            hand_over.cancel();
        }
    }
}

#[activities]
impl Activities {
    #[activity(name = "dip.leg")]
    pub async fn leg(
        self: Arc<Self>,
        ctx: ActivityContext,
        leg: Leg,
    ) -> Result<Report, ActivityError> {
        let (attempt, pace) =
            (ctx.info().attempt, ctx.info().heartbeat_timeout.unwrap_or_default() / BEATS);
        let (stop, runtime) = (CancellationToken::new(), tokio::runtime::Handle::current());
        let (told, label) =
            (stop.clone(), format!("run {}, leg {}.{attempt}", leg.run, leg.number));
        note(format!("{label}: begins"));
        let (worker, run) = (self.clone(), leg.run.clone());
        let mut work = tokio::task::spawn_blocking(move || {
            runtime.block_on(worker.host.work(&leg, attempt, told))
        });
        let mut listen = std::pin::pin!(async {
            ctx.cancelled().await;
            self.stop(&run, &stop).await;
            std::future::pending().await
        });
        let worked = loop {
            tokio::select! {
                worked = &mut work => break worked.unwrap_or_else(|_| Err(anyhow!("it panicked, which is a bug in dip"))),
                never = &mut listen => break never,
                () = tokio::time::sleep(pace) => ctx.record_heartbeat(()).await?,
            }
        };
        match &worked {
            Ok(report) => note(format!("{label}: is over; next: {:?}", report.next)),
            Err(error) => note(format!("{label}: {error:#}")),
        }
        // The words may quote the run, which is none of Temporal's business.
        worked
            .map_err(|_| anyhow!("the leg did not finish: see the log of worker {}", name()).into())
    }

    /// Tells `--notify` that a batch has stopped, or only waits for people.
    #[activity(name = "dip.notify")]
    pub async fn notify(
        self: Arc<Self>,
        _: ActivityContext,
        batch: String,
    ) -> Result<(), ActivityError> {
        let Host { bucket, directory, .. } = &self.host;
        let mut board = Board::of(Plan::read(bucket, &batch).await?);
        board.catch_up(bucket).await?;
        let state = board.state(false);
        let environment = self.host.environment_to_notify();
        let (command, summary) = (state.plan.notify.as_deref(), state.summary());
        let undelivered = dip_runner::batch::tell(command, directory, &environment, &summary).await;
        undelivered.iter().for_each(|error| note(format!("batch {batch}: {error}")));
        Ok(())
    }
}

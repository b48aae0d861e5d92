//! A run's workflow: one leg after another, and between them a wait that holds no worker.
//!
//! It knows nothing of nodes or routes, so it replays whatever the run does.

use std::time::{Duration, UNIX_EPOCH};

use dip_engine::{Allowance, Millis};
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::select;
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, CancellableFuture, SignalWorkflowOptions,
    SyncWorkflowContext, WorkflowCancellationToken, WorkflowContext, WorkflowContextView,
    WorkflowResult,
};

use super::batch::{BatchWorkflow, Word};
use super::worker::Activities;
use crate::batch::Spent;
use crate::inbox::{Membership, Routing};
use crate::leg::{Leg, Next, Report};

/// Temporal wants some limit. A run's own is its budget.
const LONGEST_LEG: Duration = Duration::from_secs(366 * 24 * 3600);

#[workflow]
pub struct RunWorkflow {
    ticket: Ticket,
}

/// The workflow's input, and all of its state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ticket {
    pub run: String,
    pub routing: Routing,
    pub item: Option<Membership>,
    /// The number of the last leg.
    pub legs: u32,
    pub spent: Spent,
    /// A loan from its batch that it has yet to use.
    pub allowance: Option<Allowance>,
    /// The number of the last message that it has been told of.
    pub told: usize,
}

#[workflow_methods]
impl RunWorkflow {
    #[init]
    pub fn new(_: &WorkflowContextView, ticket: Ticket) -> Self {
        Self { ticket }
    }

    #[run(name = "dip.run")]
    pub async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        let ctx = &*ctx;
        loop {
            let spent = ctx.state(|it| it.ticket.spent);
            let has_loan = || ctx.state(|it| it.ticket.allowance.is_some());
            // Its batch starts it again when its turn has come.
            if !has_loan() && tell_batch(ctx, spent, None).await && !has_loan() {
                return Ok(());
            }
            let allowance = ctx.state_mut(|it| it.ticket.allowance.take());
            let Report { next, spent, read } = leg(ctx, allowance).await;
            ctx.state_mut(|it| it.ticket.spent = spent);
            let is_settled = allowance.is_some() && tell_batch(ctx, spent, Some(next)).await;

            let has_news = move |it: &Self| it.ticket.told > read || it.ticket.allowance.is_some();
            match next {
                _ if ctx.cancellation_token().is_cancelled() => return Ok(()),
                _ if ctx.state(has_news) => {}
                Next::Wait(None) => ctx.wait_condition(has_news).await?,
                Next::Wait(Some(deadline)) => {
                    let mut timer = std::pin::pin!(ctx.timer(until(ctx, deadline)));
                    select! {
                        _ = timer => {}
                        woken = ctx.wait_condition(has_news) => {
                            timer.cancel();
                            woken?
                        }
                    }
                }
                Next::Leg if !is_settled => {}
                _ => return Ok(()),
            }
            if ctx.continue_as_new_suggested() {
                ctx.continue_as_new(ctx.state(|it| it.ticket.clone()), Default::default())?;
            }
        }
    }

    /// The message of this number is in the run's inbox.
    #[signal]
    pub fn wake(&mut self, _: &mut SyncWorkflowContext<Self>, number: usize) {
        self.ticket.told = self.ticket.told.max(number);
    }

    #[signal]
    pub fn lend(&mut self, _: &mut SyncWorkflowContext<Self>, allowance: Allowance) {
        self.ticket.allowance = Some(allowance);
    }
}

/// Temporal makes one attempt after another, until a worker reports.
async fn leg(ctx: &WorkflowContext<RunWorkflow>, allowance: Option<Allowance>) -> Report {
    loop {
        let Ticket { run, routing, legs, spent, .. } = ctx.state_mut(|it| {
            it.ticket.legs += 1;
            it.ticket.clone()
        });
        let retries = RetryPolicy::builder()
            .initial_interval(Duration::from_millis(200))
            .maximum_interval(Duration::from_secs(15));
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST_LEG)
            .heartbeat_timeout(routing.failover)
            .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
            .retry_policy(retries.build())
            .build();
        let leg = Leg { run, number: legs, allowance };
        match ctx.execute_activity(Activities::leg, leg, options).await {
            // The log outlives a workflow, so the run may have had legs before this one began.
            Ok(Report { next: Next::Outranked(last), .. }) => {
                ctx.state_mut(|it| it.ticket.legs = legs.max(last));
            }
            Ok(report) => return report,
            Err(_) => return Report { next: Next::Nothing, spent, read: usize::MAX },
        }
    }
}

/// Asks for a loan, or with `next` returns one. `false` if the run has no batch that is still there.
async fn tell_batch(ctx: &WorkflowContext<RunWorkflow>, spent: Spent, next: Option<Next>) -> bool {
    let Some(Membership { batch, index }) = ctx.state(|it| it.ticket.item.clone()) else {
        return false;
    };
    // A run that was cancelled must still return its loan.
    let options =
        SignalWorkflowOptions::builder().cancellation_token(WorkflowCancellationToken::new());
    let batch = ctx.external_workflow(batch, None);
    batch.signal(BatchWorkflow::hear, Word { index, spent, next }, options.build()).await.is_ok()
}

/// At least a second, in case the workers' clocks are behind the server's.
fn until(ctx: &WorkflowContext<RunWorkflow>, deadline: Millis) -> Duration {
    let now = ctx.workflow_time().and_then(|now| now.duration_since(UNIX_EPOCH).ok());
    let left = Duration::from_millis(deadline).saturating_sub(now.unwrap_or_default());
    left.clamp(Duration::from_secs(1), LONGEST_LEG)
}

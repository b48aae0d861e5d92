//! A batch's workflow: it owns the budget, and lends it to as many items at a time as may work.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use dip::fleet::run_id;
use dip_engine::Allowance;
use dip_history::batch::{Loan, Purse};
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{
    ActivityOptions, ChildWorkflowOptions, MemoValue, ParentClosePolicy, SyncWorkflowContext,
    WorkflowContext, WorkflowContextView, WorkflowResult,
};

use super::run::{RunWorkflow, Ticket};
use super::worker::Activities;
use crate::batch::Spent;
use crate::inbox::{Membership, Routing};
use crate::leg::Next;

/// The memo that says whether no item has a turn. Unlike a query, it can be read with no worker alive.
pub const IDLE: &str = "idle";
/// A worker that takes the workflow over must replay its history, so that is kept short.
const MOST_EVENTS: u32 = 1000;
/// Temporal limits the children that may be starting at once.
const MOST_AT_ONCE: usize = 200;

#[workflow]
pub struct BatchWorkflow {
    ledger: Ledger,
    has_news: bool,
}

/// The workflow's input, and all of its state. Items go by their index.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub batch: String,
    pub routing: Routing,
    pub parallel: usize,
    pub purse: Purse,
    /// The items that want a turn, with what each has spent so far.
    pub queue: VecDeque<(u32, Spent)>,
    /// Whether `--notify` was given.
    pub notifies: bool,
    /// It has been told, and no item has been heard from since.
    pub has_notified: bool,
    pub loans: BTreeMap<u32, Loan>,
    /// The items that wait for a person, and will ask for a turn.
    pub waiting: BTreeSet<u32>,
    /// No item gets another turn.
    pub is_stopped: bool,
    /// Those that have one are to be told to stop.
    pub is_cancelling: bool,
}

/// From an item.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Word {
    pub index: u32,
    pub spent: Spent,
    /// `None` asks for a turn. Anything else ends one.
    pub next: Option<Next>,
}

#[workflow_methods]
impl BatchWorkflow {
    #[init]
    pub fn new(_: &WorkflowContextView, ledger: Ledger) -> Self {
        Self { ledger, has_news: false }
    }

    #[run(name = "dip.batch")]
    pub async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        let (ctx, mut was_idle) = (&*ctx, None);
        loop {
            let (batch, cancelled, turns) = ctx.state_mut(|it| {
                let ledger = &mut it.ledger;
                let cancels = std::mem::take(&mut ledger.is_cancelling);
                let cancelled: Vec<_> = ledger.loans.keys().copied().filter(|_| cancels).collect();
                let turns: Vec<_> =
                    std::iter::from_fn(|| ledger.lend()).take(MOST_AT_ONCE).collect();
                it.has_news = turns.len() == MOST_AT_ONCE;
                (it.ledger.batch.clone(), cancelled, turns)
            });
            let item = |index| ctx.external_workflow(run_id(&batch, index), None);
            let cancelled: Vec<_> = cancelled.into_iter().map(item).collect();
            join_all(cancelled.iter().map(|item| item.cancel(None))).await;
            join_all(turns.into_iter().map(|turn| give(ctx, turn))).await;

            let is_idle = ctx.state(|it| it.ledger.loans.is_empty() && !it.has_news);
            if is_idle && ctx.state(|it| it.ledger.notifies && !it.ledger.has_notified) {
                ctx.state_mut(|it| it.ledger.has_notified = true);
                let options =
                    ActivityOptions::with_start_to_close_timeout(Duration::from_secs(120))
                        .retry_policy(RetryPolicy::builder().maximum_attempts(3).build());
                let _ = ctx.execute_activity(Activities::notify, batch, options.build()).await;
                continue;
            } else if is_idle && ctx.state(|it| it.ledger.is_over()) {
                return Ok(());
            } else if ctx.history_length() > MOST_EVENTS || ctx.continue_as_new_suggested() {
                ctx.continue_as_new(ctx.state(|it| it.ledger.clone()), Default::default())?;
            }
            if was_idle.replace(is_idle) != Some(is_idle) {
                ctx.upsert_memo([(IDLE, Some(MemoValue::new(is_idle)))])?;
            }
            ctx.wait_condition(|it| it.has_news).await?;
        }
    }

    #[signal]
    pub fn hear(&mut self, _: &mut SyncWorkflowContext<Self>, word: Word) {
        self.ledger.hear(word);
        self.has_news = true;
    }

    #[signal]
    pub fn cancel(&mut self, _: &mut SyncWorkflowContext<Self>, _nothing: ()) {
        (self.ledger.is_stopped, self.ledger.is_cancelling, self.has_news) = (true, true, true);
    }
}

impl Ledger {
    /// The next item's turn, if it can have one now.
    fn lend(&mut self) -> Option<(u32, Spent, Allowance)> {
        let free = self.parallel.saturating_sub(self.loans.len());
        let &(index, spent) = self.queue.front().filter(|_| free > 0 && !self.is_stopped)?;
        let loan = self.purse.lend(spent.into(), free.min(self.queue.len()))?;
        self.queue.pop_front();
        self.loans.insert(index, loan);
        Some((index, spent, loan.allowance()))
    }

    fn hear(&mut self, Word { index, spent, next }: Word) {
        self.waiting.remove(&index);
        self.has_notified = false;
        if let Some(loan) = next.and_then(|_| self.loans.remove(&index)) {
            self.purse.settle(loan, spent.into());
        }
        match next {
            _ if self.loans.contains_key(&index) => {}
            None | Some(Next::Leg) => {
                // What has begun is finished first.
                self.queue.retain(|(queued, _)| *queued != index);
                self.queue.push_front((index, spent));
            }
            Some(Next::Wait(_)) => _ = self.waiting.insert(index),
            Some(Next::StopBatch) => self.is_stopped = true,
            Some(Next::Nothing | Next::Outranked(_)) => {}
        }
    }

    /// Once all that can be lent has been.
    fn is_over(&self) -> bool {
        self.loans.is_empty()
            && (self.is_stopped || !self.queue.is_empty() || self.waiting.is_empty())
    }
}

/// Starts an item's workflow with its loan, or gives that to the one that it has.
async fn give(
    ctx: &WorkflowContext<BatchWorkflow>,
    (index, spent, allowance): (u32, Spent, Allowance),
) {
    let (batch, routing) = ctx.state(|it| (it.ledger.batch.clone(), it.ledger.routing.clone()));
    let run = run_id(&batch, index);
    let item = Some(Membership { batch, index });
    let ticket = Ticket {
        run: run.clone(),
        routing,
        item,
        spent,
        allowance: Some(allowance),
        ..Ticket::default()
    };
    // That one may end between the two.
    while !ctx.cancellation_token().is_cancelled() {
        // It outlives this workflow, which continues as new.
        let options = ChildWorkflowOptions::builder()
            .workflow_id(run.clone())
            .parent_close_policy(ParentClosePolicy::Abandon);
        let open = ctx.external_workflow(run.clone(), None);
        if ctx.start_child_workflow(RunWorkflow::run, ticket.clone(), options.build()).await.is_ok()
            || open.signal(RunWorkflow::lend, allowance, Default::default()).await.is_ok()
        {
            return;
        }
        ctx.timer(Duration::from_secs(1)).await;
    }
}

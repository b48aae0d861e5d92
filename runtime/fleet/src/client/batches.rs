//! Starts, shows, stops and resumes a batch.

use anyhow::{Context, Result, ensure};
use dip::fleet::{BatchPlan, BatchState, NewRun, run_id};
use dip_engine::{Allowance, Spend};
use dip_history::batch::{ItemSummary, Purse, Stage};
use dip_runner::Terms;
use futures::{StreamExt, TryStreamExt, stream};

use super::Client;
use crate::batch::{Board, Plan};
use crate::bucket::AT_ONCE;
use crate::inbox::{Inbox, Membership, Message};
use crate::temporal::{Ledger, Presence};

/// How many items are held back, to be stored together.
const HELD_ITEMS: usize = 8 * AT_ONCE;

impl Client {
    pub(super) async fn add_item(&mut self, index: u32, run: NewRun) -> Result<()> {
        if index == 0 {
            self.ensure_shared(&self.temporal.routing.queue).await?;
        }
        let batch = run.manifest.batch.as_ref().context("the run is in no batch")?.batch.clone();
        let order = self.order(run, Some(Membership { batch, index })).await?;
        self.items.push(order);
        if self.items.len() < HELD_ITEMS { Ok(()) } else { self.store_items().await }
    }

    pub(super) async fn start_batch(
        &mut self,
        batch: BatchPlan,
        budget: Allowance,
    ) -> Result<Vec<String>> {
        self.store_items().await?;
        let items: Vec<_> = batch.items.iter().map(|id| ItemSummary::pending(id)).collect();
        self.set_going(
            Plan { batch, budget, routing: self.temporal.routing.clone() },
            &items,
            |_| true,
        )
        .await
    }

    pub(super) async fn batch(&mut self, id: &str) -> Result<BatchState> {
        // In this order, a batch that ends meanwhile is not taken for a stopped one.
        let is_live = matches!(self.temporal.presence(id).await?, Presence::Open | Presence::Held);
        let mut board = match self.boards.remove(id) {
            Some(board) => board,
            None => Board::of(Plan::read(&self.bucket, id).await?),
        };
        board.catch_up(&self.bucket).await?;
        let board = self.boards.entry(id.to_owned()).or_insert(board);
        let mut state = board.state(is_live);
        if is_live && state.items.iter().all(|item| item.stage != Stage::Running) {
            let queue = &board.plan.routing.queue;
            state.hindrance = self.temporal.store_mismatch(queue, &self.bucket).await?;
        }
        Ok(state)
    }

    pub(super) async fn resume_batch(
        &mut self,
        id: &str,
        (budget, parallel): (Allowance, Option<usize>),
        retries_failed: bool,
        terms: Box<Terms>,
    ) -> Result<Vec<String>> {
        let BatchState { is_live, items, .. } = self.batch(id).await?;
        ensure!(!is_live, "batch {id} is running: `dip cancel {id}` stops it");
        let mut plan = self.boards.remove(id).context("no such batch")?.plan;
        self.ensure_shared(&plan.routing.queue).await?;
        plan.budget = budget.or(plan.budget);
        plan.batch.parallel = parallel.unwrap_or(plan.batch.parallel);
        plan.batch.stand_in = terms.options.stand_in;
        let is_chosen = |item: &ItemSummary| {
            !item.stage.has_ended() || (retries_failed && item.stage == Stage::Failed)
        };
        plan.batch.notify = terms.options.notify.clone().or(plan.batch.notify);
        let (bucket, terms) = (&self.bucket, &terms);
        let chosen = (0..).zip(&items).filter(|(_, item)| is_chosen(item));
        let told = stream::iter(chosen).map(|(index, item)| async move {
            let mut inbox = Inbox::read(bucket, &run_id(id, index)).await?;
            // One that waits would only be asked again.
            let is_needed = item.stage != Stage::Waiting || terms.options.stand_in.is_some();
            while is_needed
                && !inbox
                    .send(Message::Resume { terms: terms.clone(), has_own_budget: false })
                    .await?
            {}
            anyhow::Ok(())
        });
        told.buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        self.set_going(plan, &items, is_chosen).await
    }

    pub(super) async fn cancel_batch(&self, id: &str) -> Result<()> {
        ensure!(self.temporal.presence(id).await? != Presence::Closed, "batch {id} is not running");
        self.temporal.cancel_batch(id).await
    }

    async fn set_going(
        &self,
        plan: Plan,
        items: &[ItemSummary],
        is_chosen: impl Fn(&ItemSummary) -> bool,
    ) -> Result<Vec<String>> {
        plan.store(&self.bucket).await?;
        let mut spent = Spend::default();
        items.iter().for_each(|item| spent += item.spend);
        let mut queue: Vec<_> = (0..).zip(items).filter(|(_, item)| is_chosen(item)).collect();
        queue.sort_by_key(|(_, item)| item.stage == Stage::Pending);
        let Plan { batch, budget, routing } = plan;
        let ledger = Ledger {
            batch: batch.id,
            routing: routing.clone(),
            parallel: batch.parallel,
            purse: Purse::new(budget, spent),
            queue: queue.into_iter().map(|(index, item)| (index, item.spend.into())).collect(),
            notifies: batch.notify.is_some(),
            ..Ledger::default()
        };
        self.temporal.start_batch(ledger).await?;
        self.warnings(&routing.queue).await
    }

    async fn store_items(&mut self) -> Result<()> {
        let items = std::mem::take(&mut self.items);
        let stored = stream::iter(&items).map(|order| Inbox::create(&self.bucket, order));
        stored.buffer_unordered(AT_ONCE).try_collect().await
    }
}

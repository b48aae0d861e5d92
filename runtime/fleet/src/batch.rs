//! `batches/ID`: a batch's plan, and the latest word of each item, so that nobody need read every item's log.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use dip::fleet::{BatchPlan, BatchState};
use dip_engine::{Allowance, Spend};
use dip_history::Manifest;
use dip_history::batch::{ItemSummary, Stage};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use crate::bucket::{AT_ONCE, Bucket, numbered};
use crate::inbox::{Order, Routing};
use crate::log::Log;

/// `plans/N`. A resume may add another, with a new budget, and the last one holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub batch: BatchPlan,
    pub budget: Allowance,
    pub routing: Routing,
}

/// The items of a batch, as they were when last looked at.
pub struct Board {
    pub plan: Plan,
    /// By index, with the length that the item's log had.
    items: BTreeMap<usize, (usize, ItemSummary)>,
}

/// Millionths of a dollar, and tokens: what a budget counts, in few bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent(u64, u64);

impl Plan {
    pub async fn find(bucket: &Bucket, id: &str) -> Result<Option<Self>> {
        let last = bucket.sequence(&format!("batches/{id}/plans"), 0).await?.pop();
        last.map(|it| crate::decode(&it))
            .transpose()
            .with_context(|| format!("cannot read batch {id}"))
    }

    pub async fn read(bucket: &Bucket, id: &str) -> Result<Self> {
        Self::find(bucket, id).await?.with_context(|| format!("the store has no batch {id}"))
    }

    pub async fn store(&self, bucket: &Bucket) -> Result<()> {
        let folder = format!("batches/{}/plans", self.batch.id);
        let key = numbered(&folder, bucket.list(&folder).await?.len());
        ensure!(bucket.create(&key, crate::encode(self)?).await?, "someone else is resuming it");
        Ok(())
    }
}

impl Board {
    pub fn of(plan: Plan) -> Self {
        Self { plan, items: BTreeMap::new() }
    }

    pub async fn catch_up(&mut self, bucket: &Bucket) -> Result<()> {
        let (folder, mut latest) =
            (format!("batches/{}/items", self.plan.batch.id), BTreeMap::new());
        let numbers = |name: &String| {
            let (index, length) = name.split_once('-')?;
            Some((index.parse::<usize>().ok()?, length.parse::<usize>().ok()?))
        };
        for (index, length) in bucket.list(&folder).await?.iter().filter_map(numbers) {
            let known = latest.entry(index).or_insert(length);
            *known = length.max(*known);
        }
        latest.retain(|index, length| {
            self.items.get(index).is_none_or(|(known, _)| *known < *length)
        });
        let folder = &folder;
        let read = stream::iter(latest).map(|(index, length)| async move {
            let key = format!("{folder}/{index}-{length}");
            let object = bucket.get(&key).await?.with_context(|| format!("`{key}` is gone"))?;
            anyhow::Ok((index, (length, crate::decode(&object)?)))
        });
        self.items.extend(read.buffer_unordered(AT_ONCE).try_collect::<Vec<_>>().await?);
        Ok(())
    }

    pub fn state(&self, is_live: bool) -> BatchState {
        let known = |(index, id): (usize, &String)| match self.items.get(&index) {
            Some((_, item)) => item.clone(),
            None => ItemSummary::pending(id),
        };
        let mut items: Vec<_> = self.plan.batch.items.iter().enumerate().map(known).collect();
        for item in items.iter_mut().filter(|item| item.stage == Stage::Running && !is_live) {
            (item.stage, item.status) = (Stage::Stopped, "stopped".to_owned());
        }
        let (plan, budget) = (self.plan.batch.clone(), self.plan.budget);
        BatchState { plan, budget, is_live, items, hindrance: None }
    }
}

/// Tells an item's batch how far its log has got. `stage` is for a run whose last leg has not ended.
pub async fn post(bucket: &Bucket, order: &Order, log: &Log, stage: Stage) -> Result<()> {
    let Some(item) = order.item.as_ref().filter(|_| log.length() > 0) else { return Ok(()) };
    let ending = log.state.ending.as_ref().map(|ending| ending.summary.clone());
    let summary = ending.unwrap_or_else(|| unended(order, log, stage));
    let key = format!("batches/{}/items/{}-{}", item.batch, item.index, log.length());
    Ok(bucket.create(&key, crate::encode(&summary)?).await.map(drop)?)
}

pub fn unended(order: &Order, log: &Log, stage: Stage) -> ItemSummary {
    let (manifest, spend) = (&order.manifest, log.state.spend);
    ItemSummary {
        run_id: Some(manifest.id.clone()),
        status: if stage == Stage::Running { "running" } else { "stopped" }.to_owned(),
        stage,
        cost_usd: spend.cost_usd,
        spend,
        ..ItemSummary::pending(item_id(manifest))
    }
}

pub fn item_id(manifest: &Manifest) -> &str {
    manifest.batch.as_ref().map_or(&manifest.id, |member| &member.item)
}

impl From<Spend> for Spent {
    fn from(spend: Spend) -> Self {
        Self(spend.micro_usd(), spend.tokens())
    }
}

impl From<Spent> for Spend {
    fn from(Spent(micro_usd, input_tokens): Spent) -> Self {
        Self { cost_usd: micro_usd as f64 / 1e6, input_tokens, ..Self::default() }
    }
}

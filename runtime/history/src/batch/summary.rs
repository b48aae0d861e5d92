//! A batch at a glance, as data: what `--format json` prints.

use std::fmt;
use std::path::PathBuf;

use dip_engine::{Allowance, Cause, Limit, Millis, RunEnd, Spend, Trouble};
use dip_ir::Text;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Purse;
use crate::History;
use crate::text::glimpse;

const MESSAGE_CHARS: usize = 200;

#[derive(Clone, Debug, Serialize)]
pub struct BatchSummary {
    pub version: u32,
    pub batch_id: String,
    pub workflow: String,
    pub status: BatchStatus,
    pub started_at: Timestamp,
    pub counts: Counts,
    pub spend: Spend,
    pub budget: Allowance,
    pub items: Vec<ItemSummary>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BatchStatus {
    Running,
    /// Every item succeeded.
    Success,
    /// Every item has ended, and some failed.
    Fail,
    /// Every item that has not ended waits for a person.
    PausedGate,
    PausedBilling,
    BudgetExceeded,
    /// By a signal, a crash, a rejected key or an outage.
    Stopped,
}

/// Small, and stored as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ItemSummary {
    pub id: String,
    /// `None` until its run has begun.
    pub run_id: Option<String>,
    /// Its run's, or `pending`.
    pub status: String,
    pub stage: Stage,
    pub cost_usd: f64,
    pub branch: Option<String>,
    /// Where that branch is, if not in the working directory's repository.
    pub repository: Option<PathBuf>,
    pub spend: Spend,
    pub elapsed_ms: Millis,
    /// Where it stopped, or where it is.
    pub node: Option<Text>,
    pub cause: Option<Cause>,
    pub limit: Option<Limit>,
    /// Why it stopped or could not start, on one line.
    pub message: Option<String>,
    /// When the first gate that it waits at times out.
    pub deadline: Option<Millis>,
    /// Each as `provider/model`.
    pub models: Vec<String>,
}

/// What an item means for its batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Pending,
    Running,
    /// For a person.
    Waiting,
    /// Through no fault of its work. The batch's resume takes it up.
    Stopped,
    Succeeded,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub succeeded: usize,
    pub failed: usize,
    pub waiting: usize,
    pub running: usize,
    pub stopped: usize,
    pub pending: usize,
}

impl BatchSummary {
    pub fn of(
        batch_id: &str,
        workflow: &str,
        started_at: Timestamp,
        budget: Allowance,
        is_live: bool,
        items: Vec<ItemSummary>,
    ) -> Self {
        let (mut counts, mut spend) = (Counts::default(), Spend::default());
        for item in &items {
            counts.add(item.stage);
            spend += item.spend;
        }
        let has_work = counts.stopped + counts.pending > 0;
        let lacks_credit = items.iter().any(|item| item.cause == Some(Cause::Billing));
        let status = match () {
            () if is_live || counts.running > 0 => BatchStatus::Running,
            () if has_work && !Purse::new(budget, spend).can_lend() => BatchStatus::BudgetExceeded,
            () if lacks_credit => BatchStatus::PausedBilling,
            () if has_work => BatchStatus::Stopped,
            () if counts.waiting > 0 => BatchStatus::PausedGate,
            () if counts.failed > 0 => BatchStatus::Fail,
            () => BatchStatus::Success,
        };
        let (batch_id, workflow) = (batch_id.to_owned(), workflow.to_owned());
        Self { version: 1, batch_id, workflow, status, started_at, counts, spend, budget, items }
    }
}

impl BatchStatus {
    /// Every item has ended.
    pub fn is_over(self) -> bool {
        matches!(self, Self::Success | Self::Fail)
    }
}

impl fmt::Display for BatchStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl ItemSummary {
    pub fn pending(id: &str) -> Self {
        Self { id: id.to_owned(), status: "pending".to_owned(), ..Self::default() }
    }

    /// A [`History::recent`] is enough.
    pub fn of(id: &str, history: &History) -> Self {
        let (run, view, manifest) = (history.summary(), &history.view, &history.run.manifest);
        let (halt, culprit) = (view.halt(), view.culprit());
        let at = culprit.or(view.running().last()).map(|visit| &visit.node);
        let error = culprit.filter(|_| halt.is_some_and(|it| it.cause == Cause::NodeFailed));
        let told = halt.filter(|halt| halt.cause != Cause::Unanswered).map(|halt| &*halt.message);
        let message = error.and_then(|visit| visit.error()).or(told);
        Self {
            id: id.to_owned(),
            run_id: Some(run.run_id.to_owned()),
            stage: match &view.end {
                Some(end) => Stage::after(end),
                None if history.is_live => Stage::Running,
                None => Stage::Stopped,
            },
            cost_usd: run.spend.cost_usd,
            spend: run.spend,
            elapsed_ms: run.elapsed_ms,
            node: at.or(halt.map(|halt| &halt.node)).cloned(),
            cause: halt.map(|halt| halt.cause),
            limit: halt.and_then(|halt| halt.limit),
            message: message.map(|message| glimpse(message, MESSAGE_CHARS)),
            deadline: view.parked_gates().filter_map(|(_, asked)| asked.deadline).min(),
            models: run.models.keys().cloned().collect(),
            branch: run.branch,
            repository: Some(manifest.repository().to_owned()).filter(|it| it != manifest.home()),
            status: run.status,
        }
    }

    /// Its status for people. A run that was interrupted, or met an outage, has ended as `fail`, and one that
    /// could not go on with its answer is still `paused_gate`.
    pub fn word(&self) -> &str {
        match (self.stage, &*self.status) {
            (Stage::Stopped, "fail" | "paused_gate") => "stopped",
            (_, status) => status,
        }
    }

    /// It has used its allowance, and goes on with another.
    pub fn wants_more(&self) -> bool {
        self.limit == Some(Limit::Allowance)
    }

    /// It met a rejected key, an unknown model, no credit or an outage, as every other item would.
    pub fn stops_the_batch(&self) -> bool {
        self.stage == Stage::Stopped
            && self.cause.is_some_and(|cause| cause.trouble() == Some(Trouble::NotReady))
    }
}

impl Stage {
    pub fn after(end: &RunEnd) -> Self {
        let Some(halt) = end.halt.as_ref().filter(|_| !end.status.is_success()) else {
            return if end.status.is_success() { Self::Succeeded } else { Self::Failed };
        };
        match halt.cause {
            Cause::Unanswered => Self::Waiting,
            Cause::Interrupted => Self::Stopped,
            _ if halt.limit == Some(Limit::Allowance) => Self::Stopped,
            cause if cause.trouble() == Some(Trouble::NotReady) => Self::Stopped,
            _ => Self::Failed,
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

impl Counts {
    pub fn add(&mut self, stage: Stage) {
        *match stage {
            Stage::Pending => &mut self.pending,
            Stage::Running => &mut self.running,
            Stage::Waiting => &mut self.waiting,
            Stage::Stopped => &mut self.stopped,
            Stage::Succeeded => &mut self.succeeded,
            Stage::Failed => &mut self.failed,
        } += 1;
    }
}

impl fmt::Display for Counts {
    /// "7 succeeded, 1 failed, 2 pending".
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = [
            (self.succeeded, "succeeded"),
            (self.failed, "failed"),
            (self.waiting, "waiting"),
            (self.running, "running"),
            (self.stopped, "stopped"),
            (self.pending, "pending"),
        ];
        let parts = named.iter().filter(|(count, _)| *count > 0);
        let parts: Vec<_> = parts.map(|(count, word)| format!("{count} {word}")).collect();
        f.write_str(&parts.join(", "))
    }
}

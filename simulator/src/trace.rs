//! Where a run went, read from its records. A real run and a simulated one read alike.

use std::collections::BTreeMap;

use dip_convert::picture::Route;
use dip_engine::visits::{Visit, VisitLog};
use dip_engine::{Cause, Halt, Millis, Move, Record, RunEnd, RunStatus};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Each node is followed by its branches or its child, in declared order, however they ran in time.
    pub visits: Vec<Visit>,
    /// `None` if the records stop before the run does.
    pub end: Option<RunEnd>,
    pub started_at: Millis,
    pub ended_at: Millis,
}

/// How a run ended, in the words of test files and events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Success,
    ValidationOverridden,
    DeadEnd,
    Fail,
}

impl Trace {
    pub fn of<'r>(records: impl IntoIterator<Item = &'r Record>) -> Self {
        let mut log = VisitLog::default();
        records.into_iter().for_each(|record| log.apply(record));
        let visits = log.outline().into_iter().cloned().collect();
        Self { visits, end: log.end, started_at: log.started_at, ended_at: log.clock.at }
    }

    /// The visits that are on the path.
    pub fn steps(&self) -> impl Iterator<Item = &Visit> {
        self.visits.iter().filter(|visit| !visit.reopens)
    }

    pub fn path(&self) -> Vec<&str> {
        self.steps().map(|visit| &*visit.node).collect()
    }

    /// Each node counts once.
    pub fn nodes_visited(&self) -> usize {
        self.steps().map(|visit| &visit.node).collect::<FxHashSet<_>>().len()
    }

    pub fn moves(&self) -> impl Iterator<Item = &Move> {
        self.visits.iter().flat_map(|visit| &visit.moves)
    }

    pub fn halt(&self) -> Option<&Halt> {
        self.end.as_ref()?.halt.as_ref()
    }

    /// What to mark on a picture. A node that ends the run counts as failed, although it may only
    /// have had nowhere to go.
    pub fn drawn(&self) -> Route {
        let mut route = drawn("", &self.visits);
        let has_failed = self.end.as_ref().is_some_and(|end| end.status == RunStatus::Fail);
        route.failed.extend(self.halt().filter(|_| has_failed).map(|halt| halt.node.to_string()));
        route
    }

    pub fn is_abandoned(&self) -> bool {
        self.halt().is_some_and(|halt| halt.cause == Cause::Abandoned)
    }

    pub fn verdict(&self) -> Verdict {
        match self.end.as_ref().map(|end| end.status) {
            Some(RunStatus::Success) => Verdict::Success,
            Some(RunStatus::ValidationOverridden) => Verdict::ValidationOverridden,
            _ if self.halt().is_some_and(|halt| halt.cause == Cause::DeadEnd) => Verdict::DeadEnd,
            _ => Verdict::Fail,
        }
    }
}

impl Verdict {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Success | Self::ValidationOverridden)
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What to mark on a picture of the workflow whose nodes' names begin with `scope`.
pub fn drawn<'v, T: 'v>(scope: &str, visits: impl IntoIterator<Item = &'v Visit<T>>) -> Route {
    let visits = Vec::from_iter(visits);
    let local = |name: &str| name.strip_prefix(scope).unwrap_or(name).to_owned();
    let last: BTreeMap<_, _> =
        visits.iter().map(|visit| (&visit.node, visit.has_failed())).collect();
    let steps = visits.iter().flat_map(|visit| &visit.moves);
    Route {
        visits: visits
            .iter()
            .filter(|visit| !visit.reopens)
            .map(|visit| local(&visit.node))
            .collect(),
        steps: steps.map(|step| (local(&step.from), local(&step.to))).collect(),
        failed: last
            .into_iter()
            .filter(|(_, failed)| *failed)
            .map(|(node, _)| local(node))
            .collect(),
    }
}

//! Where a run went, read from its records. A real run and a simulated one read alike.

use dip_engine::{
    Cause, Ending, Event, Halt, Id, Millis, Move, Outcome, ROOT, Record, RunEnd, RunStatus, Status,
};
use dip_ir::{NodeKind, Text};
use rustc_hash::{FxHashMap, FxHashSet};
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

#[derive(Clone, Debug)]
pub struct Visit {
    pub task: Id,
    pub frame: Id,
    /// Scoped.
    pub node: Text,
    pub kind: NodeKind,
    /// How many branches and children stand around it.
    pub depth: usize,
    /// A parallel node that only takes the new result of one branch. This is not on the path.
    pub reopens: bool,
    pub started_at: Millis,
    pub ended_at: Millis,
    pub outcome: Option<Outcome>,
    /// Every move up to the next visit of its frame. A goal gate can add a second.
    pub moves: Vec<Move>,
    /// Its frame went no further.
    pub halt: Option<Halt>,
    /// Its frame went on from it, or ended well.
    pub is_left: bool,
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
        let mut trace = Self::default();
        let mut frames = FxHashMap::<Id, Vec<Visit>>::default();
        let mut children = FxHashMap::<Id, Vec<Id>>::default();
        for Record { seq, at, event } in records {
            trace.ended_at = *at;
            let mut latest = |frame: &Id, change: &mut dyn FnMut(&mut Visit)| {
                frames.get_mut(frame).and_then(|visits| visits.last_mut()).map(change)
            };
            match event {
                Event::RunStarted { .. } => trace.started_at = *at,
                Event::RunResumed { .. } => trace.end = None,
                Event::RunEnded(end) => trace.end = Some(end.clone()),
                Event::FrameStarted(opening) => {
                    latest(&opening.parent, &mut |it| {
                        children.entry(it.task).or_default().push(*seq)
                    });
                }
                Event::FrameEnded { frame, ending: Ending::Halt(halt) } => {
                    latest(frame, &mut |it| it.halt = Some(halt.clone()));
                }
                Event::FrameEnded { frame, .. } => _ = latest(frame, &mut |it| it.is_left = true),
                Event::NodeFinished(finish) => {
                    latest(&finish.frame, &mut |it| {
                        (it.outcome, it.ended_at) = (Some(finish.outcome.clone()), *at);
                    });
                }
                Event::Moved(step) => {
                    _ = latest(&step.frame, &mut |it| it.moves.push((**step).clone()))
                }
                Event::NodeStarted { frame, node, kind, reopens, .. } => {
                    latest(frame, &mut |it| it.is_left = true);
                    frames.entry(*frame).or_default().push(Visit {
                        task: *seq,
                        frame: *frame,
                        node: node.clone(),
                        kind: *kind,
                        depth: 0,
                        reopens: reopens.is_some(),
                        started_at: *at,
                        ended_at: *at,
                        outcome: None,
                        moves: Vec::new(),
                        halt: None,
                        is_left: false,
                    });
                }
                _ => {}
            }
        }

        let mut visits_of = |frame| frames.remove(&frame).unwrap_or_default().into_iter().rev();
        let mut pending: Vec<Visit> = visits_of(ROOT).collect();
        while let Some(visit) = pending.pop() {
            for frame in children.remove(&visit.task).unwrap_or_default().into_iter().rev() {
                pending.extend(visits_of(frame).map(|it| Visit { depth: visit.depth + 1, ..it }));
            }
            trace.visits.push(visit);
        }
        trace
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

impl Visit {
    /// A visit that never finished has failed.
    pub fn status(&self) -> Status {
        self.outcome.as_ref().map_or(Status::Fail, |outcome| outcome.status)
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

//! One time that a run was at a node.

use dip_ir::{NodeKind, Text};
use serde::{Deserialize, Serialize};

use crate::{Halt, Id, Millis, Move, Outcome, Spend, Status};

/// `T` is whatever else a reader keeps of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visit<T = ()> {
    /// The `seq` of the record that started it.
    pub task: Id,
    pub frame: Id,
    /// Scoped, as in `Child/Node`.
    pub node: Text,
    pub kind: NodeKind,
    /// Which visit to this node it is, from 1.
    pub number: usize,
    pub attempt: u32,
    /// How many branches and children stand around it.
    pub depth: usize,
    /// A parallel node that only takes the new result of one branch. This is not on the path.
    pub reopens: bool,
    pub started_at: Millis,
    pub ended_at: Option<Millis>,
    pub standing: Standing,
    /// Its own, without that of its branches or its child workflow.
    pub spend: Spend,
    /// The frames that it opened.
    pub children: Vec<Id>,
    /// Where the run went next. A goal gate may add a second move.
    pub moves: Vec<Move>,
    /// Its frame went no further.
    pub halt: Option<Halt>,
    /// Its frame went on from it, or ended well.
    pub is_left: bool,
    pub transcript: T,
    /// The time for which the run was down, between a stop and a resume.
    pub(super) paused: Millis,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    Running,
    Finished(Outcome),
    /// Its frame ended under it: it could not run, or a timeout or a manager stopped it.
    Halted(Halt),
    /// The run stopped. A resume goes on with this visit.
    Stopped,
}

impl<T> Visit<T> {
    pub fn is_running(&self) -> bool {
        self.standing == Standing::Running
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        if let Standing::Finished(outcome) = &self.standing { Some(outcome) } else { None }
    }

    /// A visit that never finished has failed.
    pub fn result(&self) -> Status {
        self.outcome().map_or(Status::Fail, |outcome| outcome.status)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.standing, Standing::Halted(_))
            || self.outcome().is_some_and(|outcome| outcome.status != Status::Success)
    }

    /// `running`, `success`, `retry`, `fail` or `stopped`.
    pub fn status(&self) -> &'static str {
        match &self.standing {
            Standing::Running => "running",
            Standing::Finished(outcome) => outcome.status.word(),
            Standing::Halted(_) => "fail",
            Standing::Stopped => "stopped",
        }
    }

    /// Why it did not succeed.
    pub fn error(&self) -> Option<&str> {
        match &self.standing {
            Standing::Finished(outcome) => outcome.error.as_deref(),
            Standing::Halted(halt) => Some(&halt.message),
            Standing::Running | Standing::Stopped => None,
        }
    }

    /// `now` counts only for a visit that has not ended.
    pub fn elapsed(&self, now: Millis) -> Millis {
        self.ended_at.unwrap_or(now).saturating_sub(self.started_at).saturating_sub(self.paused)
    }

    /// A value that it wrote to the context, unless that is empty.
    pub fn wrote(&self, key: &str) -> Option<&str> {
        self.outcome()?.updates.get(key).map(|value| &**value).filter(|value| !value.is_empty())
    }

    pub(super) fn stand(&mut self, standing: Standing, at: Millis) {
        self.standing = standing;
        self.paused += self.ended_at.map_or(0, |ended| at.saturating_sub(ended));
        self.ended_at = (!self.is_running()).then_some(at);
    }
}

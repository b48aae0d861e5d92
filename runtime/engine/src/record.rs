//! The records of a run. They are stored, so a field once written keeps its name and meaning.
//!
//! Nodes go by their scoped names, such as `Child/Node`.

use std::collections::BTreeMap;
use std::fmt;

use dip_ir::{NodeKind, Text};
use serde::{Deserialize, Serialize};

use crate::lineage::{EdgeStatus, Fingerprint, Finished, Spawned};
use crate::{
    Actor, Cause, Detail, Fixed, Id, Millis, Notice, Outcome, Setup, Spend, Worktree, is_default,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Counts from 1.
    pub seq: u64,
    pub at: Millis,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    RunStarted {
        workflow: String,
        setup: Box<Setup>,
    },
    RunResumed {
        setup: Box<Setup>,
    },
    /// Nothing more starts. The run ends like this once the work in flight has returned.
    RunStopping(RunEnd),
    RunEnded(RunEnd),

    /// The frame's id is this record's `seq`.
    FrameStarted(Box<Opening>),
    /// A resumed run takes the frame up again, as a new execution, even if it had ended.
    FrameContinued {
        frame: Id,
    },
    /// The frame ends like this once its work in flight has returned.
    FrameStopping {
        frame: Id,
        halt: Halt,
    },
    FrameEnded {
        frame: Id,
        ending: Ending,
    },

    /// The task's id is this record's `seq`.
    NodeStarted {
        frame: Id,
        node: Text,
        kind: NodeKind,
        /// Counts from 1, and rises with each retry.
        attempt: u32,
        /// This is no new visit to a parallel node: one of its branches was entered from outside.
        #[serde(default, skip_serializing_if = "is_default")]
        reopens: Option<Reopening>,
    },
    NodeFinished(Box<Finish>),
    Moved(Box<Move>),
    /// A manager looked at its child.
    Polled {
        frame: Id,
        node: Text,
        cycles: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        steer: BTreeMap<String, String>,
    },

    /// The session's execution id is this record's `seq`.
    SessionStarted {
        frame: Id,
        task: Id,
        node: Text,
        session: String,
        brief: Text,
        fingerprint: Box<Fingerprint>,
        /// The execution that this one retries or continues.
        #[serde(default, skip_serializing_if = "is_default")]
        replaces: Option<Id>,
    },
    SessionEnded {
        execution: Id,
        status: EdgeStatus,
        summary: String,
    },
    /// A piece of a task that is done and paid for.
    Worked {
        frame: Id,
        task: Id,
        node: Text,
        /// The session that did it, else the frame's own execution.
        execution: Id,
        #[serde(default, skip_serializing_if = "is_default")]
        model: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        spend: Spend,
        /// The handler's own account, from which it can continue.
        detail: Detail,
    },
    Noticed {
        node: Text,
        notice: Notice,
    },

    DelegationSpawned(Box<Spawned>),
    DelegationFinished(Box<Finished>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunEnd {
    pub status: RunStatus,
    /// Why, unless the run succeeded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub halt: Option<Halt>,
}

impl RunEnd {
    pub fn is_resumable(&self) -> bool {
        self.halt.as_ref().is_some_and(|halt| halt.cause != Cause::Abandoned)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Success,
    ValidationOverridden,
    Fail,
    BudgetExceeded,
    PausedBilling,
    PausedGate,
}

impl RunStatus {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Success | Self::ValidationOverridden)
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The start of a branch or of a child workflow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    pub parent: Id,
    /// The parallel, subgraph or manager node.
    pub node: Text,
    pub role: Role,
    /// The first node to run.
    pub start: Text,
    /// The `graph.params.*` and `inputs.*` keys that a child is given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub arguments: BTreeMap<String, Fixed>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub worktree: Option<Worktree>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Role {
    Root,
    /// `fork` and `target` are not scoped.
    Branch {
        fork: Text,
        position: usize,
        target: Text,
    },
    Subgraph {
        reference: String,
    },
    ManagerChild {
        reference: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reopening {
    pub position: usize,
    pub start: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ending {
    Success,
    /// A branch left its path.
    Exit {
        to: Text,
    },
    Halt(Halt),
}

/// Why a frame or a run went no further.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub cause: Cause,
    pub node: Text,
    pub message: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub guards: Vec<Tried>,
    /// The budget that was breached.
    #[serde(default, skip_serializing_if = "is_default")]
    pub limit: Option<Limit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Tokens,
    Cost,
    WallTime,
    Stall,
    /// A loop that goes nowhere.
    Laps,
    /// The run's share of its batch's budget.
    Allowance,
}

impl Halt {
    pub fn new(cause: Cause, node: Text, message: impl Into<String>) -> Self {
        Self { cause, node, message: message.into(), guards: Vec::new(), limit: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finish {
    pub frame: Id,
    pub task: Id,
    pub node: Text,
    pub outcome: Outcome,
    /// An agent has been shown `human_response`, which is used once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub used_answer: bool,
    /// For a parallel node, where its first exiting branch went.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exit: Option<Text>,
    /// The digest under which a `memoize` node's success is kept.
    #[serde(default, skip_serializing_if = "is_default")]
    pub memo: Option<String>,
}

/// A routing decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub frame: Id,
    /// For the reasons that begin with `Gate`, the goal gate.
    pub from: Text,
    pub to: Text,
    pub reason: Reason,
    /// The edge's position among the workflow's written edges.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edge: Option<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub guards: Vec<Tried>,
    /// The move goes round a loop, for the nth time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restart: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub delay_ms: Millis,
    #[serde(default, skip_serializing_if = "is_default")]
    pub overridden: Option<Override>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub abandons: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Condition,
    Label,
    /// The only unguarded edge, or the heaviest.
    Weight,
    /// Among unguarded edges of one weight, the first target by name.
    Lexical,
    /// The implicit edge to a `fan_in`.
    Join,
    Else,
    Fallback,
    OnFailure,
    Retry,
    BranchExit,
    GateRetry,
    GateRecheck,
    GateFallback,
}

impl Move {
    /// No guard, label or fallback had a say in it.
    pub fn is_obvious(&self) -> bool {
        matches!(self.reason, Reason::Weight | Reason::Join) && self.guards.is_empty()
    }

    /// Completes "the run went there ...".
    pub fn explanation(&self) -> String {
        let mut text = match self.guards.iter().find(|tried| tried.held) {
            Some(tried) if self.reason == Reason::Condition => {
                format!("as `{}` holds", tried.guard)
            }
            _ => self.reason.explanation().to_owned(),
        };
        text.extend(self.restart.map(|count| format!(" (restart {count})")));
        text.extend(self.overridden.as_ref().map(|_| ", overriding the checks before it"));
        text
    }
}

impl Reason {
    fn explanation(self) -> &'static str {
        match self {
            Self::Condition => "as its guard holds",
            Self::Label => "as it was chosen",
            Self::Weight => "by an unguarded edge",
            Self::Lexical => "as the first by name of several unguarded edges",
            Self::Join => "to join",
            Self::Else => "by `else`",
            Self::Fallback => "by the node's fallback",
            Self::OnFailure => "by `on_failure`",
            Self::Retry => "to retry",
            Self::BranchExit => "as a branch left for it",
            Self::GateRetry => "to retry an unmet goal gate",
            Self::GateRecheck => "to check a goal gate again",
            Self::GateFallback => "as a goal gate is out of retries",
        }
    }
}

/// A guard that was evaluated, with the start of each value that it read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tried {
    pub to: Text,
    pub guard: Text,
    pub held: bool,
    /// `None` for a key that was never set.
    pub saw: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub label: Text,
    pub actor: Actor,
    /// The failed goal gates that a person thereby accepts.
    pub gates: Vec<Text>,
}

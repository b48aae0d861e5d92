//! What a handler can say of a node besides its result. All of it is stored, under these names.

use serde::{Deserialize, Serialize};

use crate::{Millis, Question};

/// Something odd that does not itself decide the outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub kind: NoticeKind,
    pub message: String,
}

/// Also the type of the event that reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    AutoStatusMissing,
    JailDegraded,
    LlmFailover,
    LlmRetry,
    NodeCostLimitExceeded,
    NodeMemoReplayed,
    NodeNoProgressDetected,
    ToolMarkerMissing,
    ToolOutputTruncated,
    ToolRouteMissing,
    /// Also what any unknown word means.
    #[serde(other)]
    Warning,
}

/// The failures that have one usual cure, or that routing treats in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// A command outlived its timeout, so its output is partial.
    TimedOut,
    Exited(i32),
    NoMarker,
    NoRoute,
    TurnLimit,
    /// An agent finished without saying how it went.
    NoVerdict,
}

/// A piece of a task that is done, as its handler tells of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Detail {
    Asked {
        question: Box<Question>,
    },
    /// The run stopped at the gate, whose time runs on.
    Parked {
        deadline: Option<Millis>,
    },
    /// What a model said in a person's place.
    Autopilot {
        reply: String,
    },
    /// In the handler's own terms, which the engine does not know: an agent's turn, for one.
    #[serde(untagged)]
    Own(serde_json::Value),
}

impl std::fmt::Display for NoticeKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

//! The three kinds of trouble, and the causes of each.

use serde::{Deserialize, Serialize};

use crate::RunStatus;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    /// The workflow's own routes decide what follows.
    WorkFailed,
    /// The run stops with everything kept, and a resume goes on.
    NotReady,
    /// What the files show is refused before the start. The rest stops the run when it comes to light.
    CannotWork,
}

/// What the world lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// A key is missing or was rejected.
    Key,
    /// The provider does not have the model.
    Model,
    Credit,
    /// A service has stayed out of reach.
    Outage,
    /// A gate has nobody to ask.
    Answer,
}

/// Why a frame or a run went no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The node could not be run.
    Fatal,
    /// The node failed, and nothing routes its failure.
    NodeFailed,
    NoEdgeMatches,
    /// The node has no edge at all.
    DeadEnd,
    RetriesExhausted,
    RestartLimit,
    GateUnmet,
    /// A person chose to abandon or reject.
    Abandoned,
    BranchTimeout,
    StopCondition,
    MaxCycles,
    Budget,
    Billing,
    Interrupted,
    KeyRejected,
    UnknownModel,
    Outage,
    Unanswered,
}

impl Cause {
    /// `None` for a stop that was asked for: by a person, a budget or a manager.
    pub fn trouble(self) -> Option<Trouble> {
        match self {
            Self::Fatal => Some(Trouble::CannotWork),
            Self::Billing
            | Self::KeyRejected
            | Self::UnknownModel
            | Self::Outage
            | Self::Unanswered => Some(Trouble::NotReady),
            Self::NodeFailed
            | Self::NoEdgeMatches
            | Self::DeadEnd
            | Self::RetriesExhausted
            | Self::RestartLimit
            | Self::GateUnmet
            | Self::BranchTimeout
            | Self::MaxCycles => Some(Trouble::WorkFailed),
            Self::Abandoned | Self::StopCondition | Self::Budget | Self::Interrupted => None,
        }
    }

    /// It is no result for a caller or a join to route. Each frame passes it outwards once its other children have ended.
    pub fn stops_the_run(self) -> bool {
        matches!(self.trouble(), Some(Trouble::NotReady | Trouble::CannotWork))
    }

    /// The workflow or its work is to blame, so there is something to diagnose.
    pub fn is_failure(self) -> bool {
        matches!(self.trouble(), Some(Trouble::WorkFailed | Trouble::CannotWork))
    }

    /// Of a run that it ends.
    pub(crate) fn status(self) -> RunStatus {
        match self {
            Self::Billing => RunStatus::PausedBilling,
            Self::Unanswered => RunStatus::PausedGate,
            Self::Budget => RunStatus::BudgetExceeded,
            _ => RunStatus::Fail,
        }
    }
}

impl From<Obstacle> for Cause {
    fn from(obstacle: Obstacle) -> Self {
        match obstacle {
            Obstacle::Key => Self::KeyRejected,
            Obstacle::Model => Self::UnknownModel,
            Obstacle::Credit => Self::Billing,
            Obstacle::Outage => Self::Outage,
            Obstacle::Answer => Self::Unanswered,
        }
    }
}

//! What a run is given from outside its workflow.

use std::collections::{BTreeMap, BTreeSet};

use dip_ir::Budget;
use serde::{Deserialize, Serialize};

use crate::{Spend, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub run_id: String,
    /// Decides the jitter of retry delays.
    pub seed: u64,
    /// Already checked. A file or a secret is here as its path.
    pub inputs: BTreeMap<String, String>,
    /// Values that replace those of the workflow's `vars`.
    pub params: BTreeMap<String, String>,
    /// Limits that replace the workflow's own.
    pub budget: Budget,
    /// The run's share of a budget that it has with others. It binds beside the run's own.
    #[serde(skip_serializing_if = "is_default")]
    pub allowance: Allowance,
    /// Keys that are set before the first node.
    #[serde(skip_serializing_if = "is_default")]
    pub context: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub shortcuts: Shortcuts,
    /// The records before this resume are another run's. Agents are shown what they were shown in that one.
    #[serde(skip_serializing_if = "is_default")]
    pub rewinds: bool,
    /// A gate waits until the branches declared before its own have asked all that they will.
    #[serde(skip_serializing_if = "is_default")]
    pub gates_take_turns: bool,
}

/// The most that may be spent in all. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Allowance {
    /// Millionths of a dollar, since a share may be far less than a cent.
    pub micro_usd: Option<u64>,
    pub tokens: Option<u64>,
}

impl Allowance {
    /// The cost and the tokens of a budget.
    pub fn of(budget: Budget) -> Self {
        let micro_usd = budget.cost_cents.map(|cents| cents.saturating_mul(10_000));
        Self { micro_usd, tokens: budget.tokens }
    }

    /// Each of these limits, or the other's where this has none.
    pub fn or(self, other: Self) -> Self {
        Self { micro_usd: self.micro_usd.or(other.micro_usd), tokens: self.tokens.or(other.tokens) }
    }

    pub(crate) fn is_exceeded_by(self, spend: Spend) -> bool {
        self.micro_usd.is_some_and(|limit| spend.micro_usd() > limit)
            || self.tokens.is_some_and(|limit| spend.tokens() > limit)
    }
}

/// What a simulation may leave out. Nodes go by their scoped names, such as `Child/Node`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shortcuts {
    /// Nodes that the engine would run itself, and asks the driver about instead.
    pub handed_over: BTreeSet<String>,
    /// The only nodes whose child workflow is entered. `None` enters every child that resolves.
    pub entered: Option<BTreeSet<String>>,
    /// A fork that has any of these targets runs no other.
    pub branches: BTreeSet<String>,
}

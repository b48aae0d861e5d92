//! What a run is given from outside its workflow.

use std::collections::{BTreeMap, BTreeSet};

use dip_ir::Budget;
use serde::{Deserialize, Serialize};

use crate::is_default;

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

//! The words and params that the compiler and the agent runtime share, each defined once.
//!
//! [`AgentParams`] is the table of an agent's params. `dip-ir` declares the rest of the language's
//! vocabulary with the same two macros, [`words!`] and [`params!`].
//!
//! Invariants: nothing here knows a node, an edge or a run, so a provider's client may depend on it.

mod agent;
pub mod param;
pub mod value;
mod word;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use agent::*;
pub use param::{BadParam, Param, Params};
pub use word::Word;

words! {
    /// How hard a model thinks.
    Effort {
        None = "none",
        Minimal = "minimal",
        Low = "low",
        Medium = "medium",
        High = "high",
        Xhigh = "xhigh",
        Max = "max",
    }
}

words! {
    /// What runs an agent. `auto` becomes one of the others when a run starts.
    #[derive(Default)]
    Backend { #[default] Native = "native" | "codergen", ClaudeCode = "claude-code", Acp = "acp", Auto = "auto" }
}

words! {
    /// Which tools an agent has, from most to fewest.
    #[derive(Default)]
    ToolAccess { #[default] Full = "", ReadOnly = "read-only", None = "none" }
}

impl ToolAccess {
    /// An unknown word takes all tools away, so that a typo cannot leave them on.
    pub fn of(written: &str) -> Self {
        Self::from_word(&written.trim().to_ascii_lowercase()).unwrap_or(Self::None)
    }
}

words! {
    /// The context keys that every session sets, blank where they do not apply.
    SessionKey {
        Turns = "last_turns",
        Cost = "last_cost",
        TurnLimitMessage = "turn_limit_msg",
        TurnBreachClass = "turn_breach_class",
        CostExceeded = "node_cost_exceeded",
        NoProgress = "node_no_progress",
        Episode = "episode_summary",
        Episodes = "episode_summaries",
    }
}

/// Where a limit on cost comes from. Under one, a model with no price counts at its provider's
/// dearest, so that the limit binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CostLimit {
    /// It was written for hosted models, so one at a loopback address stays free.
    Workflow,
    /// Whoever starts the run knows what is at the address, which may be a proxy.
    Flag,
}

/// A provider and a model, as a person names them. Aliases and family references are resolved
/// when a request is sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub provider: String,
    pub model: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not provider/model")]
pub struct BadTarget(String);

impl Target {
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        Self { provider: provider.into(), model: model.into() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

impl std::str::FromStr for Target {
    type Err = BadTarget;

    /// Reads `provider/model`. The model may hold further slashes.
    fn from_str(text: &str) -> Result<Self, BadTarget> {
        match text.split_once('/').map(|(provider, model)| (provider.trim(), model.trim())) {
            Some(("", _) | (_, "")) | None => Err(BadTarget(text.into())),
            Some((provider, model)) => Ok(Self::new(provider, model)),
        }
    }
}

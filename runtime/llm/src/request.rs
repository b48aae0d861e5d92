//! What is asked of a model.

pub use dip_words::{CostLimit, Effort, Target};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Message;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub target: Target,
    /// Tried in order when the target is [not ready](crate::Trouble::NotReady).
    pub fallbacks: Vec<Target>,
    pub system: String,
    /// Neighbours of one role are merged, and empty messages and texts are left out.
    pub messages: Vec<Message>,
    pub tools: Vec<ToolDefinition>,
    /// By default the model's own limit, within what the window leaves.
    pub max_output_tokens: Option<u32>,
    pub effort: Option<Effort>,
    pub format: ResponseFormat,
    pub cost_limit: Option<CostLimit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
}

/// The provider is asked for this format; checking the reply is the caller's job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResponseFormat {
    #[default]
    Text,
    JsonObject,
    JsonSchema(Value),
}

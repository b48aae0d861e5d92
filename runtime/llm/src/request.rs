//! What is asked of a model.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Message;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub target: Target,
    /// Tried in order when the target's account cannot pay.
    pub fallbacks: Vec<Target>,
    pub system: String,
    /// Neighbours of one role are merged, and empty messages and texts are left out.
    pub messages: Vec<Message>,
    pub tools: Vec<ToolDefinition>,
    /// By default 16,384; at Gemini, the model's own limit.
    pub max_output_tokens: Option<u32>,
    pub effort: Option<Effort>,
    pub format: ResponseFormat,
}

/// A provider and a model, as a workflow names them. Aliases and family references are resolved
/// when the request is sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub provider: String,
    pub model: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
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

impl FromStr for Target {
    type Err = String;

    /// Reads `provider/model`. The model may hold further slashes.
    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/').map(|(provider, model)| (provider.trim(), model.trim())) {
            Some(("", _) | (_, "")) | None => Err(format!("`{text}` is not provider/model")),
            Some((provider, model)) => Ok(Self::new(provider, model)),
        }
    }
}

impl FromStr for Effort {
    type Err = serde_json::Error;

    fn from_str(word: &str) -> serde_json::Result<Self> {
        serde_json::from_value(word.into())
    }
}

//! What comes back: events while the model works, then a reply.

use serde::{Deserialize, Serialize};

use crate::message::text_of;
use crate::{Block, Error, Message, Role, Target, ToolCall, Usage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// Who answered: the request's target or one of its fallbacks, resolved.
    pub target: Target,
    /// In the order received.
    pub blocks: Vec<Block>,
    pub finish: Finish,
    pub usage: Usage,
    /// `None` if the model has no price, and no cost limit gives it one.
    pub cost_usd: Option<f64>,
    /// The service did not count the tokens, or the price is that of another model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

/// What an attempt that gave no whole reply may be billed. The fields are as in a [`Reply`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    pub target: Target,
    pub usage: Usage,
    pub cost_usd: Option<f64>,
    pub estimated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    Stop,
    ToolCalls,
    /// Cut at the output limit. Any tool calls in the reply may be incomplete.
    Length,
}

/// Progress, for display. Nothing in it is needed to continue a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Text {
        delta: String,
    },
    Reasoning {
        delta: String,
    },
    /// The model has begun to write a call.
    ToolCall {
        name: String,
    },
    /// The request will be sent after the delay, and the deltas so far are void.
    Retry {
        attempt: u32,
        delay_ms: u64,
        error: Error,
    },
    /// The request goes to the next fallback, and the deltas so far are void.
    Failover {
        from: Target,
        to: Target,
        error: Error,
    },
    Warning {
        message: String,
    },
}

impl Reply {
    pub fn text(&self) -> String {
        text_of(&self.blocks)
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.blocks.iter().filter_map(Block::as_tool_call)
    }

    /// The reply as the next entry of the history.
    pub fn message(&self) -> Message {
        Message { role: Role::Assistant, blocks: self.blocks.clone() }
    }
}

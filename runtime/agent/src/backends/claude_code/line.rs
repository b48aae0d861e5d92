//! The lines of `--output-format stream-json` that we use.

use std::collections::BTreeMap;

use dip_llm::Usage;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Line {
    System(System),
    /// One block of a reply. With a `parent_tool_use_id`, it comes from a sub-agent. With an
    /// `error`, `claude` wrote it itself.
    Assistant {
        message: Message,
        parent_tool_use_id: Option<String>,
        error: Option<String>,
    },
    User {
        message: Message,
    },
    StreamEvent {
        event: StreamEvent,
        parent_tool_use_id: Option<String>,
    },
    RateLimitEvent {
        rate_limit_info: Value,
    },
    Result(Box<Summary>),
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    Init { session_id: String, model: String },
    ApiRetry { error: String, retry_delay_ms: f64 },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StreamEvent {
    MessageStart { message: Message },
    ContentBlockDelta { delta: Delta },
    MessageDelta { usage: Tokens },
}

#[derive(Deserialize)]
pub struct Delta {
    pub text: Option<String>,
    pub thinking: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: String,
    pub content: Vec<Block>,
    pub usage: Tokens,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        #[serde(default)]
        content: Value,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub subtype: String,
    pub is_error: bool,
    pub result: Option<String>,
    pub structured_output: Option<Value>,
    pub errors: Vec<String>,
    pub api_error_status: Option<u16>,
    pub startup_failure_reason: Option<String>,
    pub permission_denials: Vec<Denial>,
    /// It includes what an earlier process spent on the conversation, unless that was killed.
    pub total_cost_usd: Option<f64>,
    pub usage: Tokens,
    /// By model, with sub-agents and side calls. Older versions lack it.
    pub model_usage_since_last_result: Option<BTreeMap<String, Tokens>>,
}

#[derive(Deserialize)]
pub struct Denial {
    pub tool_name: String,
}

/// The API's spelling, or that of `claude`'s own totals.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Tokens {
    #[serde(alias = "inputTokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    output_tokens: Option<u64>,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(rename = "costUSD")]
    pub cost_usd: Option<f64>,
}

impl Tokens {
    /// These counts, and the `earlier` ones for those that are not given again.
    pub fn over(self, earlier: Usage) -> Usage {
        Usage {
            input: self.input_tokens.unwrap_or(earlier.input),
            output: self.output_tokens.unwrap_or(earlier.output),
            cache_read: self.cache_read_input_tokens.unwrap_or(earlier.cache_read),
            cache_write: self.cache_creation_input_tokens.unwrap_or(earlier.cache_write),
        }
    }

    pub fn usage(self) -> Usage {
        self.over(Usage::default())
    }
}

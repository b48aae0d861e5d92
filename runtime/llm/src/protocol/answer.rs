//! What a whole stream comes to, by the same rules for every protocol.

use serde_json::{Value, json};

use super::reasoning;
use crate::failure::Failure;
use crate::{Block, ErrorClass, Finish, Provider, Reasoning};

/// Stop reasons, in lower case. No two services use one word for different things.
const ENDED: &[&str] = &[
    "",
    "stop",
    "end_turn",
    "stop_sequence",
    "completed",
    "complete",
    "eos",
    "eos_token",
    "tool_use",
    "tool_calls",
    "tool_call",
    "function_call",
];
const CUT: &[&str] = &[
    "length",
    "max_tokens",
    "max_output_tokens",
    "incomplete",
    "pause_turn",
    "continuation",
    "max_messages",
    "reasoning_deadline_exceeded",
];
const WINDOW_FULL: &[&str] = &["model_context_window_exceeded", "model_length"];
const INTERRUPTED: &[&str] = &["error", "abort", "network_error", "insufficient_system_resource"];
/// The same request often succeeds.
const GARBLED: &[&str] = &[
    "schema_enforcement_failed",
    "malformed_function_call",
    "malformed_response",
    "unexpected_tool_call",
    "too_many_tool_calls",
    "repetition",
    "other",
];
const FILTERED: &[&str] = &[
    "content_filter",
    "sensitive",
    "blocked",
    "safety",
    "recitation",
    "language",
    "blocklist",
    "prohibited_content",
    "spii",
    "escalation",
    "model_armor",
];

pub(crate) struct Answer {
    pub blocks: Vec<Block>,
    pub finish: Finish,
    pub continuation: Option<Continuation>,
}

/// Gemini stops a long reply part of the way, and goes on when the token is sent back.
pub(crate) struct Continuation {
    pub(super) token: String,
    /// The reply so far.
    pub(super) parts: Vec<Value>,
}

impl Answer {
    /// `details` is what the service said beside its stop reason.
    pub(super) fn new(
        provider: Provider,
        mut blocks: Vec<Block>,
        reason: &str,
        details: &str,
    ) -> Result<Self, Failure> {
        let is_cut = is_cut(reason, details)?;
        split_off_thinking(provider, &mut blocks);
        blocks.retain(|block| !matches!(block, Block::Text { text } if text.is_empty()));
        // The blocks decide between the other two finishes, as servers often misreport them.
        let finish = match blocks.iter().find_map(Block::as_tool_call) {
            _ if is_cut => Finish::Length,
            Some(_) => Finish::ToolCalls,
            None => Finish::Stop,
        };
        Ok(Self { blocks, finish, continuation: None })
    }
}

fn is_cut(reason: &str, details: &str) -> Result<bool, Failure> {
    let (class, what) = match reason.to_lowercase().as_str() {
        word if ENDED.contains(&word) => return Ok(false),
        word if CUT.contains(&word) => return Ok(true),
        word if WINDOW_FULL.contains(&word) => (ErrorClass::ContextLength, "the window is full"),
        word if INTERRUPTED.contains(&word) => (ErrorClass::Transient, "the reply broke off"),
        word if GARBLED.contains(&word) => (ErrorClass::Garbled, "the reply was malformed"),
        word if FILTERED.contains(&word) => {
            (ErrorClass::Fatal, "the content filter withheld the reply")
        }
        "refusal" => (ErrorClass::Fatal, "the model declined to answer"),
        "pup_limited_disabled" => (ErrorClass::Key, "the account is limited"),
        _ => (ErrorClass::Fatal, "the reply stopped for a reason that dip does not know"),
    };
    let colon = if details.is_empty() { "" } else { ": " };
    Err(Failure::new(class, format!("{what} ({reason}){colon}{details}")))
}

/// A server with no parser for its model's reasoning leaves it at the start of the text.
fn split_off_thinking(provider: Provider, blocks: &mut Vec<Block>) {
    let is_text = |block: &Block| matches!(block, Block::Text { text } if !text.trim().is_empty());
    let Some(first) = blocks.iter().position(is_text) else { return };
    let Block::Text { text } = &blocks[first] else { return };
    let split = match text.trim_start().strip_prefix("<think>") {
        Some(rest) => Some(rest.split_once("</think>").unwrap_or((rest, ""))),
        // Some chat templates write the opening tag themselves, as the end of the prompt.
        None if provider == Provider::OpenAiCompat && first == 0 => {
            text.split_once("\n</think>\n").filter(|(thought, _)| !thought.contains("<think>"))
        }
        None => None,
    };
    if let Some((thought, answer)) = split {
        let thought = reasoning(provider, thought.trim(), json!({"tagged": true}));
        let replacement = [thought, Block::text(answer.trim_start())];
        blocks.splice(first..=first, replacement);
    }
}

/// Whether this reasoning came between `<think>` tags.
pub(super) fn is_tagged(reasoning: &Reasoning) -> bool {
    reasoning.opaque["tagged"] == true
}

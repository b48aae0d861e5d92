//! Anthropic's Messages API.

use std::collections::BTreeMap;
use std::mem;
use std::ops::ControlFlow;

use reqwest::Url;
use serde_json::{Value, json};

use super::{Answer, Call, Concession, Decoder, Protocol};
use super::{append, count, merge_roles, reasoning, replayed_input, string, versioned_url};
use crate::failure::Failure;
use crate::meter::Tap;
use crate::{Block, Effort, Provider, ResponseFormat, Role, ToolCall, ToolResult, Usage};

/// The protocol requires a limit. Every current Claude model takes this one.
const USUAL_OUTPUT_LIMIT: u32 = 64_000;
/// For a server that has refused a higher one.
const MODEST_OUTPUT_LIMIT: u32 = 8192;
const SMALLEST_THINKING_BUDGET: u32 = 1024;

pub(super) struct Messages;

impl Protocol for Messages {
    fn url(&self, base: &Url, _model: &str) -> Url {
        versioned_url(base, "/v1/messages")
    }

    fn headers(&self, key: &str) -> Vec<(&'static str, String)> {
        vec![("x-api-key", key.into()), ("anthropic-version", "2023-06-01".into())]
    }

    fn body(&self, call: &Call<'_>) -> Value {
        let limit = match call.output_limit {
            Some(limit) => limit,
            None if call.concedes(&Concession::OutputLimit) => {
                call.request.max_output_tokens.unwrap_or(u32::MAX).min(MODEST_OUTPUT_LIMIT)
            }
            None => USUAL_OUTPUT_LIMIT,
        };
        let mut body = json!({
            "model": call.model,
            "max_tokens": limit,
            "stream": true,
        });
        // Inside `json!` the whole history would be copied.
        body["messages"] = messages(call).into();
        let system = call.system();
        if !system.is_empty() {
            body["system"] = cached(vec![json!({"type": "text", "text": system})]).into();
        }
        let tools = call.tools(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
        });
        if let Some(tools) = tools {
            body["tools"] = cached(tools).into();
        }
        if let Some(effort) = call.effort {
            if thinks_adaptively(&call.model) {
                body["output_config"]["effort"] = json!(effort.max(Effort::Low));
                // Some models cannot stop thinking, so `none` only leaves them to their default.
                if effort != Effort::None {
                    body["thinking"] = json!({"type": "adaptive"});
                }
            } else if let Some(budget) = thinking_budget(call, effort, limit) {
                body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
            }
        }
        if let ResponseFormat::JsonSchema(schema) = call.format {
            body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
        }
        body
    }

    fn decoder(&self, _call: &Call<'_>) -> Box<dyn Decoder> {
        Box::<Stream>::default()
    }
}

/// Claude 4.6 and later. Earlier models take a budget of tokens instead.
fn thinks_adaptively(model: &str) -> bool {
    // Parsing as `u8` passes over a date.
    let version: Vec<u8> = model.split(['-', '.']).filter_map(|part| part.parse().ok()).collect();
    !model.contains("claude") || version.is_empty() || version[..] >= [4, 6][..]
}

fn thinking_budget(call: &Call<'_>, effort: Effort, limit: u32) -> Option<u32> {
    let wanted = match effort {
        Effort::None => return None,
        Effort::Minimal => SMALLEST_THINKING_BUDGET,
        Effort::Low => 4096,
        Effort::Medium => 10_000,
        Effort::High => 20_000,
        Effort::Xhigh | Effort::Max => 32_000,
    };
    // These models refuse to begin thinking in the middle of a run of tool calls.
    let blocks: Vec<_> = call.history().flat_map(|(_, blocks)| blocks).collect();
    let may_think = blocks.iter().any(|block| matches!(block, Block::Reasoning(_)))
        || !blocks.iter().any(|block| matches!(block, Block::ToolCall(_)));
    Some(wanted.min(limit / 2)).filter(|&budget| may_think && budget >= SMALLEST_THINKING_BUDGET)
}

fn messages(call: &Call<'_>) -> Vec<Value> {
    let turns = call
        .history()
        .map(|(role, blocks)| (role, blocks.into_iter().map(|each| block(call, each)).collect()));
    let turns = merge_roles(turns);
    let last_user = turns.iter().rposition(|(role, _)| *role == Role::User);
    let message = |(index, (role, mut content)): (usize, (Role, Vec<Value>))| {
        content.sort_by_key(|block| block["type"] != "tool_result");
        let content = if Some(index) == last_user { cached(content) } else { content };
        Value::from_iter([("role", json!(role)), ("content", content.into())])
    };
    turns.into_iter().enumerate().map(message).collect()
}

fn block(call: &Call<'_>, block: &Block) -> Value {
    // After a failover the ids are another provider's, with characters that Anthropic refuses.
    let id = |id: &str| id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    match block {
        Block::Text { text } => json!({"type": "text", "text": text}),
        Block::Reasoning(reasoning) => reasoning.opaque.clone(),
        Block::ToolCall(call) => json!({
            "type": "tool_use", "id": id(&call.id), "name": call.name, "input": replayed_input(call),
        }),
        Block::ToolResult(result) => json!({
            "type": "tool_result",
            "tool_use_id": id(&result.call_id),
            "content": result_content(call, result),
            "is_error": result.is_error,
        }),
    }
}

fn result_content(call: &Call<'_>, result: &ToolResult) -> Value {
    let (text, images) = call.result(result);
    if images.is_empty() {
        return if result.is_error && text.is_empty() { "Failed.".into() } else { text.into() };
    }
    let text = (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
    let images = images.iter().map(|image| {
        let source = json!({"type": "base64", "media_type": image.media_type, "data": image.data});
        json!({"type": "image", "source": source})
    });
    text.into_iter().chain(images).collect()
}

/// Asks for everything up to the last of these to be cached.
fn cached(mut blocks: Vec<Value>) -> Vec<Value> {
    if let Some(last) = blocks.last_mut() {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
    blocks
}

#[derive(Default)]
struct Stream {
    blocks: BTreeMap<u64, Value>,
    usage: Usage,
    stop_reason: String,
    stop_details: Value,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, tap: &mut Tap<'_>) -> Result<ControlFlow<()>, Failure> {
        let index = count(&event["index"]);
        match string(&event["type"]) {
            "message_start" => tap.usage(self.count(&event["message"]["usage"]), false),
            "content_block_start" if event["content_block"].is_object() => {
                let block = &event["content_block"];
                tap.text(string(&block["text"]));
                tap.call(string(&block["name"]));
                self.blocks.insert(index, block.clone());
            }
            "content_block_delta" => self.extend(index, &event["delta"], tap)?,
            "message_delta" => {
                let (delta, usage) = (&event["delta"], &event["usage"]);
                tap.usage(self.count(usage), usage["output_tokens"].is_number());
                if let Some(reason) = delta["stop_reason"].as_str() {
                    self.stop_reason = reason.into();
                    self.stop_details = delta["stop_details"].clone();
                }
            }
            "message_stop" => return Ok(ControlFlow::Break(())),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn answer(&mut self) -> Result<Answer, Failure> {
        let blocks = mem::take(&mut self.blocks).into_values().filter_map(finished);
        let details = ["category", "explanation"].map(|key| self.stop_details[key].as_str());
        let details = details.into_iter().flatten().collect::<Vec<_>>().join(": ");
        Answer::new(Provider::Anthropic, blocks.collect(), &self.stop_reason, &details)
    }
}

impl Stream {
    /// A later event gives only the counts that have changed.
    fn count(&mut self, usage: &Value) -> Usage {
        for (bucket, name) in [
            (&mut self.usage.input, "input_tokens"),
            (&mut self.usage.output, "output_tokens"),
            (&mut self.usage.cache_read, "cache_read_input_tokens"),
            (&mut self.usage.cache_write, "cache_creation_input_tokens"),
        ] {
            *bucket = usage[name].as_u64().unwrap_or(*bucket);
        }
        self.usage
    }

    fn extend(&mut self, index: u64, delta: &Value, tap: &mut Tap<'_>) -> Result<(), Failure> {
        let unopened = || Failure::transient("the stream continued a block that it never began");
        let block = self.blocks.get_mut(&index).ok_or_else(unopened)?;
        for field in ["text", "thinking", "signature", "partial_json"] {
            if let Some(more) = delta[field].as_str() {
                append(&mut block[field], more);
            }
        }
        tap.text(string(&delta["text"]));
        tap.reasoning(string(&delta["thinking"]));
        tap.unshown(string(&delta["partial_json"]));
        Ok(())
    }
}

fn finished(block: Value) -> Option<Block> {
    let field = |name: &str| string(&block[name]).to_owned();
    match string(&block["type"]) {
        "text" => Some(Block::text(field("text"))),
        "thinking" | "redacted_thinking" => {
            Some(reasoning(Provider::Anthropic, field("thinking"), block))
        }
        "tool_use" => {
            let arguments = match (field("partial_json"), &block["input"]) {
                (streamed, whole @ Value::Object(_)) if streamed.is_empty() => whole.to_string(),
                (streamed, _) => streamed,
            };
            Some(Block::ToolCall(ToolCall { id: field("id"), name: field("name"), arguments }))
        }
        _ => None,
    }
}

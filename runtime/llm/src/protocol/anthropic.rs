//! Anthropic's Messages API.

use std::collections::BTreeMap;
use std::mem;

use reqwest::Url;
use serde_json::{Value, json};

use super::{Answer, Call, Decoder, Protocol, Sink};
use super::{append, count, merge_roles, parse_event, reasoning, replayed_input};
use super::{show_reasoning, show_text, string, versioned_url};
use crate::failure::Failure;
use crate::{Block, Effort, Event, Provider, ResponseFormat, Role, ToolCall, Usage};

pub(super) struct Messages;

impl Protocol for Messages {
    fn url(&self, base: &Url, _model: &str) -> Url {
        versioned_url(base, "/v1/messages")
    }

    fn headers(&self, key: &str) -> Vec<(&'static str, String)> {
        vec![("x-api-key", key.into()), ("anthropic-version", "2023-06-01".into())]
    }

    fn body(&self, call: &Call<'_>) -> Value {
        let mut body = json!({
            "model": call.model,
            "max_tokens": call.output_limit(),
            "stream": true,
            "messages": messages(call),
        });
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
            body["output_config"]["effort"] = json!(effort.max(Effort::Low));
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

fn messages(call: &Call<'_>) -> Vec<Value> {
    let turns =
        call.history().map(|(role, blocks)| (role, blocks.into_iter().map(block).collect()));
    let turns = merge_roles(turns);
    let last_user = turns.iter().rposition(|(role, _)| *role == Role::User);
    let message = |(index, (role, mut content)): (usize, (Role, Vec<Value>))| {
        content.sort_by_key(|block| block["type"] != "tool_result");
        let content = if Some(index) == last_user { cached(content) } else { content };
        json!({"role": role, "content": content})
    };
    turns.into_iter().enumerate().map(message).collect()
}

fn block(block: &Block) -> Value {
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
            "content": if result.is_error && result.content.is_empty() { "Failed." } else { &result.content },
            "is_error": result.is_error,
        }),
    }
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
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, sink: Sink<'_>) -> Result<Option<Answer>, Failure> {
        let event = parse_event(data)?;
        let index = count(&event["index"]);
        match string(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" if event["content_block"].is_object() => {
                let block = &event["content_block"];
                show_text(string(&block["text"]), sink);
                if block["type"] == "tool_use" {
                    sink(Event::ToolCall { name: string(&block["name"]).into() });
                }
                self.blocks.insert(index, block.clone());
            }
            "content_block_delta" => self.extend(index, &event["delta"], sink)?,
            "message_delta" => {
                self.count(&event["usage"]);
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    self.stop_reason = reason.into();
                }
            }
            "message_stop" => return self.answer().map(Some),
            _ => {}
        }
        Ok(None)
    }
}

impl Stream {
    /// Counts are running totals, so a later one replaces an earlier one.
    fn count(&mut self, usage: &Value) {
        for (bucket, name) in [
            (&mut self.usage.input, "input_tokens"),
            (&mut self.usage.output, "output_tokens"),
            (&mut self.usage.cache_read, "cache_read_input_tokens"),
            (&mut self.usage.cache_write, "cache_creation_input_tokens"),
        ] {
            *bucket = usage[name].as_u64().unwrap_or(*bucket);
        }
    }

    fn extend(&mut self, index: u64, delta: &Value, sink: Sink<'_>) -> Result<(), Failure> {
        let unopened = || Failure::transient("the stream continued a block that it never began");
        let block = self.blocks.get_mut(&index).ok_or_else(unopened)?;
        for field in ["text", "thinking", "signature", "partial_json"] {
            if let Some(more) = delta[field].as_str() {
                append(&mut block[field], more);
            }
        }
        show_text(string(&delta["text"]), sink);
        show_reasoning(string(&delta["thinking"]), sink);
        Ok(())
    }

    fn answer(&mut self) -> Result<Answer, Failure> {
        let cut = match self.stop_reason.as_str() {
            "refusal" => return Err(Failure::filtered("refusal")),
            reason => matches!(reason, "max_tokens" | "model_context_window_exceeded"),
        };
        let blocks = mem::take(&mut self.blocks).into_values().filter_map(finished);
        Ok(Answer::new(blocks.collect(), cut, self.usage))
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

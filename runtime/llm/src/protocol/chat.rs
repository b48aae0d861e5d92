//! OpenAI's chat completions, as local servers and most other vendors speak them.

use std::mem;

use reqwest::Url;
use serde_json::{Value, json};

use super::{Answer, Call, Decoder, Protocol, Sink};
use super::{append, count, items, local_call_id, openai_url, parse_event, reasoning};
use super::{replayed_arguments, show_reasoning, show_text, string, usage_including_cache};
use crate::failure::Failure;
use crate::{Block, Event, Provider, ResponseFormat, Role, ToolCall, Usage};

/// Not OpenAI's own. A server that streams one of them expects it back under the same name.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

pub(super) struct Chat;

impl Protocol for Chat {
    fn url(&self, base: &Url, _model: &str) -> Url {
        openai_url(base, "/chat/completions")
    }

    fn body(&self, call: &Call<'_>) -> Value {
        let mut body = json!({
            "model": call.model,
            "stream": true,
            "stream_options": {"include_usage": true},
            "messages": messages(call),
        });
        if call.limited {
            body["max_tokens"] = call.output_limit().into();
        }
        let tools = call.tools(|tool| json!({"type": "function", "function": tool}));
        if let Some(tools) = tools {
            body["tools"] = tools.into();
        }
        if let Some(effort) = call.effort {
            body["reasoning_effort"] = json!(effort);
        }
        match call.format {
            ResponseFormat::Text => {}
            ResponseFormat::JsonObject => body["response_format"] = json!({"type": "json_object"}),
            ResponseFormat::JsonSchema(schema) => {
                let named = json!({"name": "response", "schema": schema});
                body["response_format"] = json!({"type": "json_schema", "json_schema": named});
            }
        }
        body
    }

    fn decoder(&self, call: &Call<'_>) -> Box<dyn Decoder> {
        Box::new(Stream { history: call.request.messages.len(), ..Stream::default() })
    }
}

fn messages(call: &Call<'_>) -> Vec<Value> {
    let system = Some(call.system()).filter(|text| !text.is_empty());
    let mut messages =
        Vec::from_iter(system.map(|text| json!({"role": "system", "content": text})));
    // Many chat templates insist that roles alternate.
    let history: Vec<_> = call.history().collect();
    for turn in history.chunk_by(|a, b| a.0 == b.0) {
        add_turn(&mut messages, turn[0].0, turn.iter().flat_map(|(_, blocks)| blocks).copied());
    }
    messages
}

fn add_turn<'a>(messages: &mut Vec<Value>, role: Role, blocks: impl Iterator<Item = &'a Block>) {
    let mut message = json!({"role": role});
    let (mut texts, mut calls) = (Vec::new(), Vec::new());
    for block in blocks {
        match block {
            Block::Text { text } => texts.push(text.as_str()),
            Block::Reasoning(thought) => {
                append(&mut message[string(&thought.opaque["field"])], &thought.text);
            }
            Block::ToolCall(call) => calls.push(json!({
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": replayed_arguments(call)},
            })),
            Block::ToolResult(result) => messages.push(json!({
                "role": "tool", "tool_call_id": result.call_id, "content": result.content,
            })),
        }
    }
    if texts.is_empty() && calls.is_empty() {
        return;
    }
    message["content"] = texts.join("\n\n").into();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    messages.push(message);
}

#[derive(Default)]
struct Stream {
    history: usize,
    text: String,
    thought: String,
    thought_field: &'static str,
    /// Each with the index that its deltas carry.
    calls: Vec<(u64, ToolCall)>,
    usage: Usage,
    cut: bool,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, sink: Sink<'_>) -> Result<Option<Answer>, Failure> {
        if data == "[DONE]" {
            return Ok(Some(mem::take(self).answer()));
        }
        let event = parse_event(data)?;
        if let usage @ Value::Object(_) = &event["usage"] {
            let (details, output) = (&usage["prompt_tokens_details"], &usage["completion_tokens"]);
            let (read, write) = (&details["cached_tokens"], &details["cache_write_tokens"]);
            self.usage = usage_including_cache(&usage["prompt_tokens"], count(output), read, write);
        }
        let choice = &event["choices"][0];
        self.extend(&choice["delta"], sink);
        match string(&choice["finish_reason"]) {
            "length" => self.cut = true,
            "content_filter" => return Err(Failure::filtered("content_filter")),
            "error" => return Err(Failure::transient("the reply ended in an error")),
            _ => {}
        }
        Ok(None)
    }
}

impl Stream {
    fn extend(&mut self, delta: &Value, sink: Sink<'_>) {
        if let Some(field) = REASONING_FIELDS.iter().find(|name| !string(&delta[name]).is_empty()) {
            self.thought_field = field;
            self.thought += string(&delta[field]);
            show_reasoning(string(&delta[field]), sink);
        }
        self.text += string(&delta["content"]);
        show_text(string(&delta["content"]), sink);
        for piece in items(&delta["tool_calls"]) {
            self.extend_call(piece, sink);
        }
    }

    /// Some servers give every call the index 0, or none; a new id still starts a new call.
    fn extend_call(&mut self, piece: &Value, sink: Sink<'_>) {
        let (index, id) = (count(&piece["index"]), string(&piece["id"]));
        let continues =
            |(at, call): &(u64, ToolCall)| *at == index && (id.is_empty() || id == call.id);
        let position = self.calls.iter().rposition(continues).unwrap_or_else(|| {
            let made_up = || local_call_id(self.history, self.calls.len());
            let id = if id.is_empty() { made_up() } else { id.into() };
            self.calls
                .push((index, ToolCall { id, name: String::new(), arguments: String::new() }));
            self.calls.len() - 1
        });
        let (call, function) = (&mut self.calls[position].1, &piece["function"]);
        if call.name.is_empty() && !string(&function["name"]).is_empty() {
            call.name = string(&function["name"]).into();
            sink(Event::ToolCall { name: call.name.clone() });
        }
        match &function["arguments"] {
            whole @ Value::Object(_) => call.arguments = whole.to_string(),
            more => call.arguments += string(more),
        }
    }

    fn answer(self) -> Answer {
        let opaque = json!({"field": self.thought_field});
        let thought = Some(self.thought).filter(|text| !text.is_empty());
        let blocks =
            (thought.map(|text| reasoning(Provider::OpenAiCompat, text, opaque)).into_iter())
                .chain([Block::text(self.text)])
                .chain(self.calls.into_iter().map(|(_, call)| Block::ToolCall(call)));
        Answer::new(blocks.collect(), self.cut, self.usage)
    }
}

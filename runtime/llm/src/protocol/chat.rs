//! OpenAI's chat completions, as local servers and most other vendors speak them.

mod stream;

use reqwest::Url;
use serde_json::{Value, json};

use super::answer::is_tagged;
use super::call::fingerprint;
use super::gemini::FOREIGN_SIGNATURE;
use super::{Call, Concession, Decoder, Protocol, append, openai_url, replayed_arguments};
use crate::{Block, Image, Reasoning, ResponseFormat, Role, ToolCall};

/// What the assistant is made to say where a user's message may not follow a tool result.
const BRIDGE: &str = "I have the results.";

pub(super) struct Chat;

impl Protocol for Chat {
    fn url(&self, base: &Url, _model: &str) -> Url {
        openai_url(base, "/chat/completions")
    }

    fn body(&self, call: &Call<'_>) -> Value {
        let mut body = json!({"model": call.model, "stream": true});
        if !call.concedes(&Concession::StreamOptions) {
            body["stream_options"] = json!({"include_usage": true});
        }
        body["messages"] = messages(call).into();
        if let Some(limit) = call.output_limit {
            let is_renamed = call.concedes(&Concession::MaxCompletionTokens);
            body[if is_renamed { "max_completion_tokens" } else { "max_tokens" }] = limit.into();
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
        Box::new(stream::Stream::new(call))
    }
}

fn messages(call: &Call<'_>) -> Vec<Value> {
    let system = Some(call.system()).filter(|text| !text.is_empty());
    let mut messages =
        Vec::from_iter(system.map(|text| json!({"role": "system", "content": text})));
    // Many chat templates insist that roles alternate.
    let history: Vec<_> = call.history().collect();
    for turn in history.chunk_by(|a, b| a.0 == b.0) {
        let blocks: Vec<_> = turn.iter().flat_map(|(_, blocks)| blocks).copied().collect();
        match turn[0].0 {
            Role::User => add_user_turn(call, &mut messages, &blocks),
            Role::Assistant => messages.push(assistant_turn(call, &blocks)),
        }
    }
    messages
}

/// A tool's message holds only text, so its images follow in a user's message.
fn add_user_turn(call: &Call<'_>, messages: &mut Vec<Value>, blocks: &[&Block]) {
    let mut images: Vec<&Image> = Vec::new();
    for block in blocks {
        if let Block::ToolResult(result) = block {
            let (text, its_images) = call.result(result);
            let id = call_id(call, &result.call_id);
            messages.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
            images.extend(its_images);
        }
    }
    let text = text(blocks);
    if text.is_empty() && images.is_empty() {
        return;
    }
    let follows_result = messages.last().is_some_and(|last| last["role"] == "tool");
    if follows_result && call.concedes(&Concession::Alternation) {
        messages.push(assistant_turn(call, &[&Block::text(BRIDGE)]));
    }
    let content = if images.is_empty() {
        text.into()
    } else {
        let text = format!("These are the images of the tool results above, in order.\n\n{text}");
        let images = images.iter().map(|image| json!({"url": image.data_url()}));
        let images = images.map(|image| json!({"type": "image_url", "image_url": image}));
        Value::from_iter(
            [json!({"type": "text", "text": text.trim_end()})].into_iter().chain(images),
        )
    };
    messages.push(json!({"role": "user", "content": content}));
}

fn assistant_turn(call: &Call<'_>, blocks: &[&Block]) -> Value {
    let mut message = json!({"role": "assistant", "content": text(blocks)});
    let mut signatures = &Value::Null;
    let mut calls = Vec::new();
    for block in blocks {
        match block {
            Block::Reasoning(thought) => {
                add_reasoning(&mut message, thought);
                signatures = thought.opaque.get("calls").unwrap_or(signatures);
            }
            Block::ToolCall(made) => calls.push(tool_call(call, made, &signatures[&made.id])),
            Block::Text { .. } | Block::ToolResult(_) => {}
        }
    }
    if let Some(first) = calls.first_mut()
        && call.concedes(&Concession::StandInSignature)
        && first.get("extra_content").is_none()
    {
        first["extra_content"] = json!({"google": {"thought_signature": FOREIGN_SIGNATURE}});
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    if call.concedes(&Concession::BlankReasoning) && message.get("reasoning_content").is_none() {
        // Some servers take an empty string for a missing one.
        message["reasoning_content"] = " ".into();
    }
    message
}

/// Reasoning goes back in the form in which it came.
fn add_reasoning(message: &mut Value, thought: &Reasoning) {
    let Reasoning { text, opaque, .. } = thought;
    match (opaque["field"].as_str(), message["content"].as_str()) {
        (None, Some(said)) if is_tagged(thought) => {
            message["content"] = format!("<think>\n{text}\n</think>\n\n{said}").into();
        }
        (Some("content"), Some(said)) => {
            let part = |text: &str| json!({"type": "text", "text": text});
            let thinking = json!({"type": "thinking", "thinking": [part(text)]});
            let said = (!said.is_empty()).then(|| part(said));
            message["content"] = [thinking].into_iter().chain(said).collect();
        }
        (Some("content") | None, _) => {}
        (Some(field), _) => append(&mut message[field], text),
    }
    for field in stream::OPAQUE_FIELDS {
        if let Some(value) = opaque.get(field) {
            message[field] = value.clone();
        }
    }
}

fn tool_call(call: &Call<'_>, made: &ToolCall, extra_content: &Value) -> Value {
    let function = json!({"name": made.name, "arguments": replayed_arguments(made)});
    let mut sent = json!({"id": call_id(call, &made.id), "type": "function", "function": function});
    if !extra_content.is_null() {
        sent["extra_content"] = extra_content.clone();
    }
    sent
}

fn call_id(call: &Call<'_>, id: &str) -> String {
    let is_short = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if is_short || !call.concedes(&Concession::ShortIds) {
        return id.into();
    }
    format!("{:09x}", fingerprint(id) >> 28)
}

fn text(blocks: &[&Block]) -> String {
    let texts = blocks.iter().filter_map(|block| match block {
        Block::Text { text } => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n\n")
}

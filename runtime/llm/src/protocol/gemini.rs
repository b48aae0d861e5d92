//! Gemini's `streamGenerateContent`.
//!
//! A signature may ride on any part of a reply and must come back on that very part. So a reply's
//! reasoning block keeps all of its parts as they arrived, and those are what is replayed.

use std::collections::HashMap;
use std::mem;
use std::ops::ControlFlow;

use reqwest::Url;
use serde_json::{Value, json};

use super::{Answer, Call, Continuation, Decoder, Protocol};
use super::{append, count, items, local_call_id, merge_roles, number_after};
use super::{reasoning, replayed_input, string, usage_including_cache, versioned_url};
use crate::failure::Failure;
use crate::meter::Tap;
use crate::{Block, Effort, Provider, ResponseFormat, Role, ToolCall};

/// Google's stand-in signature, for a call that another model made.
pub(super) const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) struct Gemini;

impl Protocol for Gemini {
    fn url(&self, base: &Url, model: &str) -> Url {
        let model = model.trim_start_matches("models/").replace('/', "%2F").replace('\\', "%5C");
        let mut url = versioned_url(base, &format!("/v1beta/models/{model}:streamGenerateContent"));
        url.query_pairs_mut().append_pair("alt", "sse");
        url
    }

    fn headers(&self, key: &str) -> Vec<(&'static str, String)> {
        vec![("x-goog-api-key", key.into())]
    }

    fn body(&self, call: &Call<'_>) -> Value {
        let mut body = Value::from_iter([
            ("contents", Value::from(contents(call))),
            ("generationConfig", config(call)),
        ]);
        let system = call.system();
        if !system.is_empty() {
            body["systemInstruction"] = json!({"parts": [{"text": system}]});
        }
        // `parameters` takes only a subset of JSON Schema.
        let tools = call.tools(|tool| {
            json!({
                "name": tool.name,
                "description": tool.description,
                "parametersJsonSchema": tool.parameters,
            })
        });
        if let Some(tools) = tools {
            body["tools"] = json!([{"functionDeclarations": tools}]);
        }
        if let Some(continuation) = call.continuation {
            body["continuationToken"] = json!(continuation.token);
        }
        body
    }

    fn decoder(&self, call: &Call<'_>) -> Box<dyn Decoder> {
        let (model, history) = (call.model.to_string(), call.request.messages.len());
        let parts = call.continuation.map(|earlier| earlier.parts.clone()).unwrap_or_default();
        Box::new(Stream { model, history, parts, ..Stream::default() })
    }
}

fn config(call: &Call<'_>) -> Value {
    let mut config = json!({});
    // With none, Gemini takes the model's own.
    if let Some(limit) = call.request.max_output_tokens.and(call.output_limit) {
        config["maxOutputTokens"] = limit.into();
    }
    if let Some(effort) = call.effort.filter(|_| has_thinking_levels(&call.model)) {
        let level = match effort {
            Effort::None | Effort::Minimal => "MINIMAL",
            Effort::Low => "LOW",
            Effort::Medium => "MEDIUM",
            Effort::High | Effort::Xhigh | Effort::Max => "HIGH",
        };
        config["thinkingConfig"]["thinkingLevel"] = level.into();
    }
    if *call.format != ResponseFormat::Text {
        config["responseMimeType"] = "application/json".into();
    }
    if let ResponseFormat::JsonSchema(schema) = call.format {
        config["responseJsonSchema"] = schema.clone();
    }
    config
}

fn has_thinking_levels(model: &str) -> bool {
    number_after("gemini-", model.trim_start_matches("models/")).is_some_and(|version| version >= 3)
}

fn contents(call: &Call<'_>) -> Vec<Value> {
    // A result names its function, and has an id only if Gemini gave the call one.
    let mut responses = HashMap::new();
    let turns = call.history().map(|(role, blocks)| {
        let own = blocks.iter().find_map(|block| match block {
            // One Gemini model refuses another's signatures.
            Block::Reasoning(reasoning) if reasoning.opaque["model"] == *call.model => {
                Some(items(&reasoning.opaque["parts"]))
            }
            _ => None,
        });
        for call in blocks.iter().filter_map(|block| block.as_tool_call()) {
            let mut response = json!({"name": call.name});
            if own.unwrap_or_default().iter().any(|part| part["functionCall"]["id"] == *call.id) {
                response["id"] = json!(call.id);
            }
            responses.insert(call.id.as_str(), response);
        }
        let rebuilt = || blocks.iter().filter_map(|block| part(call, block, &responses)).collect();
        (role, own.map_or_else(rebuilt, <[Value]>::to_vec))
    });
    let content = |(role, parts)| json!({"role": if role == Role::User { "user" } else { "model" }, "parts": parts});
    merge_roles(turns).into_iter().map(content).collect()
}

fn part(call: &Call<'_>, block: &Block, responses: &HashMap<&str, Value>) -> Option<Value> {
    match block {
        Block::Text { text } => Some(json!({"text": text})),
        Block::Reasoning(_) => None,
        Block::ToolCall(call) => Some(json!({
            "functionCall": {"name": call.name, "args": replayed_input(call)},
            "thoughtSignature": FOREIGN_SIGNATURE,
        })),
        Block::ToolResult(result) => {
            let mut response = responses.get(result.call_id.as_str()).cloned().unwrap_or_default();
            let key = if result.is_error { "error" } else { "output" };
            let (text, images) = call.result(result);
            response["response"] = json!({key: text});
            if !images.is_empty() {
                let blobs =
                    images.iter().map(|it| json!({"mimeType": it.media_type, "data": it.data}));
                response["parts"] = blobs.map(|blob| json!({"inlineData": blob})).collect();
            }
            Some(json!({"functionResponse": response}))
        }
    }
}

#[derive(Default)]
struct Stream {
    model: String,
    history: usize,
    parts: Vec<Value>,
    stop_reason: String,
    stop_details: String,
    continuation_token: Option<String>,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, tap: &mut Tap<'_>) -> Result<ControlFlow<()>, Failure> {
        let candidate = &event["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            self.extend(part, tap);
        }
        if let Some(token) = candidate["continuationToken"].as_str() {
            self.continuation_token = Some(token.into());
        }
        let reason = string(&candidate["finishReason"]);
        if let Some(blocked) = event["promptFeedback"]["blockReason"].as_str() {
            (self.stop_reason, self.stop_details) = ("blocked".into(), blocked.into());
        } else if !matches!(reason, "" | "FINISH_REASON_UNSPECIFIED") {
            self.stop_reason = reason.into();
            self.stop_details = string(&candidate["finishMessage"]).into();
        }
        let usage = &event["usageMetadata"];
        if let input @ Value::Number(_) = &usage["promptTokenCount"] {
            let thoughts = count(&usage["thoughtsTokenCount"]);
            let output = count(&usage["candidatesTokenCount"]).saturating_add(thoughts);
            let read = &usage["cachedContentTokenCount"];
            tap.usage(usage_including_cache(input, output, read, &Value::Null), self.may_close());
        }
        Ok(ControlFlow::Continue(()))
    }

    /// There is no end marker, and usage may trail the finish reason.
    fn may_close(&self) -> bool {
        !self.stop_reason.is_empty()
    }

    fn answer(&mut self) -> Result<Answer, Failure> {
        let parts = mem::take(&mut self.parts);
        let text = |thought: bool| -> String {
            let of_kind = parts.iter().filter(|part| is_thought(part) == thought);
            of_kind.map(|part| string(&part["text"])).collect()
        };
        let calls = parts.iter().filter_map(|part| part.get("functionCall"));
        let calls = calls.enumerate().map(|(position, call)| {
            let id = call["id"].as_str().map(str::to_owned);
            Block::ToolCall(ToolCall {
                id: id.unwrap_or_else(|| local_call_id(self.history, position)),
                name: string(&call["name"]).into(),
                arguments: call.get("args").map_or_else(|| "{}".into(), Value::to_string),
            })
        });
        let mut blocks: Vec<_> = [Block::text(text(false))].into_iter().chain(calls).collect();
        if !parts.iter().all(is_plain_answer) {
            let opaque = json!({"model": self.model, "parts": parts});
            blocks.insert(0, reasoning(Provider::Gemini, text(true), opaque));
        }
        let answer = Answer::new(Provider::Gemini, blocks, &self.stop_reason, &self.stop_details)?;
        let token = self.continuation_token.take().filter(|_| self.stop_reason == "CONTINUATION");
        Ok(Answer { continuation: token.map(|token| Continuation { token, parts }), ..answer })
    }
}

impl Stream {
    fn extend(&mut self, part: &Value, tap: &mut Tap<'_>) {
        let text = string(&part["text"]);
        let show = if is_thought(part) { Tap::reasoning } else { Tap::text };
        show(tap, text);
        if let Some(call) = part.get("functionCall") {
            tap.call(string(&call["name"]));
            tap.unshown(&call["args"].to_string());
        }
        match self.parts.last_mut() {
            _ if is_unsigned_text(part) && text.is_empty() => {}
            Some(last)
                if is_unsigned_text(last)
                    && is_unsigned_text(part)
                    && is_thought(last) == is_thought(part) =>
            {
                append(&mut last["text"], text);
            }
            _ => self.parts.push(part.clone()),
        }
    }
}

fn is_thought(part: &Value) -> bool {
    part["thought"] == true
}

fn is_unsigned_text(part: &Value) -> bool {
    part["text"].is_string() && part["thoughtSignature"].is_null()
}

fn is_plain_answer(part: &Value) -> bool {
    is_unsigned_text(part) && !is_thought(part)
}

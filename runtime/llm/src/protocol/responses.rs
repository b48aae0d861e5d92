//! OpenAI's Responses API, with nothing stored on the server.

use std::mem;
use std::ops::ControlFlow;

use reqwest::Url;
use serde_json::{Value, json};

use super::{Answer, Call, Decoder, Protocol};
use super::{items, number_after, openai_url, output_with_reasoning, reasoning};
use super::{replayed_arguments, string, usage_including_cache};
use crate::failure::Failure;
use crate::meter::Tap;
use crate::{Block, Provider, ResponseFormat, Role, ToolCall, ToolResult};

const SMALLEST_OUTPUT_LIMIT: u32 = 16;

pub(super) struct Responses;

impl Protocol for Responses {
    fn url(&self, base: &Url, _model: &str) -> Url {
        openai_url(base, "/responses")
    }

    fn body(&self, call: &Call<'_>) -> Value {
        let mut body = json!({"model": call.model, "stream": true, "store": false});
        if let Some(limit) = output_limit(call) {
            body["max_output_tokens"] = limit.into();
        }
        let mut input = Vec::new();
        match (call.system(), call.format) {
            (system, _) if system.is_empty() => {}
            // The word JSON must be in the input; in `instructions` it does not count.
            (system, ResponseFormat::JsonObject) => {
                input.push(json!({"type": "message", "role": "system", "content": system}));
            }
            (system, _) => body["instructions"] = system.into(),
        }
        for (role, blocks) in call.history() {
            add_turn(call, &mut input, role, &blocks);
        }
        body["input"] = input.into();
        let tools = call.tools(|tool| {
            let mut function = json!(tool);
            function["type"] = "function".into();
            function["strict"] = false.into();
            function
        });
        if let Some(tools) = tools {
            body["tools"] = tools.into();
        }
        if reasons(&call.model) {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(effort) = call.effort {
            body["reasoning"]["effort"] = json!(effort);
        }
        match call.format {
            ResponseFormat::Text => {}
            ResponseFormat::JsonObject => body["text"]["format"] = json!({"type": "json_object"}),
            // Strict mode refuses most schemas as people write them.
            ResponseFormat::JsonSchema(schema) => {
                body["text"]["format"] = json!({
                    "type": "json_schema", "name": "response", "schema": schema, "strict": false,
                });
            }
        }
        body
    }

    fn decoder(&self, call: &Call<'_>) -> Box<dyn Decoder> {
        Box::new(Stream { limit: output_limit(call), ..Stream::default() })
    }
}

fn output_limit(call: &Call<'_>) -> Option<u32> {
    call.output_limit.map(|limit| limit.max(SMALLEST_OUTPUT_LIMIT))
}

fn reasons(model: &str) -> bool {
    let recent = number_after("gpt-", model).is_some_and(|version| version >= 5);
    (recent || number_after("o", model).is_some()) && !model.contains("chat")
}

fn add_turn(call: &Call<'_>, input: &mut Vec<Value>, role: Role, blocks: &[&Block]) {
    let mut phase = None;
    for block in blocks {
        match block {
            Block::Text { text } => {
                let mut item = json!({"type": "message", "role": role, "content": text});
                if let Some(phase) = phase.take() {
                    item["phase"] = phase;
                }
                input.push(item);
            }
            // Without its encrypted content, an item refers to something that was never stored.
            Block::Reasoning(thought) if thought.opaque["encrypted_content"].is_string() => {
                input.push(thought.opaque.clone());
            }
            Block::Reasoning(marker) => phase = marker.opaque.get("phase").cloned(),
            Block::ToolCall(call) => input.push(json!({
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": replayed_arguments(call),
            })),
            Block::ToolResult(result) => input.push(json!({
                "type": "function_call_output",
                "call_id": result.call_id,
                "output": result_output(call, result),
            })),
        }
    }
}

fn result_output(call: &Call<'_>, result: &ToolResult) -> Value {
    let (text, images) = call.result(result);
    if images.is_empty() {
        return text.into();
    }
    let images =
        images.iter().map(|image| json!({"type": "input_image", "image_url": image.data_url()}));
    [json!({"type": "input_text", "text": text})].into_iter().chain(images).collect()
}

#[derive(Default)]
struct Stream {
    /// Finished items. The deltas before them are only for display.
    output: Vec<Value>,
    limit: Option<u32>,
    stop_reason: String,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, tap: &mut Tap<'_>) -> Result<ControlFlow<()>, Failure> {
        let (item, delta, response) = (&event["item"], string(&event["delta"]), &event["response"]);
        match string(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => tap.text(delta),
            "reasoning_text.delta" | "reasoning_summary_text.delta" => tap.reasoning(delta),
            "function_call_arguments.delta" => tap.unshown(delta),
            "output_item.added" => tap.call(string(&item["name"])),
            "output_item.done" => self.output.push(item.clone()),
            ending @ ("completed" | "incomplete") => {
                self.end(ending, response, tap);
                return Ok(ControlFlow::Break(()));
            }
            "failed" => {
                self.end("failed", response, tap);
                return Err(match response["error"] {
                    Value::Null => Failure::transient("the response failed, with no reason given"),
                    _ => Failure::from_event(response),
                });
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn answer(&mut self) -> Result<Answer, Failure> {
        let output = mem::take(&mut self.output);
        let parts = output.iter().flat_map(|item| items(&item["content"]));
        let refusal: String = parts.map(|part| string(&part["refusal"])).collect();
        let reason = if refusal.is_empty() { &self.stop_reason } else { "refusal" };
        Answer::new(Provider::OpenAi, output.iter().flat_map(blocks).collect(), reason, &refusal)
    }
}

impl Stream {
    fn end(&mut self, ending: &str, response: &Value, tap: &mut Tap<'_>) {
        let usage = &response["usage"];
        let output = output_with_reasoning(usage, "input_tokens", "output_tokens");
        let details = &usage["input_tokens_details"];
        let (read, write) = (&details["cached_tokens"], &details["cache_write_tokens"]);
        let counted = usage_including_cache(&usage["input_tokens"], output, read, write);
        tap.usage(counted, usage.is_object());

        let status = response["status"].as_str().unwrap_or(ending);
        // llama-server calls a cut reply completed.
        let is_cut = self.limit.is_some_and(|limit| output >= limit.into());
        let reason = response["incomplete_details"]["reason"].as_str();
        self.stop_reason = reason.unwrap_or(if is_cut { "length" } else { status }).into();
        // An item that was cut may be listed only here.
        let unseen = items(&response["output"]).iter().skip(self.output.len());
        self.output.extend(unseen.cloned());
    }
}

fn blocks(item: &Value) -> Vec<Block> {
    let field = |name: &str| string(&item[name]).to_owned();
    let texts = |list: &str| {
        items(&item[list]).iter().map(|part| string(&part["text"])).collect::<Vec<_>>()
    };
    match string(&item["type"]) {
        "message" => {
            // Models that mark a message as commentary or final need the mark back.
            let phase = item["phase"].as_str().map(|phase| json!({"phase": phase}));
            let marker = phase.map(|opaque| reasoning(Provider::OpenAi, "", opaque));
            marker.into_iter().chain([Block::text(texts("content").concat())]).collect()
        }
        "reasoning" => {
            let text = [texts("summary"), texts("content")].concat().join("\n");
            vec![reasoning(Provider::OpenAi, text, item.clone())]
        }
        "function_call" => {
            let (id, name, arguments) = (field("call_id"), field("name"), field("arguments"));
            vec![Block::ToolCall(ToolCall { id, name, arguments })]
        }
        _ => Vec::new(),
    }
}

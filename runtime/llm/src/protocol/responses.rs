//! OpenAI's Responses API, with nothing stored on the server.

use std::mem;

use reqwest::Url;
use serde_json::{Value, json};

use super::{Answer, Call, Decoder, Protocol, Sink};
use super::{count, items, number_after, openai_url, parse_event, reasoning};
use super::{replayed_arguments, show_reasoning, show_text, string, usage_including_cache};
use crate::failure::Failure;
use crate::{Block, Event, Provider, ResponseFormat, Role, ToolCall};

const SMALLEST_OUTPUT_LIMIT: u32 = 16;

pub(super) struct Responses;

impl Protocol for Responses {
    fn url(&self, base: &Url, _model: &str) -> Url {
        openai_url(base, "/responses")
    }

    fn body(&self, call: &Call<'_>) -> Value {
        let mut body = json!({
            "model": call.model,
            "max_output_tokens": output_limit(call),
            "stream": true,
            "store": false,
        });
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
            add_turn(&mut input, role, &blocks);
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
        if reasons(call.model) {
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
        Box::new(Stream { output: Vec::new(), limit: output_limit(call).into() })
    }
}

fn output_limit(call: &Call<'_>) -> u32 {
    call.output_limit().max(SMALLEST_OUTPUT_LIMIT)
}

fn reasons(model: &str) -> bool {
    let recent = number_after("gpt-", model).is_some_and(|version| version >= 5);
    (recent || number_after("o", model).is_some()) && !model.contains("chat")
}

fn add_turn(input: &mut Vec<Value>, role: Role, blocks: &[&Block]) {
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
                "type": "function_call_output", "call_id": result.call_id, "output": result.content,
            })),
        }
    }
}

struct Stream {
    /// Finished items. The deltas before them are only for display.
    output: Vec<Value>,
    limit: u64,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, sink: Sink<'_>) -> Result<Option<Answer>, Failure> {
        let event = parse_event(data)?;
        let (item, delta) = (&event["item"], string(&event["delta"]));
        match string(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => show_text(delta, sink),
            "reasoning_text.delta" | "reasoning_summary_text.delta" => show_reasoning(delta, sink),
            "output_item.added" if item["type"] == "function_call" => {
                sink(Event::ToolCall { name: string(&item["name"]).into() });
            }
            "output_item.done" => self.output.push(item.clone()),
            "completed" | "incomplete" => return self.answer(&event["response"]).map(Some),
            "failed" if event["response"]["error"].is_null() => {
                return Err(Failure::transient("the response failed, with no reason given"));
            }
            "failed" => return Err(Failure::from_event(&event["response"])),
            _ => {}
        }
        Ok(None)
    }
}

impl Stream {
    fn answer(&mut self, response: &Value) -> Result<Answer, Failure> {
        let (usage, reason) = (&response["usage"], &response["incomplete_details"]["reason"]);
        if reason == "content_filter" {
            return Err(Failure::filtered("content_filter"));
        }
        let (details, output) = (&usage["input_tokens_details"], count(&usage["output_tokens"]));
        let (read, write) = (&details["cached_tokens"], &details["cache_write_tokens"]);
        let usage = usage_including_cache(&usage["input_tokens"], output, read, write);
        // llama-server calls a cut reply completed.
        let cut = response["status"] == "incomplete" || reason.is_string() || output >= self.limit;
        // An item that was cut may be listed only here.
        let (done, listed) = (mem::take(&mut self.output), items(&response["output"]));
        let output = done.iter().chain(listed.iter().skip(done.len()));
        Ok(Answer::new(output.flat_map(blocks).collect(), cut, usage))
    }
}

fn blocks(item: &Value) -> Vec<Block> {
    let field = |name: &str| string(&item[name]).to_owned();
    let texts = |list: &str| {
        let text = |part: &'_ Value| [string(&part["text"]), string(&part["refusal"])].concat();
        items(&item[list]).iter().map(text).collect::<Vec<_>>()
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

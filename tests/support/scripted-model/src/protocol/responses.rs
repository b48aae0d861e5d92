use serde_json::{Value, json};

use super::{
    Checked, calls, failure, halves, list, mixed_content, only_fields, remove, require, signature,
};
use super::{text, textual_call, tool_name};
use crate::turn::Ending;
use crate::{Item, Seen, Turn};

pub(super) fn read(seen: &mut Seen) -> Checked {
    let body = &seen.body;
    let core = ["model", "max_output_tokens", "stream", "store", "instructions", "input", "tools"];
    only_fields(body, &[&core[..], &["include", "reasoning", "text"]].concat())?;
    let limit = body["max_output_tokens"].as_u64();
    require(limit.is_none_or(|limit| limit >= 16), "max_output_tokens is below 16")?;
    let mentions_json = body["input"].to_string().to_lowercase().contains("json");
    let wants_json = body["text"]["format"]["type"] == "json_object";
    require(mentions_json || !wants_json, "the input must contain the word json")?;
    seen.system = text(body, "instructions").unwrap_or_default();
    for tool in list(body, "tools")? {
        require(tool["type"] == "function", "a tool's type is required")?;
        seen.tools.push(tool_name(tool, "parameters")?);
    }
    for input in list(body, "input")? {
        if input["role"] == "system" || input["role"] == "developer" {
            seen.system += &content(input, "content", &mut seen.images)?;
        } else {
            seen.items.push(item(input, &mut seen.images)?);
        }
    }
    let stranded =
        seen.items.windows(2).any(|pair| matches!(pair, [Item::Thinking(_), Item::User(_)]));
    require(!stranded, "a reasoning item came without the item that followed it")
}

fn item(input: &Value, images: &mut Vec<String>) -> Checked<Item> {
    Ok(match input["type"].as_str().unwrap_or("message") {
        "message" if input["role"] == "user" => Item::User(content(input, "content", images)?),
        "message" => Item::Assistant(content(input, "content", images)?),
        "reasoning" => {
            let thinking = text(&input["summary"][0], "text")?;
            let intact = input["encrypted_content"] == signature(&thinking);
            require(intact, "the reasoning item is neither stored nor validly encrypted")?;
            Item::Thinking(thinking)
        }
        "function_call" => textual_call(text(input, "call_id")?, input)?,
        "function_call_output" => {
            let content = content(input, "output", images)?;
            Item::Result { id: text(input, "call_id")?, content, is_error: false }
        }
        kind => return Err(format!("unknown input type {kind}")),
    })
}

fn content(input: &Value, field: &str, images: &mut Vec<String>) -> Checked<String> {
    mixed_content(&input[field], images, |part| text(part, "image_url"))
}

pub(super) fn events(turn: &Turn, seen: &Seen) -> Vec<Value> {
    let mut output = Vec::new();
    if let Some(thinking) = &turn.thinking {
        let summary = json!([{"type": "summary_text", "text": thinking}]);
        let mut item = json!({"type": "reasoning", "id": "rs_1", "summary": summary});
        if seen.body["include"][0] == "reasoning.encrypted_content" {
            item["encrypted_content"] = signature(thinking).into();
        }
        output.push((item, "reasoning_summary_text", thinking.as_str()));
    }
    if !turn.text.is_empty() {
        let content = json!([{"type": "output_text", "text": turn.text, "annotations": []}]);
        let item =
            json!({"type": "message", "id": "msg_1", "role": "assistant", "content": content});
        output.push((item, "output_text", &turn.text));
    }
    for (id, name, arguments) in calls(turn, seen) {
        let item = json!({
            "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": arguments,
        });
        output.push((item, "function_call_arguments", arguments));
    }

    let begun = json!({
        "id": "resp_1", "object": "response", "created_at": 1, "model": seen.model,
        "status": "in_progress", "error": null, "output": [],
    });
    let mut events = vec![json!({"type": "response.created", "response": begun})];
    for (index, (item, kind, streamed)) in output.iter().enumerate() {
        let mut bare = item.clone();
        remove(&mut bare, &["content", "summary", "arguments", "encrypted_content"]);
        let step = |step, item| json!({"type": step, "output_index": index, "item": item});
        events.push(step("response.output_item.added", &bare));
        events.extend(halves(streamed).map(|half| {
            json!({
                "type": format!("response.{kind}.delta"), "item_id": item["id"],
                "output_index": index, "content_index": 0, "summary_index": 0, "delta": half,
            })
        }));
        events.push(step("response.output_item.done", item));
    }
    let (status, details) = match turn.ending {
        Ending::Normal => ("completed", Value::Null),
        Ending::Cut => ("incomplete", json!({"reason": "max_output_tokens"})),
        Ending::Filtered => ("incomplete", json!({"reason": "content_filter"})),
        Ending::Failing => ("failed", Value::Null),
        Ending::Reason(reason) => ("incomplete", json!({"reason": reason})),
    };
    let tokens = turn.tokens;
    let response = json!({
        "id": "resp_1", "object": "response", "created_at": 1, "model": seen.model,
        "status": status,
        "error": (turn.ending == Ending::Failing).then(failure),
        "incomplete_details": details,
        "output": output.iter().map(|(item, ..)| item).collect::<Vec<_>>(),
        "usage": {
            "input_tokens": tokens.input + tokens.cache_read + tokens.cache_write,
            "output_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.cache_read + tokens.cache_write + tokens.output,
            "input_tokens_details": {
                "cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write,
            },
        },
    });
    events.push(json!({"type": format!("response.{status}"), "response": response}));
    events
}

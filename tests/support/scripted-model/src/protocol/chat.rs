use serde_json::{Value, json};

use super::{Checked, calls, halves, list, mixed_content, only_fields, require};
use super::{text, textual_call, tool_name};
use crate::turn::Ending;
use crate::{Item, Seen, Turn};

pub(super) fn read(seen: &mut Seen) -> Checked {
    let body = &seen.body;
    let core = ["model", "max_tokens", "stream", "stream_options", "messages", "tools"];
    only_fields(body, &[&core[..], &["reasoning_effort", "response_format"]].concat())?;
    let mentions_json = body["messages"].to_string().to_lowercase().contains("json");
    let wants_json = body["response_format"]["type"] == "json_object";
    require(mentions_json || !wants_json, "the messages must contain the word json")?;
    let hides_tools = !body["response_format"].is_null() && !body["tools"].is_null();
    require(!hides_tools, "no tool can be called while response_format is set")?;
    check_vendor(seen)?;
    for tool in list(body, "tools")? {
        seen.tools.push(tool_name(&tool["function"], "parameters")?);
    }
    for (position, message) in list(body, "messages")?.iter().enumerate() {
        let may_be_absent = message["tool_calls"].is_array().then(|| json!(""));
        let content = message.get("content").filter(|content| !content.is_null());
        let mut content = content.cloned().or(may_be_absent).unwrap_or_default();
        require(content.is_string() || message["role"] != "tool", "a tool's content must be text")?;
        if let Value::Array(parts) = &mut content {
            parts.retain(|part| part["type"] != "thinking");
        }
        let image = |part: &Value| text(&part["image_url"], "url");
        let content = mixed_content(&content, &mut seen.images, image)?;
        match text(message, "role")?.as_str() {
            "system" if position == 0 => seen.system = content,
            "user" => seen.items.push(Item::User(content)),
            "tool" => {
                let id = text(message, "tool_call_id")?;
                seen.items.push(Item::Result { id, content, is_error: false });
            }
            "assistant" => {
                let calls = list(message, "tool_calls")?;
                require(!content.is_empty() || !calls.is_empty(), "an assistant message is empty")?;
                let thinking = text(message, "reasoning_content").ok();
                seen.items.extend(thinking.filter(|it| !it.trim().is_empty()).map(Item::Thinking));
                seen.items.extend((!content.is_empty()).then_some(Item::Assistant(content)));
                for call in calls {
                    seen.items.push(textual_call(text(call, "id")?, &call["function"])?);
                }
            }
            role => return Err(format!("unexpected role {role}")),
        }
    }
    Ok(())
}

fn check_vendor(seen: &Seen) -> Checked {
    let messages = list(&seen.body, "messages")?;
    if seen.model.contains("stral") {
        require(
            seen.body["stream_options"].is_null(),
            "stream_options: extra inputs are not permitted",
        )?;
        let is_late = |pair: &[Value]| pair[0]["role"] == "tool" && pair[1]["role"] == "user";
        require(!messages.windows(2).any(is_late), "Unexpected role 'user' after role 'tool'")?;
        let is_short = |id: &str| id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
        let mut ids = messages.iter().filter_map(|message| message["tool_call_id"].as_str());
        require(ids.all(is_short), "A tool call id must be a-z, A-Z, 0-9, with a length of 9")?;
    }
    let is_bare = |it: &Value| it["tool_calls"].is_array() && it["reasoning_content"].is_null();
    require(
        !seen.model.contains("deepseek") || !messages.iter().any(is_bare),
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
    )
}

pub(super) fn events(turn: &Turn, seen: &Seen) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "content": null})];
    let thoughts = turn.thinking.iter().flat_map(|thinking| halves(thinking));
    deltas.extend(thoughts.map(|half| json!({"reasoning_content": half})));
    deltas.extend(halves(&turn.text).map(|half| json!({"content": half})));
    let mut pieces = Vec::new();
    for (index, (id, name, arguments)) in calls(turn, seen).into_iter().enumerate() {
        let [first, second] = halves(arguments);
        let function = json!({"name": name, "arguments": first});
        pieces.push(json!({"index": index, "id": id, "function": function}));
        pieces.push(json!({"index": index, "function": {"arguments": second}}));
    }
    if turn.is_interleaved {
        pieces.sort_by_key(|piece| piece["id"].is_null());
    }
    deltas.extend(pieces.into_iter().map(|piece| json!({"tool_calls": [piece]})));
    let reason = match turn.ending {
        Ending::Normal if turn.calls.is_empty() => "stop",
        Ending::Normal => "tool_calls",
        Ending::Cut => "length",
        Ending::Filtered => "content_filter",
        Ending::Failing => "",
        Ending::Reason(reason) => reason,
    };
    let is_asked = seen.body["stream_options"]["include_usage"] == true;
    let usage = (is_asked || seen.model.contains("stral")).then(|| {
        json!({
            "prompt_tokens": turn.tokens.input + turn.tokens.cache_read,
            "completion_tokens": turn.tokens.output,
            "prompt_tokens_details": {"cached_tokens": turn.tokens.cache_read},
        })
    });
    let chunks =
        deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}], "usage": null}));
    let ending = [
        json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": usage}),
        json!({"choices": [], "usage": usage}),
        json!("[DONE]"),
    ];
    chunks.chain(ending).collect()
}

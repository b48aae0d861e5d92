use serde_json::{Value, json};

use super::{Checked, calls, halves, list, only_fields, require, text, textual_call, tool_name};
use crate::turn::Ending;
use crate::{Item, Seen, Turn};

pub(super) fn read(seen: &mut Seen) -> Checked {
    let body = &seen.body;
    let core = ["model", "max_tokens", "stream", "stream_options", "messages", "tools"];
    only_fields(body, &[&core[..], &["reasoning_effort", "response_format"]].concat())?;
    let mentions_json = body["messages"].to_string().to_lowercase().contains("json");
    let wants_json = body["response_format"]["type"] == "json_object";
    require(mentions_json || !wants_json, "the messages must contain the word json")?;
    for tool in list(body, "tools")? {
        seen.tools.push(tool_name(&tool["function"], "parameters")?);
    }
    for (position, message) in list(body, "messages")?.iter().enumerate() {
        let content = text(message, "content")?;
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
                seen.items.extend(text(message, "reasoning_content").map(Item::Thinking));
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

pub(super) fn events(turn: &Turn, seen: &Seen) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "content": null})];
    let thoughts = turn.thinking.iter().flat_map(|thinking| halves(thinking));
    deltas.extend(thoughts.map(|half| json!({"reasoning_content": half})));
    deltas.extend(halves(&turn.text).map(|half| json!({"content": half})));
    // The calls are interleaved: every first half, then every second.
    for half in [0, 1] {
        for (index, (id, name, arguments)) in calls(turn, seen).into_iter().enumerate() {
            let mut call =
                json!({"index": index, "function": {"arguments": halves(arguments)[half]}});
            if half == 0 {
                call["id"] = id.into();
                call["function"]["name"] = name.into();
            }
            deltas.push(json!({"tool_calls": [call]}));
        }
    }
    let reason = match turn.ending {
        Ending::Normal if turn.calls.is_empty() => "stop",
        Ending::Normal => "tool_calls",
        Ending::Cut => "length",
        Ending::Filtered => "content_filter",
    };
    let usage = (seen.body["stream_options"]["include_usage"] == true).then(|| {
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

use serde_json::{Value, json};

use super::{Checked, calls, halves, list, only_fields, require, signature, text, tool_name};
use crate::turn::Ending;
use crate::{Item, Seen, Turn};

pub(super) fn read(seen: &mut Seen) -> Checked {
    let body = &seen.body;
    let known = ["model", "max_tokens", "stream", "system", "messages", "tools", "output_config"];
    only_fields(body, &known)?;
    require(seen.headers.contains_key("anthropic-version"), "anthropic-version is required")?;
    require(body["max_tokens"].as_u64() > Some(0), "max_tokens is required")?;
    let breakpoints = body.to_string().matches(r#""cache_control":"#).count();
    require(breakpoints <= 4, "at most 4 blocks may have cache_control")?;
    seen.system = list(body, "system")?.iter().map(visible_text).collect::<Checked<_>>()?;
    for tool in list(body, "tools")? {
        seen.tools.push(tool_name(tool, "input_schema")?);
    }
    for message in list(body, "messages")? {
        let content = list(message, "content")?;
        require(!content.is_empty(), "content is required")?;
        for block in content {
            seen.items.push(item(&text(message, "role")?, block)?);
        }
    }
    Ok(())
}

fn item(role: &str, block: &Value) -> Checked<Item> {
    Ok(match (role, text(block, "type")?.as_str()) {
        ("user", "text") => Item::User(visible_text(block)?),
        ("user", "tool_result") => {
            let (content, is_error) = (text(block, "content")?, block["is_error"] == true);
            require(!is_error || !content.is_empty(), "an error result must have content")?;
            Item::Result { id: text(block, "tool_use_id")?, content, is_error }
        }
        ("assistant", "text") => Item::Assistant(visible_text(block)?),
        ("assistant", "thinking") => {
            only_fields(block, &["type", "thinking", "signature"])?;
            let thinking = text(block, "thinking")?;
            require(block["signature"] == signature(&thinking), "invalid thinking signature")?;
            Item::Thinking(thinking)
        }
        ("assistant", "redacted_thinking") => Item::Thinking(text(block, "data")?),
        ("assistant", "tool_use") => {
            let id = text(block, "id")?;
            let allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
            require(id.chars().all(allowed), format!("invalid tool_use id {id}"))?;
            require(block["input"].is_object(), "input must be an object")?;
            Item::Call { id, name: text(block, "name")?, arguments: block["input"].clone() }
        }
        (role, kind) => return Err(format!("a {role} message cannot hold {kind}")),
    })
}

fn visible_text(block: &Value) -> Checked<String> {
    let text = text(block, "text")?;
    require(!text.trim().is_empty(), "a text block must not be blank")?;
    Ok(text)
}

pub(super) fn events(turn: &Turn, seen: &Seen) -> Vec<Value> {
    let deltas = |kind: &str, field: &str, text: &str| {
        halves(text).map(|half| json!({"type": kind, field: half})).to_vec()
    };
    let mut blocks = Vec::new();
    if let Some(thinking) = &turn.thinking {
        let mut deltas = deltas("thinking_delta", "thinking", thinking);
        deltas.push(json!({"type": "signature_delta", "signature": signature(thinking)}));
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), deltas));
    }
    if !turn.text.is_empty() {
        blocks
            .push((json!({"type": "text", "text": ""}), deltas("text_delta", "text", &turn.text)));
    }
    for (id, name, arguments) in calls(turn, seen) {
        let start = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        blocks.push((start, deltas("input_json_delta", "partial_json", arguments)));
    }

    let usage = |output: u64| {
        json!({
            "input_tokens": turn.tokens.input,
            "output_tokens": output,
            "cache_read_input_tokens": turn.tokens.cache_read,
            "cache_creation_input_tokens": turn.tokens.cache_write,
        })
    };
    let message = json!({"role": "assistant", "model": seen.model, "usage": usage(1)});
    let mut events =
        vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = match turn.ending {
        Ending::Normal if turn.calls.is_empty() => "end_turn",
        Ending::Normal => "tool_use",
        Ending::Cut => "max_tokens",
        Ending::Filtered => "refusal",
    };
    let (delta, usage) = (json!({"stop_reason": reason}), usage(turn.tokens.output));
    events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

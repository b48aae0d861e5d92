use serde_json::{Value, json};

use super::{Checked, calls, halves, list, mixed_content, only_fields, remove, require};
use super::{signature, text, tool_name};
use crate::turn::Ending;
use crate::{Item, Seen, Turn};

const BOUND: &str = " bound to ";
const STALE: &str =
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

pub(super) fn read(seen: &mut Seen) -> Checked {
    let body = &seen.body;
    let core = ["model", "max_tokens", "stream", "system", "messages", "tools"];
    only_fields(body, &[&core[..], &["output_config", "thinking"]].concat())?;
    require(seen.headers.contains_key("anthropic-version"), "anthropic-version is required")?;
    check_limits(seen)?;
    let breakpoints = body.to_string().matches(r#""cache_control":"#).count();
    require(breakpoints <= 4, "at most 4 blocks may have cache_control")?;
    seen.system = list(body, "system")?.iter().map(visible_text).collect::<Checked<_>>()?;
    for tool in list(body, "tools")? {
        seen.tools.push(tool_name(tool, "input_schema")?);
    }
    for (position, message) in list(body, "messages")?.iter().enumerate() {
        let content = list(message, "content")?;
        require(!content.is_empty(), "content is required")?;
        for block in content {
            let bound_to = block["signature"].as_str().and_then(|it| it.rsplit_once(BOUND));
            let is_stale = bound_to.is_some_and(|(_, it)| it != prefix(body, position));
            require(!is_stale, format!("messages.{position}: {STALE}"))?;
            seen.items.push(item(&text(message, "role")?, block, &mut seen.images)?);
        }
    }
    Ok(())
}

fn check_limits(seen: &Seen) -> Checked {
    let (thinking, limit) = (&seen.body["thinking"], seen.body["max_tokens"].as_u64());
    let is_older = ["-4-0", "-4-1", "-4-5"].iter().any(|version| seen.model.contains(version));
    let most = if is_older { 64_000 } else { 128_000 };
    require(limit > Some(0) && limit <= Some(most), format!("max_tokens must be 1 to {most}"))?;
    match thinking["type"].as_str() {
        Some("adaptive") => require(!is_older, "adaptive thinking is not supported on this model"),
        Some("enabled") => {
            require(is_older, "thinking.type.enabled is not supported for this model")?;
            let budget = thinking["budget_tokens"].as_u64();
            require(budget >= Some(1024) && budget < limit, "budget_tokens is out of range")
        }
        _ => require(thinking.is_null(), "unknown thinking type"),
    }
}

/// A digest of what comes before this message, to which its thinking is bound.
fn prefix(body: &Value, position: usize) -> String {
    let earlier = body["messages"].as_array().into_iter().flatten().take(position);
    let blocks = earlier.flat_map(|message| message["content"].as_array().into_iter().flatten());
    let blocks: Vec<_> = blocks.filter(|block| block["type"] != "thinking").collect();
    let mut prefix = json!([body["system"], body["tools"], blocks]);
    remove(&mut prefix, &["cache_control"]);
    let mix = |digest: u32, byte: u8| digest.wrapping_mul(31).wrapping_add(byte.into());
    format!("{:08x}", prefix.to_string().bytes().fold(0, mix))
}

fn image(part: &Value) -> Checked<String> {
    let source = &part["source"];
    require(part["type"] == "image" && source["type"] == "base64", "unknown content block")?;
    Ok(format!("data:{};base64,{}", text(source, "media_type")?, text(source, "data")?))
}

fn item(role: &str, block: &Value, images: &mut Vec<String>) -> Checked<Item> {
    Ok(match (role, text(block, "type")?.as_str()) {
        ("user", "text") => Item::User(visible_text(block)?),
        ("user", "tool_result") => {
            let content = mixed_content(&block["content"], images, image)?;
            let is_error = block["is_error"] == true;
            require(!is_error || !content.is_empty(), "an error result must have content")?;
            Item::Result { id: text(block, "tool_use_id")?, content, is_error }
        }
        ("assistant", "text") => Item::Assistant(visible_text(block)?),
        ("assistant", "thinking") => {
            only_fields(block, &["type", "thinking", "signature"])?;
            let thinking = text(block, "thinking")?;
            let given = text(block, "signature")?;
            let signed = given.rsplit_once(BOUND).map_or(&*given, |(signed, _)| signed);
            require(signed == signature(&thinking), "invalid thinking signature")?;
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
        let signature = [&signature(thinking), BOUND, &prefix(&seen.body, usize::MAX)].concat();
        deltas.push(json!({"type": "signature_delta", "signature": signature}));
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
        Ending::Failing => "",
        Ending::Reason(reason) => reason,
    };
    let (delta, usage) = (json!({"stop_reason": reason}), usage(turn.tokens.output));
    events.push(json!({"type": "message_delta", "delta": delta, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

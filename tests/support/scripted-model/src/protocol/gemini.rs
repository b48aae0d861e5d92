use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{Checked, halves, list, only_fields, require, signature, text, tool_name};
use crate::turn::Ending;
use crate::{Item, Seen, Turn};

const STAND_IN: &str = "skip_thought_signature_validator";
const STAND_IN_BASE64: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

pub(super) fn model(path: &str) -> Option<&str> {
    path.split_once("/v1beta/models/")?.1.strip_suffix(":streamGenerateContent?alt=sse")
}

pub(super) fn read(seen: &mut Seen) -> Checked {
    let body = &camel_case(&seen.body);
    let core = ["contents", "systemInstruction", "tools", "generationConfig"];
    only_fields(body, &[&core[..], &["continuationToken", "model"]].concat())?;
    seen.system = text(&body["systemInstruction"]["parts"][0], "text").unwrap_or_default();
    for tool in list(&body["tools"][0], "functionDeclarations")? {
        let field =
            if tool["parameters"].is_null() { "parametersJsonSchema" } else { "parameters" };
        seen.tools.push(tool_name(tool, field)?);
    }
    // Calls have no ids here: results answer them in order, by name.
    let mut open = VecDeque::new();
    for content in list(body, "contents")? {
        let parts = list(content, "parts")?;
        require(!parts.is_empty(), "parts is required")?;
        for part in parts {
            for inner in list(&part["functionResponse"], "parts")? {
                let (kind, data) = (text(&inner["inlineData"], "mimeType")?, &inner["inlineData"]);
                seen.images.push(format!("data:{kind};base64,{}", text(data, "data")?));
            }
            let id = format!("gemini_{}", seen.items.len());
            seen.items.push(item(&text(content, "role")?, part, id, &mut open)?);
        }
    }
    Ok(())
}

/// The service takes each of its fields in either spelling.
fn camel_case(value: &Value) -> Value {
    let field = |(name, inner): (&String, &Value)| {
        let name = match name.as_str() {
            "system_instruction" => "systemInstruction",
            "function_declarations" => "functionDeclarations",
            "function_call" => "functionCall",
            "function_response" => "functionResponse",
            name => name,
        };
        (name.to_owned(), camel_case(inner))
    };
    match value {
        Value::Array(items) => items.iter().map(camel_case).collect(),
        Value::Object(object) => object.iter().map(field).collect(),
        other => other.clone(),
    }
}

fn item(
    role: &str,
    part: &Value,
    id: String,
    open: &mut VecDeque<(String, String)>,
) -> Checked<Item> {
    Ok(match (role, part.get("functionCall"), part.get("functionResponse")) {
        ("model", Some(call), None) => {
            let name = text(call, "name")?;
            let signed = [&signature(&name), STAND_IN, STAND_IN_BASE64]
                .contains(&part["thoughtSignature"].as_str().unwrap_or_default());
            require(signed || !open.is_empty(), "the first call lacks its thought signature")?;
            require(call["args"].is_object(), "args must be an object")?;
            open.push_back((id.clone(), name.clone()));
            Item::Call { id, name, arguments: call["args"].clone() }
        }
        ("user", None, Some(result)) => {
            let (id, name) = open.pop_front().ok_or("a function response follows no call")?;
            require(result["name"] == name, format!("the next response must be for {name}"))?;
            let (response, is_error) =
                (&result["response"], result["response"]["error"].is_string());
            let content = ["error", "output"].iter().find_map(|key| text(response, key).ok());
            let content = content.unwrap_or_else(|| response.to_string());
            Item::Result { id, content, is_error }
        }
        ("model", None, None) if part["thought"] == true => Item::Thinking(text(part, "text")?),
        ("model", None, None) => Item::Assistant(text(part, "text")?),
        ("user", None, None) => Item::User(text(part, "text")?),
        _ => return Err(format!("a {role} content cannot hold {part}")),
    })
}

pub(super) fn events(turn: &Turn) -> Vec<Value> {
    let thoughts = turn.thinking.iter().flat_map(|thinking| halves(thinking));
    let mut parts: Vec<_> = thoughts.map(|half| json!({"text": half, "thought": true})).collect();
    parts.extend(halves(&turn.text).map(|half| json!({"text": half})));
    for (position, (name, arguments)) in turn.calls.iter().enumerate() {
        let args = serde_json::from_str(arguments).unwrap_or_else(|_| json!({}));
        let mut part = json!({"functionCall": {"name": name, "args": args}});
        if position == 0 {
            part["thoughtSignature"] = signature(name).into();
        }
        parts.push(part);
    }
    let reason = match turn.ending {
        Ending::Normal | Ending::Failing => "STOP",
        Ending::Reason(reason) => reason,
        Ending::Cut => "MAX_TOKENS",
        Ending::Filtered => "SAFETY",
    };
    let tokens = turn.tokens;
    let usage = |output: u64| {
        json!({
            "promptTokenCount": tokens.input + tokens.cache_read,
            "cachedContentTokenCount": tokens.cache_read,
            "thoughtsTokenCount": output / 2,
            "candidatesTokenCount": output - output / 2,
        })
    };
    let chunk = |part| {
        let content = json!({"role": "model", "parts": [part]});
        json!({"candidates": [{"content": content}], "usageMetadata": usage(1)})
    };
    let mut ending = json!({"finishReason": reason});
    if reason == "CONTINUATION" {
        ending["continuationToken"] = signature(&turn.text).into();
    }
    let last = json!({"candidates": [ending], "usageMetadata": usage(tokens.output)});
    parts.into_iter().map(chunk).chain([last]).collect()
}

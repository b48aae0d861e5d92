//! The server's side of each protocol, and the rules that they all share.

mod anthropic;
mod chat;
mod gemini;
mod responses;

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::turn::Ending;
use crate::{Item, KEY, Seen, Turn, http};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

type Checked<T = ()> = Result<T, String>;

/// Ends the id of a call that came with thinking, so that no state is needed to miss it later.
const THOUGHT_MARK: &str = "_thought";

/// The request, or the status and reason with which the real service would refuse it.
pub(crate) fn read(request: http::Request) -> Result<Seen, (u16, String)> {
    let http::Request { path, headers, body } = request;
    let bearer = format!("Bearer {KEY}");
    let (protocol, credential) = match path.as_str() {
        path if path.ends_with("/v1/messages") => (Protocol::Anthropic, Some(("x-api-key", KEY))),
        path if path.ends_with("/responses") => {
            (Protocol::Responses, Some(("authorization", &*bearer)))
        }
        path if path.ends_with("/chat/completions") => (Protocol::Chat, None),
        path if gemini::model(path).is_some() => (Protocol::Gemini, Some(("x-goog-api-key", KEY))),
        _ => return Err((404, format!("no route {path}"))),
    };
    if let Some((name, key)) = credential
        && headers.get(name).is_none_or(|given| given != key)
    {
        return Err((401, format!("{name} does not hold the key")));
    }
    let body: Value = serde_json::from_slice(&body).map_err(|error| (400, error.to_string()))?;
    let model = gemini::model(&path).or(body["model"].as_str()).unwrap_or_default().to_owned();
    let (system, items, tools, images) = Default::default();
    let mut seen = Seen { protocol, model, system, items, tools, images, path, headers, body };
    let conversation = match protocol {
        Protocol::Anthropic => anthropic::read,
        Protocol::Responses => responses::read,
        Protocol::Chat => chat::read,
        Protocol::Gemini => gemini::read,
    };
    conversation(&mut seen).and_then(|()| check(&seen)).map_err(|reason| (400, reason))?;
    Ok(seen)
}

pub(crate) fn stream(turn: &Turn, seen: &Seen) -> String {
    let mut events = match seen.protocol {
        Protocol::Anthropic => anthropic::events(turn, seen),
        Protocol::Responses => responses::events(turn, seen),
        Protocol::Chat => chat::events(turn, seen),
        Protocol::Gemini => gemini::events(turn),
    };
    // The Responses API has an event of its own for this.
    if turn.ending == Ending::Failing && seen.protocol != Protocol::Responses {
        events.retain(|event| event != "[DONE]" && event["type"] != "message_stop");
        events.push(json!({"type": "error", "error": failure()}));
    }
    if !turn.is_counted {
        events.iter_mut().for_each(|event| remove(event, &["usage", "usageMetadata"]));
    }
    let framed = frame(events);
    if seen.protocol == Protocol::Gemini { framed.replace('\n', "\r\n") } else { framed }
}

/// Removes these fields at any depth.
fn remove(value: &mut Value, fields: &[&str]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| remove(item, fields)),
        Value::Object(object) => {
            object.retain(|name, _| !fields.contains(&name.as_str()));
            object.values_mut().for_each(|inner| remove(inner, fields));
        }
        _ => {}
    }
}

/// A string is sent bare, as `[DONE]` is.
pub(crate) fn frame(events: impl IntoIterator<Item = Value>) -> String {
    let frame = |event: Value| match (&event, event["type"].as_str()) {
        (Value::String(bare), _) => format!("data: {bare}\n\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        (_, None) => format!("data: {event}\n\n"),
    };
    events.into_iter().map(frame).collect()
}

/// Every call has one result before anything else is said, and the model has the next word.
fn check(seen: &Seen) -> Checked {
    require(!seen.model.is_empty(), "model is required")?;
    let streams = seen.protocol == Protocol::Gemini || seen.body["stream"] == true;
    require(streams, "the scripted model only streams")?;
    let distinct_tools = seen.tools.iter().collect::<HashSet<_>>().len();
    require(distinct_tools == seen.tools.len(), "tool names must be unique")?;
    require(matches!(seen.items.first(), Some(Item::User(_))), "the user must speak first")?;

    let (mut ids, mut open) = (HashSet::new(), HashSet::new());
    // Thinking may be left out up to some point, but from there on none may be missing.
    let (mut answering, mut thought, mut ever_thought) = (false, false, false);
    for item in &seen.items {
        let from_user = matches!(item, Item::User(_) | Item::Result { .. });
        if let Item::Result { id, .. } = item {
            require(open.remove(id), format!("the result for {id} follows no such call"))?;
        } else if from_user || answering {
            require(open.is_empty(), format!("calls have no result: {open:?}"))?;
        }
        if let Item::Call { id, .. } = item {
            require(ids.insert(id), format!("the call id {id} is used twice"))?;
            let needs_thought = ever_thought
                && id.starts_with(id_prefix(seen.protocol))
                && id.ends_with(THOUGHT_MARK);
            require(thought || !needs_thought, format!("the thinking before {id} is missing"))?;
            open.insert(id);
        }
        thought = !from_user && (thought || matches!(item, Item::Thinking(_)));
        ever_thought |= thought;
        answering = from_user;
    }
    require(open.is_empty(), format!("calls have no result: {open:?}"))?;
    require(answering, "the conversation must end with the user")
}

fn failure() -> Value {
    json!({"code": 500, "type": "server_error", "message": "It broke. Please try again in 0s."})
}

fn id_prefix(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Anthropic => "toolu_",
        Protocol::Responses => "call_",
        Protocol::Chat => "chat_",
        Protocol::Gemini => "gemini_",
    }
}

/// The turn's calls as (id, name, arguments). The ids stay unique across a restart of the server.
fn calls<'a>(turn: &'a Turn, seen: &Seen) -> Vec<(String, &'a str, &'a str)> {
    let lasting = seen.items.iter().filter(|item| !matches!(item, Item::Thinking(_)));
    let (prefix, history) = (id_prefix(seen.protocol), lasting.count());
    let mark = if turn.thinking.is_some() { THOUGHT_MARK } else { "" };
    let id = |position| format!("{prefix}{history}_{position}{mark}");
    let calls = turn.calls.iter().enumerate();
    calls.map(|(position, (name, arguments))| (id(position), &**name, &**arguments)).collect()
}

/// A call in an OpenAI protocol, whose arguments are JSON text.
fn textual_call(id: String, function: &Value) -> Checked<Item> {
    let arguments = serde_json::from_str(&text(function, "arguments")?);
    let arguments = arguments.map_err(|error| format!("the arguments of {id}: {error}"))?;
    Ok(Item::Call { id, name: text(function, "name")?, arguments })
}

fn signature(thinking: &str) -> String {
    format!("signed:{thinking}")
}

/// The two deltas in which a text is streamed.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn require(holds: bool, reason: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(reason.into()) }
}

/// A content that is either a string or a list of texts and images. `image` gives a part's URL.
fn mixed_content(
    content: &Value,
    images: &mut Vec<String>,
    image: impl Fn(&Value) -> Checked<String>,
) -> Checked<String> {
    let Value::Array(parts) = content else {
        return content.as_str().map(str::to_owned).ok_or("content is required".into());
    };
    let mut said = String::new();
    for part in parts {
        match part["text"].as_str() {
            Some(text) => said += text,
            None => images.push(image(part)?),
        }
    }
    Ok(said)
}

fn only_fields(object: &Value, known: &[&str]) -> Checked {
    let mut names = object.as_object().ok_or("an object is required")?.keys();
    let unknown = names.find(|name| !known.contains(&name.as_str()));
    unknown.map_or(Ok(()), |name| Err(format!("unknown field {name}")))
}

fn text(object: &Value, field: &str) -> Checked<String> {
    let text = object[field].as_str().map(str::to_owned);
    text.ok_or_else(|| format!("{field} is required in {object}"))
}

/// A list that may be absent, but not empty.
fn list<'a>(object: &'a Value, field: &str) -> Checked<&'a [Value]> {
    match &object[field] {
        Value::Null => Ok(&[]),
        Value::Array(items) if !items.is_empty() => Ok(items),
        _ => Err(format!("{field} must be a list with something in it")),
    }
}

fn tool_name(tool: &Value, schema_field: &str) -> Checked<String> {
    require(tool[schema_field]["type"] == "object", "a tool's parameters must be an object")?;
    text(tool, "name")
}

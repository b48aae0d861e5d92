//! The four wire protocols. Each is pure: a request to JSON, and stream events to an answer.

mod anthropic;
mod call;
mod chat;
mod gemini;
mod responses;

use reqwest::Url;
use serde_json::Value;

pub(crate) use call::{Call, Extra};

use crate::failure::Failure;
use crate::{Block, Event, Finish, Provider, Reasoning, ToolCall, Usage};

pub(crate) type Sink<'a> = &'a mut (dyn FnMut(Event) + Send);

pub(crate) trait Protocol: Sync {
    fn url(&self, base: &Url, model: &str) -> Url;

    fn headers(&self, key: &str) -> Vec<(&'static str, String)> {
        vec![("authorization", format!("Bearer {key}"))]
    }

    fn body(&self, call: &Call<'_>) -> Value;

    fn decoder(&self, call: &Call<'_>) -> Box<dyn Decoder>;
}

pub(crate) trait Decoder: Send {
    /// Takes one event's data, and gives the answer at the protocol's end marker.
    fn event(&mut self, data: &str, sink: Sink<'_>) -> Result<Option<Answer>, Failure>;

    /// The answer, for a protocol that ends by closing the stream.
    fn closed(&mut self) -> Option<Answer> {
        None
    }
}

pub(crate) struct Answer {
    pub blocks: Vec<Block>,
    pub finish: Finish,
    pub usage: Usage,
}

pub(crate) fn of(provider: Provider) -> &'static dyn Protocol {
    match provider {
        Provider::Anthropic => &anthropic::Messages,
        Provider::OpenAi => &responses::Responses,
        Provider::Gemini => &gemini::Gemini,
        Provider::OpenAiCompat => &chat::Chat,
    }
}

impl Answer {
    /// The blocks decide between the other two finishes, as servers often misreport them.
    fn new(mut blocks: Vec<Block>, cut: bool, usage: Usage) -> Self {
        blocks.retain(|block| !matches!(block, Block::Text { text } if text.is_empty()));
        let finish = match blocks.iter().find_map(Block::as_tool_call) {
            _ if cut => Finish::Length,
            Some(_) => Finish::ToolCalls,
            None => Finish::Stop,
        };
        Self { blocks, finish, usage }
    }
}

/// An event's JSON, unless it reports an error.
fn parse_event(data: &str) -> Result<Value, Failure> {
    let event: Value = serde_json::from_str(data)
        .map_err(|error| Failure::transient(format!("an event is not JSON: {error}")))?;
    if event["type"] == "error" || !event["error"].is_null() {
        return Err(Failure::from_event(&event));
    }
    Ok(event)
}

/// `route` under the base, whether or not the base ends in a version of its own.
fn versioned_url(base: &Url, route: &str) -> Url {
    let path = base.path().trim_end_matches('/');
    let root = path.strip_suffix("/v1").or(path.strip_suffix("/v1beta")).unwrap_or(path);
    with_path(base, &format!("{root}{route}"))
}

/// OpenAI's imitators put their version anywhere (`/api/paas/v4`, `/v1beta/openai`), so `/v1` is
/// added only to a base that has none.
fn openai_url(base: &Url, route: &str) -> Url {
    let path = base.path().trim_end_matches('/');
    let has_version = path.split('/').any(|segment| number_after("v", segment).is_some());
    with_path(base, &format!("{path}{}{route}", if has_version { "" } else { "/v1" }))
}

fn with_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(path);
    url
}

/// 5, for `gpt-` and `gpt-5.4-mini`.
fn number_after(prefix: &str, name: &str) -> Option<u32> {
    name.strip_prefix(prefix)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The arguments to replay. Servers refuse a history in which they are not an object; the call's
/// result has already told the model that they were malformed.
fn replayed_input(call: &ToolCall) -> Value {
    call.input().ok().filter(Value::is_object).unwrap_or_else(|| serde_json::json!({}))
}

/// As [`replayed_input`], but the model's own bytes where they are sound, which keeps caches warm.
fn replayed_arguments(call: &ToolCall) -> &str {
    let is_object = serde_json::from_str(&call.arguments).is_ok_and(|v: Value| v.is_object());
    if is_object { &call.arguments } else { "{}" }
}

/// An id for a call that came without one. The history's length makes it unique in a conversation.
fn local_call_id(history: usize, position: usize) -> String {
    format!("local_{history}_{position}")
}

fn reasoning(provider: Provider, text: impl Into<String>, opaque: Value) -> Block {
    Block::Reasoning(Reasoning { text: text.into(), provider: provider.name().into(), opaque })
}

/// Usage from a provider whose input count includes the cached tokens.
fn usage_including_cache(input: &Value, output: u64, read: &Value, write: &Value) -> Usage {
    let (cache_read, cache_write) = (count(read), count(write));
    let input = count(input).saturating_sub(cache_read).saturating_sub(cache_write);
    Usage { input, output, cache_read, cache_write }
}

fn show_text(delta: &str, sink: Sink<'_>) {
    if !delta.is_empty() {
        sink(Event::Text { delta: delta.into() });
    }
}

fn show_reasoning(delta: &str, sink: Sink<'_>) {
    if !delta.is_empty() {
        sink(Event::Reasoning { delta: delta.into() });
    }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Adds to a string in place, as a reply's thousands of deltas must not each copy it.
fn append(value: &mut Value, more: &str) {
    match value {
        Value::String(text) => text.push_str(more),
        _ => *value = more.into(),
    }
}

/// Joins the neighbours of one role, and leaves out those with nothing to send.
fn merge_roles<R: PartialEq>(turns: impl Iterator<Item = (R, Vec<Value>)>) -> Vec<(R, Vec<Value>)> {
    let mut merged: Vec<(R, Vec<Value>)> = Vec::new();
    for (role, parts) in turns.filter(|(_, parts)| !parts.is_empty()) {
        match merged.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(parts),
            _ => merged.push((role, parts)),
        }
    }
    merged
}

//! The four wire protocols. Each is pure: a request to JSON, and stream events to an answer.

mod answer;
mod anthropic;
mod call;
mod chat;
mod concession;
mod gemini;
mod responses;

use std::ops::ControlFlow;

use reqwest::Url;
use serde_json::Value;

pub(crate) use answer::{Answer, Continuation};
pub(crate) use call::Call;
pub(crate) use concession::Concession;

use crate::failure::Failure;
use crate::meter::Tap;
use crate::{Block, Provider, Reasoning, ToolCall, Usage};

pub(crate) trait Protocol: Sync {
    fn url(&self, base: &Url, model: &str) -> Url;

    fn headers(&self, key: &str) -> Vec<(&'static str, String)> {
        vec![("authorization", format!("Bearer {key}"))]
    }

    fn body(&self, call: &Call<'_>) -> Value;

    fn decoder(&self, call: &Call<'_>) -> Box<dyn Decoder>;
}

pub(crate) trait Decoder: Send {
    /// Takes one event, and breaks at the protocol's end marker.
    fn event(&mut self, event: &Value, tap: &mut Tap<'_>) -> Result<ControlFlow<()>, Failure>;

    /// Whether the reply is whole if the stream closes here, without an end marker.
    fn may_close(&self) -> bool {
        false
    }

    /// The stop reason is judged only here, so that the usage which follows it is counted.
    fn answer(&mut self) -> Result<Answer, Failure>;
}

pub(crate) fn of(provider: Provider) -> &'static dyn Protocol {
    match provider {
        Provider::Anthropic => &anthropic::Messages,
        Provider::OpenAi => &responses::Responses,
        Provider::Gemini => &gemini::Gemini,
        _ => &chat::Chat,
    }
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

/// The output of an OpenAI protocol. Some servers, such as xAI's, leave the reasoning out of the
/// output count and bill it all the same.
fn output_with_reasoning(usage: &Value, input: &str, output: &str) -> u64 {
    let thought = count(&usage[format!("{output}_details")]["reasoning_tokens"]);
    let (input, output) = (count(&usage[input]), count(&usage[output]));
    let summed = if thought > output { output.saturating_add(thought) } else { output };
    summed.max(count(&usage["total_tokens"]).saturating_sub(input))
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

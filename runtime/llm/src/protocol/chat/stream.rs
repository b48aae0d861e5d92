//! A chat server's stream, in each of the dialects that we know.

use std::mem;
use std::ops::ControlFlow;

use serde_json::{Map, Value};

use crate::failure::Failure;
use crate::meter::Tap;
use crate::protocol::{Answer, Call, Decoder};
use crate::protocol::{append, count, items, local_call_id, output_with_reasoning, reasoning};
use crate::protocol::{string, usage_including_cache};
use crate::{Block, Provider, ToolCall, Usage};

/// Not OpenAI's own. A server that streams one of them expects it back under the same name.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

/// The signed reasoning of OpenRouter and of Google, which must go back as it came.
pub(super) const OPAQUE_FIELDS: [&str; 2] = ["reasoning_details", "extra_content"];

/// OpenAI's place, Groq's and Moonshot's.
const USAGE_PLACES: [&str; 3] = ["/usage", "/x_groq/usage", "/choices/0/usage"];

/// OpenAI's place, DeepSeek's, Moonshot's and Mistral's.
const CACHE_READ_PLACES: [&str; 4] = [
    "/prompt_tokens_details/cached_tokens",
    "/prompt_cache_hit_tokens",
    "/cached_tokens",
    "/num_cached_tokens",
];

pub(super) struct Stream {
    provider: Provider,
    history: usize,
    text: String,
    thought: String,
    refusal: String,
    /// What it takes to send the reasoning back: its `field`, the [`OPAQUE_FIELDS`], and in
    /// `calls` the `extra_content` of each call.
    opaque: Map<String, Value>,
    /// Each with the index that its deltas carry.
    calls: Vec<(u64, ToolCall)>,
    stop_reason: String,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, tap: &mut Tap<'_>) -> Result<ControlFlow<()>, Failure> {
        if event == "[DONE]" {
            return Ok(ControlFlow::Break(()));
        }
        let choice = &event["choices"][0];
        self.extend(&choice["delta"], tap);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|it| !it.is_empty()) {
            self.stop_reason = reason.into();
        }
        let mut places = USAGE_PLACES.iter().filter_map(|place| event.pointer(place));
        if let Some(counts) = places.find(|counts| counts.is_object()) {
            tap.usage(usage(counts), self.may_close() || choice.is_null());
        }
        match [choice, &event["x_groq"]].into_iter().find(|holder| !holder["error"].is_null()) {
            Some(holder) => Err(Failure::from_event(holder)),
            None => Ok(ControlFlow::Continue(())),
        }
    }

    fn may_close(&self) -> bool {
        !self.stop_reason.is_empty()
    }

    fn answer(&mut self) -> Result<Answer, Failure> {
        let opaque = Some(mem::take(&mut self.opaque)).filter(|opaque| !opaque.is_empty());
        let thought = opaque.map(|opaque| reasoning(self.provider, &self.thought, opaque.into()));
        let calls = self.calls.drain(..).map(|(_, call)| Block::ToolCall(call));
        let blocks = thought.into_iter().chain([Block::text(&self.text)]).chain(calls);
        let reason = if self.refusal.is_empty() { &self.stop_reason } else { "refusal" };
        Answer::new(self.provider, blocks.collect(), reason, &self.refusal)
    }
}

impl Stream {
    pub fn new(call: &Call<'_>) -> Self {
        let (text, thought, refusal, opaque, calls, stop_reason) = Default::default();
        let (provider, history) = (call.provider, call.request.messages.len());
        Self { provider, history, text, thought, refusal, opaque, calls, stop_reason }
    }

    fn extend(&mut self, delta: &Value, tap: &mut Tap<'_>) {
        if let Some(field) = REASONING_FIELDS.iter().find(|name| !string(&delta[name]).is_empty()) {
            self.think(field, string(&delta[field]), tap);
        }
        self.say(string(&delta["content"]), tap);
        // Mistral's reasoning models send a list of parts.
        for part in items(&delta["content"]) {
            for inner in items(&part["thinking"]) {
                self.think("content", string(&inner["text"]), tap);
            }
            self.say(string(&part["text"]), tap);
        }
        self.refusal += string(&delta["refusal"]);
        for detail in items(&delta["reasoning_details"]).iter().filter(|it| it.is_object()) {
            self.extend_details(detail);
        }
        if let extra @ Value::Object(_) = &delta["extra_content"] {
            self.opaque.insert("extra_content".into(), extra.clone());
        }
        for piece in items(&delta["tool_calls"]) {
            self.extend_call(piece, tap);
        }
    }

    fn say(&mut self, text: &str, tap: &mut Tap<'_>) {
        self.text += text;
        tap.text(text);
    }

    fn think(&mut self, field: &str, text: &str, tap: &mut Tap<'_>) {
        self.opaque.entry("field").or_insert_with(|| field.into());
        self.thought += text;
        tap.reasoning(text);
    }

    /// A text comes in pieces, with its signature on the last, and is valid only as a whole.
    fn extend_details(&mut self, piece: &Value) {
        let details = self.opaque.entry("reasoning_details").or_insert(Value::Array(Vec::new()));
        let Value::Array(details) = details else { return };
        let is_same = |last: &&mut Value| {
            last["type"] == piece["type"]
                && last["index"] == piece["index"]
                && last["data"].is_null()
        };
        let Some(last) = details.last_mut().filter(is_same) else {
            return details.push(piece.clone());
        };
        for (key, value) in piece.as_object().into_iter().flatten() {
            match (key.as_str(), value) {
                ("text" | "summary", Value::String(more)) => append(&mut last[key], more),
                (_, Value::Null) => {}
                _ => last[key] = value.clone(),
            }
        }
    }

    fn extend_call(&mut self, piece: &Value, tap: &mut Tap<'_>) {
        let (index, id, function) =
            (count(&piece["index"]), string(&piece["id"]), &piece["function"]);
        let name = string(&function["name"]);
        // Some servers give every call the index 0, or none, and some give no id either.
        let same_index =
            |(at, call): &(u64, ToolCall)| *at == index && (id.is_empty() || id == call.id);
        let position = self.calls.iter().rposition(same_index);
        let position =
            position.filter(|&at| !id.is_empty() || !begins_another(&self.calls[at].1, name));
        let position = position.unwrap_or_else(|| {
            let made_up = || local_call_id(self.history, self.calls.len());
            let id = if id.is_empty() { made_up() } else { id.into() };
            self.calls
                .push((index, ToolCall { id, name: String::new(), arguments: String::new() }));
            self.calls.len() - 1
        });
        let call = &mut self.calls[position].1;
        if call.name.is_empty() {
            call.name = name.into();
            tap.call(name);
        }
        match &function["arguments"] {
            whole @ Value::Object(_) => {
                call.arguments = whole.to_string();
                tap.unshown(&call.arguments);
            }
            more => {
                call.arguments += string(more);
                tap.unshown(string(more));
            }
        }
        if let extra @ Value::Object(_) = &piece["extra_content"] {
            self.opaque.entry("calls").or_insert(Value::Null)[&call.id] = extra.clone();
        }
    }
}

/// A name starts a new call, unless it only repeats that of a call which is still being written.
fn begins_another(call: &ToolCall, name: &str) -> bool {
    let is_whole = || serde_json::from_str::<Value>(&call.arguments).is_ok();
    !name.is_empty() && !call.name.is_empty() && (name != call.name || is_whole())
}

fn usage(counts: &Value) -> Usage {
    let mut reads = CACHE_READ_PLACES.iter().filter_map(|place| counts.pointer(place));
    let read = reads.find(|read| read.is_number()).unwrap_or(&Value::Null);
    let write = &counts["prompt_tokens_details"]["cache_write_tokens"];
    let output = output_with_reasoning(counts, "prompt_tokens", "completion_tokens");
    usage_including_cache(&counts["prompt_tokens"], output, read, write)
}

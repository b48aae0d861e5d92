//! One reply, with what led to it and what came of it.

use std::hash::{DefaultHasher, Hash, Hasher};

use dip_llm::{Block, Finish, Message, Reply, ToolCall};
use serde_json::Value;

use crate::{Note, NoteKind, ToolEnd, Verification, text, tools};

/// A string in an old call, or an old result, stays whole up to this size.
const SHORT: usize = 200;
const OLD_ERROR: usize = 600;
/// The text that would cost as many tokens as an image.
const IMAGE_BYTES: usize = 6_000;

#[derive(Clone)]
pub struct Turn {
    pub notes: Vec<Note>,
    pub reply: Reply,
    /// In the order of the calls.
    results: Vec<ToolEnd>,
    pub verification: Option<Verification>,
    /// Digests of the calls and of their results, which outlast shrinking.
    pub calls_digest: u64,
    pub results_digest: u64,
}

/// Why a reply was asked for. Only work counts against `max_turns`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Work,
    Plan,
    Repair,
    Correction,
    Verdict,
}

impl Turn {
    pub fn new(notes: Vec<Note>, reply: Reply) -> Self {
        // JSON objects are equal whatever their spacing and the order of their keys.
        let arguments =
            |call: &ToolCall| call.input().unwrap_or_else(|_| call.arguments.as_str().into());
        let calls: Vec<_> = reply.tool_calls().map(|call| (&call.name, arguments(call))).collect();
        let calls_digest = digest(calls);
        let (results, verification) = Default::default();
        Self { notes, reply, results, verification, calls_digest, results_digest: 0 }
    }

    pub fn add_result(&mut self, end: ToolEnd) {
        let images: Vec<_> = end.result.images.iter().map(|image| &image.data).collect();
        self.results_digest = digest((self.results_digest, &end.result.content, images));
        self.results.push(end);
    }

    pub fn purpose(&self) -> Purpose {
        Purpose::of(&self.notes)
    }

    pub fn has_calls(&self) -> bool {
        self.reply.tool_calls().next().is_some()
    }

    pub fn is_cut(&self) -> bool {
        self.reply.finish == Finish::Length
    }

    /// Reasoning alone is no answer.
    pub fn is_empty(&self) -> bool {
        !self.has_calls() && self.reply.text().trim().is_empty()
    }

    pub fn answered(&self) -> impl Iterator<Item = (&ToolCall, &ToolEnd)> {
        self.reply.tool_calls().zip(&self.results)
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &ToolCall> {
        self.reply.tool_calls().skip(self.results.len())
    }

    pub fn has_error(&self) -> bool {
        self.results.iter().any(|end| end.result.is_error)
    }

    pub fn has_edit(&self) -> bool {
        self.answered().any(|(call, end)| !end.result.is_error && tools::is_edit(&call.name))
    }

    pub fn messages(&self) -> impl Iterator<Item = Message> {
        let notes = self.notes.iter().map(|note| Message::user(&note.text));
        let results = self.results.iter().map(|end| end.result.clone());
        notes
            .chain((!self.is_empty()).then(|| self.reply.message()))
            .chain((!self.results.is_empty()).then(|| Message::tool_results(results)))
    }

    /// About how many bytes the turn adds to a request.
    pub fn size(&self) -> usize {
        const FRAMING: usize = 80;
        let notes = self.notes.iter().map(|note| note.text.len());
        let results = self.results.iter().map(|end| &end.result);
        let results = results.map(|it| it.content.len() + it.images.len() * IMAGE_BYTES);
        let blocks = self.reply.blocks.iter().map(|block| match block {
            Block::Text { text } => text.len(),
            Block::Reasoning(reasoning) => reasoning.text.len(),
            Block::ToolCall(call) => call.arguments.len(),
            Block::ToolResult(result) => result.content.len(),
        });
        notes.chain(blocks).chain(results).map(|bytes| bytes + FRAMING).sum()
    }

    /// Claude binds reasoning to all that came before it, so it must go when any of that changes.
    pub fn forget_reasoning(&mut self) {
        self.reply.blocks.retain(|block| !matches!(block, Block::Reasoning(_)));
    }

    /// Leaves what was done and how it went, in a line or so for each call.
    pub fn shrink(&mut self) {
        self.shorten_calls();
        for end in &mut self.results {
            if end.result.is_error {
                end.result.content = text::ends(&end.result.content, OLD_ERROR);
            } else if end.result.content.len() > SHORT {
                end.result.content = stand_in(end);
            }
        }
        for note in self.notes.iter_mut().filter(|note| note.kind == NoteKind::Repair) {
            note.text = text::ends(&note.text, OLD_ERROR);
        }
    }

    /// Leaves the head and tail of each result, within `bytes` for them all.
    pub fn clip(&mut self, bytes: usize) {
        self.shorten_calls();
        let each = bytes / self.results.len().max(1);
        for end in &mut self.results {
            end.result.content = text::ends(&end.result.content, each);
        }
    }

    fn shorten_calls(&mut self) {
        self.forget_reasoning();
        for end in self.results.iter_mut().filter(|end| !end.result.images.is_empty()) {
            end.result.images.clear();
            end.result.content.insert_str(0, "[An image was left out to save room.]\n");
        }
        for block in &mut self.reply.blocks {
            if let Block::ToolCall(call) = block
                && call.arguments.len() > SHORT
            {
                let mut input = call.input().unwrap_or_else(|_| serde_json::json!({}));
                shorten(&mut input);
                call.arguments = input.to_string();
            }
        }
    }
}

impl Purpose {
    /// Of the reply that follows these notes.
    pub fn of(notes: &[Note]) -> Self {
        let purpose = |note: &Note| match note.kind {
            NoteKind::Plan => Some(Self::Plan),
            NoteKind::Repair => Some(Self::Repair),
            NoteKind::Correction => Some(Self::Correction),
            NoteKind::Verdict => Some(Self::Verdict),
            _ => None,
        };
        notes.iter().find_map(purpose).unwrap_or(Self::Work)
    }
}

fn stand_in(end: &ToolEnd) -> String {
    let content = end.result.content.trim_end();
    let lines = content.lines().count();
    let ending = match (end.exit_code, content.lines().next_back()) {
        (Some(_), Some(last)) => format!(", ending with: {}", text::brief(last, 100)),
        _ => String::new(),
    };
    format!("[An old result, left out to save room. It had {lines} lines{ending}]")
}

fn shorten(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > SHORT => *text = text::left_out(text),
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

//! Keeps a conversation within the model's window.
//!
//! Any change to the history costs the provider's cache, so each one has to free a lot. In order of
//! what is lost: old turns shrink; then recent ones; then the last results lose their middles; and
//! only then does the model's own summary replace every turn.

use dip_llm::{Block, Message, Role};
use dip_words::{BYTES_PER_TOKEN, SPARED_TURNS};

use super::transcript::Transcript;
use super::turn::Turn;
use crate::{Note, NoteKind, Record, Settings, text};

/// The share of a request that compaction must free, unless the request does not fit.
const WORTHWHILE: f64 = 0.25;
/// A request that fills this share of the window leaves no room for a reply.
const FULL: f64 = 0.95;
/// A request that did not fit is brought down to this share of its size.
const ROOMY: f64 = 0.8;
/// Less than this is of no use to a model, be it of results or of a history to summarise.
const LEAST_BYTES: usize = 2_000;

const SUMMARISE: &str = "Above are a task and your work on it so far, which has grown too long to \
    keep. Write the notes from which you will go on, in at most 600 words: what is done, in which \
    files, what you have learnt, what failed, and what is left. Do no more of the work now.";

/// What is known of how much a model takes.
pub struct Window {
    /// By the catalog, which for a local model is only a guess.
    pub tokens: u64,
    /// The size of the smallest request that the service has refused as too long.
    pub refused: Option<usize>,
}

impl Window {
    /// The share that the next request would fill.
    pub fn fullness(&self, transcript: &Transcript) -> f64 {
        let (tokens, measured) = transcript.measure;
        let size = transcript.size() as f64;
        let tokens = tokens as f64 + (size - measured as f64) / BYTES_PER_TOKEN as f64;
        let of_refused = self.refused.map_or(0.0, |refused| size / refused as f64);
        of_refused.max(tokens / self.tokens as f64)
    }

    /// If the service took a request that seemed as full, the catalog's window is too small.
    fn is_outgrown_by(&self, transcript: &Transcript) -> bool {
        self.fullness(transcript) >= FULL
            && (transcript.measure.0 as f64) < FULL * self.tokens as f64
    }
}

/// What to do before the next request is sent, if anything.
pub fn due(transcript: &Transcript, window: &Window, settings: &Settings) -> Option<Record> {
    if !settings.compaction || window.fullness(transcript) < settings.compaction_threshold {
        return None;
    }
    if window.is_outgrown_by(transcript) {
        return make_room(transcript);
    }
    let goal = transcript.size() as f64 * (1.0 - WORTHWHILE);
    let (replies, size) = sizes_when_shrunk(transcript).next()?;
    (size as f64 <= goal).then_some(Record::Compacted { replies, clip: None })
}

/// The mildest step that makes a request which does not fit a good deal smaller.
pub fn make_room(transcript: &Transcript) -> Option<Record> {
    let last = transcript.turns[transcript.summarised..].last()?;
    let goal = (transcript.size() as f64 * ROOMY) as usize;
    let mut least = transcript.size();
    for (replies, size) in sizes_when_shrunk(transcript) {
        if size <= goal {
            return Some(Record::Compacted { replies, clip: None });
        }
        least = size;
    }
    let mut bare = last.clone();
    bare.clip(0);
    let room = goal.saturating_sub(least - last.size() + bare.size());
    Some(match room >= LEAST_BYTES {
        true => Record::Compacted { replies: transcript.turns.len() - 1, clip: Some(room) },
        false => Record::Note(Note { kind: NoteKind::Summary, text: SUMMARISE.into() }),
    })
}

/// How many turns are shrunk and the size that leaves: first sparing five, and last sparing one.
fn sizes_when_shrunk(transcript: &Transcript) -> impl Iterator<Item = (usize, usize)> {
    let turns = transcript.turns.len();
    let saving = |turn: &Turn| {
        let mut shrunk = turn.clone();
        shrunk.shrink();
        turn.size().saturating_sub(shrunk.size())
    };
    let (mut done, mut size) = (transcript.shrunk, transcript.size());
    (turns.saturating_sub(SPARED_TURNS).max(done)..turns).map(move |replies| {
        size -= transcript.turns[done..replies].iter().map(saving).sum::<usize>();
        done = replies;
        (replies, size)
    })
}

/// The history as one text that will fit, since a request without tools may hold no calls.
pub fn summary_request(transcript: &Transcript, window: &Window) -> Option<Message> {
    let limit = window.refused.unwrap_or(usize::MAX);
    if limit / 2 < LEAST_BYTES {
        return None;
    }
    let mut parts = Vec::new();
    for Message { role, blocks } in transcript.messages() {
        parts.extend(blocks.into_iter().filter_map(|block| match block {
            Block::Text { text } if role == Role::User => Some(format!("You were told: {text}")),
            Block::Text { text } => Some(format!("You said: {text}")),
            Block::ToolCall(call) => Some(format!("You called {} {}", call.name, call.arguments)),
            Block::ToolResult(result) => Some(format!("It gave: {}", result.content)),
            Block::Reasoning(_) => None,
        }));
    }
    let history =
        text::ends(&text::lines(parts), LEAST_BYTES.max(transcript.size().min(limit) / 2));
    Some(Message::user(text::paragraphs([&history, SUMMARISE])))
}

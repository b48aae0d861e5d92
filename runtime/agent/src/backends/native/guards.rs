//! Notices a session that is going nowhere.

use dip_llm::ToolCall;
use serde_json::Value;

use super::transcript::{Purpose, Transcript, Turn};

const IDENTICAL_TURNS: usize = 4;

/// Whether the last turn makes the same calls as the three before it.
pub fn is_looping(transcript: &Transcript) -> bool {
    let Some([first, rest @ ..]) = transcript.turns.last_chunk::<IDENTICAL_TURNS>() else {
        return false;
    };
    let repeats = |turn: &Turn| !turn.is_cut() && signature(turn) == signature(first);
    first.has_calls() && !first.is_cut() && rest.iter().all(repeats)
}

/// JSON objects are equal whatever their spacing and the order of their keys.
fn signature(turn: &Turn) -> Vec<(&str, Value)> {
    let arguments =
        |call: &ToolCall| call.input().unwrap_or_else(|_| call.arguments.as_str().into());
    turn.reply.tool_calls().map(|call| (call.name.as_str(), arguments(call))).collect()
}

/// The turns since the last progress: any call that ran, and after the first edit only an edit.
pub fn idle_turns(transcript: &Transcript) -> usize {
    let has_edited = transcript.turns.iter().any(Turn::has_edit);
    let progresses =
        |turn: &Turn| if has_edited { turn.has_edit() } else { turn.has_calls() && !turn.is_cut() };
    let idle = transcript.turns.iter().rev().take_while(|turn| !progresses(turn));
    idle.filter(|turn| turn.purpose() == Purpose::Work && !turn.is_empty()).count()
}

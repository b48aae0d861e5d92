//! Notices a session that is going nowhere.

use super::transcript::Transcript;
use super::turn::{Purpose, Turn};
use crate::text;

const IDENTICAL_TURNS: usize = 4;

/// The calls of the last turn, if the three before it made them too and all got the same results.
pub fn repeated_calls(transcript: &Transcript) -> Option<String> {
    let turns @ [first, between @ .., last] = transcript.turns.last_chunk::<IDENTICAL_TURNS>()?;
    let is_loop = last.has_calls()
        && turns.iter().all(|turn| !turn.is_cut() && turn.calls_digest == last.calls_digest)
        && between.iter().all(|turn| turn.results_digest == first.results_digest);
    is_loop.then(|| {
        let calls = last.reply.tool_calls().map(|call| format!("{} {}", call.name, call.arguments));
        text::brief(&calls.collect::<Vec<_>>().join(", "), 200)
    })
}

/// The turns since the last progress: any call that ran, and after the first edit only an edit.
pub fn idle_turns(transcript: &Transcript) -> usize {
    let has_edited = transcript.turns.iter().any(Turn::has_edit);
    let progresses =
        |turn: &Turn| if has_edited { turn.has_edit() } else { turn.has_calls() && !turn.is_cut() };
    let idle = transcript.turns.iter().rev().take_while(|turn| !progresses(turn));
    idle.filter(|turn| turn.purpose() == Purpose::Work && !turn.is_empty()).count()
}

//! Tells the model, now and then, how many turns it has left.

use super::transcript::Transcript;
use super::turn::Purpose;
use crate::{Note, NoteKind, Settings};

/// The checkpoint for the turn that is about to be taken.
pub fn due(transcript: &Transcript, settings: &Settings) -> Option<Note> {
    if Purpose::of(&transcript.notes) != Purpose::Work || transcript.has_said(NoteKind::Checkpoint)
    {
        return None;
    }
    let limit = settings.max_turns;
    let default: &[f64] = if limit >= 10 { &[0.5, 0.75] } else { &[] };
    let fractions = settings.turn_checkpoints.as_deref().unwrap_or(default);
    // 0.55 × 100 is a hair over 55 in floating point.
    let turn_of = |fraction: &f64| ((fraction * f64::from(limit) - 1e-9).ceil() as u32).max(1);
    let turns: Vec<u32> = fractions.iter().map(turn_of).collect();

    let turn = transcript.counted_turns() + 1;
    let advice = if turns.iter().max() == Some(&turn) {
        "Wrap up: finish what is essential, and test it."
    } else if turns.contains(&turn) {
        "Take stock: what is done, what remains, and is the approach working?"
    } else {
        return None;
    };
    let left = limit.saturating_sub(turn);
    let text = format!("This is turn {turn} of {limit}, with {left} left after it. {advice}");
    Some(Note { kind: NoteKind::Checkpoint, text })
}

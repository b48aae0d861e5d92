//! What a session does next: a pure function of its transcript.

use dip_llm::ToolCall;

use dip_words::BreachPolicy;

use super::transcript::Transcript;
use super::turn::{Purpose, Turn};
use super::{guards, verify};
use crate::{Config, Ending, Note, NoteKind, Schema, Settings, Verified, verdict};

pub enum Step {
    Say(Note),
    Ask,
    /// Answer the first of these calls, or more.
    Call(Vec<ToolCall>),
    /// Answer the call with this error, without running it.
    Decline(ToolCall, &'static str),
    Verify,
    End(Ending),
}

const PLAN: &str = "Before you act, write a short numbered plan for this task. Do none of it yet.";
const CARRY_OUT: &str = "Now carry out your plan.";
const CONTINUE: &str =
    "Your reply was cut off at the output limit. Continue from exactly where it stopped.";
const EMPTY: &str =
    "Your reply was empty. Go on with the task or, if it is done, give your answer.";
const AFTER_REPAIR: &str = "Go on with the task.";
const REFLECT: &str = "A tool call failed. Before the next one, work out what went wrong, which of \
    your assumptions was false, and what the smallest fix is.";

const CUT: &str = "Not run: the reply was cut off at the output limit, so this call may be \
    incomplete. Send it again, in smaller pieces if it is long.";
const LOOPING: &str =
    "Not run: the same calls have given the same results too many times in a row.";
const PLANNING: &str = "Not run: there are no tools while planning.";

const EMPTY_RETRIES: usize = 2;
/// Each cut reply is paid for at the output limit, so few are borne.
const CUTS: usize = 3;
const REFLECTIONS: usize = 3;

pub fn next(transcript: &Transcript, config: &Config, is_over_cost: bool) -> Step {
    let settings = &config.settings;
    let Some(turn) = transcript.turns.last() else {
        let plan = settings.plan_before_execute.then(|| say(transcript, NoteKind::Plan, PLAN));
        return plan.flatten().unwrap_or(Step::Ask);
    };
    if let Some(call) = turn.unanswered().next() {
        return answer(transcript, turn, call.clone());
    }
    if let Some(calls) = guards::repeated_calls(transcript) {
        return Step::End(Ending::Loop { calls });
    }
    if transcript.streak(Turn::is_cut) >= CUTS {
        let reason = format!("{CUTS} replies in a row were cut off at the output limit");
        return Step::End(Ending::Failed(reason));
    }
    if verify::is_due(turn, settings) {
        return Step::Verify;
    }
    if is_over_cost {
        return Step::End(Ending::CostCeiling);
    }
    follow_up(transcript, turn, config)
        .or_else(|| limit(transcript, turn, settings))
        .unwrap_or(Step::Ask)
}

fn answer(transcript: &Transcript, turn: &Turn, call: ToolCall) -> Step {
    if turn.is_cut() {
        Step::Decline(call, CUT)
    } else if turn.purpose() == Purpose::Plan {
        Step::Decline(call, PLANNING)
    } else if guards::repeated_calls(transcript).is_some() {
        Step::Decline(call, LOOPING)
    } else {
        Step::Call(turn.unanswered().cloned().collect())
    }
}

/// What the last reply calls for, if anything but another turn.
fn follow_up(transcript: &Transcript, turn: &Turn, config: &Config) -> Option<Step> {
    let settings = &config.settings;
    let proceed = |text| say(transcript, NoteKind::Proceed, text);
    if turn.purpose() == Purpose::Plan {
        return proceed(CARRY_OUT);
    }
    let reflects = settings.reflect_on_error
        && !turn.is_cut()
        && (1..=REFLECTIONS).contains(&transcript.streak(Turn::has_error));
    if let Some(step) = reflects.then(|| say(transcript, NoteKind::Reflection, REFLECT)).flatten() {
        return Some(step);
    }
    if let Some(request) = verify::repair_request(transcript, settings) {
        say(transcript, NoteKind::Repair, &request)
    } else if turn.has_calls() {
        None
    } else if turn.purpose() == Purpose::Repair {
        proceed(AFTER_REPAIR)
    } else if turn.is_cut() {
        proceed(CONTINUE)
    } else if turn.is_empty() {
        if transcript.streak(Turn::is_empty) <= EMPTY_RETRIES {
            return proceed(EMPTY);
        }
        Some(Step::End(Ending::Transient("the model sent three empty replies in a row".into())))
    } else {
        conclude(transcript, config)
    }
}

/// A response that misses its schema is sent back once, and so is one that lacks its verdict.
fn conclude(transcript: &Transcript, config: &Config) -> Option<Step> {
    let lacks_verdict = config.needs_verdict && transcript.verdict().is_none();
    match Schema::complaint(&config.format, &transcript.response(&config.format)) {
        Some(complaint) if !transcript.has_asked_for(Purpose::Correction) => {
            let text =
                format!("Reply again, with the corrected JSON and nothing else: {complaint}");
            say(transcript, NoteKind::Correction, &text)
        }
        None if lacks_verdict && !transcript.has_asked_for(Purpose::Verdict) => {
            say(transcript, NoteKind::Verdict, verdict::REQUEST)
        }
        _ => Some(Step::End(Ending::Finished)),
    }
}

fn limit(transcript: &Transcript, turn: &Turn, settings: &Settings) -> Option<Step> {
    if Purpose::of(&transcript.notes) != Purpose::Work {
        return None;
    }
    if settings.no_progress_turns.is_some_and(|limit| guards::idle_turns(transcript) >= limit) {
        return Some(Step::End(Ending::NoProgress));
    }
    if transcript.counted_turns() < settings.max_turns {
        return None;
    }
    // A detected command is only a guess at what "done" means, so it excuses nothing.
    let verified = match &turn.verification {
        _ if settings.turn_breach_policy == BreachPolicy::Fail
            || settings.verify_command.is_none() =>
        {
            false
        }
        Some(verification) => verification.result == Verified::Passed,
        None => return Some(Step::Verify),
    };
    Some(Step::End(Ending::TurnLimit { verified }))
}

/// The note, unless one of its kind has been said since the last reply.
fn say(transcript: &Transcript, kind: NoteKind, text: &str) -> Option<Step> {
    (!transcript.has_said(kind)).then(|| Step::Say(Note { kind, text: text.into() }))
}

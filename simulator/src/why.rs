//! Routing decisions, in words.

use dip_engine::{Move, Reason, Tried};
use dip_syntax::quoted;

/// Completes "the run went there ...".
pub fn of(step: &Move) -> String {
    let reason = match step.guards.iter().find(|guard| guard.held) {
        Some(guard) if step.reason == Reason::Condition => {
            format!("as {} holds", quoted(&guard.guard))
        }
        _ => step.reason.explanation().to_owned(),
    };
    let restart = step.restart.map(|count| format!(" (restart {count})"));
    let overridden = step.overridden.as_ref().map(|_| ", overriding the checks before it");
    format!("{reason}{}{}", restart.unwrap_or_default(), overridden.unwrap_or_default())
}

/// A guard that did not hold, and what it saw.
pub fn refused(guard: &Tried) -> String {
    let saw = guard.saw.iter().map(|(key, value)| match value {
        Some(value) if value.is_empty() => format!("{key} is empty"),
        Some(value) => format!("{key} is {}", quoted(value)),
        None => format!("{key} is not set"),
    });
    let saw = saw.collect::<Vec<_>>().join(", ");
    format!("{} needs {}, but {saw}", quoted(&guard.to), quoted(&guard.guard))
}

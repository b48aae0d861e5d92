//! Why a run did not go somewhere.

use dip_engine::Tried;
use dip_syntax::quoted;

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

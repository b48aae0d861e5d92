//! What a shell command or an agent may do.
//!
//! Lint and the runtime both ask this crate, so they cannot disagree. It is a pure leaf: it touches no file, clock,
//! environment or process, and knows nothing of workflows.

pub mod backend;
pub mod data;
pub mod jail;
pub mod lists;
pub mod shell;

/// Whether a variable's name suggests a credential. Commands do not inherit such variables.
pub fn looks_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["_API_KEY", "_SECRET", "_TOKEN", "_PASSWORD"].iter().any(|mark| name.contains(mark))
}

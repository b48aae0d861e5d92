//! What a shell command or an agent may do.
//!
//! Lint and the runtime both ask this crate, so they cannot disagree. It is a pure leaf: it touches no file, clock,
//! environment or process, and knows nothing of workflows.

pub mod backend;
pub mod command;
mod credentials;
pub mod data;
pub mod jail;
pub mod lists;
pub mod shell;

pub use credentials::{is_withheld, names_credential};

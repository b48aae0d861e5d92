//! The agent turn loop, its tools and its backends.

mod event;
pub mod process;
mod secrets;

pub use event::{Host, Note, NoteKind, Progress, Record, Spend, ToolEnd, Verification, Verified};
pub use secrets::Secrets;

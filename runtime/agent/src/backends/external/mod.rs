//! What the backends that hand a task to another program have in common.
//!
//! The program keeps the conversation and runs the tools. `dip` keeps the id of that conversation,
//! counts what it spends as it goes, and decides what it is told next.

mod conversation;
mod maker;
mod meter;
mod program;
mod readiness;
mod service;

pub use conversation::{Conversation, Stop};
pub use maker::Maker;
pub use program::{Launch, Program};
pub use readiness::{Unready, check_claude_login, check_program};
pub use service::{class_of_claude_error, reset_of};

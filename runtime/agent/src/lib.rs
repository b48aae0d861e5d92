//! The agent turn loop, its tools and its backends.
//!
//! A [`Session`] takes a [`Config`], tells its [`Host`] what happens, and ends in a [`Report`], which
//! [`Outcome::of`] judges.
//!
//! - It knows nothing of workflows, journals or terminals.
//! - A session is a fold over its [`Record`]s, so resuming is not a separate path.
//! - What a backend cannot enforce is refused before any model call.
//! - No command outlives its session, and no secret value reaches a record or a prompt.

mod backends;
mod config;
mod ending;
mod episode;
mod event;
mod outcome;
mod schema;
mod session;
mod settings;
mod text;
mod tools;
mod verdict;

pub use backends::{Unready, check_claude_login, check_program};
pub use config::{Config, Jail};
pub use ending::{Ending, Report};
pub use event::{Host, Note, NoteKind, Progress, Record, Spend, ToolEnd, Verification, Verified};
pub use outcome::Outcome;
pub use schema::{Schema, SchemaError};
pub use session::Session;
pub use settings::Settings;
#[cfg(fuzzing)]
pub use tools::{Workspace, apply_patch};
pub use verdict::Verdict;

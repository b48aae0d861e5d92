//! The tools of a native session.
//!
//! Each is a [`Tool`], built in or from an MCP server, and a [`Toolbox`] holds those that one agent is
//! offered. They know nothing of the turn loop, and reach their session only through a [`Caller`].

mod arguments;
mod bash;
mod commands;
mod delegation;
mod document;
mod error;
mod files;
mod mcp;
mod patch;
mod project;
mod search;
mod tool;
mod toolbox;
mod workspace;

pub use self::error::ToolError;
#[cfg(fuzzing)]
pub use self::patch::apply as apply_patch;
pub use self::tool::{Caller, Task};
pub use self::toolbox::{Toolbox, is_edit};
#[cfg(fuzzing)]
pub use self::workspace::Workspace;

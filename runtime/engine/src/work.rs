//! The work of tool, agent and human nodes: what each is given, and what its raw result means.
//!
//! Real handlers and stubs share these, so a marker or an answer reads the same in both.

mod agent;
mod fidelity;
mod interview;
mod question;
mod tool;
mod writes;

pub use agent::AgentWork;
pub use interview::{Item, Reply};
pub use question::{Answer, BadAnswer, Choice, Question, edge_key};
pub use tool::{CommandPart, ToolEnd, ToolWork};
pub use writes::{Writes, find_object};

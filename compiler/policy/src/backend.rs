//! Which backend runs an agent, and which tools it has.

pub use dip_words::{Backend, ToolAccess};

/// Whether a `tool_access` value takes tools away. Any word does, so that a typo fails closed.
pub fn removes_tools(tool_access: &str) -> bool {
    ToolAccess::of(tool_access) != ToolAccess::Full
}

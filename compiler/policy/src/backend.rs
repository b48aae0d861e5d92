//! What each of the agent backends can enforce.

pub use dip_words::{Backend, ToolAccess};

/// A limit that a node can put on its agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Restriction {
    ToolAccess,
    WritablePaths,
}

impl Restriction {
    /// A node that asks for what its backend cannot enforce fails before any model call.
    pub fn is_enforced_by(self, backend: Backend) -> bool {
        matches!((backend, self), (Backend::Native, _) | (Backend::ClaudeCode, Self::ToolAccess))
    }

    /// The field that asks for it.
    pub fn field(self) -> &'static str {
        match self {
            Self::ToolAccess => "tool_access",
            Self::WritablePaths => "writable_paths",
        }
    }
}

/// Whether a `tool_access` value takes tools away. Any word does, so that a typo fails closed.
pub fn removes_tools(tool_access: &str) -> bool {
    ToolAccess::of(tool_access) != ToolAccess::Full
}

//! The agent backends, and what each can enforce.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    #[default]
    Native,
    ClaudeCode,
    Acp,
}

/// A limit that a node can put on its agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Restriction {
    ToolAccess,
    WritablePaths,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("there is no backend named `{0}`; choose `native`, `claude-code` or `acp`")]
pub struct UnknownBackend(pub String);

impl Backend {
    /// A node that asks for what its backend cannot enforce fails before any model call.
    pub fn enforces(self, restriction: Restriction) -> bool {
        matches!(
            (self, restriction),
            (Self::Native, _) | (Self::ClaudeCode, Restriction::ToolAccess)
        )
    }

    /// Whether this field or param, which limits or checks an agent, has no effect here.
    pub fn ignores(self, setting: &str) -> bool {
        match setting {
            "max_turns" => self == Self::Acp,
            "verify_after_edit" | "verify_command" | "no_progress_turns" => self != Self::Native,
            "allowed_tools" | "disallowed_tools" | "permission_mode" | "max_budget_usd" => {
                self != Self::ClaudeCode
            }
            _ => false,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::ClaudeCode => "claude-code",
            Self::Acp => "acp",
        }
    }
}

impl Restriction {
    /// The field that asks for it.
    pub fn field(self) -> &'static str {
        match self {
            Self::ToolAccess => "tool_access",
            Self::WritablePaths => "writable_paths",
        }
    }
}

/// Whether a `tool_access` value takes the agent's tools away. Any word does, so that a typo fails closed.
pub fn removes_tools(tool_access: &str) -> bool {
    !tool_access.trim().is_empty()
}

impl FromStr for Backend {
    type Err = UnknownBackend;

    fn from_str(name: &str) -> Result<Self, UnknownBackend> {
        match name.trim() {
            "native" | "codergen" => Ok(Self::Native),
            "claude-code" => Ok(Self::ClaudeCode),
            "acp" => Ok(Self::Acp),
            _ => Err(UnknownBackend(name.into())),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

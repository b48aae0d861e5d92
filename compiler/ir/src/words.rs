//! The fields whose value is one of a fixed set of words.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$each])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const WORDS: &[&str] = &[$($word),+];

            pub fn from_word(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$variant),)+
                    _ => None,
                }
            }

            pub fn word(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.word())
            }
        }
    };
}

words! {
    NodeKind {
        Agent = "agent",
        Human = "human",
        Tool = "tool",
        Subgraph = "subgraph",
        Conditional = "conditional",
        ManagerLoop = "manager_loop",
        Parallel = "parallel",
        FanIn = "fan_in",
    }
}

words! {
    /// How much of the context a prompt is shown, from most to least.
    #[derive(Default)]
    Fidelity {
        #[default]
        Full = "full",
        SummaryHigh = "summary:high",
        SummaryMedium = "summary:medium",
        SummaryLow = "summary:low",
        Compact = "compact",
        Truncate = "truncate",
    }
}

impl Fidelity {
    pub fn one_lower(self) -> Self {
        Self::WORDS.get(self as usize + 1).and_then(|word| Self::from_word(word)).unwrap_or(self)
    }
}

words! {
    #[derive(Default)]
    OnResume { Preserve = "preserve", #[default] Degrade = "degrade" }
}

words! {
    #[derive(Default)]
    RetryPolicy {
        #[default]
        Standard = "standard",
        Aggressive = "aggressive",
        Patient = "patient",
        Linear = "linear",
        None = "none",
    }
}

impl RetryPolicy {
    pub fn retries(self) -> u32 {
        match self {
            Self::None => 0,
            Self::Standard => 2,
            Self::Patient | Self::Linear => 3,
            Self::Aggressive => 5,
        }
    }

    pub fn base_delay(self) -> Duration {
        Duration::from_millis(match self {
            Self::None => 0,
            Self::Aggressive => 500,
            Self::Standard | Self::Linear => 2_000,
            Self::Patient => 10_000,
        })
    }
}

words! {
    Effort {
        None = "none",
        Minimal = "minimal",
        Low = "low",
        Medium = "medium",
        High = "high",
        Xhigh = "xhigh",
        Max = "max",
    }
}

words! {
    Backend { Native = "native", ClaudeCode = "claude-code", Acp = "acp" }
}

words! {
    ResponseFormat { JsonObject = "json_object", JsonSchema = "json_schema" }
}

words! {
    /// What happens to `writable_paths` on a machine that cannot enforce them.
    #[derive(Default)]
    JailMode { #[default] Require = "require", Prefer = "prefer" }
}

words! {
    #[derive(Default)]
    HumanMode {
        #[default]
        Choice = "choice",
        Freeform = "freeform",
        Interview = "interview",
        YesNo = "yes_no",
    }
}

words! {
    #[derive(Default)]
    TimeoutAction { Fail = "fail", #[default] Default = "default" }
}

words! {
    InputType {
        Text = "text",
        Number = "number",
        Bool = "bool",
        Enum = "enum",
        File = "file",
        Secret = "secret",
    }
}

words! {
    /// Where a model setting came from.
    #[derive(Default)]
    ModelSource {
        Override = "override",
        Branch = "branch",
        /// The node's own field, or a stylesheet rule that matches it.
        Node = "node",
        Defaults = "defaults",
        /// Nothing in the workflow names a model.
        #[default]
        Fallback = "fallback",
    }
}

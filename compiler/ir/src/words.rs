//! The fields whose value is one of a fixed set of words.

use std::time::Duration;

use dip_words::words;
pub use dip_words::{Backend, CostLimit, Effort, SessionKey, ToolAccess, value};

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

impl NodeKind {
    pub fn doc(self) -> &'static str {
        match self {
            Self::Agent => "Gives a prompt to a model, which may use tools.",
            Self::Human => "Asks a person, and waits for the answer.",
            Self::Tool => "Runs a shell command.",
            Self::Subgraph => "Runs another workflow to its end.",
            Self::Conditional => "Does no work; its edges choose the way.",
            Self::ManagerLoop => "Runs another workflow, and watches, steers or stops it.",
            Self::Parallel => "Starts several branches at once.",
            Self::FanIn => "Joins the branches of a parallel node.",
        }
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
        Self::ALL.get(self as usize + 1).copied().unwrap_or(self)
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

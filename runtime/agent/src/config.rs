//! Everything that a session is given.

use std::path::PathBuf;

use dip_exec::{Secrets, Shell};
use dip_llm::{CostLimit, Effort, ResponseFormat, Target};
use dip_policy::backend::{Backend, ToolAccess};

use crate::Settings;

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub backend: Backend,
    pub target: Target,
    /// The node or the operator chose the model. If not, an external agent may run its own.
    pub names_model: bool,
    pub effort: Option<Effort>,
    pub system_prompt: String,
    pub prompt: String,
    /// What earlier attempts at this task did, oldest first.
    pub episodes: Vec<String>,
    pub format: ResponseFormat,
    /// The answer must have a `STATUS:` line, which decides the outcome.
    pub needs_verdict: bool,
    /// What earlier attempts, or a parent, have already spent of `max_cost_usd`.
    pub spent_usd: f64,
    /// Set if the run, a child workflow or the node limits the cost.
    pub cost_limit: Option<CostLimit>,
    /// The least that the run, or a child workflow around the node, has left to spend.
    pub budget_left_usd: Option<f64>,
    /// A child has no children of its own.
    pub is_child: bool,
    pub tool_access: ToolAccess,
    pub jail: Option<Jail>,
    /// The working directory, and the whole environment: each backend strips what it must.
    pub shell: Shell,
    pub secrets: Secrets,
    pub settings: Settings,
}

/// Where an agent may write.
#[derive(Clone, Debug, Default)]
pub struct Jail {
    /// Relative to the working directory.
    pub globs: Vec<String>,
    /// The directory that the working directory must lie in.
    pub within: PathBuf,
}

const COMMIT_ONLY: &str = "Your only job is to commit work that already exists. You may read files \
    and run git, but change no source file. If the work is missing or unfinished, do not supply it: \
    say what is missing and end with the line `STATUS: fail`.";

impl Config {
    /// The system prompt, with a backend's own `preamble` before the author's.
    pub(crate) fn system(&self, preamble: &str) -> String {
        let rule = if self.settings.commit_only { COMMIT_ONLY } else { "" };
        self.secrets.redact(crate::text::paragraphs([rule, preamble, &self.system_prompt]))
    }

    /// What this session may spend, if it has a ceiling.
    pub(crate) fn allowance_usd(&self) -> Option<f64> {
        self.settings.max_cost_usd.map(|ceiling| ceiling - self.spent_usd)
    }

    /// The first message, as the model gets it.
    pub fn opening(&self) -> String {
        let attempts = crate::episode::recall(&self.episodes);
        self.secrets.redact(crate::text::paragraphs([&attempts, &self.prompt]))
    }
}

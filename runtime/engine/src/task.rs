//! What the engine asks of a handler, and what the handler says back.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;

use dip_ir::{CostLimit, NodeKind, Text, Workflow};
use serde::{Deserialize, Serialize};

use crate::lineage::{EdgeStatus, Fingerprint};
use crate::{
    AgentWork, Detail, Fault, Id, Notice, NoticeKind, Obstacle, Question, ToolWork, is_default,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Stays the same when a resumed run asks for the task again.
    pub id: Id,
    pub frame: Id,
    /// Scoped, as in `Child/Node`.
    pub node: Text,
    pub kind: NodeKind,
    /// The worktrees around the task, outermost first. It works in the last.
    pub worktrees: Vec<Worktree>,
    pub lists: WorkflowLists,
    /// The run may come back to it, so a failure should say what [`Outcome::files`] it left.
    pub is_in_a_loop: bool,
    /// Set if anything limits what the task may cost.
    pub cost_limit: Option<CostLimit>,
    pub work: Work,
}

/// The command lists of the workflows around a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WorkflowLists {
    /// `tool_commands_allow` of each that has one, joined by commas.
    pub allow: Vec<String>,
    /// `tool_denylist_add` of them all.
    pub deny: Vec<String>,
}

impl WorkflowLists {
    pub(crate) fn add(&mut self, workflow: &Workflow) {
        self.allow.extend((!workflow.allow.is_empty()).then(|| workflow.allow.join(",")));
        self.deny.extend(workflow.deny.iter().cloned());
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Tool(ToolWork),
    Agent(Box<AgentWork>),
    Ask(Box<Question>),
    /// Commit what the branches of a fork left in their worktrees.
    Seal(Vec<Worktree>),
    /// Merge these worktrees' branches, in order.
    Merge(Vec<Worktree>),
    /// A node that [`crate::Shortcuts`] hands over, or a call to a child that does not resolve.
    Assumed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    pub branch: String,
    /// Relative to the run's working directory.
    #[serde(rename = "worktree")]
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Return {
    Done(Outcome),
    /// The node could never work. This stops the whole run, and no edge, retry or fallback applies.
    Fatal(String),
    /// The same, but a resume will do once the world is ready.
    NotReady(Obstacle, String),
    Cancelled,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub status: Status,
    #[serde(skip_serializing_if = "is_default")]
    pub updates: BTreeMap<Text, Text>,
    /// The key of the edge that the node prefers.
    #[serde(skip_serializing_if = "is_default")]
    pub label: Option<Text>,
    /// Why the node did not succeed.
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub fault: Option<Fault>,
    /// Equal for two failures between which no file changed.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Option<String>,
    /// Who answered a question.
    #[serde(skip_serializing_if = "is_default")]
    pub actor: Actor,
    #[serde(skip_serializing_if = "is_default")]
    pub notices: Vec<Notice>,
}

impl Outcome {
    pub fn new(status: Status) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn failed(error: impl Into<String>) -> Self {
        Self { status: Status::Fail, error: Some(error.into()), ..Self::default() }
    }

    pub fn set(&mut self, key: impl Into<Text>, value: impl Into<Text>) {
        self.updates.insert(key.into(), value.into());
    }

    /// The first reason to fail is the one that is kept.
    pub fn fail(&mut self, error: impl Into<String>) {
        self.status = Status::Fail;
        self.error.get_or_insert_with(|| error.into());
    }

    pub fn fail_by(&mut self, fault: Fault, error: impl Into<String>) {
        self.fault.get_or_insert(fault);
        self.fail(error);
    }

    pub fn timed_out(&self) -> bool {
        self.fault == Some(Fault::TimedOut)
    }

    pub fn notice(&mut self, kind: NoticeKind, message: impl Into<String>) {
        self.notices.push(Notice { kind, message: message.into() });
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Success,
    Retry,
    /// Also what any unknown word means.
    #[serde(other)]
    Fail,
}

impl Status {
    pub fn from_word(word: &str) -> Self {
        [Self::Success, Self::Retry].into_iter().find(|it| it.word() == word).unwrap_or(Self::Fail)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Retry => "retry",
            Self::Fail => "fail",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    Human,
    Autopilot,
    Webhook,
    #[default]
    Unknown,
}

/// What a running handler reports. A `session` is a name unique within the task: empty for the node's own session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// Sent again for a session that continues after a resume.
    SessionStarted {
        session: String,
        parent: Option<String>,
        brief: Text,
        fingerprint: Box<Fingerprint>,
    },
    SessionEnded {
        session: String,
        status: EdgeStatus,
        summary: String,
    },
    Worked {
        session: String,
        model: Option<String>,
        spend: Spend,
        detail: Detail,
    },
    Notice(Notice),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub cost_usd: f64,
    /// Some of the tokens were guessed from the length of a text.
    #[serde(skip_serializing_if = "is_default")]
    pub estimated: bool,
    /// Input tokens that earlier estimates of the same session counted too many. Adding takes them back.
    #[serde(skip_serializing_if = "is_default")]
    pub overcounted_input_tokens: u64,
}

impl Spend {
    /// What counts against a token budget: each token once, so not when it is read back from a cache.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.cache_write_tokens).saturating_add(self.output_tokens)
    }

    /// The same for people, who must be told of an estimate.
    pub fn tokens_shown(&self) -> String {
        format!("{}{}", if self.estimated { "about " } else { "" }, self.tokens())
    }

    pub fn micro_usd(&self) -> u64 {
        (self.cost_usd * 1e6).round() as u64
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self
            .input_tokens
            .saturating_add(more.input_tokens)
            .saturating_sub(more.overcounted_input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(more.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(more.cache_write_tokens);
        self.cost_usd += more.cost_usd;
        self.estimated |= more.estimated;
    }
}

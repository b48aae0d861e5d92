//! Nodes, and what each kind does.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::params::{
    self, AgentParams, FanInParams, Isolation, Merging, ParallelParams, Params, PolicyWord,
};
use crate::{
    Backend, Effort, Fidelity, Guard, HumanMode, JailMode, ModelSource, NodeId, NodeKind,
    ResponseFormat, RetryPolicy, Template, Text, TimeoutAction, ToolAccess,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub name: Text,
    pub label: Option<Template>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub retry: Retry,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Also an agent with no prompt, which does nothing as the start or exit and is fatal elsewhere.
    Agent(Box<Agent>),
    Human(Box<Human>),
    Tool(Box<Tool>),
    Subgraph(Subgraph),
    Conditional,
    ManagerLoop(Box<ManagerLoop>),
    Parallel(Parallel),
    FanIn(FanIn),
}

impl Node {
    pub fn kind(&self) -> NodeKind {
        match self.action {
            Action::Agent(_) => NodeKind::Agent,
            Action::Human(_) => NodeKind::Human,
            Action::Tool(_) => NodeKind::Tool,
            Action::Subgraph(_) => NodeKind::Subgraph,
            Action::Conditional => NodeKind::Conditional,
            Action::ManagerLoop(_) => NodeKind::ManagerLoop,
            Action::Parallel(_) => NodeKind::Parallel,
            Action::FanIn(_) => NodeKind::FanIn,
        }
    }

    /// The agent, if this is one that calls a model.
    pub fn prompted_agent(&self) -> Option<&Agent> {
        match &self.action {
            Action::Agent(agent) if agent.prompt.is_some() => Some(agent),
            _ => None,
        }
    }

    /// It does nothing: a `conditional`, or an agent with no prompt.
    pub fn is_idle(&self) -> bool {
        match &self.action {
            Action::Agent(agent) => agent.prompt.is_none(),
            action => *action == Action::Conditional,
        }
    }

    pub fn is_goal_gate(&self) -> bool {
        matches!(&self.action, Action::Agent(agent) if agent.goal_gate)
    }

    /// A `parallel` that needs more than any one branch to succeed.
    pub fn has_strict_policy(&self) -> bool {
        let Action::Parallel(parallel) = &self.action else { return false };
        parallel.policy().unwrap_or_default() != JoinPolicy::Any
    }

    /// The text that names this node's child workflow.
    pub fn child_reference(&self) -> Option<&str> {
        match &self.action {
            Action::Subgraph(subgraph) => Some(&subgraph.reference),
            Action::ManagerLoop(manager) => Some(&manager.reference),
            _ => None,
        }
    }
}

/// Each setting is the node's own, else the workflow's default. An explicit zero is kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Retry {
    pub policy: RetryPolicy,
    pub max_retries: Option<u32>,
    pub base_delay: Option<Duration>,
    pub target: Option<NodeId>,
    pub fallback: Option<NodeId>,
}

impl Retry {
    /// How often a `retry` status is tried again.
    pub fn limit(&self) -> u32 {
        self.max_retries.unwrap_or(self.policy.retries())
    }

    /// How often an unmet goal gate is tried again.
    pub fn gate_limit(&self) -> u32 {
        self.max_retries.unwrap_or(3)
    }
}

/// Each setting is the node's own, else its `params`', the stylesheet's or the workflow's default.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Agent {
    /// Prefix, body, include and suffix, joined. `None` if blank.
    pub prompt: Option<Template>,
    pub system_prompt: Option<Template>,
    /// As written: an alias is resolved when the node runs. A child may take it from `${params.*}`.
    pub model: Option<Template>,
    pub model_source: ModelSource,
    pub provider: Option<Template>,
    pub reasoning_effort: Option<Effort>,
    pub fidelity: Fidelity,
    pub backend: Option<Backend>,
    pub working_dir: Option<Template>,
    pub tool_access: ToolAccess,
    pub writable_paths: Option<Vec<String>>,
    pub jail_mode: JailMode,
    pub last_response_truncate: Option<usize>,
    pub response_format: Option<ResponseFormat>,
    pub response_schema: Option<String>,
    pub goal_gate: bool,
    pub auto_status: bool,
    pub max_turns: Option<u32>,
    pub cmd_timeout: Option<Duration>,
    pub cache_tools: Option<bool>,
    pub compaction: Option<String>,
    pub compaction_threshold: Option<f64>,
    pub params: AgentParams,
    /// The params that use `${params.*}`. They are set when the node runs.
    pub late_params: BTreeMap<String, Template>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Human {
    pub mode: HumanMode,
    pub prompt: Option<Template>,
    pub default: Option<String>,
    /// `None` stands for `interview_questions`.
    pub questions_key: Option<String>,
    /// `None` stands for `interview_answers`.
    pub answers_key: Option<String>,
    pub timeout: Option<Duration>,
    pub timeout_action: TimeoutAction,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tool {
    pub command: Template,
    /// `None` stands for [`Tool::DEFAULT_TIMEOUT`].
    pub timeout: Option<Duration>,
    pub outputs: Vec<String>,
    /// Kept as text: a bad pattern fails the node when it runs.
    pub marker_grep: Option<String>,
    pub route_required: bool,
    /// `None` stands for [`Tool::DEFAULT_OUTPUT_LIMIT`].
    pub output_limit: Option<usize>,
}

impl Tool {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
    pub const DEFAULT_OUTPUT_LIMIT: usize = 64 * 1024;

    /// What `marker_grep` finds in the last line that matches: the first group, or else all of it.
    pub fn marker<'a>(pattern: &regex::Regex, stdout: &'a str) -> Option<&'a str> {
        let found = stdout.lines().rev().find_map(|line| pattern.captures(line))?;
        Some(found.get(usize::from(found.len() > 1)).map_or("", |group| group.as_str()))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subgraph {
    /// A key of [`crate::Program::children`].
    pub reference: String,
    pub params: BTreeMap<String, Template>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ManagerLoop {
    /// A key of [`crate::Program::children`].
    pub reference: String,
    /// `None` stands for [`ManagerLoop::DEFAULT_POLL_INTERVAL`].
    pub poll_interval: Option<Duration>,
    /// `None` stands for [`ManagerLoop::DEFAULT_MAX_CYCLES`].
    pub max_cycles: Option<u32>,
    pub stop_condition: Option<Guard>,
    pub steer_condition: Option<Guard>,
    pub steer_context: BTreeMap<String, String>,
}

impl ManagerLoop {
    pub const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(45);
    pub const DEFAULT_MAX_CYCLES: u32 = 1000;
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parallel {
    pub branches: Vec<Branch>,
    pub params: ParallelParams,
}

impl Parallel {
    /// `None` if no `fan_in_policy` is written.
    pub fn policy(&self) -> Option<JoinPolicy> {
        JoinPolicy::new(self.params.fan_in_policy, self.params.quorum)
    }

    pub fn has_worktrees(&self) -> bool {
        self.params.isolation == Isolation::Worktree
    }
}

/// A branch's target, and the settings that replace the target agent's own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Branch {
    pub target: NodeId,
    pub model: Option<Template>,
    pub provider: Option<Template>,
    pub fidelity: Option<Fidelity>,
    pub tool_access: ToolAccess,
    pub writable_paths: Option<Vec<String>>,
    pub jail_mode: Option<JailMode>,
    pub last_response_truncate: Option<usize>,
}

impl Agent {
    /// The names of the settings that it has, and that `backend` does not heed.
    pub fn ignored_by(&self, backend: Backend) -> Vec<&'static str> {
        let late = self.late_params.keys().filter_map(|it| params::find(AgentParams::TABLE, it));
        let mut params = self.params.changed();
        params.extend(late);
        params.iter().filter(|it| !it.is_heeded_by(backend)).map(|it| it.name).collect()
    }

    /// This agent as the target of `branch`.
    pub fn in_branch(&self, branch: &Branch) -> Self {
        let own = self.clone();
        Self {
            model_source: if branch.model.is_some() {
                ModelSource::Branch
            } else {
                own.model_source
            },
            model: branch.model.clone().or(own.model),
            provider: branch.provider.clone().or(own.provider),
            fidelity: branch.fidelity.unwrap_or(own.fidelity),
            tool_access: branch.tool_access.max(own.tool_access),
            writable_paths: branch.writable_paths.clone().or(own.writable_paths),
            jail_mode: branch.jail_mode.unwrap_or(own.jail_mode),
            last_response_truncate: branch.last_response_truncate.or(own.last_response_truncate),
            ..own
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FanIn {
    pub sources: Vec<NodeId>,
    pub params: FanInParams,
}

impl FanIn {
    /// `None` if no `fan_in_policy` is written.
    pub fn policy(&self) -> Option<JoinPolicy> {
        JoinPolicy::new(self.params.fan_in_policy, self.params.quorum)
    }

    pub fn merges(&self) -> bool {
        self.params.merge == Merging::Sequential
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JoinPolicy {
    #[default]
    Any,
    All,
    Quorum(usize),
}

impl JoinPolicy {
    /// `None` if no policy is written, or a quorum has no number.
    fn new(word: Option<PolicyWord>, quorum: Option<usize>) -> Option<Self> {
        match word? {
            PolicyWord::Any => Some(Self::Any),
            PolicyWord::All => Some(Self::All),
            PolicyWord::Quorum => quorum.map(Self::Quorum),
        }
    }

    pub fn is_met(self, succeeded: usize, total: usize) -> bool {
        match self {
            Self::Any => succeeded > 0,
            Self::All => succeeded == total,
            Self::Quorum(needed) => succeeded >= needed,
        }
    }
}

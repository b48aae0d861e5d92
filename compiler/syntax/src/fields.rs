//! The one table of fields: what each place in a file may hold, in the order that the formatter
//! prints it.

use self::rows::*;
use crate::NodeKind;
use crate::summary::Value;
use crate::value::{parse_bool, parse_duration};

/// A place that holds fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    Workflow,
    Input,
    Defaults,
    Node(NodeKind),
    Branch,
    Edge,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Field {
    pub name: &'static str,
    /// Two spellings of one field share a key.
    pub key: Key,
    pub ty: Type,
    /// The values that it is known to take; empty if it takes any.
    pub words: &'static [&'static str],
    /// The first and last language version that has this spelling.
    pub versions: (u32, u32),
    pub doc: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Text,
    /// Text that is printed as a block.
    Prose,
    NodeId,
    /// Relative to the workflow's file.
    Path,
    Condition,
    Int,
    Float,
    Bool,
    Duration,
    /// Comma-separated; empty items are kept.
    List,
    /// Comma-separated; empty items are dropped.
    Set,
    /// `key: value` lines.
    Map,
    /// A map, or `key=value` pairs with commas between them.
    Pairs,
    Stylesheet,
}

impl Type {
    /// `None` if `text` is not of this type. A list loses its empty items, and a map stays text.
    pub fn read(self, text: &str) -> Option<Value> {
        let items = || text.split(',').map(str::trim).filter(|item| !item.is_empty());
        Some(match self {
            Self::Int => Value::Int(text.parse().ok()?),
            Self::Float => Value::Float(text.parse().ok()?),
            Self::Bool => Value::Bool(parse_bool(text)?),
            Self::Duration => Value::Int(parse_duration(text)?),
            Self::List | Self::Set => Value::List(items().map(String::from).collect()),
            _ => Value::Text(text.to_owned()),
        })
    }

    /// Completes "must be".
    pub fn takes(self) -> &'static str {
        match self {
            Self::Text | Self::Prose => "text",
            Self::NodeId => "a node",
            Self::Path => "a file",
            Self::Condition => "a condition",
            Self::Int => "a whole number",
            Self::Float => "a number",
            Self::Bool => "`true` or `false`",
            Self::Duration => "a duration, such as `90s`",
            Self::List | Self::Set => "a list with commas",
            Self::Map | Self::Pairs => "`key: value` lines",
            Self::Stylesheet => "selectors, each with indented properties",
        }
    }
}

/// A field, and the file that may stand in its place.
pub const INLINE_OR_FILE: [(Key, Key); 5] = [
    (Key::Prompt, Key::PromptFile),
    (Key::SystemPrompt, Key::SystemPromptFile),
    (Key::Command, Key::CommandFile),
    (Key::PromptPrefix, Key::PromptPrefixFile),
    (Key::PromptSuffix, Key::PromptSuffixFile),
];

/// Every spelling that `scope` has in any version, in formatter order. Of two spellings that a
/// version allows, the formatter prints the first.
pub fn of(scope: Scope) -> impl Iterator<Item = &'static Field> + Clone {
    let groups: &[&[Field]] = match scope {
        Scope::Workflow => &[WORKFLOW],
        Scope::Input => &[INPUT],
        Scope::Defaults => &[DEFAULTS],
        Scope::Branch => &[BRANCH],
        Scope::Edge => &[EDGE],
        Scope::Node(NodeKind::Agent) => &[NAMING, AGENT, RETRY, KEYS, AGENT_PROMPTS],
        Scope::Node(NodeKind::Human) => &[NAMING, HUMAN, RETRY, KEYS, HUMAN_PROMPT],
        Scope::Node(NodeKind::Tool) => &[NAMING, TOOL, RETRY, KEYS, TOOL_COMMAND],
        Scope::Node(NodeKind::Subgraph) => &[NAMING, SUBGRAPH, RETRY, KEYS, SUBGRAPH_BINDING],
        Scope::Node(NodeKind::Conditional) => &[NAMING, RETRY, KEYS],
        Scope::Node(NodeKind::ManagerLoop) => &[NAMING, RETRY, KEYS, MANAGER_LOOP],
        Scope::Node(NodeKind::Parallel | NodeKind::FanIn) => &[FAN],
    };
    groups.iter().copied().flatten()
}

pub fn find(scope: Scope, name: &str) -> Option<&'static Field> {
    of(scope).find(|field| field.name == name)
}

/// The spelling of `key` that `version` prefers.
pub fn spelling(scope: Scope, key: Key, version: u32) -> Option<&'static Field> {
    of(scope).find(|field| field.key == key && field.is_in(version))
}

impl Field {
    pub fn is_in(&self, version: u32) -> bool {
        (self.versions.0..=self.versions.1).contains(&version)
    }

    const fn words(self, words: &'static [&'static str]) -> Self {
        Self { words, ..self }
    }

    const fn versions(self, first: u32, last: u32) -> Self {
        Self { versions: (first, last), ..self }
    }
}

const fn field(name: &'static str, key: Key, ty: Type, doc: &'static str) -> Field {
    Field { name, key, ty, words: &[], versions: (1, u32::MAX), doc }
}

const NONE: &[&str] = &["none"];

/// What a field sets, whatever its spelling.
#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    AnswersKey, AutoStatus, Backend, BaseDelay, CacheTools, Choice, Class, CmdTimeout, Command,
    CommandFile, Compaction, CompactionThreshold, Default, Description, Exit, Fallback, Fidelity,
    Goal, GoalGate, Label, LastResponseTruncate, MarkerGrep, Max, MaxCostCents, MaxCycles,
    MaxLength, MaxRestarts, MaxRetries, MaxTotalTokens, MaxTurns, MaxWallTime, Min, Mode, Model,
    Multiline, OnFailure, OnResume, Options, OutputLimit, Outputs, Override, Params, Pattern,
    PollInterval, Prompt, PromptFile, PromptInclude, PromptPrefix, PromptPrefixFile, PromptSuffix,
    PromptSuffixFile, Provider, QuestionsKey, Reads, ReasoningEffort, Ref, Required, Requires,
    ResponseFormat, ResponseSchema, Restart, RestartTarget, RetryPolicy, RetryTarget, RouteRequired,
    StallTimeout, Start, SteerCondition, SteerContext, StopCondition, Stylesheet, SubgraphRef,
    SystemPrompt, SystemPromptFile, Timeout, TimeoutAction, ToolAccess, ToolCommandsAllow,
    ToolDenylistAdd, Weight, WorkingDir, WritablePaths, WritablePathsMode, Writes,
}

#[rustfmt::skip]
mod rows {
    use dip_ir::{Backend, Effort, Fidelity, HumanMode, JailMode, OnResume, ResponseFormat, RetryPolicy, TimeoutAction};

    use super::Type::*;
    use super::*;

    const MODEL: Field = field("model", Key::Model, Text, "A model id, or a family such as `sonnet@latest`.");
    const PROVIDER: Field = field("provider", Key::Provider, Text, "Who serves the model.");
    const RETRY_POLICY: Field = field("retry_policy", Key::RetryPolicy, Text, "How often and how soon to retry.").words(RetryPolicy::WORDS);
    const MAX_RETRIES: Field = field("max_retries", Key::MaxRetries, Int, "The number of retries, in place of the policy's.");
    const FIDELITY: Field = field("fidelity", Key::Fidelity, Text, "How much earlier context a prompt is shown.").words(Fidelity::WORDS);
    const CACHE_TOOLS: Field = field("cache_tools", Key::CacheTools, Bool, "Reuse the result of a repeated tool call.");
    const COMPACTION: Field = field("compaction", Key::Compaction, Text, "How a long session is shortened.");
    const TOOL_ACCESS: Field = field("tool_access", Key::ToolAccess, Text, "`none` takes all tools away; `read-only` leaves those that read and search.").words(&["none", "read-only"]);
    const WRITABLE_PATHS: Field = field("writable_paths", Key::WritablePaths, Set, "Globs outside which the agent cannot write.");
    const WRITABLE_PATHS_MODE: Field = field("writable_paths_mode", Key::WritablePathsMode, Text, "Whether to refuse or to go on where `writable_paths` cannot be enforced.").words(JailMode::WORDS);
    const LAST_RESPONSE_TRUNCATE: Field = field("last_response_truncate", Key::LastResponseTruncate, Int, "The most characters of the previous reply that the prompt is shown.");

    pub const WORKFLOW: &[Field] = &[
        field("goal", Key::Goal, Text, "What the workflow is for. Prompts read it as `${graph.goal}`."),
        field("requires", Key::Requires, Set, "Programs that must be installed before a run starts."),
        field("start", Key::Start, NodeId, "The node that a run begins at."),
        field("exit", Key::Exit, NodeId, "The node that a run ends at."),
        field("stylesheet", Key::Stylesheet, Stylesheet, "Settings for agents, chosen by `*`, kind, `.class` or `#id`."),
    ];

    pub const INPUT: &[Field] = &[
        field("required", Key::Required, Bool, "A run must be given a value, even if there is a default."),
        field("prompt", Key::Prompt, Text, "The question that asks for a value."),
        field("description", Key::Description, Text, "What the input is for."),
        field("default", Key::Default, Text, "The value when none is given."),
        field("options", Key::Options, Set, "The values that an `enum` allows."),
        field("pattern", Key::Pattern, Text, "A regular expression that a `text` or `secret` must match."),
        field("min", Key::Min, Text, "The lowest `number` allowed."),
        field("max", Key::Max, Text, "The highest `number` allowed."),
        field("max_length", Key::MaxLength, Int, "The most characters in a `text` or `secret`."),
        field("multiline", Key::Multiline, Bool, "Asking for the value offers several lines."),
    ];

    pub const DEFAULTS: &[Field] = &[
        MODEL,
        PROVIDER,
        RETRY_POLICY,
        MAX_RETRIES,
        FIDELITY,
        field("max_restarts", Key::MaxRestarts, Int, "How often a loop may go round again; 5 if unset."),
        field("restart_target", Key::RestartTarget, NodeId, "The node that every loop goes back to."),
        field("on_failure", Key::OnFailure, NodeId, "Where a failure goes when its node has no route of its own."),
        CACHE_TOOLS,
        COMPACTION,
        field("on_resume", Key::OnResume, Text, "Whether a resumed run keeps or lowers its fidelity.").words(OnResume::WORDS),
        field("max_total_tokens", Key::MaxTotalTokens, Int, "The run's budget of tokens."),
        field("max_cost_cents", Key::MaxCostCents, Int, "The run's budget in US cents."),
        field("max_wall_time", Key::MaxWallTime, Duration, "The run's budget of time."),
        field("stall_timeout", Key::StallTimeout, Duration, "The longest that a run may go without progress."),
        field("tool_commands_allow", Key::ToolCommandsAllow, Text, "Comma-separated patterns; a tool may run only commands that match one."),
        field("tool_denylist_add", Key::ToolDenylistAdd, Text, "Comma-separated patterns of commands that no tool may run."),
        field("prompt_prefix", Key::PromptPrefix, Text, "Text put before every agent's prompt."),
        field("prompt_prefix_file", Key::PromptPrefixFile, Path, "A file put before every agent's prompt."),
        field("prompt_suffix", Key::PromptSuffix, Text, "Text put after every agent's prompt."),
        field("prompt_suffix_file", Key::PromptSuffixFile, Path, "A file put after every agent's prompt."),
        field("system_prompt_file", Key::SystemPromptFile, Path, "The system prompt of agents that have none."),
    ];

    pub const NAMING: &[Field] = &[
        field("label", Key::Label, Text, "The name shown to people; the id if unset."),
        field("class", Key::Class, List, "Classes for the stylesheet to select."),
    ];

    pub const RETRY: &[Field] = &[
        RETRY_POLICY,
        MAX_RETRIES,
        field("base_delay", Key::BaseDelay, Duration, "The wait before the first retry, in place of the policy's."),
        field("retry_target", Key::RetryTarget, NodeId, "Where a retry goes; this node if unset."),
        field("fallback_target", Key::Fallback, NodeId, "Where to go when the node fails or runs out of retries.").versions(1, 1),
        field("fallback_retry_target", Key::Fallback, NodeId, "Where to go when the node fails or runs out of retries."),
    ];

    pub const KEYS: &[Field] = &[
        field("reads", Key::Reads, List, "The context keys that the node uses."),
        field("writes", Key::Writes, List, "The context keys that the node's output must supply."),
    ];

    pub const AGENT: &[Field] = &[
        MODEL,
        PROVIDER,
        field("reasoning_effort", Key::ReasoningEffort, Text, "How hard the model thinks.").words(Effort::WORDS),
        FIDELITY,
        field("backend", Key::Backend, Text, "What runs the agent.").words(Backend::WORDS),
        field("working_dir", Key::WorkingDir, Text, "The directory that the agent works in."),
        TOOL_ACCESS,
        WRITABLE_PATHS,
        WRITABLE_PATHS_MODE,
        LAST_RESPONSE_TRUNCATE,
        field("response_format", Key::ResponseFormat, Text, "Ask for a reply in JSON.").words(ResponseFormat::WORDS),
        field("response_schema", Key::ResponseSchema, Prose, "The JSON Schema of the reply."),
        field("goal_gate", Key::GoalGate, Bool, "The run fails unless this node succeeds."),
        field("auto_status", Key::AutoStatus, Bool, "Take the outcome from a `STATUS:` line in the reply."),
        field("max_turns", Key::MaxTurns, Int, "The most model calls in one session."),
        field("cmd_timeout", Key::CmdTimeout, Duration, "The time limit of each of the agent's commands."),
        CACHE_TOOLS,
        COMPACTION,
        field("compaction_threshold", Key::CompactionThreshold, Float, "The share of the context window, from 0 to 1, at which to compact."),
    ];

    pub const AGENT_PROMPTS: &[Field] = &[
        field("params", Key::Params, Map, "Further settings, such as `max_cost_usd` and `verify_command`."),
        field("system_prompt", Key::SystemPrompt, Prose, "The system prompt."),
        field("system_prompt_file", Key::SystemPromptFile, Path, "A file that holds the system prompt."),
        field("prompt", Key::Prompt, Prose, "What the agent is asked to do."),
        field("prompt_file", Key::PromptFile, Path, "A file that holds the prompt."),
        field("prompt_include", Key::PromptInclude, Path, "A file added after the prompt."),
        field("prompt_prefix", Key::PromptPrefix, Text, "`none` leaves out the default prefix.").words(NONE),
        field("prompt_suffix", Key::PromptSuffix, Text, "`none` leaves out the default suffix.").words(NONE),
    ];

    pub const HUMAN: &[Field] = &[
        field("mode", Key::Mode, Text, "The kind of question; `choice` if unset.").words(HumanMode::WORDS),
        field("default", Key::Default, Text, "The answer when none is given."),
        field("questions_key", Key::QuestionsKey, Text, "The context key that holds an interview's questions."),
        field("answers_key", Key::AnswersKey, Text, "The context key that receives an interview's answers."),
        field("timeout", Key::Timeout, Duration, "How long to wait for an answer; for ever if unset."),
        field("timeout_action", Key::TimeoutAction, Text, "Whether a timeout fails the node or takes the default.").words(TimeoutAction::WORDS),
    ];

    pub const HUMAN_PROMPT: &[Field] = &[
        field("prompt", Key::Prompt, Prose, "The question."),
    ];

    pub const TOOL: &[Field] = &[
        field("outputs", Key::Outputs, List, "What the command is expected to print."),
        field("marker_grep", Key::MarkerGrep, Text, "A regular expression whose last match in the output sets `ctx.tool_marker`."),
        field("route_required", Key::RouteRequired, Bool, "Fail unless the command prints `_TRACKER_ROUTE=...`."),
        field("output_limit", Key::OutputLimit, Int, "How many bytes to keep from the end of each stream."),
        field("timeout", Key::Timeout, Duration, "The time limit of the command; 30s if unset."),
    ];

    pub const TOOL_COMMAND: &[Field] = &[
        field("command", Key::Command, Prose, "The script, which `sh` runs."),
        field("command_file", Key::CommandFile, Path, "A file that holds the script."),
    ];

    pub const SUBGRAPH: &[Field] = &[
        field("ref", Key::Ref, Path, "The workflow to run."),
    ];

    pub const SUBGRAPH_BINDING: &[Field] = &[
        field("params", Key::Params, Map, "Values for the child's inputs and vars.").versions(1, 1),
        field("inputs", Key::Params, Map, "Values for the child's inputs and vars."),
    ];

    pub const MANAGER_LOOP: &[Field] = &[
        field("subgraph_ref", Key::SubgraphRef, Path, "The workflow to supervise."),
        field("poll_interval", Key::PollInterval, Duration, "The time between two looks at the child."),
        field("max_cycles", Key::MaxCycles, Int, "The most looks before the child is stopped."),
        field("stop_condition", Key::StopCondition, Condition, "Stop the child, and succeed, when this holds."),
        field("steer_condition", Key::SteerCondition, Condition, "Send `steer_context` to the child when this holds."),
        field("steer_context", Key::SteerContext, Pairs, "Keys for the child, which reads them as `ctx.steer.<key>`."),
    ];

    pub const FAN: &[Field] = &[
        field("params", Key::Params, Map, "Settings such as `fan_in_policy`, `quorum` and `max_concurrency`."),
    ];

    pub const BRANCH: &[Field] = &[
        MODEL,
        PROVIDER,
        FIDELITY,
        TOOL_ACCESS,
        WRITABLE_PATHS,
        WRITABLE_PATHS_MODE,
        LAST_RESPONSE_TRUNCATE,
    ];

    pub const EDGE: &[Field] = &[
        field("label", Key::Label, Text, "The text shown for the edge, and the answer that picks it if there is no `choice`."),
        field("choice", Key::Choice, Text, "The answer to a human node that picks this edge."),
        field("weight", Key::Weight, Int, "Among unguarded edges, the heaviest is taken."),
        field("restart", Key::Restart, Bool, "The older spelling of `loop`."),
        field("override", Key::Override, Bool, "A person who takes this edge overrules a failed check."),
    ];
}

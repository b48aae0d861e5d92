//! The context keys that a run fills by itself, for the engine, the linter and editors alike.

use dip_words::SessionKey;

pub struct BuiltIn {
    pub name: &'static str,
    pub writer: Writer,
    pub doc: &'static str,
}

/// The nodes that write a key in the ordinary course.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// No particular ones: it may be set at any time.
    Run,
    /// An agent with a prompt.
    Agent,
    Tool,
    ToolWithMarker,
    /// A human node that picks an edge.
    Choice,
    /// A human node that takes text, or can time out.
    Answer,
    /// An interview with no `answers_key` of its own.
    Interview,
    Parallel,
    Manager,
}

macro_rules! built_in {
    ($($constant:ident = $name:expr, $writer:ident, $doc:literal;)+) => {
        $(#[doc = $doc] pub const $constant: &str = $name;)+

        pub const BUILT_IN: &[BuiltIn] = &[$(BuiltIn { name: $constant, writer: Writer::$writer, doc: $doc }),+];
    };
}

built_in! {
    OUTCOME = "outcome", Run, "How the node ended: `success` or `fail`.";
    LAST_RESPONSE = "last_response", Agent, "The agent's final reply.";
    LAST_COST = SessionKey::Cost.word(), Agent, "What the agent cost, in US dollars.";
    LAST_TURNS = SessionKey::Turns.word(), Agent, "How many model calls the agent made.";
    TURN_LIMIT_MSG = SessionKey::TurnLimitMessage.word(), Run, "Why the agent was stopped at its turn limit or in a loop.";
    TURN_BREACH_CLASS = SessionKey::TurnBreachClass.word(), Run, "`verified_green`, `operator_decision` or `pathological`, if the agent was stopped so.";
    NODE_COST_EXCEEDED = SessionKey::CostExceeded.word(), Run, "`true` if the agent went over `max_cost_usd`.";
    NODE_NO_PROGRESS = SessionKey::NoProgress.word(), Run, "`true` if the agent reached `no_progress_turns`.";
    EPISODE_SUMMARY = SessionKey::Episode.word(), Run, "What the agent's last attempt did.";
    EPISODE_SUMMARIES = SessionKey::Episodes.word(), Run, "What the agent's attempts did, as JSON.";
    TOOL_STDOUT = "tool_stdout", Tool, "The end of what the command printed.";
    TOOL_STDERR = "tool_stderr", Tool, "The end of what the command printed as errors.";
    TOOL_ROUTE = "tool_route", Tool, "The value of the last `_TRACKER_ROUTE=` line that the command printed.";
    TOOL_MARKER = "tool_marker", ToolWithMarker, "The last match of `marker_grep` in the command's output.";
    TOOL_MARKER_ERROR = "tool_marker_error", Run, "Why `marker_grep` could not be used.";
    WRITES_ERROR = "writes_error", Run, "Why the node's output did not supply its `writes`.";
    WRITES_WARNING = "writes_warning", Run, "What was odd about the output that supplied the node's `writes`.";
    PREFERRED_LABEL = "preferred_label", Choice, "The choice that the person made.";
    HUMAN_RESPONSE = "human_response", Answer, "What the person wrote. It is emptied once an agent has seen it.";
    INTERVIEW_ANSWERS = "interview_answers", Interview, "The answers to an interview, as JSON.";
    PARALLEL_RESULTS = "parallel.results", Parallel, "Each branch's status and keys, as JSON.";
    POLICY_DETAIL = "fan_in.policy_detail", Run, "How the branches fared against an `all` or `quorum` policy.";
    CHILD_STATUS = "stack.child.status", Manager, "The child's state: `running`, `success` or `failed`.";
    CHILD_CYCLES = "stack.child.cycles", Manager, "How often the manager has looked at its child.";
    CHILD_EXIT_STATUS = "stack.child.exit_status", Manager, "How the child ended.";
    GOAL = "graph.goal", Run, "The workflow's `goal`.";
    WORKFLOW_DIR = "graph.workflow_dir", Run, "The directory of the workflow's file.";
}

pub fn find(name: &str) -> Option<&'static BuiltIn> {
    BUILT_IN.iter().find(|key| key.name == name)
}

pub fn doc(name: &str) -> Option<&'static str> {
    find(name).map(|key| key.doc)
}

/// The keys that `writes:` may not list, besides `inputs.*`.
pub const RESERVED: [&str; 9] = [
    OUTCOME,
    PREFERRED_LABEL,
    HUMAN_RESPONSE,
    INTERVIEW_ANSWERS,
    WRITES_ERROR,
    WRITES_WARNING,
    TOOL_MARKER,
    TOOL_MARKER_ERROR,
    TOOL_ROUTE,
];

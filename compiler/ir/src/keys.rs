//! The context keys that a run treats specially, for the engine and the linter alike.

/// The only `ctx` keys that a command may use.
pub const SAFE_IN_COMMANDS: [&str; 4] =
    ["outcome", "preferred_label", "human_response", "interview_answers"];

/// The keys that `writes:` may not list, besides `inputs.*`.
pub const RESERVED: [&str; 9] = [
    "outcome",
    "preferred_label",
    "human_response",
    "interview_answers",
    "writes_error",
    "writes_warning",
    "tool_marker",
    "tool_marker_error",
    "tool_route",
];

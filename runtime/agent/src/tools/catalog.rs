//! Each tool's name, description, parameters and output cap.

use dip_exec::Secrets;
use dip_llm::{ToolCall, ToolDefinition, ToolResult};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Answer;
use crate::{Config, ToolEnd, text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Read,
    Write,
    Edit,
    ApplyPatch,
    Glob,
    GrepSearch,
    Bash,
    ReportStatus,
    SpawnAgent,
}

/// A call, with its arguments read.
pub enum Action {
    File(FileAction),
    Bash(Bash),
    Report { status: String },
    Spawn(Task),
}

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileAction {
    Read { path: String, offset: Option<usize>, limit: Option<usize> },
    Write { path: String, content: String },
    Edit { path: String, old_string: String, new_string: String },
    ApplyPatch { patch: String },
    Glob { pattern: String },
    GrepSearch { pattern: String, path: Option<String>, context_lines: Option<usize> },
}

#[derive(Deserialize)]
pub struct Bash {
    pub command: String,
    pub timeout: Option<f64>,
}

#[derive(Deserialize)]
pub struct Task {
    pub task: String,
    pub system_prompt: Option<String>,
    pub max_turns: Option<u32>,
}

#[derive(Deserialize)]
struct Status {
    status: String,
}

struct Entry {
    tool: Tool,
    name: &'static str,
    /// Bytes of a result.
    cap: usize,
    description: &'static str,
    /// Name, JSON type and description. A name that ends in `?` is optional.
    parameters: &'static [[&'static str; 3]],
}

const PATH: [&str; 3] = ["path", "string", "Relative to the working directory."];

/// In the order of [`Tool`].
const ENTRIES: [Entry; 9] = [
    Entry {
        tool: Tool::Read,
        name: "read",
        cap: 50_000,
        description: "Read a text file, or a range of its lines.",
        parameters: &[
            PATH,
            ["offset?", "integer", "The first line to read, counting from 1."],
            ["limit?", "integer", "How many lines to read."],
        ],
    },
    Entry {
        tool: Tool::Write,
        name: "write",
        cap: 1_000,
        description: "Create or overwrite a file. Missing directories are created.",
        parameters: &[PATH, ["content", "string", "The whole file."]],
    },
    Entry {
        tool: Tool::Edit,
        name: "edit",
        cap: 10_000,
        description: "Replace one passage of a file.",
        parameters: &[
            PATH,
            ["old_string", "string", "Text that occurs exactly once. Empty to create the file."],
            ["new_string", "string", "What takes its place."],
        ],
    },
    Entry {
        tool: Tool::ApplyPatch,
        name: "apply_patch",
        cap: 10_000,
        description: "Add, change, move and delete files. If any part does not apply, none does.",
        parameters: &[[
            "patch",
            "string",
            "Between the lines `*** Begin Patch` and `*** End Patch`, any of: \
            `*** Add File: path`, then its lines, each after a `+`; `*** Delete File: path`; \
            `*** Update File: path`, optionally `*** Move to: path`, then hunks. A hunk is a line \
            `@@`, then lines that begin with a space (context), `-` (remove) or `+` (add).",
        ]],
    },
    Entry {
        tool: Tool::Glob,
        name: "glob",
        cap: 8_000,
        description: "List the paths that match a pattern.",
        parameters: &[["pattern", "string", "Such as `src/**/*.rs`. Only `**` crosses a `/`."]],
    },
    Entry {
        tool: Tool::GrepSearch,
        name: "grep_search",
        cap: 20_000,
        description: "Search files for lines that match a regular expression. Shows the first 100.",
        parameters: &[
            ["pattern", "string", "A regular expression."],
            ["path?", "string", "A file or directory. By default, the working directory."],
            ["context_lines?", "integer", "Lines to show either side of a match."],
        ],
    },
    Entry {
        tool: Tool::Bash,
        name: "bash",
        cap: 30_000,
        description: "Run a POSIX `sh` command in the working directory. It gets no input, and \
            whatever it leaves in the background is killed.",
        parameters: &[
            ["command", "string", "The script."],
            ["timeout?", "number", "Seconds, up to 600. Set it for builds and tests."],
        ],
    },
    Entry {
        tool: Tool::ReportStatus,
        name: "report_status",
        cap: 8_000,
        description: "Tell the person watching what you are doing.",
        parameters: &[["status", "string", "One short sentence."]],
    },
    Entry {
        tool: Tool::SpawnAgent,
        name: "spawn_agent",
        cap: 8_000,
        description: "Hand a task to another agent, which has your tools but not your \
            conversation, and wait for its answer.",
        parameters: &[
            ["task", "string", "All that the agent needs to know."],
            ["system_prompt?", "string", "Its role."],
            ["max_turns?", "integer", "By default, 10."],
        ],
    },
];

impl Tool {
    pub fn named(name: &str) -> Option<Self> {
        ENTRIES.iter().find(|entry| entry.name == name).map(|entry| entry.tool)
    }

    pub fn offered(config: &Config) -> impl Iterator<Item = Self> {
        ENTRIES.iter().map(|entry| entry.tool).filter(|tool| match tool {
            _ if config.no_tools => false,
            // OpenAI's models are trained on patches.
            Self::Edit => config.target.provider != "openai",
            Self::SpawnAgent => config.settings.spawn_agent,
            _ => true,
        })
    }

    fn entry(self) -> &'static Entry {
        &ENTRIES[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.entry().name
    }

    pub fn cap(self) -> usize {
        self.entry().cap
    }

    pub fn edits(self) -> bool {
        matches!(self, Self::Write | Self::Edit | Self::ApplyPatch)
    }

    pub fn definition(self) -> ToolDefinition {
        let Entry { name, description, parameters, .. } = *self.entry();
        let property = |[name, kind, description]: &[&str; 3]| {
            (name.trim_end_matches('?').into(), json!({"type": kind, "description": description}))
        };
        let properties: Map<String, Value> = parameters.iter().map(property).collect();
        let required: Vec<_> =
            parameters.iter().map(|[name, ..]| name).filter(|name| !name.ends_with('?')).collect();
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        ToolDefinition { name: name.into(), description: description.into(), parameters }
    }

    pub fn action(self, input: Value) -> serde_json::Result<Action> {
        use serde_json::from_value;
        Ok(match self {
            Self::Bash => Action::Bash(from_value(input)?),
            Self::SpawnAgent => Action::Spawn(from_value(input)?),
            Self::ReportStatus => Action::Report { status: from_value::<Status>(input)?.status },
            _ => Action::File(from_value(json!({self.name(): input}))?),
        })
    }

    /// An answer as the model will see it: redacted, and within the tool's cap.
    pub fn finish(call: &ToolCall, answer: Answer, secrets: &Secrets) -> ToolEnd {
        let is_error = answer.is_err();
        let done = answer.unwrap_or_else(Into::into);
        let content = secrets.redact(done.content);
        let content = match Self::named(&call.name) {
            // A command has kept its tail instead.
            Some(Self::Bash) | None => content,
            Some(tool) => text::head(&content, tool.cap()),
        };
        let result = ToolResult { call_id: call.id.clone(), content, is_error, images: Vec::new() };
        ToolEnd { result, exit_code: done.exit_code }
    }
}

impl FileAction {
    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Read { .. } | Self::Glob { .. } | Self::GrepSearch { .. })
    }
}

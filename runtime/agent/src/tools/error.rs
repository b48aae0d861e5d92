//! Why a call failed, in words for the model.

use std::io;

use dip_exec::Secrets;

use crate::Ending;

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    /// Not for the model: the whole session ends so, and the call has no result.
    #[error("The session stopped.")]
    Stopped(Ending),
    /// What a child, a server or a command that ran out of time had to say.
    #[error("{0}")]
    Failed(String),
    #[error("The tool broke down: {0}")]
    Crashed(#[from] tokio::task::JoinError),

    #[error("You have no tools. Answer in text.")]
    NoTools,
    #[error("There is no tool `{name}`. You have: {offered}.")]
    NoSuchTool { name: String, offered: String },
    #[error("Bad arguments for `{0}`: {1}")]
    Arguments(String, serde_json::Error),
    #[error(
        "This call was interrupted, and may have taken effect wholly, in part or not at all. Check \
        before you repeat it."
    )]
    Interrupted,
    #[error("{}", Secrets::LOST)]
    LosesSecret,
    #[error(
        "Nothing was done: an argument is the note that stands for a text left out of your history. Send the text itself."
    )]
    StandIn,

    #[error("{0} is outside the working directory.")]
    Outside(String),
    #[error("{0} is hidden from agents.")]
    Hidden(String),
    #[error("You may not write {path}, only: {globs}")]
    NotWritable { path: String, globs: String },
    #[error("{0} leads through a symlink, which a jailed agent may not write.")]
    JailedLink(String),
    #[error("{0} names a directory. Writing a file makes the directories above it.")]
    NamesDirectory(String),
    #[error("Cannot {action} {path}: {error}")]
    Io { action: &'static str, path: String, error: io::Error },
    #[error("There is no file {0}.")]
    Missing(String),
    #[error("{0} exists. Change it, or delete it first.")]
    Exists(String),
    #[error("{path} is a binary file of {bytes} bytes.")]
    Binary { path: String, bytes: usize },
    #[error("{0} is too large to show. Make a copy under 3.5 MiB and 8,000 pixels a side.")]
    LargeImage(String),
    #[error("{0} is not UTF-8 or UTF-16 text, so this change would damage it.")]
    NotText(String),
    #[error("Line {line} is past the end of {path}, which has {total} lines.")]
    PastEnd { path: String, line: usize, total: usize },

    #[error("`old_string` is not in {path}. {nearest}")]
    NoMatch { path: String, nearest: String },
    #[error(
        "`old_string` occurs {count} times in {path}. Add lines around it, or set `replace_all`."
    )]
    ManyMatches { path: String, count: usize },

    #[error("A patch lies between `*** Begin Patch` and `*** End Patch`.")]
    NotAPatch,
    #[error("Line {number} of the patch is out of place: {line}")]
    PatchLine { number: usize, line: String },
    #[error("The patch changes nothing in {0}.")]
    EmptyPatch(String),
    #[error("In {path}, hunk {number} {fault}")]
    Hunk { path: String, number: usize, fault: HunkFault },
    #[error("{0}\nThe patch is partly applied. {1}")]
    PartlyApplied(Box<Self>, Box<Self>),

    #[error(transparent)]
    Regex(#[from] grep_regex::Error),
    #[error(transparent)]
    Glob(#[from] globset::Error),

    #[error("The command could not run: {0}")]
    Command(io::Error),
    #[error("There is no job {0}. None outlives an interruption of the session.")]
    NoSuchJob(usize),
    #[error("{0} jobs are running already. Stop one first.")]
    TooManyJobs(usize),

    #[error("{0} is outside `output_dir`.")]
    OutsideOutput(String),
    #[error("{0} names no sprint.")]
    EmptyPlan(String),
    #[error(
        "Line {line} of {path} must be a JSON object with a `path` such as `SPRINT-001.md`, and a \
        `description`."
    )]
    PlanLine { path: String, line: usize },
}

#[derive(Debug, thiserror::Error)]
pub enum HunkFault {
    #[error("has the anchor `@@ {0}`, but no line after the hunks before it has that text.")]
    Anchor(String),
    #[error("expects lines that are not there. {nearest}")]
    Lines { nearest: String },
    #[error("fits both line {0} and line {1}. Add context, or an anchor that tells them apart.")]
    Ambiguous(usize, usize),
}

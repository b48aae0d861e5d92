//! Why a run could not be started or reached, or a node could not be run.

use std::io;
use std::net::SocketAddr;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Stored(#[from] dip_history::Error),
    #[error(transparent)]
    Files(#[from] dip_workspace::Error),
    #[error(transparent)]
    Batch(#[from] crate::batch::BatchError),
    #[error("run {id} cannot be rewound: {why}")]
    Unrewindable { id: String, why: Box<crate::Unrewindable> },
    #[error("run {0} is running: `dip cancel {0}` stops it")]
    Running(String),
    #[error("the run's git branch cannot hold {}, so take that from its worktree", dip_workspace::listed(.0))]
    LeftBehind(Vec<std::path::PathBuf>),
    #[error("the run's git branch lacks the work on {}, which no node merged", .0.join(", "))]
    Unmerged(Vec<String>),
    #[error("run {id} cannot be resumed: {why}")]
    Unresumable { id: String, why: Box<crate::Unresumable> },
    #[error("{}", all(.0))]
    CannotStart(Vec<Problem>),
    #[error("the gate callback listens only on loopback, not on {0}; put a proxy before it")]
    ExposedCallback(SocketAddr),
    #[error("cannot listen for gate callbacks on {0}: {1}")]
    Callback(SocketAddr, io::Error),
    #[error("cannot reach the webhook: {0}")]
    Webhook(Box<dip_llm::Error>),
    #[error("the `--notify` command failed: {0}")]
    NotNotified(io::Error),
    #[error("some spans were not exported, as {0}")]
    NotExported(String),
    #[error("{0}")]
    Replica(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Control(#[from] crate::ControlError),
}

/// What a check before the start has found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub check: Check,
    /// Without secrets.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Children,
    Paths,
    Inputs,
    Params,
    Nodes,
    Programs,
    Sandbox,
    Agents,
    Answerer,
    Notify,
    Git,
}

/// Why a handler could not do a node's work. No edge routes it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NodeError {
    #[error(transparent)]
    Files(#[from] dip_workspace::Error),
    #[error(transparent)]
    Command(#[from] dip_policy::command::Refusal),
    #[error(
        "`{key}` has `[redacted]` where a secret was, and the command names `{file}`, which holds one; \
         so that the mark cannot replace it, pass the text through a file instead"
    )]
    SecretAtStake { key: String, file: String },
    #[error("the shell did not start: {0}")]
    Shell(io::Error),
    #[error(transparent)]
    Unconfined(#[from] crate::run::sandbox::Unconfined),
    #[error("`json_schema` needs a `response_schema`")]
    NoSchema,
    #[error("`response_schema` is not JSON: {0}")]
    SchemaSyntax(serde_json::Error),
    #[error(transparent)]
    Schema(#[from] dip_agent::SchemaError),
    #[error("its stored turns: {0}")]
    StoredTurns(serde_json::Error),
    #[error(transparent)]
    Answer(#[from] dip_engine::BadAnswer),
    #[error("only a simulation can assume what it returns")]
    Assumed,
}

impl Error {
    /// For `map_err`.
    pub fn at<E: Into<io::Error>>(verb: &'static str, path: &Path) -> impl Fn(E) -> Self {
        move |cause| dip_history::Error::at(verb, path)(cause).into()
    }

    /// Reports every problem at once, so that they can be put right in one go.
    pub fn unless_empty(problems: Vec<Problem>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self::CannotStart(problems)) }
    }
}

impl Check {
    pub fn found(self, messages: impl IntoIterator<Item = impl ToString>) -> Vec<Problem> {
        messages.into_iter().map(|it| Problem { check: self, message: it.to_string() }).collect()
    }
}

fn all(problems: &[Problem]) -> String {
    match Vec::from_iter(problems.iter().map(|problem| &*problem.message))[..] {
        [only] => only.to_owned(),
        ref several => format!("the run cannot start:\n  - {}", several.join("\n  - ")),
    }
}

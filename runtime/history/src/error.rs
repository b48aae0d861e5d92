//! Why a run could not be stored, found or opened.

use std::io;
use std::path::{Path, PathBuf};

use crate::journal;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {verb} `{}`: {cause}", path.display())]
    File { verb: &'static str, path: PathBuf, cause: io::Error },
    #[error("there is nowhere to keep runs: set HOME or XDG_STATE_HOME to an absolute path")]
    NoStore,
    #[error("cannot keep runs in `{}`: {cause}; set XDG_STATE_HOME to keep them elsewhere", base.display())]
    StoreUnwritable { base: PathBuf, cause: io::Error },
    #[error("no run has an id that starts with `{0}`")]
    UnknownId(String),
    #[error("`{prefix}` starts more than one run's id: {}", ids.join(", "))]
    AmbiguousId { prefix: String, ids: Vec<String> },
    #[error("no run was started in `{}`", .0.display())]
    NoRunIn(PathBuf),
    #[error("no run in `{}` is unfinished", .0.display())]
    NoneUnfinished(PathBuf),
    #[error("several runs are running here; name one of: {}", .0.join(", "))]
    SeveralRunning(Vec<String>),
    #[error("`{}` holds another run", .0.display())]
    Misplaced(PathBuf),
    #[error("run {id} has format {version}, which needs a later release of dip")]
    LaterRun { id: String, version: u64 },
    #[error("batch {id} has format {version}, which needs a later release of dip")]
    LaterBatch { id: String, version: u64 },
    #[error("{0} is a batch, and this takes one run: `dip status {0}` lists its runs")]
    IsBatch(String),
    #[error("the journal has format {0}, and this release of dip reads up to {ours}", ours = journal::VERSION)]
    LaterJournal(u64),
    #[error("another process is running this run")]
    Locked,
    #[error("the workflow stored with run {id} has errors:\n{rejected}")]
    StoredWorkflow { id: String, rejected: dip_check::Rejected },
}

impl Error {
    /// For `map_err`.
    pub fn at<E: Into<io::Error>>(verb: &'static str, path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::File { verb, path: path.to_owned(), cause: cause.into() }
    }
}

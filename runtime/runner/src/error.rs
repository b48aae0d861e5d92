//! Why a run could not be started, stored or opened.

use std::io;
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Stored(#[from] dip_history::Error),
    #[error(transparent)]
    Files(#[from] dip_workspace::Error),
    #[error("run {id} cannot be rewound: {why}")]
    Unrewindable { id: String, why: Box<crate::Unrewindable> },
    #[error("run {0} is running: `dip cancel {0}` stops it")]
    Running(String),
    #[error("the run's git branch cannot hold {}, so take that from its worktree", dip_workspace::listed(.0))]
    LeftBehind(Vec<std::path::PathBuf>),
    #[error("run {id} cannot be resumed: {why}")]
    Unresumable { id: String, why: Box<crate::Unresumable> },
    #[error("{0}")]
    Refused(String),
}

impl Error {
    /// For `map_err`.
    pub fn at<E: Into<io::Error>>(verb: &'static str, path: &Path) -> impl Fn(E) -> Self {
        move |cause| dip_history::Error::at(verb, path)(cause).into()
    }

    /// Reports every problem at once, so that they can be put right in one go.
    pub fn unless_empty(problems: Vec<String>) -> Result<(), Self> {
        match problems.as_slice() {
            [] => Ok(()),
            [problem] => Err(Self::Refused(problem.clone())),
            _ => Err(Self::Refused(format!(
                "the run cannot start:\n  - {}",
                problems.join("\n  - ")
            ))),
        }
    }
}

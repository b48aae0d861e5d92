//! Why a workflow could not be loaded or run.

use std::path::{Path, PathBuf};

use dip_check::{Diagnostic, ReadError};
use dip_history::text::count;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("`{}` {error}", path.display())]
    Unreadable { path: PathBuf, error: ReadError },
    #[error("cannot use `{}`", path.display())]
    Bundle { path: PathBuf, source: dip_convert::bundle::Error },
    /// At least one of the diagnostics is an error.
    #[error("`{}` has {}", path.display(), errors(diagnostics))]
    Rejected { path: PathBuf, diagnostics: Vec<Diagnostic> },
    #[error(transparent)]
    Walk(#[from] ignore::Error),
    #[error("found no .dip file")]
    NoWorkflows,
    #[error("no {noun} is named {name}{hint}")]
    UnknownStarter { noun: &'static str, name: String, hint: String },
    #[error("DIP_SANDBOX is `{0}`; choose `off`, `workspace` or `strict`")]
    UnknownSandbox(String),
    /// The run was refused, or its journal could not be written.
    #[error(transparent)]
    Run(#[from] dip_runner::Error),
    #[error("cannot start the run's threads: {0}")]
    Threads(std::io::Error),
    #[error("the run's thread panicked, which is a bug in dip")]
    Panicked,
}

impl Error {
    pub fn rejected(path: &Path, diagnostics: Vec<Diagnostic>) -> Self {
        Self::Rejected { path: path.to_owned(), diagnostics }
    }
}

fn errors(diagnostics: &[Diagnostic]) -> String {
    count(diagnostics.iter().filter(|it| it.is_error()).map(|it| it.count).sum(), "error")
}

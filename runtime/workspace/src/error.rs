//! Why a run's files could not be read, saved or changed.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {verb} `{}`: {cause}", path.display())]
    File { verb: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot run git: {0}")]
    NoGit(io::Error),
    #[error("`git {command}` failed: {message}")]
    Git { command: &'static str, message: String },
    #[error("`{}` is not in a git repository with a commit", .0.display())]
    NoCommit(PathBuf),
    #[error("`{0}` is neither a URL nor a path that exists")]
    NoRepository(String),
    #[error("the repository has no commit `{0}`")]
    NoSuchRef(String),
    #[error("`{}` is no repository, and is not committed to the one around it", .0.display())]
    NotCommitted(PathBuf),
    #[error("`{}` is no longer a worktree of this repository, as its `.git` has changed; its files are untouched", .0.display())]
    NotAWorktree(PathBuf),
    #[error("the worktree `{}` was deleted before its work was on a branch; `dip rewind` can bring that back", .0.display())]
    Deleted(PathBuf),
    #[error("`{}` is a symbolic link, and must be a directory", .0.display())]
    Link(PathBuf),
    #[error("another git process holds `{}`; if none is running, delete that file", .0.display())]
    Locked(PathBuf),
    #[error("an input cannot be named `{0}`")]
    InputName(String),
    #[error("on macOS, input `{0}` would share its file with one whose name differs only in case")]
    InputTwin(String),
    #[error(
        "another run is working in this directory with a different input `{0}`; wait for it, or start this one with `--worktree`"
    )]
    InputInUse(String),
    #[error("the git branch `{0}` has commits that the run's lacks; rename or delete it first")]
    Diverged(String),
    #[error(transparent)]
    NotPortable(#[from] crate::portable::Obstacle),
    #[error("`keep` has a bad pattern: {0}")]
    Keep(#[from] globset::Error),
}

impl Error {
    /// For `map_err`.
    pub(crate) fn at<E: Into<io::Error>>(verb: &'static str, path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::File { verb, path: path.to_owned(), cause: cause.into() }
    }
}

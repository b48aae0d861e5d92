//! Writes a directory, with a made-up history, as a git bundle.

use std::fs::File;
use std::path::Path;

use crate::error::{Error, Result};
use crate::git::Git;

pub struct Bundle<'b> {
    /// The input of `git fast-import`, with its commits on [`Self::BRANCH`].
    pub history: File,
    /// What the last commit holds, and its message.
    pub directory: &'b Path,
    pub message: String,
}

impl Bundle<'_> {
    pub const BRANCH: &'static str = "refs/heads/main";

    /// `file` is absolute.
    pub fn write(self, git: &Git, scratch: &Path, file: &Path) -> Result<()> {
        let scratch = tempfile::tempdir_in(scratch).map_err(Error::at("write in", scratch))?;
        let git = git.at(self.directory).with("GIT_DIR", scratch.path());
        let git = git.with("GIT_WORK_TREE", self.directory);
        git.call("init --quiet --template=").run()?;
        git.call("symbolic-ref HEAD").arg(Self::BRANCH).run()?;
        git.call("fast-import --quiet").reading(self.history).run()?;
        git.call("add --all --force").run()?;
        let tree = git.call("write-tree").text()?;
        let commit = git.call("commit-tree -p HEAD -m").args([self.message, tree]).text()?;
        git.call("update-ref HEAD").arg(commit).run()?;
        git.call("bundle create").arg(file).arg("--all").run()
    }
}

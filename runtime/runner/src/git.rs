//! Runs git for the run's own purposes.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use dip_exec::Environment;
use dip_policy::is_withheld;

/// Everything under the directory but the run's own files.
const WORK: [&str; 3] = ["--", ".", ":(exclude).tracker"];

/// What dip commits is signed by no key, and needs no identity of the user's.
const CONFIG: [&str; 6] =
    ["-c", "user.name=dip", "-c", "user.email=dip@localhost", "-c", "commit.gpgsign=false"];

/// A node's name, as it can stand in the name of a ref.
pub fn ref_part(node: &str) -> String {
    node.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}

#[derive(Clone, Debug)]
pub struct Git {
    directory: PathBuf,
    environment: Environment,
}

impl Git {
    pub fn new(directory: impl Into<PathBuf>, environment: &Environment) -> Self {
        // A hook's `GIT_DIR` or `GIT_INDEX_FILE` would point these commands at another repository.
        let redirects = |name: &str| name.starts_with("GIT_") && !name.starts_with("GIT_CONFIG");
        let environment = environment.clone().without(|name| redirects(name) || is_withheld(name));
        Self { directory: directory.into(), environment }
    }

    pub fn with(self, name: &str, value: impl Into<std::ffi::OsString>) -> Self {
        Self { environment: self.environment.with(name, value), ..self }
    }

    /// Also reads the objects in this directory.
    pub fn borrowing_from(self, objects: &Path) -> Self {
        // Quoted, as a colon would end the path.
        let path = objects.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
        self.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{path}\""))
    }

    /// What the command printed, or why it failed.
    pub async fn run<'a>(
        &self,
        arguments: impl IntoIterator<Item = &'a str>,
    ) -> Result<String, String> {
        self.feed(arguments, Stdio::null()).await
    }

    pub async fn feed<'a>(
        &self,
        arguments: impl IntoIterator<Item = &'a str>,
        input: Stdio,
    ) -> Result<String, String> {
        let arguments: Vec<&str> = arguments.into_iter().collect();
        let mut command = tokio::process::Command::new("git");
        command.args(CONFIG).args(&arguments).current_dir(&self.directory).stdin(input);
        // In a group of its own, so that Ctrl-C does not cut a change to the repository short.
        command.env_clear().envs(self.environment.iter()).process_group(0);
        let output = command.output().await.map_err(|error| format!("cannot run git: {error}"))?;
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|it| String::from_utf8_lossy(&it).trim_end().to_owned());
        if output.status.success() {
            return Ok(stdout);
        }
        Err(format!(
            "`git {}` failed: {}",
            arguments[0],
            if stderr.is_empty() { stdout } else { stderr }
        ))
    }

    pub async fn has_commit(&self) -> bool {
        self.has("HEAD").await
    }

    pub async fn has(&self, revision: &str) -> bool {
        self.run(["rev-parse", "--verify", "--quiet", revision]).await.is_ok()
    }

    pub async fn is_dirty(&self) -> Result<bool, String> {
        Ok(!self.run(["status", "--porcelain"].into_iter().chain(WORK)).await?.is_empty())
    }

    /// Commits the directory as it stands to `reference`, leaving the files, the index and `HEAD` alone.
    pub async fn snapshot(
        &self,
        reference: &str,
        message: &str,
        scratch: &Path,
    ) -> Result<(), String> {
        let index = tempfile::tempdir_in(scratch)
            .map_err(|error| format!("cannot make a scratch index: {error}"))?;
        let git = self.clone().with("GIT_INDEX_FILE", index.path().join("index"));
        git.run(["read-tree", "HEAD"]).await?;
        git.add_work().await?;
        let tree = git.run(["write-tree"]).await?;
        let commit = git.run(["commit-tree", &tree, "-p", "HEAD", "-m", message]).await?;
        git.run(["update-ref", reference, &commit]).await.map(drop)
    }

    pub async fn add_work(&self) -> Result<(), String> {
        // Naming `.tracker` to `add`, even to leave it out, is an error if it is ignored.
        self.run(["add", "--all", "--", "."]).await?;
        self.run(["reset", "--quiet", "--", ".tracker"]).await.map(drop)
    }
}

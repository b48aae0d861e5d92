//! What every handler of a run shares.

use std::path::PathBuf;

use dip_exec::{Environment, Reaper, SandboxPolicy, Secrets, Shell};
use dip_history::Manifest;
use dip_llm::Client;

use crate::Control;
use crate::git::Git;

pub struct RunContext {
    pub manifest: Manifest,
    /// Whole. Each handler strips what it must.
    pub environment: Environment,
    pub client: Client,
    pub secrets: Secrets,
    pub control: Control,
    /// The run's directory in the store.
    pub(crate) stored_at: PathBuf,
    pub(crate) reaper: Reaper,
    /// For the agents. `None` if their commands run unconfined.
    pub(crate) sandbox: Option<SandboxPolicy>,
    /// Held for each change to the repository, as git fails rather than waits for its own locks.
    pub(crate) repository: tokio::sync::Mutex<()>,
}

impl RunContext {
    pub fn shell(&self, directory: PathBuf) -> Shell {
        let environment = (self.environment.clone())
            .with("TRACKER_RUN_ID", &self.manifest.id)
            .with("TRACKER_RUN_DIR", self.manifest.artifacts())
            .with("TRACKER_WORKDIR", &directory);
        Shell { directory, environment, reaper: self.reaper.clone(), sandbox: None }
    }

    pub(crate) fn git(&self, directory: impl Into<PathBuf>) -> Git {
        Git::new(directory, &self.environment)
    }
}

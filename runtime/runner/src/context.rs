//! What every handler of a run shares.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use dip_exec::{Environment, Reaper, SandboxPolicy, Secrets, Shell};
use dip_history::Manifest;
use dip_llm::Client;
use dip_workspace::Workspace;

use crate::Control;
use crate::notify::RunEvents;

pub struct RunContext {
    pub manifest: Manifest,
    /// Whole. Each handler strips what it must.
    pub environment: Environment,
    pub client: Client,
    pub secrets: Secrets,
    pub control: Control,
    /// The run's directory in the store.
    pub(crate) stored_at: PathBuf,
    pub(crate) events: RunEvents,
    pub(crate) reaper: Reaper,
    /// For the agents. `None` if their commands run unconfined.
    pub(crate) sandbox: Option<SandboxPolicy>,
    pub(crate) workspace: Arc<Workspace>,
    /// The `seq` of the last record on disk.
    pub(crate) reached: AtomicU64,
    pub(crate) replica: Option<Arc<dyn crate::Replica>>,
}

impl RunContext {
    pub(crate) const RUN_DIR: &str = "TRACKER_RUN_DIR";

    pub fn shell(&self, directory: PathBuf) -> Shell {
        let environment = (self.environment.clone())
            .with("TRACKER_RUN_ID", &self.manifest.id)
            .with(Self::RUN_DIR, self.manifest.artifacts())
            .with("TRACKER_WORKDIR", &directory);
        Shell { directory, environment, reaper: self.reaper.clone(), sandbox: None }
    }
}

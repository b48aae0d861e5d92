//! Lets a copy of a run be kept elsewhere, so that another machine can go on with it.

use std::error::Error as StdError;

use dip_engine::{Record, State};
use dip_exec::Secrets;
use dip_history::view::View;
use dip_workspace::Workspace;

use crate::{Error, RunContext};

pub trait Replica: Send + Sync {
    /// Its own credentials. The run hides them like its own, though no command is given them.
    fn secrets(&self) -> Vec<String>;

    /// Blocks until the copy has the step. Nobody has been told of it yet, and after an error nobody is: the run stops.
    fn save(&self, step: Checkpoint) -> Result<(), Box<dyn StdError + Send + Sync>>;

    /// Whether the run has stopped only here, and goes on elsewhere, so that nobody is to be told.
    fn goes_on_elsewhere(&self) -> bool;
}

/// A run whose journal has just been synced.
pub struct Checkpoint<'r> {
    /// Those that are new.
    pub records: &'r [Record],
    pub state: &'r State,
    /// It has yet to take in the new records.
    pub before: &'r View,
    pub workspace: &'r Workspace,
    pub secrets: &'r Secrets,
}

impl RunContext {
    pub(crate) fn replicate(
        &self,
        records: &[Record],
        state: &State,
        before: &View,
    ) -> Result<(), Error> {
        let Some(replica) = self.replica.as_ref().filter(|_| !records.is_empty()) else {
            return Ok(());
        };
        let (workspace, secrets) = (&*self.workspace, &self.secrets);
        replica
            .save(Checkpoint { records, state, before, workspace, secrets })
            .map_err(Error::Replica)
    }
}

//! How a command finds the run, or the directory, that it is about.

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use dip::fleet::BatchState;
use dip_history::batch::{BatchSummary, StoredBatch};
use dip_history::{Store, StoredRun};
use dip_runner::remote::Link;

use crate::live::fleet;

#[derive(Args)]
pub struct Which {
    /// The run's id, or its start [default: the running run of this directory, or else its latest]
    id: Option<String>,
    /// The directory that the run works in
    #[arg(short, long, value_name = "DIR")]
    workdir: Option<PathBuf>,
}

impl Which {
    pub fn find(&self) -> anyhow::Result<StoredRun> {
        let here = directory(self.workdir.as_deref())?;
        fleet::or_copy(Store::locate()?.named_or_current(self.id.as_deref(), &here))
    }

    pub fn fleet_batch(&self) -> anyhow::Result<Option<BatchState>> {
        self.id.as_deref().map_or(Ok(None), fleet::batch::find)
    }

    /// Of this machine's batch or the fleet's. `None` if a run is meant.
    pub fn batch_summary(&self) -> anyhow::Result<Option<BatchSummary>> {
        match self.batch()? {
            Some(batch) => Ok(Some(batch.summary()?)),
            None => Ok(self.fleet_batch()?.map(|batch| batch.summary())),
        }
    }

    /// For the commands that take a batch too. `None` if a run is meant.
    pub fn batch(&self) -> anyhow::Result<Option<StoredBatch>> {
        match &self.id {
            Some(id) => batch(id),
            None => Ok(Store::locate()?.current_batch(&directory(self.workdir.as_deref())?)?),
        }
    }
}

/// The run whose id starts so, be it this machine's or the fleet's.
pub fn find(id: &str) -> anyhow::Result<StoredRun> {
    fleet::or_copy(Store::locate()?.find(id))
}

/// As [`find`], or else the latest run of `directory`.
pub fn named_or_latest(id: Option<&str>, directory: &Path) -> anyhow::Result<StoredRun> {
    fleet::or_copy(Store::locate()?.named_or_latest(id, directory))
}

/// The batch whose id starts so, if that is no run's.
pub fn batch(id: &str) -> anyhow::Result<Option<StoredBatch>> {
    Ok(Store::locate()?.find_batch(id)?)
}

/// The absolute form of `--workdir`, or of the current directory.
pub fn directory(workdir: Option<&Path>) -> anyhow::Result<PathBuf> {
    let given = workdir.unwrap_or(Path::new("."));
    given.canonicalize().with_context(|| format!("cannot work in `{}`", given.display()))
}

/// The way to the run whose id starts so.
pub fn link(id: &str) -> anyhow::Result<Link> {
    Ok(Link::Remote(find(id)?.into()))
}

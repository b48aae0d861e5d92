//! Makes a run again on this machine, from its order and its log.

use std::io::{Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};
use dip_exec::{Environment, Reaper};
use dip_history::disk::{read_json, write_json};
use dip_history::{Manifest, Store, StoredRun};
use dip_workspace::{Git, PortableRepository};

use crate::bucket::Bucket;
use crate::files::{BASE, GIT, RUN, Tracker};
use crate::inbox::{Inbox, Origin};
use crate::log::Entry;

pub struct Restored {
    pub run: StoredRun,
    pub repository: PortableRepository,
    pub tracker: Tracker,
    /// What the run wrote and now lacks, in words.
    pub losses: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// On a worker, which runs the run's commands anyway.
    Work,
    /// On someone's own machine, where the settings and hooks that a run has given git must not run anything.
    Look,
}

/// `directory` is empty.
pub async fn restore(
    bucket: &Bucket,
    (inbox, entries): (&Inbox, &[Entry]),
    directory: &Path,
    environment: &Environment,
    purpose: Purpose,
) -> Result<Restored> {
    let (store, mut tracker) = (Store::at(directory.join("runs")), Tracker::default());
    let (order, path) = (&inbox.order, inbox.store_in(&store, inbox.order.manifest.clone())?.path);
    tracker.restore(bucket, entries, (RUN, &path), |_| true).await?;

    let (root, noted) = (directory.join("repository"), path.join(BASE));
    let (repository, base) = match &order.origin {
        Origin::Remote { url, reference } => {
            let base = noted.exists().then(|| read_json(&noted)).transpose()?;
            let (repository, base) =
                PortableRepository::fetch(environment, &root, url, reference.as_deref(), base)
                    .with_context(|| format!("the worker cannot fetch `{url}`"))?;
            write_json(&noted, &base)?;
            (repository, base)
        }
        Origin::Packed { base, packs } => {
            let mut pack = tempfile::tempfile_in(directory)?;
            for name in packs {
                pack.write_all(&bucket.pack(name).await?)?;
            }
            pack.rewind()?;
            let git = Git::new(directory, environment, Reaper::default());
            (PortableRepository::unpack(&git, &root, base, pack)?, base.clone())
        }
    };
    let is_inert = |name: &str| {
        !name.starts_with("hooks/") && name != "config" && !name.ends_with("config.worktree")
    };
    let is_wanted = |name: &str| purpose == Purpose::Work || is_inert(name);
    tracker.restore(bucket, entries, (GIT, repository.data()), is_wanted).await?;

    let mut run = store.open(&order.manifest.id)?;
    let home: std::path::PathBuf = root.join(&base.prefix).components().collect();
    let workflow_dirs = inbox.terms().0.workflow_dirs;
    run.manifest = Manifest { workflow_dirs, ..run.manifest.moved_to(&home) };
    write_json(&path.join("manifest.json"), &run.manifest)?;
    let losses = dip_runner::reinstate(&run, &repository, environment)?;
    Ok(Restored { run, repository, tracker, losses })
}

impl Inbox {
    /// Its run as it is before the first step, but with the latest workflow.
    pub(crate) fn store_in(&self, store: &Store, manifest: Manifest) -> Result<StoredRun> {
        Ok(store.create(manifest, &self.terms().0.sources.context("the run has no workflow")?)?)
    }
}

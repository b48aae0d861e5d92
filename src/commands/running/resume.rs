//! `dip resume`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use dip_history::batch::{BatchStatus, BatchSummary};
use dip_history::{Store, StoredRun};
use dip_runner::Run;
use dip_runner::batch::{Batch, Scope};

use super::batch::items_file;
use crate::live::batch::BatchFlags;
use crate::live::{self, Flags, fleet};
use crate::output::Usage;
use crate::runs::{self, directory};

#[derive(Args, Default, PartialEq)]
pub struct OfBatch {
    #[command(flatten)]
    flags: BatchFlags,
    /// Also continue the items that failed, each from the node that did
    #[arg(long, help_heading = "Batches")]
    retry_failed: bool,
    /// Read the items' secrets from this file, and not from the one that the batch began with
    #[arg(long, value_name = "FILE", help_heading = "Batches")]
    each: Option<PathBuf>,
}

pub fn run(id: Option<&str>, own: &OfBatch, flags: &Flags, json: bool) -> anyhow::Result<ExitCode> {
    let here = directory(flags.workdir.as_deref())?;
    if let Some(batch) = id.map_or(Ok(None), fleet::batch::find)? {
        flags.ensure_fit_for_fleet(json)?;
        anyhow::ensure!(
            own.each.is_none(),
            Usage("a fleet's batch has its items, so leave out `--each`".to_owned())
        );
        let launch = own.flags.launch(flags, &here)?;
        return fleet::batch::resume(&batch.plan.id, launch, own.retry_failed, flags, json);
    }
    let misplaced =
        "`--parallel`, `--max-item-cost`, `--retry-failed` and `--each` are for a batch";
    let ensure_single =
        || if *own == OfBatch::default() { Ok(()) } else { Err(Usage(misplaced.to_owned())) };
    if let Some(run) = id.map_or(Ok(None), fleet::find)? {
        ensure_single()?;
        return fleet::resume(&run, None, flags, json);
    }
    let has_work = |it: &BatchSummary| {
        !it.status.is_over() || (own.retry_failed && it.status == BatchStatus::Fail)
    };
    let batch = match id {
        Some(id) => runs::batch(id)?,
        None => Store::locate()?.latest_unfinished_batch(&here, has_work),
    };
    let Some(stored) = batch else {
        return live::execute(flags, json, async {
            let stored = find(id, flags)?;
            ensure_single()?;
            let launch = flags.launch(stored.manifest.home())?;
            Ok(Run::resume(stored, None, launch).await?)
        });
    };
    let (id, home) = (&stored.manifest.id, &stored.manifest.directory);
    anyhow::ensure!(
        flags.workdir.is_none() || here == *home,
        "batch {id} works in `{}`, and cannot move; leave out `-w`",
        home.display()
    );
    let launch = own.flags.launch(flags, home)?;
    let scope = if own.retry_failed { Scope::Unsuccessful } else { Scope::Unfinished };
    let items = own.each.as_deref().map(items_file);
    live::batch::execute(flags, json, async {
        Ok(Batch::resume(stored, scope, items, launch).await?)
    })
}

/// The run to continue, in the directory where its project is now.
pub fn find(id: Option<&str>, flags: &Flags) -> anyhow::Result<StoredRun> {
    let (store, here) = (Store::locate()?, directory(flags.workdir.as_deref())?);
    let has_files_here = |run: &StoredRun| {
        let artifacts = run.manifest.moved_to(&here).artifacts();
        artifacts.starts_with(&here) && artifacts.is_dir()
    };
    let is_lost = |run: &StoredRun| !run.manifest.home().is_dir();
    let moved = || {
        store
            .runs()
            .into_iter()
            .find(|run| is_lost(run) && has_files_here(run) && !run.is_finished())
    };
    let mut run = match id {
        Some(id) => store.find(id)?,
        None => store.latest_unfinished(&here).or_else(|error| moved().ok_or(error))?,
    };
    let is_asked = flags.workdir.is_some() && !run.manifest.belongs_to(&here);
    if (is_asked || is_lost(&run)) && has_files_here(&run)
        || is_asked && !run.manifest.directory.is_dir()
    {
        run.manifest = run.manifest.moved_to(&here);
    } else if is_asked {
        let (id, own) = (&run.manifest.id, run.manifest.directory.display());
        anyhow::bail!(
            "run {id} works in `{own}`, and `{}` is no copy of that; leave out `-w`",
            here.display()
        );
    }
    Ok(run)
}

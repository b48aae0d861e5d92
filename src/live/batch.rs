//! Drives a batch in this process.

mod progress;
pub mod summary;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use dip_history::StandIn;
use dip_history::batch::{BatchStatus, BatchSummary};
use dip_runner::batch::{Batch, BatchLaunch, split_budget};

pub use self::progress::Progress;
use super::execute::stop_on_signals;
use super::{Flags, detach};
use crate::output::{DIM, Usage, print_json, warn};

/// Of the items that are listed when a batch stops.
const MOST_LISTED: usize = 30;

// The flags that a batch has and a run has not. As a doc comment, clap would take this for the command's own.
#[derive(Args, Default, PartialEq)]
pub struct BatchFlags {
    /// Run this many items at once [default: 4]
    #[arg(long, value_name = "N", help_heading = "Batches", value_parser = clap::value_parser!(u16).range(1..=1000))]
    parallel: Option<u16>,
    /// Fail an item that has cost this many cents; --max-cost and --max-tokens are of all items together
    #[arg(long, value_name = "CENTS", help_heading = "Batches")]
    max_item_cost: Option<u64>,
}

impl BatchFlags {
    pub fn launch(&self, flags: &Flags, directory: &Path) -> anyhow::Result<BatchLaunch> {
        flags.ensure_fit_for_batch()?;
        let mut each = flags.launch(directory)?;
        let (budget, of_each) = split_budget(each.budget, self.max_item_cost.filter(|&it| it > 0));
        each.budget = of_each;
        Ok(BatchLaunch { each, budget, parallel: self.parallel.map(usize::from) })
    }
}

/// `json` is for `--format json`, which prints the summary as data.
pub fn execute(
    flags: &Flags,
    json: bool,
    opening: impl Future<Output = anyhow::Result<Batch>>,
) -> anyhow::Result<ExitCode> {
    flags.ensure_local()?;
    if json && flags.json {
        return Err(Usage("`--json` and `--format json` both want stdout".to_owned()).into());
    }
    if flags.detach && !detach::is_detached() {
        return detach::start(|id, process| print_id(id, Some(process), json));
    } else if flags.detach {
        detach::leave_session()?;
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let batch = runtime.block_on(opening)?;
    batch.warnings.iter().for_each(|warning| _ = warn(warning));
    let (stored, stop) = (batch.stored.clone(), batch.stopper());
    runtime.block_on(async { stop_on_signals(move |reason| stop.stop(reason)) })?;
    if flags.detach {
        detach::let_go(&stored.path, &stored.manifest.id)?;
    }
    let mut progress = Progress::start(&batch.summary(), flags, json);
    let ended = batch.drive(runtime.handle(), &mut |change| progress.show(change));
    progress.finish();
    Ok(conclude(&ended, stored.manifest.options.stand_in, flags, json))
}

pub fn conclude(
    ended: &BatchSummary,
    stand_in: Option<StandIn>,
    flags: &Flags,
    json: bool,
) -> ExitCode {
    // The batch's status is the exit code, even if nobody reads any of this.
    let _ = match () {
        () if json => print_json(ended),
        () if flags.json => summary::print(&mut anstream::stderr(), ended, stand_in, MOST_LISTED),
        () => summary::print(&mut anstream::stdout(), ended, stand_in, MOST_LISTED),
    };
    exit_code(ended, flags)
}

pub fn exit_code(batch: &BatchSummary, flags: &Flags) -> ExitCode {
    let is_overridden = batch.items.iter().any(|item| item.status == "validation_overridden");
    ExitCode::from(match batch.status {
        BatchStatus::Success if is_overridden && flags.fails_on_override() => 2,
        BatchStatus::Success => 0,
        BatchStatus::PausedGate => 4,
        _ => 1,
    })
}

pub fn print_id(id: &str, process: Option<u32>, json: bool) -> anyhow::Result<ExitCode> {
    if json {
        print_json(&serde_json::json!({ "batch_id": id, "pid": process }))?;
    } else {
        writeln!(io::stdout(), "{id}")?;
        writeln!(anstream::stderr(), "{DIM}See how it is doing with: dip status {id}{DIM:#}")?;
    }
    Ok(ExitCode::SUCCESS)
}

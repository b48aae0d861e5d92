//! The commands that look back at runs.

mod audit;
mod diagnose;
mod lineage;
mod list;
mod prune;
mod pull;
mod report;
mod rewind;
mod run_json;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use dip_history::History;

use crate::output::Format;
use crate::runs::{Which, directory};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the runs and batches of this directory
    List(list::List),
    /// Show every step of a run, with its retries and errors
    Audit(Which),
    /// Explain why a run or a batch failed, and what to try
    Diagnose(Which),
    /// Write a run as one HTML page, or sum up a batch
    Report {
        #[command(flatten)]
        which: Which,
        /// Where to write it, or `-` [default: report.html among the run's files; for a batch, text]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Compare the batch with this one, item by item
        #[arg(long, value_name = "BATCH")]
        against: Option<String>,
    },
    /// Show who delegated what to whom in a run, and what it cost
    Lineage {
        /// The run's id, or its start [default: the latest run of this directory]
        id: Option<String>,
        /// The directory that the run worked in
        #[arg(short, long, value_name = "DIR")]
        workdir: Option<PathBuf>,
    },
    /// Write a run's run.json, and print its path
    RunJson(Which),
    /// Start a new run from just before a node of an earlier one
    Rewind(rewind::Rewind),
    /// Make the work of a fleet's run a git branch here
    Pull {
        /// The run's id, or its start
        id: String,
    },
    /// Delete old runs
    Prune(prune::Prune),
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        let json = Format::is_json(format)?;
        let read = |which: Which| anyhow::Ok(History::of(which.find()?)?);
        match self {
            Self::List(list) => list.run(json),
            Self::Audit(which) => audit::print(&read(which)?, json),
            Self::Diagnose(which) => diagnose::run(&which, json),
            Self::Report { which, output, against } => {
                report::run(&which, against.as_deref(), output, json)
            }
            Self::Lineage { id, workdir } => {
                let here = directory(workdir.as_deref())?;
                lineage::print(&crate::runs::named_or_latest(id.as_deref(), &here)?, json)
            }
            Self::RunJson(which) => run_json::run(&History::recent(which.find()?)?, json),
            Self::Rewind(rewind) => rewind.run(json),
            Self::Pull { id } => pull::run(&id, json),
            Self::Prune(prune) => prune.run(json),
        }
    }
}

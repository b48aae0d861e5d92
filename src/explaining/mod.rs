//! The commands that look back at runs.

mod advice;
mod audit;
mod diagnose;
mod list;
mod prune;
mod report;
mod rewind;
mod words;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use dip_runner::History;

use crate::output::Format;
use crate::running::Which;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the runs of this directory
    List(list::List),
    /// Show every step of a run, with its retries and errors
    Audit(Which),
    /// Explain why a run failed, and what to try
    Diagnose(Which),
    /// Write a run as one HTML page
    Report {
        #[command(flatten)]
        which: Which,
        /// Where to write it, or `-` [default: report.html among the run's files]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Start a new run from just before a node of an earlier one
    Rewind(rewind::Rewind),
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
            Self::Diagnose(which) => diagnose::print(&read(which)?, json),
            Self::Report { which, output } => report::write(&read(which)?, output, json),
            Self::Rewind(rewind) => rewind.run(json),
            Self::Prune(prune) => prune.run(json),
        }
    }
}

//! The commands that report on a workflow without running it. They exit with 0 whatever they find.

mod cost;
mod coverage;
mod diff;
mod doctor;
mod feedback;
mod optimize;
mod page;
mod unused;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::machine;
use crate::output::Format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Estimate what a run will cost
    #[command(visible_alias = "estimate")]
    Cost(Workflow),
    /// Find tool outputs with no edge, and nodes with no way in or out
    Coverage(Workflow),
    /// Grade a workflow from A to F; with no file, check this machine's keys and programs
    Doctor {
        /// A file, or `-`
        #[arg(conflicts_with = "machine")]
        path: Option<PathBuf>,
        /// Models to accept besides the catalog's, as "provider:m1,m2;other:m3"
        #[arg(long, value_name = "LIST", requires = "path")]
        extra_models: Option<String>,
        #[command(flatten)]
        machine: machine::doctor::Args,
    },
    /// List the nodes from which a run cannot reach the exit
    Unused(Workflow),
    /// Suggest models that suit the prompts better
    Optimize(Workflow),
    /// Compare two workflows by meaning
    Diff { old: PathBuf, new: PathBuf },
    /// Compare the estimate with what was really spent
    Feedback(feedback::Feedback),
}

#[derive(Args)]
pub struct Workflow {
    /// A file, or `-`
    path: PathBuf,
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        let is_json = Format::is_json(format)?;
        match self {
            Self::Cost(it) => cost::run(&it.path, is_json),
            Self::Coverage(it) => coverage::run(&it.path, is_json),
            Self::Doctor { path: None, machine, .. } => machine::doctor::run(machine, format),
            Self::Doctor { path: Some(path), extra_models, .. } => {
                doctor::run(&path, &extra_models.unwrap_or_default(), is_json)
            }
            Self::Unused(it) => unused::run(&it.path, is_json),
            Self::Optimize(it) => optimize::run(&it.path, is_json),
            Self::Diff { old, new } => diff::run(&old, &new, is_json),
            Self::Feedback(it) => it.run(is_json),
        }
    }
}

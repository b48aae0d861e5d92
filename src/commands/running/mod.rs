//! The commands that run a workflow for real.

mod resume;
mod run;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;

use crate::live::{Flags, execute};
use crate::output::Format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a workflow, with real commands and agents
    Run {
        file: PathBuf,
        /// Continue this run, with the file as it is now
        #[arg(short, long, value_name = "ID")]
        resume: Option<String>,
        /// Make every check that comes before the first node, and run nothing
        #[arg(long, conflicts_with_all = ["resume", "detach"])]
        check: bool,
        #[command(flatten)]
        flags: Box<Flags>,
    },
    /// Continue a run that was interrupted, stopped or failed
    Resume {
        /// The run's id, or its start [default: the latest unfinished run of this directory]
        id: Option<String>,
        #[command(flatten)]
        flags: Box<Flags>,
    },
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        let json = Format::is_json(format)?;
        match self {
            Self::Run { file, check: true, flags, .. } => run::check(&file, &flags, json),
            Self::Run { file, resume, flags, .. } => {
                execute(&flags, json, run::open(&file, resume.as_deref(), &flags))
            }
            Self::Resume { id, flags } => {
                execute(&flags, json, resume::open(id.as_deref(), &flags))
            }
        }
    }
}

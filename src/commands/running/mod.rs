//! The commands that run a workflow for real.

mod batch;
mod resume;
mod run;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;

use crate::live::Flags;
use crate::output::Format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a workflow, with real commands and agents
    Run {
        /// A .dip, .dot or .dipx file, or the name of a built-in workflow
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
    /// Run a workflow once for each line of a file, each on a git branch, with one budget
    Batch(Box<batch::Arguments>),
    /// Continue a run or a batch that was interrupted, stopped or failed
    Resume {
        /// Its id, or the start of that [default: the latest unfinished one of this directory]
        id: Option<String>,
        #[command(flatten)]
        of_batch: resume::OfBatch,
        #[command(flatten)]
        flags: Box<Flags>,
    },
    /// Drive the runs of a fleet on this machine
    Worker(dip::fleet::WorkerFlags),
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        let json = Format::is_json(format)?;
        match self {
            Self::Run { file, check: true, flags, .. } => run::check(&file, &flags, json),
            Self::Run { file, resume, flags, .. } => {
                run::run(&file, resume.as_deref(), &flags, json)
            }
            Self::Worker(flags) => worker::run(flags),
            Self::Batch(batch) => batch.run(json),
            Self::Resume { id, of_batch, flags } => {
                resume::run(id.as_deref(), &of_batch, &flags, json)
            }
        }
    }
}

//! The commands that watch a run and act on it from another terminal.

mod answer;
mod attach;
mod cancel;
mod logs;
mod status;
mod steer;

use std::process::ExitCode;

use clap::Subcommand;

use crate::output::Format;
use crate::runs::Which;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open the dashboard on a run, be it running or over
    Attach(Which),
    /// Show what a run or a batch is doing, and which gates wait for an answer
    Status(Which),
    /// Print a run's progress so far
    Logs {
        #[command(flatten)]
        which: Which,
        /// Go on until the run ends, and exit as it does
        #[arg(short, long)]
        follow: bool,
        /// Also print what agents and commands said and did
        #[arg(short, long)]
        verbose: bool,
        /// Print each event as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Answer the gate that a run waits at; a parked run then goes on in the background
    Answer {
        /// The run's id, or its start
        id: String,
        /// A choice's label or number, or free text; for an interview, one for each question [default: the gate's own]
        answers: Vec<String>,
        /// The gate, if several are open
        #[arg(long)]
        node: Option<String>,
    },
    /// Send a message to a run's agents, which they read before their next turn
    Steer {
        /// The run's id, or its start
        id: String,
        message: String,
        /// Only to the agent at this node
        #[arg(long)]
        node: Option<String>,
    },
    /// Stop a run or a batch, so that it can be resumed
    Cancel(Which),
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        let json = Format::is_json(format)?;
        match self {
            Self::Attach(which) => attach::run(&which.find()?, json),
            Self::Status(which) => match which.batch()? {
                Some(batch) => {
                    status::print_batch(&batch.summary()?, batch.manifest.options.stand_in, json)
                }
                None if let Some(batch) = which.fleet_batch()? => {
                    status::print_batch(&batch.summary(), batch.plan.stand_in, json)
                }
                None => status::print(&which.find()?, json),
            },
            Self::Logs { which, follow, verbose, json: events } => {
                logs::run(&which.find()?, follow, verbose, json || events)
            }
            Self::Answer { id, answers, node } => answer::run(&id, node.as_deref(), answers, json),
            Self::Steer { id, message, node } => steer::run(&id, node.as_deref(), &message, json),
            Self::Cancel(which) => match which.batch()? {
                Some(batch) => cancel::batch(&batch, json),
                None if let Some(batch) = which.fleet_batch()? => {
                    cancel::fleet_batch(&batch.plan.id, json)
                }
                None => cancel::run(&which.find()?, json),
            },
        }
    }
}

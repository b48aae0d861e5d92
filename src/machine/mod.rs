//! The commands that concern this machine and not a workflow.

pub mod doctor;
mod setup;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Subcommand};

use crate::output::Format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Store provider keys in a file that only you can read
    Setup(setup::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        match self {
            Self::Setup(args) => setup::run(args, format),
            Self::Completions { shell } => {
                // The generator panics if a write fails, as it does under `| head`.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::Cli::command(), "dip", &mut script);
                io::stdout().write_all(&script)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

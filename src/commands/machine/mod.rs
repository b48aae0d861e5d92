//! The commands that concern this machine and not a workflow.

mod completions;
pub mod doctor;
mod setup;
mod version;

use std::process::ExitCode;

use clap::Subcommand;

use crate::output::Format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Store provider keys in a file that only you can read
    Setup(setup::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the version
    Version,
}

impl Command {
    pub fn run(
        self,
        format: Option<Format>,
        grammar: fn() -> clap::Command,
    ) -> anyhow::Result<ExitCode> {
        match self {
            Self::Setup(args) => setup::run(args, format),
            Self::Completions { shell } => completions::run(shell, grammar()),
            Self::Version => version::run(format),
        }
    }
}

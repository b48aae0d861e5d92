//! The commands, in groups, with a file for each: flags in, rendering out, no logic of their own.

mod analysis;
mod authoring;
mod converting;
mod forecast;
mod formats;
mod history;
mod lsp;
pub mod machine;
mod parallel;
mod running;
mod simulating;
mod watching;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::output::Format;

/// Lint, simulate and run Dippin workflows.
#[derive(Parser)]
#[command(name = "dip", version)]
pub struct Cli {
    /// How to print the result
    #[arg(long, global = true, value_name = "FORMAT")]
    format: Option<Format>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(flatten)]
    Authoring(authoring::Command),
    #[command(flatten)]
    Running(running::Command),
    #[command(flatten)]
    Watching(watching::Command),
    #[command(flatten)]
    History(history::Command),
    #[command(flatten)]
    Analysis(analysis::Command),
    #[command(flatten)]
    Simulating(simulating::Command),
    #[command(flatten)]
    Machine(machine::Command),
    #[command(flatten)]
    Converting(converting::Command),
    /// Serve an editor over the Language Server Protocol, on stdin and stdout
    Lsp(lsp::Lsp),
}

impl Cli {
    pub fn grammar() -> clap::Command {
        Self::command().mut_subcommands(formats::with_flag)
    }

    pub fn run(matches: &ArgMatches) -> anyhow::Result<ExitCode> {
        let Self { format, command } = Self::from_arg_matches(matches)?;
        if let Some((name, format)) = matches.subcommand_name().zip(format) {
            formats::ensure_offered(name, format)?;
        }
        match command {
            Command::Authoring(command) => command.run(format),
            Command::Running(command) => command.run(format),
            Command::Watching(command) => command.run(format),
            Command::History(command) => command.run(format),
            Command::Analysis(command) => command.run(format),
            Command::Simulating(command) => command.run(format),
            Command::Converting(command) => command.run(format),
            Command::Machine(command) => command.run(format, Self::grammar),
            Command::Lsp(server) => server.run(),
        }
    }
}

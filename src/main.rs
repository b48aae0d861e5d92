//! The `dip` command line: flags in, rendering out, no logic of its own.

mod analysis;
mod authoring;
mod compat;
mod converting;
mod dashboard;
mod diagnostics;
mod explaining;
mod help;
mod load;
mod lsp;
mod machine;
mod output;
mod running;
mod save;
mod simulating;
mod starters;
mod writing;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::output::Format;

// Trees and summaries are many small allocations, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Lint, simulate and run Dippin workflows.
#[derive(Parser)]
#[command(name = "dip", version)]
struct Cli {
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
    Explaining(explaining::Command),
    #[command(flatten)]
    Writing(writing::Command),
    #[command(flatten)]
    Analysis(analysis::Command),
    #[command(flatten)]
    Simulating(simulating::Command),
    #[command(flatten)]
    Machine(machine::Command),
    #[command(flatten)]
    Converting(converting::Command),
    /// Print the version
    Version,
    /// Serve an editor over the Language Server Protocol, on stdin and stdout
    Lsp(lsp::Lsp),
}

fn main() -> ExitCode {
    compat::enter(run)
}

fn run(Cli { format, command }: Cli) -> anyhow::Result<ExitCode> {
    match command {
        Command::Authoring(command) => command.run(format),
        Command::Running(command) => command.run(format),
        Command::Explaining(command) => command.run(format),
        Command::Writing(command) => command.run(format),
        Command::Analysis(command) => command.run(format),
        Command::Simulating(command) => command.run(format),
        Command::Machine(command) => command.run(format),
        Command::Converting(command) => command.run(format),
        Command::Version => compat::version(format),
        Command::Lsp(server) => server.run(),
    }
}

//! The `dip` command line: flags in, rendering out, no logic of its own.

mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::output::Format;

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
enum Command {}

fn main() -> ExitCode {
    let cli = Cli::parse();
    run(cli).unwrap_or_else(|error| output::report(&error))
}

fn run(Cli { format: _, command }: Cli) -> anyhow::Result<ExitCode> {
    match command {}
}

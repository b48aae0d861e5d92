//! The `dip` command line: flags in, rendering out, no logic of its own.

use std::process::ExitCode;

use clap::Parser;

/// Lint, simulate and run Dippin workflows.
#[derive(Parser)]
#[command(name = "dip", version)]
struct Cli {}

fn main() -> ExitCode {
    Cli::parse();
    ExitCode::SUCCESS
}

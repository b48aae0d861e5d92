//! `dip completions`.

use std::io::{self, Write};
use std::process::ExitCode;

pub fn run(shell: clap_complete::Shell, mut grammar: clap::Command) -> anyhow::Result<ExitCode> {
    // The generator panics if a write fails, as it does under `| head`.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar, "dip", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

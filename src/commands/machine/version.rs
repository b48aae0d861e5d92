//! `dip version`.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::output::{Format, print_json};
use crate::tool::Tool;

pub fn run(format: Option<Format>) -> anyhow::Result<ExitCode> {
    let (name, build) = match Tool::current() {
        Tool::Dip => ("dip", ""),
        Tool::Dippin => ("dippin", " (commit: none, built: unknown)"),
        Tool::Tracker => ("tracker", " (dip)"),
    };
    let version = env!("CARGO_PKG_VERSION");
    match format {
        Some(Format::Json) => print_json(&serde_json::json!({ "name": name, "version": version }))?,
        _ => writeln!(io::stdout(), "{name} {version}{build}")?,
    }
    Ok(ExitCode::SUCCESS)
}

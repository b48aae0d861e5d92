//! `dip parse`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use crate::load;

pub fn run(path: &Path) -> anyhow::Result<ExitCode> {
    let opened = load::open(path)?;
    writeln!(io::stdout(), "{}", dip_convert::json::to_text(&opened.readable()?))?;
    Ok(ExitCode::SUCCESS)
}

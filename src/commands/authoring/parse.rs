//! `dip parse`.

use std::path::Path;
use std::process::ExitCode;

use dip::load;

use crate::output;

pub fn run(path: &Path) -> anyhow::Result<ExitCode> {
    let opened = load::open(path)?;
    output::print_json_text(&dip_convert::json::to_text(&opened.readable()?))?;
    Ok(ExitCode::SUCCESS)
}

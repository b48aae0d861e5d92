//! `dip export-dip`.

use std::path::Path;
use std::process::ExitCode;

use dip::load;
use dip_convert::{flatten, source};

use crate::output::{self, print};

pub fn run(path: &Path) -> anyhow::Result<ExitCode> {
    let mut warnings = Vec::new();
    let text = flat(path, &mut warnings)?;
    output::warn_all(&warnings)?;
    print(&text)
}

pub fn flat(path: &Path, warnings: &mut Vec<String>) -> anyhow::Result<String> {
    let opened = load::open(path)?;
    let program = opened.compile()?.program;
    let summary = flatten::flatten(&opened.compiler, &program, warnings)?;
    Ok(source::of(&summary)?)
}

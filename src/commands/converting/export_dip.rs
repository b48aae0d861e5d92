//! `dip export-dip`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Error;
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
    let summary = flatten::flatten(&opened.compiler, &program, warnings).map_err(Error::msg)?;
    source::of(&summary).map_err(Error::msg)
}

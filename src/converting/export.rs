//! `dip export-dot`, `export-mermaid` and `export-dip`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Error;
use clap::Args;
use dip_convert::{dot, flatten, inline, picture, source};

use crate::{load, output};

#[derive(Args)]
pub struct Dot {
    /// A .dip, .dot or .dipx file, or `-`
    path: PathBuf,
    /// Lay it out from top to bottom, or from left to right
    #[arg(long, value_parser = ["TB", "LR"], default_value = "TB")]
    rankdir: String,
    /// Include prompts and commands, so that the DOT file can be run
    #[arg(long)]
    prompts: bool,
}

impl Dot {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let summary = inline::document(&load::open(&self.path)?.readable()?);
        let left_to_right = self.rankdir == "LR";
        let options = dot::Options { left_to_right, prompts: self.prompts, path: &[] };
        print(&dot::export(&summary, &options))
    }
}

pub fn dip(path: &Path) -> anyhow::Result<ExitCode> {
    let mut warnings = Vec::new();
    let text = flat(path, &mut warnings)?;
    output::warn_all(&warnings)?;
    print(&text)
}

pub fn mermaid(path: &Path) -> anyhow::Result<ExitCode> {
    // What inlining loses bears on a run, and not on a picture.
    let text = flat(path, &mut Vec::new())?;
    let compiled = dip_check::compile_texts(&[("the inlined workflow", &text)])?;
    print(&picture::mermaid(&compiled.program.workflow))
}

fn flat(path: &Path, warnings: &mut Vec<String>) -> anyhow::Result<String> {
    let opened = load::open(path)?;
    let program = opened.compile()?.program;
    let summary = flatten::flatten(&opened.compiler, &program, warnings).map_err(Error::msg)?;
    source::of(&summary).map_err(Error::msg)
}

pub fn print(text: &str) -> anyhow::Result<ExitCode> {
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

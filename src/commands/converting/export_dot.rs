//! `dip export-dot`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use dip::load;
use dip_convert::{dot, inline};

use crate::output::print;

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

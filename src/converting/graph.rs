//! `dip graph`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use dip_convert::picture;

use crate::load;
use crate::output::Format;

pub const FORMATS: [Format; 3] = [Format::Text, Format::Svg, Format::Json];

#[derive(Args)]
pub struct Graph {
    /// A .dip, .dot or .dipx file, or `-`
    path: PathBuf,
    /// Only the names, by layer, on one line
    #[arg(long)]
    compact: bool,
}

impl Graph {
    pub fn run(self, format: Format) -> anyhow::Result<ExitCode> {
        // A picture helps most while the graph is still wrong, so only its syntax has to be right.
        let opened = load::open(&self.path)?;
        let workflow =
            opened.readable()?.workflow().context("a picture needs a `start` and an `exit`")?;
        let text = match format {
            Format::Svg => picture::svg(workflow, None),
            Format::Json => {
                format!("{:#}\n", serde_json::json!({ "layers": picture::layers(workflow) }))
            }
            _ if self.compact => picture::compact(workflow),
            _ => picture::terminal(workflow, None),
        };
        anstream::stdout().write_all(text.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

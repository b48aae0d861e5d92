//! The commands that turn a workflow into something else: a picture, DOT, a bundle.

mod bundles;
mod export_dip;
mod export_dot;
mod export_mermaid;
mod graph;
mod inspect;
mod migrate;
mod pack;
mod unpack;
mod validate_migration;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;

use crate::output::Format;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Draw a workflow in the terminal, or as SVG
    Graph(graph::Graph),
    /// Turn a DOT pipeline into a .dip file
    Migrate(migrate::Migrate),
    /// Compare a DOT pipeline with its .dip file
    ValidateMigration {
        /// The DOT file
        dot: PathBuf,
        /// The .dip file
        dip: PathBuf,
    },
    /// Print a workflow as Graphviz DOT
    ExportDot(export_dot::Dot),
    /// Print a workflow and its subgraphs as a Mermaid flowchart
    ExportMermaid {
        /// A .dip, .dot or .dipx file, or `-`
        path: PathBuf,
    },
    /// Print a workflow and its subgraphs as one .dip file
    ExportDip {
        /// A .dip, .dot or .dipx file, or `-`
        path: PathBuf,
    },
    /// Put a workflow and all that it needs into one .dipx bundle
    Pack(pack::Pack),
    /// Verify a bundle and write it out as a directory
    Unpack(unpack::Unpack),
    /// Verify a bundle and list what it holds
    Inspect(inspect::Inspect),
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        let is_json = format == Some(Format::Json);
        match self {
            Self::Graph(graph) => graph.run(format.unwrap_or(Format::Text)),
            Self::Migrate(migrate) => migrate.run(),
            Self::ValidateMigration { dot, dip } => validate_migration::run(&dot, &dip, is_json),
            Self::ExportDot(dot) => dot.run(),
            Self::ExportMermaid { path } => export_mermaid::run(&path),
            Self::ExportDip { path } => export_dip::run(&path),
            Self::Pack(pack) => Ok(bundles::exit_code(pack.run(is_json))),
            Self::Unpack(unpack) => Ok(bundles::exit_code(unpack.run(is_json))),
            Self::Inspect(inspect) => Ok(bundles::exit_code(inspect.run(is_json))),
        }
    }
}

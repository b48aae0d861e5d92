//! The commands that help to write a workflow.

mod fmt;
pub mod inputs;
mod new;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;

use crate::output::Format;
use crate::starters::BUILTIN;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Give workflows the canonical layout
    Fmt(fmt::Fmt),
    /// Start a workflow from a template, or list the templates
    New(new::New),
    /// Copy a built-in workflow and its tests here, to make it your own
    Init(new::Init),
    /// List the built-in workflows, which can be run by name
    Workflows,
    /// List the inputs that a workflow takes
    Inputs {
        /// A file, or `-`
        path: PathBuf,
    },
    /// Print the language reference, as Markdown
    Spec,
}

impl Command {
    pub fn run(self, format: Option<Format>) -> anyhow::Result<ExitCode> {
        match self {
            Self::Fmt(fmt) => return fmt.run(Format::is_json(format)?),
            Self::New(new) => new.run(Format::is_json(format)?)?,
            Self::Init(init) => init.run(Format::is_json(format)?)?,
            Self::Workflows => new::list(&BUILTIN, Format::is_json(format)?)?,
            Self::Inputs { path } => inputs::run(&path, Format::is_json(format)?)?,
            Self::Spec => {
                Format::among(format, &[Format::Text])?;
                io::stdout().write_all(include_bytes!("../../docs/language.md"))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

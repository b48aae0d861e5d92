//! `dip migrate`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use dip::load;
use dip_check::Disk;
use dip_convert::dot;

use crate::output::{Usage, print};
use crate::{diagnostics, save};

#[derive(Args)]
pub struct Migrate {
    /// A .dot, .gv or .fabro file, or `-`
    path: PathBuf,
    /// Write this file [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Migrate {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        if self.output.as_deref().is_some_and(dot::is_dot) {
            Err(Usage("the output is a .dip file, and would be read as DOT by that name".into()))?;
        }
        let source = Arc::new(load::source(&self.path)?);
        let translation = dot::translate(&source, &Disk::default())
            .map_err(|error| dip::Error::rejected(&source.path, vec![*error]))?;

        diagnostics::eprint(&translation.warnings)?;
        let drawing = Vec::from_iter(translation.migration.drawing).join(", ");
        if !drawing.is_empty() {
            writeln!(io::stderr(), "note: left out what only affects drawing: {drawing}")?;
        }
        diagnostics::eprint(&translation.losses)?;
        match self.output {
            Some(path) => {
                let text = translation.text.as_bytes();
                save::output(&path, save::Kind::Exactly(text), text)?;
            }
            None => _ = print(&translation.text)?,
        }
        Ok(ExitCode::from(u8::from(!translation.losses.is_empty())))
    }
}

//! `dip migrate` and `validate-migration`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use dip_check::Rejected;
use dip_convert::{dot, inline, parity};

use super::export::print;
use crate::output::{Usage, plain, print_json};
use crate::{diagnostics, load, save};

#[derive(Args)]
pub struct Migrate {
    /// A DOT file, or `-`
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
        let translation = dot::translate(&source)
            .or_else(|error| load::refuse(&source.path, &Rejected { diagnostics: vec![*error] }))?;

        diagnostics::eprint(&translation.warnings)?;
        let drawing = Vec::from_iter(translation.migration.drawing).join(", ");
        if !drawing.is_empty() {
            writeln!(io::stderr(), "note: left out what only affects drawing: {drawing}")?;
        }
        match self.output {
            Some(path) => {
                save::write(&path, translation.text.as_bytes()).map(|()| ExitCode::SUCCESS)
            }
            None => print(&translation.text),
        }
    }
}

pub fn validate(dot: &Path, dip: &Path, is_json: bool) -> anyhow::Result<ExitCode> {
    if !dot::is_dot(dot) {
        Err(Usage("give the .dot file first, and then the .dip file".into()))?;
    }
    let summary = |path| anyhow::Ok(inline::document(&load::open(path)?.readable()?));
    let differences = parity::differences(&summary(dot)?, &summary(dip)?);
    if is_json {
        print_json(&differences)?;
    } else if differences.is_empty() {
        writeln!(io::stdout(), "migration parity check passed")?;
    } else {
        writeln!(io::stderr(), "parity check failed: {} difference(s) found", differences.len())?;
        for difference in &differences {
            writeln!(io::stderr(), "  [{}] {}", difference.kind, plain(&difference.message))?;
        }
    }
    Ok(ExitCode::from(u8::from(!differences.is_empty())))
}

//! `dip check`.

use std::io::{self, Write};
use std::process::ExitCode;

use super::scope::Scope;
use crate::diagnostics;
use crate::output::Format;

pub fn run(scope: &Scope, format: Format) -> anyhow::Result<ExitCode> {
    let files = scope.lint_all(None)?;
    if format == Format::Json {
        for file in &files {
            crate::output::print_json_text(&diagnostics::check_line(
                &file.path,
                &file.diagnostics,
            )?)?;
        }
    }
    let found = diagnostics::distinct(files.into_iter().flat_map(|file| file.diagnostics));
    let verdict = scope.verdict(&found);
    if format == Format::Text {
        diagnostics::write(anstream::stdout(), &found)?;
        if verdict == ExitCode::SUCCESS {
            writeln!(io::stdout(), "check passed")?;
        }
    }
    Ok(verdict)
}

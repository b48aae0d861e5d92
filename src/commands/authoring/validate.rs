//! `dip validate`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use dip::load;

use crate::diagnostics;
use crate::output::Format;

pub fn run(paths: &[PathBuf], format: Format) -> anyhow::Result<ExitCode> {
    let mut found = Vec::new();
    for path in load::some_workflows(paths)? {
        let opened = load::open(&path)?;
        let compiled = opened.compiler.compile(&opened.entry);
        found.extend(compiled.map_or_else(|rejected| rejected.diagnostics, |it| it.warnings));
        // These do not stop the compiler, but a run refuses a child that it cannot load.
        if opened
            .compiler
            .document(&opened.entry)
            .is_ok_and(|it| it.nodes().any(|node| node.reference_key().is_some()))
        {
            let lints = opened.compiler.lint(&opened.entry).into_iter();
            found.extend(lints.filter(|it| ["DIP126", "DIP135", "DPX007"].contains(&it.code)));
        }
    }
    diagnostics::print(format, &found)?;
    if found.iter().any(dip_check::Diagnostic::is_error) {
        return Ok(ExitCode::FAILURE);
    } else if format == Format::Text {
        writeln!(io::stdout(), "validation passed")?;
    }
    Ok(ExitCode::SUCCESS)
}

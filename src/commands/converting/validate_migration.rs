//! `dip validate-migration`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use dip::load;
use dip_convert::{dot, inline, parity};

use crate::output::{Usage, plain, print_json};

pub fn run(dot: &Path, dip: &Path, is_json: bool) -> anyhow::Result<ExitCode> {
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

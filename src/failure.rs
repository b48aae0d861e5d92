//! How a command that has failed ends.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::diagnostics;
use crate::output::{BAD, Usage, plain};

/// Prints the error that ended a command, and gives its exit code.
pub fn report(error: &anyhow::Error) -> ExitCode {
    let _ = print_diagnostics(error);
    let reader_left = error.downcast_ref::<io::Error>().map(io::Error::kind);
    if reader_left != Some(io::ErrorKind::BrokenPipe) {
        let message = format!("{error:#}");
        let _ = writeln!(anstream::stderr(), "{BAD}error{BAD:#}: {}", plain(&message));
    }
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

/// Those of a workflow that does not compile.
pub fn print_diagnostics(error: &anyhow::Error) -> io::Result<()> {
    match error.downcast_ref() {
        Some(dip::Error::Rejected { diagnostics, .. }) => diagnostics::eprint(diagnostics),
        _ => Ok(()),
    }
}

//! Diagnostics in each format.

mod machine;
mod text;

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};

use dip_check::{Diagnostic, Severity};
use dip_convert::sarif;
use dip_history::text::without_controls;

pub use self::machine::{check_line, json};
pub use self::text::Excerpts;
use crate::output::{Format, plain, plain_json, print_json};
use crate::tool::Tool;

/// Text goes to stderr. The other formats are for programs, and go to stdout.
pub fn print(format: Format, diagnostics: &[Diagnostic]) -> io::Result<()> {
    let lines = |line: fn(&Diagnostic) -> String| {
        let mut out = BufWriter::new(io::stdout().lock());
        diagnostics.iter().try_for_each(|each| writeln!(out, "{}", line(each)))?;
        out.flush()
    };
    match format {
        Format::Concise => lines(|it| plain(&it.to_string()).into_owned()),
        Format::Github => lines(|it| without_controls(&machine::annotation(it)).into_owned()),
        // Scripts written for `dippin` expect these on stderr, and nothing if there are none.
        Format::Json if Tool::current() == Tool::Dippin => {
            let all: serde_json::Value = diagnostics.iter().map(machine::json).collect();
            let all = plain_json(&format!("{all:#}"));
            if diagnostics.is_empty() { Ok(()) } else { writeln!(io::stderr(), "{all}") }
        }
        Format::Json => print_json(&diagnostics.iter().map(machine::json).collect::<Vec<_>>()),
        Format::Sarif => print_json(&sarif::log(diagnostics)),
        _ => eprint(diagnostics),
    }
}

/// With their source lines, on stderr.
pub fn eprint(diagnostics: &[Diagnostic]) -> io::Result<()> {
    write(anstream::stderr(), diagnostics)
}

/// With their source lines and in colour, which an `anstream` stream removes where it must.
pub fn write(mut out: impl Write, diagnostics: &[Diagnostic]) -> io::Result<()> {
    let mut excerpts = Excerpts::default();
    diagnostics.iter().try_for_each(|diagnostic| out.write_all(&excerpts.render(diagnostic)?))
}

pub fn tally(diagnostics: &[Diagnostic], severity: Severity) -> usize {
    diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).map(|it| it.count).sum()
}

/// A fault in `dip.toml` or in a shared child is found once for each workflow that uses it.
pub fn distinct(diagnostics: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = HashSet::new();
    let key =
        |it: &Diagnostic| (it.span.path().to_owned(), it.span.range, it.code, it.message.clone());
    diagnostics.filter(|diagnostic| seen.insert(key(diagnostic))).collect()
}

//! `dip lint`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::Args;

use super::scope::{Scope, summary};
use crate::output::{self, Format, Usage};
use crate::{diagnostics, files, save};

#[derive(Args)]
pub struct Lint {
    #[command(flatten)]
    scope: Scope,
    /// Apply the fixes that cannot change a run
    #[arg(long)]
    fix: bool,
    /// Apply the other fixes too
    #[arg(long)]
    unsafe_fixes: bool,
    /// Print the fixes as a diff, and write nothing
    #[arg(long)]
    diff: bool,
    /// Lint again whenever a file changes
    #[arg(long, conflicts_with_all = ["fix", "unsafe_fixes", "diff"])]
    watch: bool,
}

impl Lint {
    pub fn run(self, format: Format) -> anyhow::Result<ExitCode> {
        if self.watch {
            return super::watch::run(&self.scope, format);
        }
        let fixes = (self.fix || self.unsafe_fixes || self.diff).then_some(self.unsafe_fixes);
        let prints_text = self.diff || (fixes.is_some() && self.scope.paths.contains(&"-".into()));
        if prints_text && format != Format::Text {
            Err(Usage("the fixed text goes to stdout, so --format must be text".into()))?;
        }
        if fixes.is_some() {
            self.scope.paths.iter().try_for_each(|path| files::ensure_editable(path))?;
        }
        let files = self.scope.lint_all(fixes)?;

        let mut applied = 0;
        for file in &files {
            let Some((before, fixed)) = &file.fixed else { continue };
            applied += fixed.count;
            if self.diff {
                output::print_diff(&file.path, &before.text, &fixed.text)?;
            } else if file.is_stream {
                output::print(&fixed.text)?;
            } else if fixed.count > 0 {
                save::overwrite(&file.path, &before.encoding.encode(&fixed.text))?;
            }
        }
        if self.diff {
            return Ok(ExitCode::from(u8::from(applied > 0)));
        }
        let number = files.len();
        let found = diagnostics::distinct(files.into_iter().flat_map(|file| file.diagnostics));
        diagnostics::print(format, &found)?;
        // Like `dippin lint`, say nothing to a script when there is nothing to say.
        if format == Format::Text && (applied + found.len() > 0 || io::stderr().is_terminal()) {
            writeln!(io::stderr(), "{}", summary(&found, number, applied))?;
        }
        Ok(self.scope.verdict(&found))
    }
}

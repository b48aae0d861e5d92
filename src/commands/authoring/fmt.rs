//! `dip fmt`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::anyhow;
use clap::Args;
use dip::load;
use dip_check::{Compiler, Disk, Source};
use dip_syntax::Issue;
use serde_json::json;

use crate::output::{self, Usage, plain, print_json};
use crate::{failure, files, save};

#[derive(Args)]
pub struct Fmt {
    /// Files, directories or `-` [default: the current directory]
    paths: Vec<PathBuf>,
    /// Rewrite the files, instead of printing one
    #[arg(long, short, conflicts_with_all = ["check", "diff"])]
    write: bool,
    /// Name the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
    /// Print what would change, and exit with 1 if anything would
    #[arg(long)]
    diff: bool,
    /// Also raise the files to `dip 2`
    #[arg(long)]
    migrate: bool,
}

impl Fmt {
    pub fn run(self, is_json: bool) -> anyhow::Result<ExitCode> {
        let paths = load::some_workflows(&self.paths)?;
        let prints = !(self.write || self.check || self.diff);
        let misuse = match () {
            () if is_json && (prints || self.diff) => {
                Some("--format json needs --check or --write")
            }
            () if prints && paths.len() > 1 => {
                Some("for several files, give --write, --check or --diff")
            }
            () if self.write && paths.iter().any(|path| load::is_stream(path)) => {
                Some("--write needs files; without it, the text goes to stdout")
            }
            () => None,
        };
        misuse.map_or(Ok(()), |why| Err(Usage(why.into())))?;

        let (mut has_failed, mut report) = (false, Vec::new());
        for path in &paths {
            match self.one(path, is_json) {
                Ok(has_changed) => {
                    has_failed |= has_changed && (self.check || self.diff);
                    report.push(json!({ "file": path.to_string_lossy(), "changed": has_changed }));
                }
                Err(error) => {
                    has_failed = true;
                    report.push(
                        json!({ "file": path.to_string_lossy(), "error": format!("{error:#}") }),
                    );
                    failure::report(&error);
                }
            }
        }
        if is_json {
            print_json(&report)?;
        }
        Ok(ExitCode::from(u8::from(has_failed)))
    }

    /// True if the file was not in the canonical layout.
    fn one(&self, path: &Path, is_json: bool) -> anyhow::Result<bool> {
        files::ensure_editable(path)?;
        let source = load::source(path)?;
        let rewrite = if self.migrate { dip_syntax::migrate } else { dip_syntax::format };
        let formatted = rewrite(&source.text).or_else(|issues| refuse(&source, &issues))?;
        let has_changed = formatted != source.text;
        let tell = |what: &str| match has_changed && !is_json {
            true => writeln!(io::stderr(), "{}: {what}", plain(&source.path.to_string_lossy())),
            false => Ok(()),
        };
        if self.diff {
            output::print_diff(&source.path, &source.text, &formatted)?;
        } else if self.check {
            tell("not canonically formatted")?;
        } else if self.write && has_changed {
            save::overwrite(path, &source.encoding.encode(&formatted))?;
            tell("formatted")?;
        } else if !self.write {
            output::print_encoded(&formatted, &source.encoding.encode(&formatted))?;
        }
        Ok(has_changed)
    }
}

/// Shows the errors as `dip lint` would.
fn refuse<T>(source: &Source, issues: &[Issue]) -> anyhow::Result<T> {
    let mut compiler = Compiler::new(Disk::default());
    compiler.set_text(&source.path, source.text.clone());
    if compiler.document(&source.path)?.issues.iter().any(Issue::is_error) {
        let diagnostics = compiler.lint(&source.path);
        return Err(dip::Error::rejected(&source.path, diagnostics).into());
    }
    let place = |issue: &Issue| {
        let line = source.position(issue.range.start()).line;
        format!("`{}`, line {line}: {}", source.path.display(), issue.message)
    };
    Err(anyhow!(issues.iter().map(place).collect::<Vec<_>>().join("\n")))
}

//! `dip lint` and `dip check`.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use dip_check::{Diagnostic, Fixed, Severity, Source};
use dip_models::ModelEntry;

use super::parallel::in_parallel;
use crate::diagnostics::{self, tally};
use crate::load::{self, Opened};
use crate::output::{self, Format, Usage, count};
use crate::save;

#[derive(Args)]
pub struct Scope {
    /// Files, directories or `-` [default: the current directory]
    pub paths: Vec<PathBuf>,
    /// Exit with 1 on a warning too
    #[arg(long)]
    deny_warnings: bool,
    /// Models to accept besides the catalog's, as "provider:m1,m2;other:m3"
    #[arg(long, value_name = "LIST")]
    extra_models: Option<String>,
}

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

struct Linted {
    path: PathBuf,
    diagnostics: Vec<Diagnostic>,
    /// The file as it was, and as the fixes leave it.
    fixed: Option<(Arc<Source>, Fixed)>,
    is_stream: bool,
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
            self.scope.paths.iter().try_for_each(|path| load::ensure_editable(path))?;
        }
        let files = self.scope.lint_all(fixes)?;

        let mut applied = 0;
        for file in &files {
            let Some((before, fixed)) = &file.fixed else { continue };
            applied += fixed.count;
            if self.diff {
                output::print_diff(&file.path, &before.text, &fixed.text)?;
            } else if file.is_stream {
                io::stdout().write_all(fixed.text.as_bytes())?;
            } else if fixed.count > 0 {
                save::overwrite(&file.path, &before.encoding.encode(&fixed.text))?;
            }
        }
        if self.diff {
            return Ok(ExitCode::from(u8::from(applied > 0)));
        }
        let number = files.len();
        let found = distinct(files.into_iter().flat_map(|file| file.diagnostics));
        diagnostics::print(format, &found)?;
        // Like `dippin lint`, say nothing to a script when there is nothing to say.
        if format == Format::Text && (applied + found.len() > 0 || io::stderr().is_terminal()) {
            writeln!(io::stderr(), "{}", summary(&found, number, applied))?;
        }
        Ok(self.scope.verdict(&found))
    }
}

pub fn check(scope: &Scope, format: Format) -> anyhow::Result<ExitCode> {
    let files = scope.lint_all(None)?;
    if format == Format::Json {
        for file in &files {
            writeln!(io::stdout(), "{}", diagnostics::check_line(&file.path, &file.diagnostics)?)?;
        }
    }
    let found = distinct(files.into_iter().flat_map(|file| file.diagnostics));
    let verdict = scope.verdict(&found);
    if format == Format::Text {
        diagnostics::write(anstream::stdout(), &found)?;
        if verdict == ExitCode::SUCCESS {
            writeln!(io::stdout(), "check passed")?;
        }
    }
    Ok(verdict)
}

impl Scope {
    pub fn open(&self, path: &Path) -> anyhow::Result<Opened> {
        let mut opened = load::open(path)?;
        if let Some(list) = &self.extra_models {
            opened.compiler = opened.compiler.with_models(ModelEntry::parse_list(list));
        }
        Ok(opened)
    }

    /// `fixes` says whether to fix, and then whether unsafely.
    fn lint_all(&self, fixes: Option<bool>) -> anyhow::Result<Vec<Linted>> {
        let lint = |path: &PathBuf| {
            let Opened { mut compiler, entry, is_stream } = self.open(path)?;
            let fixed = fixes.and_then(|also_unsafe| {
                let before = compiler.document(&entry).ok()?.source.clone();
                Some((before, compiler.fix(&entry, also_unsafe)))
            });
            Ok(Linted { diagnostics: compiler.lint(&entry), path: entry, fixed, is_stream })
        };
        in_parallel(&load::some_workflows(&self.paths)?, lint).into_iter().collect()
    }

    fn verdict(&self, found: &[Diagnostic]) -> ExitCode {
        let failing = if self.deny_warnings { Severity::Warning } else { Severity::Error };
        ExitCode::from(u8::from(found.iter().any(|diagnostic| diagnostic.severity >= failing)))
    }
}

/// A fault in `dip.toml` or in a shared child is found once for each workflow that uses it.
pub fn distinct(diagnostics: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = HashSet::new();
    let key =
        |it: &Diagnostic| (it.span.path().to_owned(), it.span.range, it.code, it.message.clone());
    diagnostics.filter(|diagnostic| seen.insert(key(diagnostic))).collect()
}

pub fn summary(found: &[Diagnostic], files: usize, applied: usize) -> String {
    let tallies =
        [Severity::Error, Severity::Warning, Severity::Hint].map(|it| (tally(found, it), it));
    let present = tallies.iter().filter(|(number, _)| *number > 0);
    let kinds: Vec<_> = present.map(|(number, kind)| count(*number, &kind.to_string())).collect();
    let kinds = if kinds.is_empty() { "nothing".to_owned() } else { kinds.join(", ") };
    let mut line = format!("Found {kinds} in {}.", count(files, "file"));
    if applied > 0 {
        line = format!("Fixed {applied}. {line}");
    }
    for (is_safe, flag) in [(true, "--fix"), (false, "--unsafe-fixes")] {
        let fixes = found.iter().filter_map(|diagnostic| diagnostic.fixes.first());
        if let number @ 1.. = fixes.filter(|fix| fix.is_safe == is_safe).count() {
            line += &format!(" {flag} mends {number}.");
        }
    }
    line
}

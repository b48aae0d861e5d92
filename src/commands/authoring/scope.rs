//! The files that `lint`, `check` and `watch` are given, and what is found in them.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use dip::load::{self, Opened};
use dip_check::{Diagnostic, Fixed, Severity, Source};
use dip_models::ModelEntry;

use crate::commands::parallel::in_parallel;
use crate::diagnostics::tally;
use crate::output::count;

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

pub struct Linted {
    pub path: PathBuf,
    pub diagnostics: Vec<Diagnostic>,
    /// The file as it was, and as the fixes leave it.
    pub fixed: Option<(Arc<Source>, Fixed)>,
    pub is_stream: bool,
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
    pub fn lint_all(&self, fixes: Option<bool>) -> anyhow::Result<Vec<Linted>> {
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

    pub fn verdict(&self, found: &[Diagnostic]) -> ExitCode {
        let failing = if self.deny_warnings { Severity::Warning } else { Severity::Error };
        ExitCode::from(u8::from(found.iter().any(|diagnostic| diagnostic.severity >= failing)))
    }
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

//! Lets the compiler read a DOT file as the `.dip` file that it would migrate to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dip_check::{Diagnostic, Files, IncludeError, ReadError, Severity, Source, Span, confine};
use dip_syntax::summary::{self, Summary};

use super::{Migration, Remark, migrate};
use crate::source::NoDippinForm;
use crate::{parity, source};

/// How many errors fit in the one line that says why a file cannot be read.
const MOST_NAMED: usize = 3;

pub fn is_dot(path: &Path) -> bool {
    path.extension().is_some_and(|it| {
        ["dot", "gv", "fabro"].iter().any(|ending| it.eq_ignore_ascii_case(ending))
    })
}

pub struct Translation {
    /// The `.dip` file.
    pub text: String,
    pub migration: Migration,
    pub warnings: Vec<Diagnostic>,
    /// An error for each part of the meaning that `text` lacks.
    pub losses: Vec<Diagnostic>,
}

/// `files` has the prompts that `dot` names.
pub fn translate(dot: &Arc<Source>, files: &dyn Files) -> Result<Translation, Box<Diagnostic>> {
    let diagnostic = |code, severity, Remark { range, message }| {
        let span = Span { source: dot.clone(), range };
        Diagnostic::new(code, severity, span, message)
    };
    let error = |remark| Box::new(diagnostic("DIP000", Severity::Error, remark));
    let include = |name: &str| included(files, &dot.path, name).map_err(|why| why.to_string());
    let migration = migrate(&dot.text, &include).map_err(error)?;
    let text = written(&migration.summary).map_err(|why| error(Remark::at(<_>::default(), why)))?;
    let warning = |remark: &Remark| diagnostic("DPX002", Severity::Warning, remark.clone());
    let loss = |remark: &Remark| Diagnostic { help: Some(LOSS.into()), ..*error(remark.clone()) };
    let warnings = migration.notes.remarks.iter().map(warning).collect();
    let losses = migration.notes.losses.iter().map(loss).collect();
    Ok(Translation { text, migration, warnings, losses })
}

const LOSS: &str =
    "A run would not do what the file says. `dip migrate` writes the rest, for you to complete.";

/// Under the same rules as a `prompt_file`.
fn included(files: &dyn Files, dot: &Path, name: &str) -> Result<String, IncludeError> {
    let path = confine(files, dot.parent().unwrap_or(Path::new("")), Path::new(name))?;
    Ok(Source::decode(&path, &files.read(&path)?)?.text)
}

/// DOT takes any text in any place, and Dippin does not, so what is written must be read back.
fn written(summary: &Summary) -> Result<String, NoDippinForm> {
    let text = source::of(summary)?;
    let reading = summary::read(&dip_syntax::parse(&text), &text);
    match parity::differences(summary, &reading.summary).first() {
        Some(difference) => Err(NoDippinForm(difference.message.clone())),
        None => Ok(text),
    }
}

/// These files, with each DOT file translated.
#[derive(Clone, Default)]
pub struct Translating<F>(pub F);

impl<F: Files> Translating<F> {
    fn original(&self, path: &Path) -> Result<Arc<Source>, ReadError> {
        Source::decode(path, &self.0.read(path)?).map(Arc::new)
    }

    /// Or the errors, of which there is at least one.
    fn faithful(&self, dot: &Arc<Source>) -> Result<Translation, Vec<Diagnostic>> {
        let translation = translate(dot, &self.0).map_err(|error| vec![*error])?;
        if translation.losses.is_empty() { Ok(translation) } else { Err(translation.losses) }
    }
}

impl<F: Files> Files for Translating<F> {
    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        if !is_dot(path) {
            return self.0.read(path);
        }
        let unreadable = |errors: Vec<Diagnostic>| {
            let line = |it: &Diagnostic| format!("line {}: {}", it.span.start().line, it.message);
            ReadError::Other(
                errors.iter().take(MOST_NAMED).map(line).collect::<Vec<_>>().join("; "),
            )
        };
        Ok(self.faithful(&self.original(path)?).map_err(unreadable)?.text.into_bytes())
    }

    fn explain(&self, entry: &Path, diagnostics: &mut Vec<Diagnostic>) {
        let mut paths: Vec<_> = diagnostics
            .iter()
            .map(|it| it.span.path())
            .filter(|it| is_dot(it))
            .map(Path::to_owned)
            .collect();
        paths.extend(is_dot(entry).then(|| entry.to_owned()));
        paths.sort();
        paths.dedup();
        for dot in paths.iter().filter_map(|it| self.original(it).ok()) {
            let Translation { text, migration, warnings, .. } = match self.faithful(&dot) {
                Ok(translation) => translation,
                Err(errors) => {
                    diagnostics.retain(|it| it.span.path() != dot.path);
                    diagnostics.extend(errors);
                    continue;
                }
            };
            let spans = summary::read(&dip_syntax::parse(&text), &text).spans;
            for Diagnostic { span, related, fixes, .. } in diagnostics.iter_mut() {
                fixes.retain(|_| span.path() != dot.path);
                let all = related.iter_mut().map(|(span, _)| span).chain([span]);
                for span in all.filter(|span| span.path() == dot.path) {
                    *span =
                        Span { source: dot.clone(), range: migration.locate(&spans, span.range) };
                }
            }
            diagnostics.extend(warnings);
            diagnostics.sort_by_key(|it| (it.span.path() != dot.path, it.span.range.start()));
        }
    }

    fn root(&self) -> Option<&Path> {
        self.0.root()
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        self.0.real_path(path)
    }

    fn has_program(&self, name: &str) -> bool {
        self.0.has_program(name)
    }
}

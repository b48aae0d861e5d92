//! Lets the compiler read a DOT file as the `.dip` file that it would migrate to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dip_check::{Diagnostic, Files, ReadError, Severity, Source, Span};
use dip_syntax::summary::{self, Summary};

use super::{Migration, Remark, migrate};
use crate::source::NoDippinForm;
use crate::{parity, source};

pub fn is_dot(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("dot") || it == "gv")
}

pub struct Translation {
    /// The `.dip` file.
    pub text: String,
    pub migration: Migration,
    pub warnings: Vec<Diagnostic>,
}

pub fn translate(dot: &Arc<Source>) -> Result<Translation, Box<Diagnostic>> {
    let diagnostic = |code, severity, Remark { range, message }| {
        let span = Span { source: dot.clone(), range };
        Diagnostic::new(code, severity, span, message)
    };
    let error = |remark| Box::new(diagnostic("DIP000", Severity::Error, remark));
    let migration = migrate(&dot.text).map_err(error)?;
    let text = written(&migration.summary).map_err(|why| error(Remark::at(<_>::default(), why)))?;
    let warning = |remark: &Remark| diagnostic("DPX002", Severity::Warning, remark.clone());
    Ok(Translation { text, warnings: migration.remarks.iter().map(warning).collect(), migration })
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
}

impl<F: Files> Files for Translating<F> {
    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        if !is_dot(path) {
            return self.0.read(path);
        }
        let unreadable = |it: Box<Diagnostic>| {
            ReadError::Other(format!("line {}: {}", it.span.start().line, it.message))
        };
        Ok(translate(&self.original(path)?).map_err(unreadable)?.text.into_bytes())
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
            let Translation { text, migration, warnings } = match translate(&dot) {
                Ok(translation) => translation,
                Err(error) => {
                    diagnostics.retain(|it| it.span.path() != dot.path);
                    diagnostics.push(*error);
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

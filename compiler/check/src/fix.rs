//! Applies fixes until none is left.

use std::path::Path;

use crate::{Compiler, Diagnostic, Fix};

/// One fix can bring up another, but never a long chain.
const MOST_ROUNDS: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fixed {
    pub text: String,
    pub count: usize,
}

impl Compiler {
    /// Leaves the result in place of the file, so that [`Compiler::lint`] then gives what remains.
    pub fn fix(&mut self, path: &Path, also_unsafe: bool) -> Fixed {
        let Ok(document) = self.document(path) else { return Fixed::default() };
        let mut fixed = Fixed { text: document.source.text.clone(), count: 0 };
        for _ in 0..MOST_ROUNDS {
            let diagnostics = self.lint_to_fix(path);
            let here = diagnostics.iter().filter(|diagnostic| diagnostic.span.path() == path);
            let fixes =
                here.filter_map(|it| it.fixes.iter().find(|fix| fix.is_safe || also_unsafe));
            let fixes = apart(fixes.collect());
            // Fixes that are each sound may together leave a body empty, so they are next tried alone.
            let alone = fixes.chunks(1).take(MOST_ROUNDS).filter(|_| fixes.len() > 1);
            let batches = std::iter::once(&fixes[..]).chain(alone);
            let sound = batches.filter(|batch| !batch.is_empty()).find_map(|batch| {
                let text = apply(&fixed.text, batch);
                self.set_text(path, text.clone());
                let is_sound = damage(&self.lint_to_fix(path), also_unsafe)
                    <= damage(&diagnostics, also_unsafe);
                is_sound.then_some(Fixed { text, count: fixed.count + batch.len() })
            });
            match sound {
                Some(better) => fixed = better,
                None => break,
            }
        }
        if self.document(path).is_ok_and(|document| document.source.text != fixed.text) {
            self.set_text(path, fixed.text.clone());
        }
        fixed
    }
}

/// In source order, without those that overlap an earlier one.
fn apart(mut fixes: Vec<&Fix>) -> Vec<&Fix> {
    let start = |fix: &Fix| fix.edits.first().map(|edit| edit.range.start());
    fixes.sort_by_key(|fix| start(fix));
    let mut last: Option<&Fix> = None;
    fixes.retain(|&fix| {
        let end = last.and_then(|last| last.edits.last()).map(|edit| edit.range.end());
        let is_clear = start(fix) >= end && start(fix) != last.and_then(start);
        last = if is_clear { Some(fix) } else { last };
        is_clear
    });
    fixes
}

fn apply(text: &str, fixes: &[&Fix]) -> String {
    let (mut fixed, mut done) = (String::with_capacity(text.len()), 0);
    for edit in fixes.iter().flat_map(|fix| &fix.edits) {
        fixed.extend([&text[done..edit.range.start().into()], &edit.text]);
        done = edit.range.end().into();
    }
    fixed + &text[done..]
}

/// What no fix may add to: syntax errors, and for a safe fix any other that stops a run.
fn damage(diagnostics: &[Diagnostic], is_unsafe: bool) -> usize {
    let counts = |it: &&Diagnostic| {
        it.code == "DIP000" || (!is_unsafe && it.is_error() && it.code <= "DIP010")
    };
    diagnostics.iter().filter(counts).map(|it| it.count).sum()
}

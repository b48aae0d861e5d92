//! `# dip: allow CODE` comments.

use dip_syntax::value::offsets;
use dip_syntax::{SyntaxElement, SyntaxKind, SyntaxNode, TextRange, text_range};
use rustc_hash::FxHashMap;

use super::Rule;
use crate::db::{Db, File, tree};
use crate::{Diagnostic, Document, Span};

#[derive(Clone, Default)]
pub(super) struct Allowances {
    all: Vec<Allowance>,
    /// By code and by where the scope starts.
    by_start: FxHashMap<(&'static str, u32), Vec<usize>>,
}

/// One code of one comment.
#[derive(Clone)]
pub(super) struct Allowance {
    pub range: TextRange,
    pub rule: Option<&'static Rule>,
    /// The comment, if this is its only code.
    pub comment: Option<TextRange>,
    scope: TextRange,
    is_used: bool,
}

#[salsa::tracked(no_eq)]
fn allowances(db: &dyn Db, file: File) -> Allowances {
    let (text, mut found) = (file.text(db), Allowances::default());
    if !text.contains("dip:") {
        return found;
    }
    let root = tree(db, file).syntax();
    // The outermost part that starts on the current line, and the comments that wait for one.
    let (mut on_line, mut waiting) = (None, Vec::new());
    for element in root.descendants_with_tokens().skip(1) {
        match element {
            SyntaxElement::Node(node) if on_line.is_none() => {
                let is_top = node.parent().as_ref() == Some(&root);
                let scope = if is_top { root.text_range() } else { node.text_range() };
                waiting.drain(..).for_each(|comment| found.read(text, comment, scope));
                on_line = Some(scope);
            }
            SyntaxElement::Token(token) if token.kind() == SyntaxKind::Comment => match on_line {
                Some(scope) => found.read(text, token.text_range(), scope),
                None => waiting.push(token.text_range()),
            },
            SyntaxElement::Token(token) if token.text().contains('\n') => on_line = None,
            _ => {}
        }
    }
    let nowhere = TextRange::empty(root.text_range().end());
    waiting.into_iter().for_each(|comment| found.read(text, comment, nowhere));
    found
}

impl Allowances {
    pub fn of(document: &Document) -> Self {
        allowances(document.db, document.file).clone()
    }

    pub fn unused(&self) -> Vec<Allowance> {
        self.all.iter().filter(|allowance| !allowance.is_used).cloned().collect()
    }

    fn read(&mut self, text: &str, comment: TextRange, scope: TextRange) {
        let directive = text[comment].trim_start_matches(['#', ' ', '\t']).strip_prefix("dip:");
        let Some(list) = directive.and_then(|rest| rest.trim_start().strip_prefix("allow ")) else {
            return;
        };
        let list = list.split_once("--").map_or(list, |(codes, _reason)| codes);
        let words: Vec<_> =
            list.split([',', ' ', '\t', '\r']).filter(|word| !word.is_empty()).collect();
        for &word in &words {
            let (range, rule) = (text_range(offsets(text, word)), super::find(word));
            if let Some(rule) = rule {
                self.by_start
                    .entry((rule.code, scope.start().into()))
                    .or_default()
                    .push(self.all.len());
            }
            let comment = (words.len() == 1).then_some(comment);
            self.all.push(Allowance { range, rule, comment, scope, is_used: false });
        }
    }

    /// Whether a comment covers the diagnostic, or one of its related places. `place` says where in
    /// the document a span is.
    pub fn silence(
        &mut self,
        document: &Document,
        diagnostic: &Diagnostic,
        place: impl Fn(&Span) -> Option<TextRange>,
    ) -> bool {
        if self.all.is_empty() {
            return false;
        }
        let root = document.tree().syntax();
        let spans =
            std::iter::once(&diagnostic.span).chain(diagnostic.related.iter().map(|it| &it.0));
        let mut is_silenced = false;
        for range in spans.filter_map(place) {
            let around: Vec<SyntaxNode> = root.covering_element(range).ancestors().collect();
            for start in around.iter().map(|node| node.text_range().start().into()) {
                for &index in self.by_start.get(&(diagnostic.code, start)).into_iter().flatten() {
                    let allowance = &mut self.all[index];
                    allowance.is_used |= allowance.scope.contains_range(range);
                    is_silenced |= allowance.scope.contains_range(range);
                }
            }
        }
        is_silenced
    }
}

//! How a rule reports.

use std::fmt::Display;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::Arc;

use dip_syntax::fields::Key;
use dip_syntax::{Issue, TextRange, did_you_mean, nearest, one_of, quoted, value};
use rustc_hash::FxHashSet;

use super::support::texts::Placeholder;
use super::{Rule, Unit};
use crate::{Diagnostic, Document, Edit, Fix, NodeView, Passage, Severity, Source, Span};

/// Hands each finding on once it is complete, so that a rule need not hold a million of them.
pub(super) struct Findings<'s> {
    rule: &'static Rule,
    source: Arc<Source>,
    latest: Option<Diagnostic>,
    count: usize,
    seen: FxHashSet<u64>,
    sink: &'s mut dyn FnMut(Diagnostic),
}

/// A diagnostic that has been reported, and can still be added to.
pub(super) struct Finding<'f> {
    diagnostic: &'f mut Diagnostic,
    source: &'f Arc<Source>,
    may_suggest: bool,
}

/// A search for a likely name may read every name in the file, so only a rule's first findings get
/// one. A rule of a node has few names to choose from.
const MOST_SUGGESTIONS: usize = 50;

impl Rule {
    pub(super) fn diagnostic(&self, span: Span, message: String) -> Diagnostic {
        Diagnostic::new(self.code, self.severity, span, message)
    }
}

impl<'s> Findings<'s> {
    pub fn new(
        rule: &'static Rule,
        source: &Arc<Source>,
        sink: &'s mut dyn FnMut(Diagnostic),
    ) -> Self {
        Self {
            rule,
            source: source.clone(),
            latest: None,
            count: 0,
            seen: FxHashSet::default(),
            sink,
        }
    }

    /// A mistake in a stylesheet is reported once, however many nodes it reaches.
    pub fn flush(&mut self) {
        let Some(found) = self.latest.take() else { return };
        let key = (found.span.range, &found.message, Arc::as_ptr(&found.span.source));
        let digest = || BuildHasherDefault::<DefaultHasher>::new().hash_one(key);
        if !self.rule.reads_resolved_settings() || self.seen.insert(digest()) {
            (self.sink)(found);
        }
    }

    pub fn at(&mut self, range: TextRange, message: impl Into<String>) -> Finding<'_> {
        self.at_span(Span { source: self.source.clone(), range }, message)
    }

    /// At a part of a prompt or a command, which may lie in another file.
    pub fn within(
        &mut self,
        passage: &Passage,
        offsets: Range<usize>,
        message: impl Into<String>,
    ) -> Finding<'_> {
        let finding = self.at_span(passage.span(offsets), message);
        let field = passage.included_at().map(|span| (span, "included here".to_owned()));
        finding.diagnostic.related.extend(field);
        finding
    }

    pub fn at_span(&mut self, span: Span, message: impl Into<String>) -> Finding<'_> {
        self.flush();
        let may_suggest = self.count < MOST_SUGGESTIONS || self.rule.unit == Unit::Node;
        self.count += 1;
        let diagnostic = self.latest.insert(self.rule.diagnostic(span, message.into()));
        Finding { diagnostic, source: &self.source, may_suggest }
    }

    pub fn no_such_node(
        &mut self,
        document: &Document,
        range: TextRange,
        name: &str,
    ) -> Finding<'_> {
        self.at(range, format!("no node is named {}", quoted(name))).nearest(name, document.ids())
    }

    /// At the name in a `${...}`, less its first `skip` bytes.
    pub fn in_name(
        &mut self,
        found: &Placeholder,
        skip: usize,
        message: impl Into<String>,
    ) -> Finding<'_> {
        self.within(&found.passage, found.name_range(skip), message)
    }

    /// At a whole `${...}`, which the message follows.
    pub fn placeholder(&mut self, found: &Placeholder, message: impl Display) -> Finding<'_> {
        self.within(
            &found.passage,
            found.range.clone(),
            format!("{} {message}", quoted(found.written())),
        )
    }

    /// Reports each body in which the field is set to something that is not one of `words`.
    pub fn unknown_words(&mut self, document: &Document, key: Key, words: &[&str], effect: &str) {
        for (fields, spans) in document.bodies() {
            if let Some(word) = fields.some(key).filter(|word| !words.contains(word)) {
                let field = &document.source.text[spans.key(key)];
                self.at(spans.value(key), format!("`{field}` cannot be {}", quoted(word)))
                    .nearest(word, words.iter().copied())
                    .help(format!("It takes {}. {effect}", one_of(words.iter().copied())));
            }
        }
    }

    pub fn negatives(&mut self, document: &Document, keys: &[Key], effect: &str) {
        for (fields, spans) in document.bodies() {
            for &key in keys.iter().filter(|&&key| fields.int(key).is_some_and(i64::is_negative)) {
                let field = &document.source.text[spans.key(key)];
                self.at(spans.value(key), format!("`{field}` cannot be negative")).help(effect);
            }
        }
    }

    pub fn issue(&mut self, issue: &Issue, is_safe: bool) {
        let Finding { diagnostic, source, .. } = self.at(issue.range, &issue.message);
        diagnostic.help = issue.help.clone();
        for (range, message) in issue.related.iter().cloned() {
            diagnostic.related.push((Span { source: source.clone(), range }, message));
        }
        for (range, text) in issue.replacement.iter().cloned() {
            let title = match text.trim() {
                "" if text.is_empty() => "Delete it".to_owned(),
                "" => "Add a space".to_owned(),
                text => format!("Write {}", quoted(text)),
            };
            diagnostic.fixes.push(Fix { title, is_safe, edits: vec![Edit { range, text }] });
        }
    }
}

impl Finding<'_> {
    pub fn help(self, help: impl Into<String>) -> Self {
        self.diagnostic.help = Some(help.into());
        self
    }

    pub fn severity(self, severity: Severity) -> Self {
        self.diagnostic.severity = severity;
        self
    }

    pub fn related(self, range: TextRange, message: impl Into<String>) -> Self {
        self.diagnostic.related.push((Span { source: self.source.clone(), range }, message.into()));
        self
    }

    /// Points at the node as well, if the finding is at a default that it takes.
    pub fn inherited_by(self, node: NodeView) -> Self {
        let is_own = node.spans.body.whole.contains_range(self.diagnostic.span.range);
        if is_own { self } else { self.related(node.name(), "inherited here") }
    }

    /// A fix that may change what a run does. With no edit, there is no fix.
    pub fn offer(self, title: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        self.fix(false, title, edits)
    }

    pub fn fix(
        self,
        is_safe: bool,
        title: impl Into<String>,
        edits: impl IntoIterator<Item = Edit>,
    ) -> Self {
        let edits: Vec<_> = edits.into_iter().collect();
        if !edits.is_empty() {
            self.diagnostic.fixes.push(Fix { title: title.into(), is_safe, edits });
        }
        self
    }

    /// Offers the candidate nearest to `word`, which is what the finding points at.
    pub fn nearest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let meant = self.may_suggest.then(|| nearest(word, candidates)).flatten();
        let Some(meant) = meant else { return self };
        self.diagnostic.message += &did_you_mean(meant);
        let Span { source, range } = &self.diagnostic.span;
        let written = &source.text[*range];
        let text = match written.strip_suffix(word) {
            Some(before) if value::is_identifier(&meant.replace(':', "")) => {
                before.to_owned() + meant
            }
            _ if written.contains(word) && written.starts_with(['"', '\'']) => value::quote(meant),
            _ => return self,
        };
        let edit = Edit::replace(*range, text);
        self.offer(format!("Write {}", quoted(meant)), [edit])
    }
}

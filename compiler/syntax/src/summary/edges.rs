//! Reads the `edges` sections.

use rowan::{TextRange, TextSize};
use rustc_hash::FxHashMap;

use super::reader::{Body, odd_word, overwritten};
use super::{Edge, EdgeSpans, EntrySpans, FieldSpans, GuardSpans, Reading, Value};
use crate::ast::{self, AstNode, code_range};
use crate::fields::{Key, Scope};
use crate::value::{self, Text};
use crate::{Issue, SyntaxKind, quoted};

/// An `on`, whose meaning depends on the node that its edge leaves.
#[derive(Debug, Clone)]
pub(super) struct Shorthand {
    pub edge: usize,
    pub whole: TextRange,
    /// As written.
    outcome: String,
    pub range: TextRange,
}

impl Reading {
    pub(super) fn edges(&mut self, sections: &[ast::Section]) -> Vec<Shorthand> {
        let mut shorthands = Vec::new();
        for section in sections {
            section.edges().for_each(|edge| self.edge(&edge, &mut shorthands));
            section.elses().for_each(|otherwise| self.otherwise(&otherwise));
        }
        shorthands
    }

    pub(super) fn refuse_implied_edges(&mut self) {
        if self.summary.version >= 2 {
            for index in self.summary.redundant_edges() {
                let range = self.spans.edges[index].body.whole;
                let issue = Issue::error(range, "`dip 2` does not allow repeating an implied edge");
                self.report(
                    issue.help("The `parallel` or `fan_in` line already makes it. Delete it."),
                );
            }
        }
    }

    /// Gives each `on` the key of its edge's source.
    pub(super) fn spell_out(&mut self, shorthands: &[Shorthand]) {
        let Self { summary, spans, issues } = self;
        let nodes =
            summary.nodes.iter().zip(&spans.nodes).rev().take_while(|_| !shorthands.is_empty());
        let sources: FxHashMap<_, _> =
            nodes.map(|(node, at)| (&node.id, (node.outcome_key(), at.body.name))).collect();
        for on @ Shorthand { whole, outcome, range, .. } in shorthands {
            let edge = &mut summary.edges[on.edge];
            let source = sources.get(&edge.from).copied();
            let key = source.and_then(|(key, _)| key).unwrap_or("ctx.outcome");
            issues.extend(on.issue(&edge.from, key, source));
            // A later guard on the same edge replaces it.
            if let Some(guard) = spans.edges[on.edge].guard.as_mut().filter(|it| it.whole == *whole)
            {
                // The key has no place in the source. Placing it after the guard makes it stand for all of it.
                let mut text = Text::empty(whole.end());
                text.push(&format!("{key} = "), usize::from(whole.end()));
                text.push(outcome, range.start().into());
                (edge.guard, guard.text) = (Some(text.text), text.map);
            }
        }
    }

    fn edge(&mut self, written: &ast::Edge, shorthands: &mut Vec<Shorthand>) {
        let (Some(from), Some(to)) = (written.from(), written.to()) else { return };
        let mut edge = Edge { from: self.name(&from), to: self.name(&to), ..Edge::default() };
        self.arrow_after(&from);
        let mut body = Body::default();
        body.spans.whole = code_range(written.syntax());
        body.spans.name = from.range().cover(to.range());
        body.spans.kind = body.spans.name;

        let mut guard: Option<GuardSpans> = None;
        for part in written.syntax().children() {
            let whole = part.text_range();
            let text = match part.kind() {
                SyntaxKind::When => self.when(&ast::When(part.clone())),
                SyntaxKind::On => {
                    let outcome = ast::On(part.clone()).outcome().and_then(|name| name.token());
                    shorthands.extend(outcome.map(|token| Shorthand {
                        edge: self.summary.edges.len(),
                        whole,
                        outcome: token.text().to_owned(),
                        range: token.text_range(),
                    }));
                    Text::empty(whole.end())
                }
                SyntaxKind::Attribute => {
                    self.attribute(&mut body, &ast::Field(part));
                    continue;
                }
                SyntaxKind::Loop => {
                    let (text, items) = (Text::empty(whole.start()).map, Vec::new());
                    let spans =
                        FieldSpans { key: Key::Restart, name: whole, value: whole, text, items };
                    self.set(&mut body, Value::Bool(true), spans);
                    continue;
                }
                _ => continue,
            };
            let is_shorthand = part.kind() == SyntaxKind::On;
            edge.guard = Some(text.text);
            if let Some(earlier) = guard.replace(GuardSpans { whole, text: text.map, is_shorthand })
            {
                self.report(overwritten(earlier.whole, whole).help("Join conditions with `and`."));
            }
        }
        edge.label = body.fields.text(Key::Label).to_owned();
        edge.choice = body.fields.text(Key::Choice).to_owned();
        edge.weight = body.fields.int(Key::Weight).unwrap_or(0);
        edge.is_loop = body.fields.is_set(Key::Restart);
        edge.is_override = body.fields.is_set(Key::Override);
        self.summary.edges.push(edge);
        self.spans.edges.push(EdgeSpans {
            from: from.range(),
            to: to.range(),
            guard,
            body: body.spans,
        });
    }

    fn attribute(&mut self, body: &mut Body, attribute: &ast::Field) {
        self.field(body, Scope::Edge, attribute);
        let (Some(key), Some(value)) = (attribute.key(), attribute.value()) else { return };
        let text = attribute.text().text;
        let is_flag = matches!(key.text(), "restart" | "override");
        if is_flag && text != "true" && value::parse_bool(&text) == Some(true) {
            let range = value.text_range();
            let issue =
                Issue::divergent(range, "on an edge, the Go tools read only `true` as true");
            self.report(issue.replace(range, "true"));
        }
    }

    fn when(&mut self, when: &ast::When) -> Text {
        let whole = when.syntax().text_range();
        let mut text = Text::empty(whole.end());
        let mut end = 0;
        for token in when.tokens() {
            let start = usize::from(token.text_range().start());
            if !text.text.is_empty() {
                text.push(" ", end);
            }
            end = start + token.text().len();
            self.issues.extend(odd_word(&token));
            match token.kind() {
                SyntaxKind::Unclosed => return Text::empty(whole.end()),
                SyntaxKind::String => {
                    let string = value::quote(&ast::text_of(&token).text);
                    text.push(&string[..string.len() - 1], start);
                    text.push("\"", end - 1);
                }
                _ => text.push(token.text(), start),
            }
        }
        if text.text.is_empty() {
            let issue = Issue::ineffective(whole, "`when` has no condition, so it guards nothing");
            self.report(issue.help("Add one, such as `ctx.outcome = success`, or delete `when`."));
        }
        text
    }

    fn otherwise(&mut self, written: &ast::Else) {
        let (Some(keyword), Some(target)) = (written.syntax().first_token(), written.target())
        else {
            return;
        };
        let spans = EntrySpans { key: keyword.text_range(), value: target.range() };
        if let Some(first) = self.spans.otherwise {
            let issue = Issue::error(spans.whole(), "a workflow has only one `else`");
            return self.report(issue.related(first.whole(), "the first is here"));
        }
        (self.summary.otherwise, self.spans.otherwise) = (Some(self.name(&target)), Some(spans));
    }
}

impl Shorthand {
    /// `source` is the key of the node that the edge leaves, and where that node is declared.
    fn issue(
        &self,
        from: &str,
        key: &str,
        source: Option<(Option<&str>, TextRange)>,
    ) -> Option<Issue> {
        let issue = match source {
            Some((None, _)) => {
                Issue::error(self.whole, format!("`on` has nothing to compare after {}", quoted(from)))
                    .help("It works from an agent, or from a tool with `marker_grep`. Elsewhere, write `when`.")
            }
            _ if !value::is_outcome(&self.outcome) => {
                Issue::error(self.range, "`on` takes one plain word").help("For anything else, write `when`.")
            }
            Some((_, declared)) if declared.start() > self.whole.start() => {
                let message = "the Go tools drop an `on` that comes before its source is declared";
                Issue::divergent(self.whole, message).related(declared, "declared here")
            }
            _ => return None,
        };
        let outcome = Text::unquoted(&self.outcome, TextSize::new(0)).text;
        Some(issue.replace(self.whole, format!("when {key} = {}", value::word(&outcome))))
    }
}

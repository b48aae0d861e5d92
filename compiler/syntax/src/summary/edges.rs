//! Reads the `edges` sections, once every node is known.

use rowan::TextRange;
use rustc_hash::FxHashMap;

use super::reader::{Body, odd_word, overwritten};
use super::{Edge, EdgeSpans, EntrySpans, FieldSpans, GuardSpans, Reading, Value};
use crate::ast::{self, AstNode, code_range};
use crate::fields::{Key, Scope};
use crate::value::{self, Text, TextMap};
use crate::{Issue, SyntaxKind, quoted};

/// What `on` needs to know about an edge's source.
#[derive(Clone, Copy)]
struct Source {
    outcome_key: Option<&'static str>,
    declared: TextRange,
}

impl Reading {
    pub(super) fn edges(&mut self, sections: &[ast::Section]) {
        let nodes = std::mem::take(&mut self.summary.nodes);
        let declared = nodes.iter().zip(&self.spans.nodes).rev().map(|(node, spans)| {
            let source = Source { outcome_key: node.outcome_key(), declared: spans.body.name };
            (node.id.as_str(), source)
        });
        let sources: FxHashMap<_, _> = declared.collect();
        for section in sections {
            section.edges().for_each(|edge| self.edge(&edge, &sources));
            section.elses().for_each(|otherwise| self.otherwise(&otherwise));
        }
        self.summary.nodes = nodes;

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

    fn edge(&mut self, written: &ast::Edge, sources: &FxHashMap<&str, Source>) {
        let (Some(from), Some(to)) = (written.from(), written.to()) else { return };
        let mut edge = Edge { from: self.name(&from), to: self.name(&to), ..Edge::default() };
        self.arrow_after(&from);
        let mut body = Body::default();
        body.spans.whole = code_range(written.syntax());
        body.spans.name = from.range().cover(to.range());

        let mut guard: Option<GuardSpans> = None;
        for part in written.syntax().children() {
            let whole = part.text_range();
            let text = match part.kind() {
                SyntaxKind::When => self.when(&ast::When(part.clone())),
                SyntaxKind::On => {
                    self.on(&ast::On(part.clone()), &edge.from, sources.get(edge.from.as_str()))
                }
                SyntaxKind::Attribute => {
                    self.attribute(&mut body, &ast::Field(part));
                    continue;
                }
                SyntaxKind::Loop => {
                    let (text, items) = (TextMap::default(), Vec::new());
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

    fn on(&mut self, on: &ast::On, from: &str, source: Option<&Source>) -> Text {
        let whole = on.syntax().text_range();
        let mut text = Text::empty(whole.end());
        let Some(outcome) = on.outcome().and_then(|name| name.token()) else { return text };
        let key = source.and_then(|source| source.outcome_key).unwrap_or("ctx.outcome");
        let spelt_out = format!("when {key} = {}", value::word(&ast::text_of(&outcome).text));
        match source {
            Some(Source { outcome_key: None, .. }) => {
                let message = format!("`on` has nothing to compare after {}", quoted(from));
                let issue = Issue::error(whole, message).replace(whole, spelt_out);
                self.report(issue.help("It works from an agent, or from a tool with `marker_grep`. Elsewhere, write `when`."));
            }
            _ if !value::is_outcome(outcome.text()) => {
                let issue = Issue::error(outcome.text_range(), "`on` takes one plain word");
                self.report(
                    issue.help("For anything else, write `when`.").replace(whole, spelt_out),
                );
            }
            Some(source) if source.declared.start() > whole.start() => {
                let message = "the Go tools drop an `on` that comes before its source is declared";
                let issue = Issue::divergent(whole, message).replace(whole, spelt_out);
                self.report(issue.related(source.declared, "declared here"));
            }
            _ => {}
        }
        // The key has no place in the source. Placing it after the guard makes it stand for all of it.
        text.push(&format!("{key} = "), usize::from(whole.end()));
        text.push(outcome.text(), outcome.text_range().start().into());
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

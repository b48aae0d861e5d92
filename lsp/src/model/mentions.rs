//! Every place where a workflow names a node, an input, a var or a context key.

use dip_ir::{Namespace, Template};
use dip_syntax::fields::{self, Key, Scope, Type};
use dip_syntax::summary::{BodySpans, Fields, Selector};
use dip_syntax::value::offsets;
use dip_syntax::{NodeKind, SyntaxKind, TextRange, TextSize, condition, text_range};

use crate::document::Document;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Node,
    Input,
    Var,
    Key,
    /// What the node at this index passes to its child, where it is an input or a var.
    Argument(usize),
}

#[derive(Clone)]
pub struct Mention {
    pub kind: Kind,
    pub name: String,
    /// With its quotes, if it has any of its own.
    pub range: TextRange,
    pub declares: bool,
}

impl Mention {
    pub fn new(kind: Kind, name: &str, range: TextRange) -> Self {
        Self { kind, name: name.to_owned(), range, declares: false }
    }

    fn declared(self) -> Self {
        Self { declares: true, ..self }
    }
}

/// In source order.
pub fn in_workflow(document: &Document) -> Vec<Mention> {
    let (summary, spans) = (document.summary(), document.spans());
    let mut found = Vec::new();
    for (input, at) in summary.inputs.iter().zip(&spans.inputs) {
        found.push(Mention::new(Kind::Input, &input.name, at.name).declared());
    }
    for (var, at) in summary.vars.iter().zip(&spans.vars) {
        found.push(Mention::new(Kind::Var, &var.key, at.key).declared());
    }
    found.extend(in_fields(Scope::Workflow, &summary.header, &spans.workflow));
    found.extend(in_fields(Scope::Defaults, &summary.defaults, &spans.defaults));
    for (index, (node, at)) in summary.nodes.iter().zip(&spans.nodes).enumerate() {
        found.push(Mention::new(Kind::Node, &node.id, at.body.name).declared());
        let members = node.members.iter().zip(&at.members);
        found.extend(members.map(|(id, &range)| Mention::new(Kind::Node, id, range)));
        found.extend(in_fields(Scope::Node(node.kind), &node.fields, &at.body));
        if node.kind == NodeKind::Subgraph {
            for (item, entry) in node.fields.map(Key::Params).iter().enumerate() {
                let range = at.body.item(Key::Params, item).key;
                found.push(Mention::new(Kind::Argument(index), &entry.key, range));
            }
        }
    }
    for (edge, at) in summary.edges.iter().zip(&spans.edges) {
        found.push(Mention::new(Kind::Node, &edge.from, at.from));
        found.push(Mention::new(Kind::Node, &edge.to, at.to));
        if let (Some(text), Some(at)) = (&edge.guard, &at.guard)
            && !at.is_shorthand
        {
            found.extend(in_condition(text, |part| at.range(offsets(text, part))));
        }
    }
    if let (Some(id), Some(at)) = (&summary.otherwise, spans.otherwise) {
        found.push(Mention::new(Kind::Node, id, at.value));
    }
    for (rule, at) in summary.stylesheet.iter().zip(&spans.stylesheet) {
        if let Selector::Id(id) = &rule.selector {
            let range = TextRange::new(at.selector.start() + TextSize::of('#'), at.selector.end());
            found.push(Mention::new(Kind::Node, id, range));
        }
    }
    for token in document.tokens().filter(|token| token.kind() != SyntaxKind::Comment) {
        if token.text().contains("${") {
            found.extend(in_template(token.text(), token.text_range().start()));
        }
    }
    found.retain(|mention| !mention.name.is_empty());
    found.sort_by_key(|mention| mention.range.start());
    found
}

pub fn undeclared_nodes(document: &Document) -> Vec<Mention> {
    let mut found = in_workflow(document);
    found.retain(|mention| mention.kind == Kind::Node && document.node(&mention.name).is_none());
    found
}

/// The `${...}` references of a text that starts at `start`.
pub fn in_template(text: &str, start: TextSize) -> Vec<Mention> {
    let template = Template::parse(text);
    let braced = template.references().iter().filter(|it| it.namespace != Namespace::Bare);
    let names = braced.map(|it| &text[it.range.start + "${".len()..it.range.end - "}".len()]);
    let locate = |part: &str| text_range(offsets(text, part)) + start;
    names.filter(|name| !name.contains('\n')).flat_map(|name| in_key(name, locate)).collect()
}

/// A key such as `ctx.node.Build.log`, which names both a node and a key.
pub fn in_key(written: &str, locate: impl Fn(&str) -> TextRange) -> Vec<Mention> {
    let key =
        ["ctx.", "context."].iter().find_map(|it| written.strip_prefix(it)).unwrap_or(written);
    let mention = |kind, name| Mention::new(kind, name, locate(name));
    if let Some((id, key)) = key.strip_prefix("node.").and_then(|rest| rest.split_once('.')) {
        return vec![mention(Kind::Node, id), mention(Kind::Key, key)];
    }
    let prefixes = [
        ("response.", Kind::Node),
        ("inputs.", Kind::Input),
        ("params.", Kind::Var),
        ("graph.params.", Kind::Var),
    ];
    let named = prefixes.iter().find_map(|&(prefix, kind)| Some((kind, key.strip_prefix(prefix)?)));
    let (kind, name) = named.unwrap_or((Kind::Key, key));
    vec![mention(kind, name)]
}

fn in_condition(text: &str, locate: impl Fn(&str) -> TextRange) -> Vec<Mention> {
    let variables = condition::terms(text).into_iter().flat_map(|term| term.variable);
    variables.flat_map(|variable| in_key(variable.trim_matches(['"', '\'']), &locate)).collect()
}

fn in_fields(scope: Scope, values: &Fields, spans: &BodySpans) -> Vec<Mention> {
    let mut found = Vec::new();
    for at in &spans.fields {
        let text = values.text(at.key);
        let locate = |part: &str| at.text.range(offsets(text, part));
        let ty = fields::of(scope).find(|field| field.key == at.key).map(|field| field.ty);
        match (at.key, ty) {
            (_, Some(Type::NodeId)) => found.push(Mention::new(Kind::Node, text, locate(text))),
            (_, Some(Type::Condition)) => found.extend(in_condition(text, locate)),
            (Key::QuestionsKey, _) => found.extend(in_key(text, locate)),
            (Key::AnswersKey, _) => {
                found.push(Mention::new(Kind::Key, text, locate(text)).declared())
            }
            (Key::Reads | Key::Writes, _) => {
                for (key, item) in values.list(at.key).iter().zip(&at.items) {
                    let locate = |part: &str| text_range(offsets(key, part)) + item.key.start();
                    found.extend(in_key(key, locate).into_iter().map(|mention| Mention {
                        declares: at.key == Key::Writes && mention.kind == Kind::Key,
                        ..mention
                    }));
                }
            }
            _ => {}
        }
    }
    found
}

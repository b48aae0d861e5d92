//! From a workflow to a DOT graph that [`super::migrate`] reads back.

use std::borrow::Cow;
use std::collections::BTreeMap;

use dip_syntax::NodeKind;
use dip_syntax::fields::{Key, Scope, Type};
use dip_syntax::summary::{Edge, Fields, Node, Summary, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{DIALECT, EXIT_SHAPE, KINDS, START_SHAPE, condition, stylesheet};
use crate::source::{spelt, value_text};

#[derive(Default)]
pub struct Options<'o> {
    pub left_to_right: bool,
    /// Include prompts and commands.
    pub prompts: bool,
    /// The nodes that a run visited, in order, to be marked.
    pub path: &'o [String],
}

pub fn export(summary: &Summary, options: &Options) -> String {
    let mut out = format!("digraph {} {{\n", id(&summary.name));
    out += &format!("  graph{};\n", graph(summary, options));
    out += "  node [fontname=\"Helvetica\"];\n  edge [fontname=\"Helvetica\"];\n\n";
    let mut steps = FxHashMap::<&str, Vec<String>>::default();
    for (step, name) in options.path.iter().enumerate() {
        steps.entry(name).or_default().push((step + 1).to_string());
    }
    for each in &summary.nodes {
        let mut attributes = node(summary, each, options);
        if let Some(steps) = steps.get(&*each.id) {
            let label = each.fields.some(Key::Label).unwrap_or(&each.id);
            attributes.set("label", format!("[{}] {label}", steps.join(",")));
            attributes.set("style", "bold,filled");
            attributes.set("fillcolor", "#e0f0ff");
        }
        out += &format!("  {}{attributes};\n", id(&each.id));
    }
    out.push('\n');

    let plain = summary.edges.iter().filter(|edge| edge.is_plain());
    let mut drawn: FxHashSet<_> = plain.map(|edge| (&*edge.from, &*edge.to)).collect();
    let written = summary.edges.iter().map(|each| (&*each.from, &*each.to, edge(each)));
    let implied = summary.fan_edges().filter(|&ends| drawn.insert(ends));
    for (from, to, attributes) in written.chain(implied.map(|it| (it.0, it.1, <_>::default()))) {
        out += &format!("  {} -> {}{attributes};\n", id(from), id(to));
    }
    out + "}\n"
}

fn graph(summary: &Summary, options: &Options) -> Attributes {
    let mut header = summary.header.clone();
    // Shapes mark the two ends, unless one node is both.
    if header.remove(Key::Start).as_ref() != header.get(Key::Exit) {
        header.remove(Key::Exit);
    }
    let mut attributes = Attributes::default();
    attributes.set(DIALECT.0, DIALECT.1);
    attributes.set("rankdir", if options.left_to_right { "LR" } else { "TB" });
    attributes.fields("", Scope::Workflow, &header, true);
    attributes.fields("", Scope::Defaults, &summary.defaults, true);
    for input in &summary.inputs {
        attributes.set(format!("inputs.{}", input.name), &input.ty);
        attributes.fields(&format!("inputs.{}:", input.name), Scope::Input, &input.fields, true);
    }
    summary.vars.iter().for_each(|var| attributes.set(format!("params.{}", var.key), &var.value));
    summary.otherwise.iter().for_each(|target| attributes.set("else", target));
    if !summary.stylesheet.is_empty() {
        attributes.set("model_stylesheet", stylesheet::write(&summary.stylesheet));
    }
    attributes
}

fn node(summary: &Summary, node: &Node, options: &Options) -> Attributes {
    let mut attributes = Attributes::default();
    let (_, shape, ty) = KINDS.into_iter().find(|it| it.0 == node.kind).unwrap_or(KINDS[0]);
    let ends = [(Key::Start, START_SHAPE), (Key::Exit, EXIT_SHAPE)];
    let end = ends.into_iter().find(|(end, _)| summary.header.text(*end) == node.id);
    attributes.set("shape", end.map_or(shape, |(_, shape)| shape));
    if end.is_some() && node.kind != NodeKind::Agent {
        attributes.set("type", ty);
    }
    if !node.members.is_empty() {
        let list = if node.kind == NodeKind::Parallel { "targets" } else { "sources" };
        attributes.set(list, node.members.join(","));
    }
    for (index, branch) in node.branches.iter().enumerate() {
        attributes.fields(&format!("branch.{index}."), Scope::Branch, branch, true);
    }
    attributes.fields("", Scope::Node(node.kind), &node.fields, options.prompts);
    if node.fields.is_set(Key::GoalGate) {
        attributes.set("style", "filled");
        attributes.set("fillcolor", "#ffcccc");
    }
    attributes
}

fn edge(edge: &Edge) -> Attributes {
    let guard = edge.guard.as_deref().filter(|guard| !guard.is_empty()).map(condition::to_dot);
    let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let flag = |is_set: bool, text: &str| is_set.then(|| text.to_owned());
    let mut attributes = Attributes::default();
    for (name, value) in [
        ("label", text(&edge.label).or(guard.clone())),
        ("condition", guard),
        ("choice", text(&edge.choice)),
        ("weight", flag(edge.weight != 0, &edge.weight.to_string())),
        ("override", flag(edge.is_override, "true")),
        ("restart", flag(edge.is_loop, "true")),
        ("style", flag(edge.is_loop, "dashed")),
    ] {
        value.into_iter().for_each(|value| attributes.set(name, value));
    }
    attributes
}

/// Each value with its position, since the order of inputs matters.
#[derive(Default)]
struct Attributes(BTreeMap<String, (usize, String)>);

impl Attributes {
    fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        let position = self.0.len();
        self.0.entry(name.into()).or_insert((position, String::new())).1 = value.into();
    }

    fn fields(&mut self, prefix: &str, scope: Scope, fields: &Fields, with_prose: bool) {
        for (field, value) in spelt(scope, 1, fields) {
            let name = if field.key == Key::Command { "tool_command" } else { field.name };
            match value {
                _ if field.ty == Type::Prose && !with_prose => {}
                Value::Map(entries) => {
                    entries.iter().for_each(|it| self.set(format!("{name}.{}", it.key), &it.value));
                }
                _ => self.set(format!("{prefix}{name}"), value_text(field, value)),
            }
        }
    }
}

impl std::fmt::Display for Attributes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut sorted: Vec<_> = self.0.iter().collect();
        sorted.sort_by_key(|(_, (position, _))| *position);
        let pair = |(name, (_, value)): &(&String, &(_, String))| {
            format!("{}={}", id(name), string(value))
        };
        match sorted.is_empty() {
            true => Ok(()),
            false => write!(f, " [{}]", sorted.iter().map(pair).collect::<Vec<_>>().join(", ")),
        }
    }
}

fn id(name: &str) -> Cow<'_, str> {
    const KEYWORDS: [&str; 6] = ["node", "edge", "graph", "digraph", "subgraph", "strict"];
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(name));
    if is_plain { name.into() } else { string(name).into() }
}

fn string(text: &str) -> String {
    // Graphviz reads at most 16 KiB between two backslashes.
    const LONGEST_RUN: usize = 4000;
    let (mut out, mut run) = ("\"".to_owned(), 0);
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out += "\\n",
            _ if c.is_control() && c != '\t' => out.push(char::REPLACEMENT_CHARACTER),
            _ if run == LONGEST_RUN => out.extend(['\\', '\n', c]),
            _ => out.push(c),
        }
        run = if matches!(c, '"' | '\\' | '\n') || run == LONGEST_RUN { 0 } else { run + 1 };
    }
    out + "\""
}

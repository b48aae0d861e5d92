//! Compares two workflows in everything that bears on a run.

use std::collections::BTreeMap;

use dip_syntax::NodeKind;
use dip_syntax::fields::{Key, Scope, Type};
use dip_syntax::quoted;
use dip_syntax::summary::{Edge, Fields, Node, Summary, Value};
use serde::Serialize;

use crate::dot::condition;
use crate::source::{spelt, value_text};

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Difference {
    pub kind: &'static str,
    pub message: String,
    /// Where it is in each workflow. Empty in one that lacks it.
    pub path_a: String,
    pub path_b: String,
}

/// Spelling, the order of declarations and the layout of text make no difference.
pub fn differences(dot: &Summary, dip: &Summary) -> Vec<Difference> {
    let mut found = Differences::default();
    found.settings(&workflow_settings(dot), &workflow_settings(dip), None);
    for (id, sides) in paired(&nodes(dot), &nodes(dip)) {
        let (path, name) = (format!("node:{id}"), format!("node {}", quoted(id)));
        match sides {
            (Some(a), Some(b)) if a.kind != b.kind => {
                let message =
                    format!("{name} is {}", versus(Some(a.kind.word()), Some(b.kind.word())));
                found.in_both("kind_mismatch", message, path);
            }
            (Some(a), Some(b)) => found.settings(&node_settings(a), &node_settings(b), Some(id)),
            (a, _) => found.in_one(["node_missing", "node_extra"], a.is_some(), &name, path),
        }
    }
    for (from, (a, b)) in paired(&edges(dot), &edges(dip)) {
        found.edges(from, a.map_or(&[], Vec::as_slice), b.map_or(&[], Vec::as_slice));
    }
    found.0
}

type Settings = BTreeMap<String, String>;

#[derive(Default)]
struct Differences(Vec<Difference>);

impl Differences {
    fn in_both(&mut self, kind: &'static str, message: String, path: String) {
        self.0.push(Difference { kind, message, path_a: path.clone(), path_b: path });
    }

    fn in_one(
        &mut self,
        [missing, extra]: [&'static str; 2],
        in_dot: bool,
        what: &str,
        path: String,
    ) {
        let (kind, file, path_a, path_b) = match in_dot {
            true => (missing, "DOT", path, String::new()),
            false => (extra, ".dip", String::new(), path),
        };
        let message = format!("{what} is only in the {file} file");
        self.0.push(Difference { kind, message, path_a, path_b });
    }

    fn settings(&mut self, a: &Settings, b: &Settings, node: Option<&str>) {
        for (name, (a, b)) in paired(a, b).into_iter().filter(|(_, (a, b))| a != b) {
            let values = versus(a.map(String::as_str), b.map(String::as_str));
            let kind = match (node, name.as_str()) {
                (Some(_), _) => "config_mismatch",
                (None, "start") => "start_mismatch",
                (None, "exit") => "exit_mismatch",
                (None, _) => "defaults_mismatch",
            };
            let owner = node.map(|id| format!(" of node {}", quoted(id))).unwrap_or_default();
            let path = node.map_or(name.clone(), |id| format!("node:{id}.{name}"));
            self.in_both(kind, format!("{}{owner} is {values}", quoted(name)), path);
        }
    }

    fn edges(&mut self, from: &str, a: &[Arrow], b: &[Arrow]) {
        let before = self.0.len();
        for (own, other, in_dot) in [(a, b, true), (b, a, false)] {
            let other: std::collections::BTreeSet<_> = other.iter().collect();
            for Arrow { text, .. } in own.iter().filter(|arrow| !other.contains(arrow)) {
                let name = format!("edge {}", quoted(text));
                self.in_one(["edge_missing", "edge_extra"], in_dot, &name, format!("edge:{text}"));
            }
        }
        // The first true guard wins.
        let guarded = |arrow: &&Arrow| arrow.is_guarded;
        if self.0.len() == before && a.iter().filter(guarded).ne(b.iter().filter(guarded)) {
            let message = format!("the guards after {} are tried in another order", quoted(from));
            self.in_both("edge_order", message, format!("node:{from}"));
        }
    }
}

fn versus(a: Option<&str>, b: Option<&str>) -> String {
    // Two long texts are shown from just before they part.
    let same =
        a.zip(b).map_or(0, |(a, b)| a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count());
    let shown = |text: Option<&str>| match text {
        None => "unset".to_owned(),
        Some(text) if same < 60 => quoted(text),
        Some(text) => {
            quoted(&['…'].into_iter().chain(text.chars().skip(same - 20)).collect::<String>())
        }
    };
    format!("{} in the DOT file, and {} in the .dip file", shown(a), shown(b))
}

fn paired<'m, K: Ord, V>(
    a: &'m BTreeMap<K, V>,
    b: &'m BTreeMap<K, V>,
) -> BTreeMap<&'m K, (Option<&'m V>, Option<&'m V>)> {
    a.keys().chain(b.keys()).map(|key| (key, (a.get(key), b.get(key)))).collect()
}

fn nodes(summary: &Summary) -> BTreeMap<&str, &Node> {
    summary.nodes.iter().rev().map(|node| (node.id.as_str(), node)).collect()
}

fn workflow_settings(summary: &Summary) -> Settings {
    let mut all = settings("", Scope::Workflow, &summary.header);
    all.extend(settings("defaults.", Scope::Defaults, &summary.defaults));
    all.extend(summary.vars.iter().map(|var| (format!("vars.{}", var.key), words(&var.value))));
    all.extend(summary.otherwise.iter().map(|target| ("else".to_owned(), target.clone())));
    for input in &summary.inputs {
        all.insert(format!("inputs.{}", input.name), input.ty.clone());
        all.extend(settings(&format!("inputs.{}.", input.name), Scope::Input, &input.fields));
    }
    for rule in &summary.stylesheet {
        let name = |key| format!("stylesheet {} {key}", rule.selector);
        all.extend(rule.properties.iter().map(|it| (name(&it.key), it.value.clone())));
    }
    all
}

fn node_settings(node: &Node) -> Settings {
    let mut all = settings("", Scope::Node(node.kind), &node.fields);
    all.retain(|name, value| name != "label" || *value != node.id);
    for (target, branch) in node.members.iter().zip(&node.branches) {
        all.extend(settings(&format!("branch.{target}."), Scope::Branch, branch));
    }
    let mut members = node.members.clone();
    members.sort();
    let list = if node.kind == NodeKind::Parallel { "targets" } else { "sources" };
    all.insert(list.to_owned(), members.join(", "));
    all
}

fn settings(prefix: &str, scope: Scope, fields: &Fields) -> Settings {
    // On a node, these two overrule a default even when they are zero or false.
    let overrules =
        |key| scope != Scope::Defaults && matches!(key, Key::MaxRetries | Key::CacheTools);
    let mut all = Settings::new();
    for (field, value) in spelt(scope, 1, fields) {
        let (name, text) = (format!("{prefix}{}", field.name), value_text(field, value));
        match value {
            _ if !fields.is_set(field.key) && !overrules(field.key) => {}
            Value::Map(map) => {
                all.extend(map.iter().map(|it| (format!("{name}.{}", it.key), it.value.clone())))
            }
            _ if field.ty == Type::Condition => drop(all.insert(name, plain_condition(&text))),
            // A script's line breaks and indentation are part of what it does.
            _ if field.key == Key::Command => drop(all.insert(name, lines(&text))),
            _ => drop(all.insert(name, words(&text))),
        }
    }
    all
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn lines(text: &str) -> String {
    text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

fn plain_condition(text: &str) -> String {
    condition::to_dippin(text).unwrap_or_else(|_| text.to_owned())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Arrow {
    text: String,
    is_guarded: bool,
}

/// Written and implied, by source.
fn edges(summary: &Summary) -> BTreeMap<String, Vec<Arrow>> {
    let implied =
        |(from, to): (&str, &str)| Edge { from: from.into(), to: to.into(), ..Edge::default() };
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for mut edge in summary.edges.iter().cloned().chain(summary.fan_edges().map(implied)) {
        // A run finds its loops without the mark.
        edge.is_loop = false;
        edge.guard = edge.guard.as_deref().filter(|it| !it.is_empty()).map(plain_condition);
        let arrow =
            Arrow { text: crate::source::edge_text(&edge), is_guarded: edge.guard.is_some() };
        all.entry(edge.from).or_default().push(arrow);
    }
    all
}

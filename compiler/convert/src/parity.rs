//! Whether a migration is faithful: two workflows compared in everything that bears on a run.

use dip_syntax::fields::{self, Key, Scope, Type};
use dip_syntax::quoted;
use dip_syntax::summary::{Change, Fields, Summary, Value, compare};
use serde::Serialize;

use crate::dot::condition;
use crate::source::value_text;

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
    let [dot, dip] = [dot, dip].map(normalised);
    let (changes, mut found) = (compare(&dot, &dip), Vec::new());
    let in_both = |kind, message, path: String| Difference {
        kind,
        message,
        path_a: path.clone(),
        path_b: path,
    };
    for change @ Change { field, .. } in &changes.workflow {
        let kind = match field.as_str() {
            "start" => "start_mismatch",
            "exit" => "exit_mismatch",
            _ => "defaults_mismatch",
        };
        found.push(in_both(
            kind,
            format!("{} is {}", quoted(field), versus(change)),
            field.clone(),
        ));
    }
    for (id, changes) in &changes.nodes_modified {
        let (name, path) = (quoted(id), format!("node:{id}"));
        if let Some(change) = changes.iter().find(|change| change.field == "kind") {
            found.push(in_both(
                "kind_mismatch",
                format!("node {name} is {}", versus(change)),
                path,
            ));
            continue;
        }
        found.extend(changes.iter().map(|change| match change.field.as_str() {
            "guard_order" => {
                let message = format!("the guards after {name} are tried in another order");
                in_both("edge_order", message, path.clone())
            }
            field => {
                let message = format!("{} of node {name} is {}", quoted(field), versus(change));
                in_both("config_mismatch", message, format!("{path}.{field}"))
            }
        }));
    }
    found.extend(changes.nodes_removed.iter().map(|id| in_one("node_missing", id)));
    found.extend(changes.nodes_added.iter().map(|id| in_one("node_extra", id)));
    found.extend(changes.edges_removed.iter().map(|it| in_one("edge_missing", &it.to_string())));
    found.extend(changes.edges_added.iter().map(|it| in_one("edge_extra", &it.to_string())));
    found
}

/// `kind` says what it is, and whether the .dip file is missing it or has it extra.
fn in_one(kind: &'static str, name: &str) -> Difference {
    let (what, side) = kind.split_once('_').unwrap_or_default();
    let (file, path_a, path_b) = match side {
        "missing" => ("DOT", format!("{what}:{name}"), String::new()),
        _ => (".dip", String::new(), format!("{what}:{name}")),
    };
    let message = format!("{what} {} is only in the {file} file", quoted(name));
    Difference { kind, message, path_a, path_b }
}

fn versus(Change { old_value: a, new_value: b, .. }: &Change) -> String {
    // Two long texts are shown from just before they part.
    let same = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let shown = |text: &str| match text {
        "" => "unset".to_owned(),
        _ if same < 60 => quoted(text),
        _ => quoted(&['…'].into_iter().chain(text.chars().skip(same - 20)).collect::<String>()),
    };
    format!("{} in the DOT file, and {} in the .dip file", shown(a), shown(b))
}

/// With one spelling for whatever DOT and Dippin may spell differently.
fn normalised(summary: &Summary) -> Summary {
    let mut summary = Summary { name: String::new(), ..summary.clone() };
    normalise(Scope::Workflow, &mut summary.header);
    normalise(Scope::Defaults, &mut summary.defaults);
    summary.inputs.iter_mut().for_each(|input| normalise(Scope::Input, &mut input.fields));
    summary.vars.iter_mut().for_each(|var| var.value = words(&var.value));
    for node in &mut summary.nodes {
        normalise(Scope::Node(node.kind), &mut node.fields);
        if node.fields.text(Key::Label) == node.id {
            node.fields.remove(Key::Label);
        }
        node.branches.resize(node.members.len(), Fields::default());
        node.branches.iter_mut().for_each(|branch| normalise(Scope::Branch, branch));
        let mut members: Vec<_> = node.members.drain(..).zip(node.branches.drain(..)).collect();
        members.sort_by(|a, b| a.0.cmp(&b.0));
        (node.members, node.branches) = members.into_iter().unzip();
    }
    for edge in &mut summary.edges {
        // A run finds its loops without the mark.
        edge.is_loop = false;
        edge.guard = edge.guard.as_deref().filter(|it| !it.is_empty()).map(plain_condition);
    }
    summary
}

fn normalise(scope: Scope, fields: &mut Fields) {
    let written = std::mem::take(fields);
    // On a node, these two overrule a default even when they are zero or false.
    let overrules =
        |key| scope != Scope::Defaults && matches!(key, Key::MaxRetries | Key::CacheTools);
    for (key, value) in written.iter().filter(|&(key, _)| written.is_set(key) || overrules(key)) {
        let Some(field) = fields::spelling(scope, key, 1) else { continue };
        let value = match value {
            Value::Text(text) if field.ty == Type::Condition => Value::Text(plain_condition(text)),
            // A script's line breaks and indentation are part of what it does.
            Value::Text(text) if key == Key::Command => Value::Text(lines(text)),
            Value::Map(_) => value.clone(),
            _ => Value::Text(words(&value_text(field, value))),
        };
        fields.set(key, value);
    }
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

//! What differs between two workflows, whatever their layout and comments. `dip diff`, a resume and
//! the check of a migration all ask here.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Edge, Fields, Node, Summary, Value};
use crate::NodeKind;
use crate::fields::{self, Scope, Type};

/// Nodes are in declared order.
#[derive(Debug)]
pub struct Changes<'s> {
    /// Everything outside nodes and edges, such as `defaults.model`.
    pub workflow: Vec<Change>,
    pub nodes_added: Vec<&'s str>,
    pub nodes_removed: Vec<&'s str>,
    /// A node's `guard_order` changes when the edges that it keeps are tried in another order.
    pub nodes_modified: Vec<(&'s str, Vec<Change>)>,
    pub edges_added: Vec<&'s Edge>,
    pub edges_removed: Vec<&'s Edge>,
}

/// A value that is not set is empty.
#[derive(Debug, serde::Serialize)]
pub struct Change {
    pub field: String,
    pub old_value: String,
    pub new_value: String,
}

/// A field such as `prompt_file` counts as the one that it fills, so give it the file's content.
pub fn compare<'s>(old: &'s Summary, new: &'s Summary) -> Changes<'s> {
    let (old_edges, new_edges) = (edges(old), edges(new));
    let kept = &old_edges & &new_edges;
    let [before, after] = [old, new].map(|summary| settings_by_node(summary, &kept));
    let only_in = |summary: &'s Summary, other: &BTreeMap<&str, Settings>| {
        summary.nodes.iter().map(|node| &*node.id).filter(|id| !other.contains_key(id)).collect()
    };
    let modified = new.nodes.iter().filter_map(|Node { id, .. }| {
        let changes = changes(before.get(&**id)?, &after[&**id]);
        (!changes.is_empty()).then_some((&**id, changes))
    });
    Changes {
        workflow: changes(&workflow_settings(old), &workflow_settings(new)),
        nodes_added: only_in(new, &before),
        nodes_removed: only_in(old, &after),
        nodes_modified: modified.collect(),
        edges_added: new_edges.difference(&kept).copied().collect(),
        edges_removed: old_edges.difference(&kept).copied().collect(),
    }
}

/// Values by their dotted names.
type Settings = BTreeMap<String, String>;

fn changes(old: &Settings, new: &Settings) -> Vec<Change> {
    let value = |side: &Settings, field| side.get(field).cloned().unwrap_or_default();
    let fields: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let all = fields.into_iter().map(|field| Change {
        field: field.clone(),
        old_value: value(old, field),
        new_value: value(new, field),
    });
    all.filter(|change| change.old_value != change.new_value).collect()
}

fn workflow_settings(summary: &Summary) -> Settings {
    let mut all = settings("", Scope::Workflow, &summary.header);
    all.extend(settings("defaults.", Scope::Defaults, &summary.defaults));
    for input in &summary.inputs {
        let name = format!("inputs.{}", input.name);
        all.extend(settings(&format!("{name}."), Scope::Input, &input.fields));
        all.insert(name, input.ty.clone());
    }
    all.extend(summary.vars.iter().map(|var| (format!("vars.{}", var.key), var.value.clone())));
    let rules = summary.stylesheet.iter().flat_map(|rule| {
        let lines =
            rule.properties.iter().map(|it| format!("{} {}: {}", rule.selector, it.key, it.value));
        lines.collect::<BTreeSet<_>>()
    });
    all.insert("stylesheet".into(), rules.collect::<Vec<_>>().join("\n"));
    all.insert("name".into(), summary.name.clone());
    all.insert("else".into(), summary.otherwise.clone().unwrap_or_default());
    all
}

/// Of two nodes with one id, the first counts.
fn settings_by_node<'s>(
    summary: &'s Summary,
    kept: &BTreeSet<&Edge>,
) -> BTreeMap<&'s str, Settings> {
    // The first true guard wins, so moving one changes the route.
    let mut guards = BTreeMap::<&str, Vec<String>>::new();
    for edge in summary.edges.iter().filter(|edge| kept.contains(edge)) {
        let guard = edge.guard.as_ref().map(|guard| format!("{} when {guard}", edge.to));
        guards.entry(&edge.from).or_default().extend(guard);
    }
    let of_node = |node: &'s Node| {
        let mut all = settings("", Scope::Node(node.kind), &node.fields);
        for (target, fields) in node.members.iter().zip(&node.branches) {
            all.extend(settings(&format!("branch.{target}."), Scope::Branch, fields));
        }
        let members = if node.kind == NodeKind::FanIn { "sources" } else { "targets" };
        all.insert(members.into(), node.members.join(", "));
        all.insert("kind".into(), node.kind.to_string());
        all.extend(guards.get(&*node.id).map(|it| ("guard_order".into(), it.join("\n"))));
        (&*node.id, all)
    };
    summary.nodes.iter().rev().map(of_node).collect()
}

fn settings(prefix: &str, scope: Scope, fields: &Fields) -> Settings {
    let mut all = Settings::new();
    for (key, value) in fields.iter() {
        let Some(field) = fields::spelling(scope, key, 1) else { continue };
        let name = format!("{prefix}{}", field.name.trim_end_matches("_file"));
        let text = match value {
            Value::Text(text) => text.clone(),
            Value::Int(nanoseconds @ 0..) if field.ty == Type::Duration => {
                format!("{:?}", Duration::from_nanos(nanoseconds.unsigned_abs()))
            }
            Value::Int(number) => number.to_string(),
            Value::Float(number) => number.to_string(),
            Value::Bool(flag) => flag.to_string(),
            Value::List(items) => items.join(", "),
            Value::Map(entries) => {
                all.extend(
                    entries.iter().map(|it| (format!("{name}.{}", it.key), it.value.clone())),
                );
                continue;
            }
        };
        all.extend((field.ty != Type::Stylesheet).then_some((name, text)));
    }
    all
}

/// The written edges, less those that only repeat an implied one.
fn edges(summary: &Summary) -> BTreeSet<&Edge> {
    let redundant = summary.redundant_edges();
    let meant =
        summary.edges.iter().enumerate().filter(|(at, _)| redundant.binary_search(at).is_err());
    meant.map(|(_, edge)| edge).collect()
}

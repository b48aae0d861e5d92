//! What differs between two workflows, whatever their layout and comments.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use dip_syntax::NodeKind;
use dip_syntax::fields::{self, Scope, Type};
use dip_syntax::summary::{self, BodySpans, Fields, Value};
use serde::Serialize;

use super::{Dollars, Subject};
use crate::includes::DIRECTIVES;
use crate::{Document, NodeView};

#[derive(Debug, Serialize)]
pub struct Report {
    pub nodes_added: Vec<String>,
    pub nodes_removed: Vec<String>,
    pub nodes_modified: Vec<Modified>,
    pub edges_added: Vec<Edge>,
    pub edges_removed: Vec<Edge>,
    pub cost_delta: CostDelta,
    /// Everything outside nodes and edges, such as `defaults.model`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workflow_changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Modified {
    pub node_id: String,
    pub changes: Vec<Change>,
}

/// A value that is not set is empty.
#[derive(Debug, Serialize)]
pub struct Change {
    pub field: String,
    pub old_value: String,
    pub new_value: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    /// The rest of it, such as `loop`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct CostDelta {
    pub old_cost: Dollars,
    pub new_cost: Dollars,
    pub delta: Dollars,
}

pub fn of(old: &Subject, new: &Subject) -> Report {
    let (old_cost, new_cost) = (old.cost().total, new.cost().total);
    let (old, new) = (&old.document, &new.document);
    let (old_edges, new_edges) = (edges(old), edges(new));
    let kept = &old_edges & &new_edges;
    let only_in = |one: &Document, other: &Document| {
        one.nodes().filter(|node| other.find(&node.id).is_none()).map(|it| it.id.clone()).collect()
    };
    let modified = new.nodes().filter_map(|node| {
        let before = node_settings(old, old.find(&node.id)?, &kept);
        let changes = changes(before, node_settings(new, node, &kept));
        (!changes.is_empty()).then(|| Modified { node_id: node.id.clone(), changes })
    });
    Report {
        nodes_added: only_in(new, old),
        nodes_removed: only_in(old, new),
        nodes_modified: modified.collect(),
        edges_added: new_edges.difference(&kept).cloned().collect(),
        edges_removed: old_edges.difference(&kept).cloned().collect(),
        cost_delta: CostDelta { old_cost, new_cost, delta: new_cost - old_cost },
        workflow_changes: changes(workflow_settings(old), workflow_settings(new)),
    }
}

/// Values by their dotted names.
type Settings = BTreeMap<String, String>;

fn changes(old: Settings, new: Settings) -> Vec<Change> {
    let value = |side: &Settings, field| side.get(field).cloned().unwrap_or_default();
    let fields: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let all = fields.into_iter().map(|field| Change {
        field: field.clone(),
        old_value: value(&old, field),
        new_value: value(&new, field),
    });
    all.filter(|change| change.old_value != change.new_value).collect()
}

fn workflow_settings(document: &Document) -> Settings {
    let (summary, spans) = (document.summary, document.spans);
    let mut settings = body(document, "", Scope::Workflow, &summary.header, &spans.workflow);
    settings.extend(body(
        document,
        "defaults.",
        Scope::Defaults,
        &summary.defaults,
        &spans.defaults,
    ));
    for (input, spans) in summary.inputs.iter().zip(&spans.inputs) {
        let name = format!("inputs.{}", input.name);
        settings.extend(body(document, &format!("{name}."), Scope::Input, &input.fields, spans));
        settings.insert(name, input.ty.clone());
    }
    settings
        .extend(summary.vars.iter().map(|var| (format!("vars.{}", var.key), var.value.clone())));
    let rules = summary.stylesheet.iter().flat_map(|rule| {
        let lines =
            rule.properties.iter().map(|it| format!("{} {}: {}", rule.selector, it.key, it.value));
        lines.collect::<BTreeSet<_>>()
    });
    settings.insert("stylesheet".into(), rules.collect::<Vec<_>>().join("\n"));
    settings.insert("name".into(), summary.name.clone());
    settings.insert("else".into(), summary.otherwise.clone().unwrap_or_default());
    settings
}

fn node_settings<'db>(
    document: &Document<'db>,
    node: NodeView<'db>,
    kept: &BTreeSet<Edge>,
) -> Settings {
    let mut settings =
        body(document, "", Scope::Node(node.kind), &node.node.fields, &node.spans.body);
    for ((target, fields), spans) in
        node.members.iter().zip(&node.node.branches).zip(&node.spans.branches)
    {
        settings.extend(body(document, &format!("branch.{target}."), Scope::Branch, fields, spans));
    }
    let members = if node.kind == NodeKind::FanIn { "sources" } else { "targets" };
    settings.insert(members.into(), node.members.join(", "));
    settings.insert("kind".into(), node.kind.to_string());

    // The first true guard wins, so moving one changes the route.
    let guards = document.edges_from(node).filter(|it| kept.contains(&edge(it.edge)));
    let guards =
        guards.filter_map(|it| Some(format!("{} when {}", it.to, it.edge.guard.as_ref()?)));
    settings.insert("guard_order".into(), guards.collect::<Vec<_>>().join("\n"));
    settings
}

fn body<'db>(
    document: &Document<'db>,
    prefix: &str,
    scope: Scope,
    fields: &'db Fields,
    spans: &'db BodySpans,
) -> Settings {
    let mut settings = Settings::new();
    for (key, value) in fields.iter() {
        let Some(field) = fields::spelling(scope, key, 1) else { continue };
        let name = format!("{prefix}{}", field.name);
        let text = match value {
            // An included file is compared by its content, under the name of the field that it fills.
            Value::Text(_) if DIRECTIVES.contains(&key) => {
                let content =
                    document.passage(fields, spans, key).map(|it| it.text.trim_end().to_owned());
                settings.extend(content.map(|it| (name.trim_end_matches("_file").to_owned(), it)));
                continue;
            }
            Value::Text(text) => text.clone(),
            Value::Int(nanoseconds @ 0..) if field.ty == Type::Duration => {
                format!("{:?}", Duration::from_nanos(nanoseconds.unsigned_abs()))
            }
            Value::Int(number) => number.to_string(),
            Value::Float(number) => number.to_string(),
            Value::Bool(flag) => flag.to_string(),
            Value::List(items) => items.join(", "),
            Value::Map(entries) => {
                settings.extend(
                    entries.iter().map(|it| (format!("{name}.{}", it.key), it.value.clone())),
                );
                continue;
            }
        };
        settings.insert(name, text);
    }
    settings
}

/// The written edges, less those that only repeat an implied one.
fn edges(document: &Document) -> BTreeSet<Edge> {
    let redundant = document.summary.redundant_edges();
    let meant = document.edges().filter(|it| redundant.binary_search(&it.index).is_err());
    meant.map(|it| edge(it.edge)).collect()
}

fn edge(written: &summary::Edge) -> Edge {
    let text = |key, text: &str| {
        (!text.is_empty()).then(|| format!("{key}: {}", dip_syntax::value::word(text)))
    };
    let attributes = [
        text("label", &written.label),
        text("choice", &written.choice),
        (written.weight != 0).then(|| format!("weight: {}", written.weight)),
        written.is_loop.then(|| "loop".to_owned()),
        written.is_override.then(|| "override: true".to_owned()),
    ];
    let attributes = attributes.into_iter().flatten().collect();
    Edge {
        from: written.from.clone(),
        to: written.to.clone(),
        condition: written.guard.clone(),
        attributes,
    }
}

impl Report {
    pub fn is_empty(&self) -> bool {
        self.nodes_added.is_empty()
            && self.nodes_removed.is_empty()
            && self.nodes_modified.is_empty()
            && self.edges_added.is_empty()
            && self.edges_removed.is_empty()
            && self.workflow_changes.is_empty()
    }
}

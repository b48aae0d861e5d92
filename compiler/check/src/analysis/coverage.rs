//! Whether each thing that a tool prints has an edge, and each node a way in and a way out.

use dip_ir::Condition;
use dip_ir::keys::{OUTCOME, TOOL_MARKER, TOOL_ROUTE, TOOL_STDOUT};
use dip_syntax::NodeKind;
use dip_syntax::fields::Key;
use regex::Regex;
use serde::Serialize;

use super::{OfNode, by_node};
use crate::{Document, NodeView};

#[derive(Debug, Serialize)]
pub struct Report {
    /// The tools, in declared order.
    #[serde(serialize_with = "by_node")]
    pub nodes: Vec<Tool>,
    pub reachability: Reachability,
    pub termination: Termination,
}

#[derive(Debug, Serialize)]
pub struct Tool {
    pub node_id: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declared_outputs: Vec<String>,
    /// Read from the command, if none are declared.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extracted_outputs: Vec<String>,
    /// The values that its guards compare with.
    pub edge_conditions: Vec<String>,
    /// The outputs for which no guard is written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing_edges: Vec<String>,
    pub has_fallback: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    NoConditions,
    /// It has guards, and nothing says what it prints.
    Unknown,
    Covered,
    Partial,
}

#[derive(Debug, Serialize)]
pub struct Reachability {
    pub total_nodes: usize,
    pub reachable_nodes: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreachable_nodes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Termination {
    pub all_paths_terminate: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sink_nodes: Vec<String>,
}

pub fn of(document: &Document) -> Report {
    let total_nodes = document.summary.nodes.len();
    let reachable = document.reachable(document.shape.start);
    let unreachable = document.nodes().filter(|node| !reachable[node.index]);
    let unreachable_nodes: Vec<_> = unreachable.map(|node| node.id.clone()).collect();
    let sink_nodes: Vec<_> = dead_ends(document).map(|node| node.id.clone()).collect();
    let reachable_nodes = total_nodes - unreachable_nodes.len();
    Report {
        nodes: document.nodes_of(NodeKind::Tool).map(|node| tool(document, node)).collect(),
        reachability: Reachability { total_nodes, reachable_nodes, unreachable_nodes },
        termination: Termination { all_paths_terminate: sink_nodes.is_empty(), sink_nodes },
    }
}

/// The nodes that a run can reach, and from which no edges lead to the exit.
pub(super) fn dead_ends<'db>(document: &Document<'db>) -> impl Iterator<Item = NodeView<'db>> {
    let (shape, reachable) = (document.shape, document.reachable(document.shape.start));
    let backwards = document.routes().ends(|way| !way.is_jump()).map(|(from, to)| (to, from));
    let ends = shape.reached(shape.exit, backwards);
    document.nodes().filter(move |node| reachable[node.index] && !ends[node.index])
}

fn tool<'db>(document: &Document<'db>, node: NodeView<'db>) -> Tool {
    let guards: Vec<_> = document.edges_from(node).filter_map(|edge| edge.condition()).collect();
    let tests = guards.iter().flat_map(|guard| guard.comparisons());
    let edge_conditions: Vec<_> = tests.map(|(test, _)| test.value.text().to_owned()).collect();
    let mut links = document.topology.out[node.index].iter().map(|&it| document.shape.links[it]);
    let has_fallback = links.any(|link| !link.is_guarded)
        || (document.shape.otherwise.is_some() && !guards.is_empty());

    let pattern = node.fields.some(Key::MarkerGrep).and_then(|it| Regex::new(it).ok());
    let declared = node.fields.list(Key::Outputs).iter().filter(|output| !output.is_empty());
    let declared_outputs: Vec<_> = declared.cloned().collect();
    let command = document.command(node).filter(|_| declared_outputs.is_empty());
    let script = command.and_then(|command| document.script(&command).as_ref().ok());
    let mut extracted_outputs = script.map(|it| it.printed_literals()).unwrap_or_default();
    // Beside a marker, anything else that is printed is only a message.
    extracted_outputs.retain(|output| {
        pattern.as_ref().is_none_or(|it| dip_ir::Tool::marker(it, output).is_some())
    });

    let is_routed = |output: &String| {
        let marker =
            pattern.as_ref().map_or("", |it| dip_ir::Tool::marker(it, output).unwrap_or(output));
        edge_conditions.contains(output) || guards.iter().any(|it| holds(it, output, marker))
    };
    let outputs = if declared_outputs.is_empty() { &extracted_outputs } else { &declared_outputs };
    let missing_edges: Vec<_> = outputs.iter().filter(|it| !is_routed(it)).cloned().collect();
    let status = match () {
        () if guards.is_empty() => Status::NoConditions,
        () if outputs.is_empty() => Status::Unknown,
        () if missing_edges.is_empty() || has_fallback => Status::Covered,
        () => Status::Partial,
    };
    let node_id = node.id.clone();
    Tool {
        node_id,
        status,
        declared_outputs,
        extracted_outputs,
        edge_conditions,
        missing_edges,
        has_fallback,
    }
}

/// Whether `guard` is true after the tool succeeds with `output`.
fn holds(guard: &Condition, output: &str, marker: &str) -> bool {
    guard.holds(&mut |key| match key {
        OUTCOME => "success",
        TOOL_STDOUT => output,
        TOOL_MARKER => marker,
        TOOL_ROUTE => output.strip_prefix("_TRACKER_ROUTE=").unwrap_or_default(),
        _ => "",
    })
}

impl Report {
    pub fn partial_tools(&self) -> impl Iterator<Item = &Tool> {
        self.nodes.iter().filter(|tool| tool.status == Status::Partial)
    }
}

impl OfNode for Tool {
    fn node_id(&self) -> &str {
        &self.node_id
    }
}

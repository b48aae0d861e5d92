//! What differs between the workflow that a run had and the one that it is resumed with.

use std::collections::{BTreeMap, BTreeSet};

use dip_ir::{Edge, Node, NodeId, Program, Workflow};

/// One line for each node, edge or child that was added, removed or changed.
pub fn changes(before: &Program, after: &Program) -> Vec<String> {
    let mut lines = Vec::new();
    let (old, new) = (parts(&before.workflow), parts(&after.workflow));
    for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        match (old.get(name), new.get(name)) {
            (None, _) => lines.push(format!("added {name}")),
            (_, None) => lines.push(format!("removed {name}")),
            (old, new) if old != new => lines.push(format!("changed {name}")),
            _ => {}
        }
    }
    for reference in after.children.keys() {
        if let (Some(old), Some(new)) = (before.child(reference), after.child(reference)) {
            lines.extend(
                changes(old, new).into_iter().map(|line| format!("in `{reference}`, {line}")),
            );
        }
    }
    lines
}

#[derive(PartialEq)]
enum Part {
    Node(Box<Node>),
    Edges(Vec<Edge>),
    Settings(Box<Workflow>),
}

/// Each part by what it is called, with its node ids made to depend on names alone.
fn parts(workflow: &Workflow) -> BTreeMap<String, Part> {
    let stable = |id: NodeId| {
        NodeId(u32::from_str_radix(&dip_engine::digest(&*workflow[id].name)[..8], 16).unwrap_or(0))
    };
    let mut parts = BTreeMap::new();
    for node in &workflow.nodes {
        let mut node = node.clone();
        node.retry.target = node.retry.target.map(stable);
        node.retry.fallback = node.retry.fallback.map(stable);
        match &mut node.action {
            dip_ir::Action::Parallel(it) => {
                it.branches.iter_mut().for_each(|it| it.target = stable(it.target))
            }
            dip_ir::Action::FanIn(it) => {
                it.sources.iter_mut().for_each(|source| *source = stable(*source))
            }
            _ => {}
        }
        parts.insert(format!("node `{}`", node.name), Part::Node(Box::new(node)));
    }
    for edge in &workflow.edges {
        let name = format!("edge `{} -> {}`", workflow[edge.from].name, workflow[edge.to].name);
        if let Part::Edges(edges) = parts.entry(name).or_insert(Part::Edges(Vec::new())) {
            edges.push(Edge { from: stable(edge.from), to: stable(edge.to), ..edge.clone() });
        }
    }
    let settings = Workflow {
        start: stable(workflow.start),
        exit: stable(workflow.exit),
        else_target: workflow.else_target.map(stable),
        on_failure: workflow.on_failure.map(stable),
        restart_target: workflow.restart_target.map(stable),
        nodes: Vec::new(),
        edges: Vec::new(),
        ..workflow.clone()
    };
    parts.insert("the workflow's settings".to_owned(), Part::Settings(Box::new(settings)));
    parts
}

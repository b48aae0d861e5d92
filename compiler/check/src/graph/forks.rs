//! The nodes on each branch of each fork, as the engine finds them.

use dip_ir::{Action, Condition, Edge, Graph, Guard, Node, Workflow};

use crate::db::{Db, File};
use crate::lower;

#[salsa::tracked(no_eq)]
pub(crate) fn branches(db: &dyn Db, file: File) -> Option<Graph> {
    skeleton(db, file).as_ref().map(Graph::new)
}

/// The IR without its texts, so that it stays equal when one is reworded.
#[salsa::tracked]
fn skeleton(db: &dyn Db, file: File) -> Option<Workflow> {
    let workflow = lower::workflow(db, file).as_ref()?;
    let node = |node: &Node| Node {
        name: node.name.clone(),
        label: None,
        reads: Vec::new(),
        writes: Vec::new(),
        retry: node.retry.clone(),
        action: match &node.action {
            Action::Parallel(_) | Action::FanIn(_) => node.action.clone(),
            _ => Action::Conditional,
        },
    };
    let any_guard = Guard { text: "".into(), condition: Condition::All(Vec::new()) };
    let edge = |edge: &Edge| Edge {
        guard: edge.guard.as_ref().map(|_| any_guard.clone()),
        ..edge.clone()
    };
    Some(Workflow {
        start: workflow.start,
        exit: workflow.exit,
        else_target: workflow.else_target,
        nodes: workflow.nodes.iter().map(node).collect(),
        edges: workflow.edges.iter().map(edge).collect(),
        ..Workflow::default()
    })
}

//! What a node will do: its model, its cost, and where a failure goes.

use std::cmp::Reverse;

use dip_check::NodeView;
use dip_check::analysis::Dollars;
use dip_ir::{Graph, NodeId, Workflow};
use dip_syntax::NodeKind;
use dip_syntax::fields::Key;

use super::{block, code, prices};
use crate::document::Document;
use crate::model::models::Choice;
use crate::workspace::Workspace;

const PREVIEW_LINES: usize = 6;

pub fn describe(workspace: &Workspace, document: &Document, node: NodeView) -> Vec<String> {
    let mut paragraphs = vec![format!("{} {}", node.kind, code(&node.id))];
    let checked = &document.checked;
    let work = checked.own(node, &[Key::Prompt, Key::PromptFile, Key::Command, Key::CommandFile]);
    if let Some(work) = work {
        let more = work.text.lines().nth(PREVIEW_LINES).map(|_| "…");
        paragraphs.push(block(work.text.lines().take(PREVIEW_LINES).chain(more)));
    }
    if let Some(child) = workspace.child(document, &node) {
        paragraphs.push(format!("**Runs** {}", code(&child.summary().name)));
    }
    let Some(workflow) = checked.workflow() else { return paragraphs };
    let id = NodeId(node.index as u32);
    if let Some(Choice { id, known, origin }) =
        Choice::of(checked, node, workspace.catalog(document))
    {
        let origin = origin.map(|origin| format!(", from {origin}")).unwrap_or_default();
        let prices = known.map_or("not in the catalog".into(), prices);
        paragraphs.push(format!("**Model** {}{origin} ({prices})", code(&id)));
    }
    let estimate = workspace.cost(document).map(|report| report.nodes[node.index].cost);
    if let Some(Dollars { min, expected, max }) = estimate.filter(|cost| cost.max > 0.0) {
        paragraphs.push(format!("**Cost** about ${expected:.3} a run (${min:.3} to ${max:.3})"));
    }
    if node.kind != NodeKind::Conditional {
        paragraphs.push(format!("**On failure** {}", failure(workflow, id)));
    }
    paragraphs
}

/// The routes that a failure can take, in the order in which a run tries them.
fn failure(workflow: &Workflow, id: NodeId) -> String {
    if id == workflow.exit {
        return "stops the run".into();
    }
    let graph = Graph::new(workflow);
    let goes_to = |target: NodeId| format!("goes to {}", code(&workflow[target].name));
    let edges = || graph.edges_from(id).iter().map(|&edge| &workflow.edges[edge]);
    let mut routes = Vec::new();
    for (to, guard) in edges().filter_map(|edge| Some((edge.to, edge.guard.as_ref()?))) {
        let mut reads_more = false;
        let holds = guard.condition.holds(&mut |key| {
            reads_more |= key != "outcome";
            "fail"
        });
        if reads_more {
            routes.push(format!("{} if {}", goes_to(to), code(&guard.text)));
        } else if holds {
            routes.push(goes_to(to));
            return routes.join(", else ");
        }
    }
    // Any guard at all tells a run that the author has thought of failure.
    let is_guarded = edges().any(|edge| edge.guard.is_some());
    let join = graph.fork(id).map(|fork| fork.join);
    let unguarded = edges().filter(|edge| edge.guard.is_none() && Some(edge.to) != join);
    let heaviest = unguarded.min_by_key(|edge| (Reverse(edge.weight), &workflow[edge.to].name));
    let onward = join.filter(|_| !workflow[id].has_strict_policy()).or(heaviest.map(|it| it.to));
    let elsewhere = |target: Option<NodeId>| target.filter(|&target| target != id);
    routes.push(if let Some(target) = onward.filter(|_| is_guarded) {
        goes_to(target)
    } else if let Some(target) = elsewhere(workflow[id].retry.fallback) {
        format!("{}, its fallback, once", goes_to(target))
    } else if !graph.branches_through(id).is_empty() {
        "ends its branch as failed".into()
    } else if let Some(target) = elsewhere(workflow.on_failure) {
        format!("{}, the workflow's `on_failure`, once", goes_to(target))
    } else {
        "stops the run".into()
    });
    routes.join(", else ")
}

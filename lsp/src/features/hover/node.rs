//! What a node will do: its model, its cost, and where a failure goes.

use dip_check::NodeView;
use dip_check::analysis::Dollars;
use dip_engine::{Plan, Reason};
use dip_ir::{Condition, NodeId, Program, Truth, Workflow, keys};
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
    if let Some(Choice { id, cost, known, origin }) =
        Choice::of(checked, node, workspace.catalog(document))
    {
        let origin = origin.map(|origin| format!(", from {origin}")).unwrap_or_default();
        let prices = known.map_or("not in the catalog".into(), prices);
        paragraphs.push(format!("**Model** {}{origin} ({prices})", code(&id)));
        if let Some(Dollars { min, expected, max }) = cost {
            paragraphs
                .push(format!("**Cost** about ${expected:.3} a visit (${min:.3} to ${max:.3})"));
        }
    }
    if node.kind != NodeKind::Conditional {
        paragraphs.push(format!("**On failure** {}", failure(workflow, id)));
    }
    paragraphs
}

/// The guards that may take a failure, and then where the engine sends it if none of those holds.
fn failure(workflow: &Workflow, id: NodeId) -> String {
    let mut workflow = workflow.clone();
    let mut doubtful = Vec::new();
    for (index, edge) in workflow.edges.iter_mut().enumerate().filter(|(_, it)| it.from == id) {
        let failed = |key: &str| (key == keys::OUTCOME).then_some("fail");
        if let Some(guard) =
            edge.guard.as_mut().filter(|it| it.condition.truth(&failed) == Truth::Unknown)
        {
            doubtful.push((index, edge.to, guard.text.clone()));
            guard.condition = Condition::Any(Vec::new());
        }
    }
    let plan = Plan::new(Program { workflow: workflow.into(), ..Program::default() }.into());
    let step = dip_engine::after_failure(&plan, id);
    let sure = step.as_ref().filter(|it| it.reason == Reason::Condition).and_then(|it| it.edge);
    let tried = doubtful.iter().take_while(|(edge, ..)| sure.is_none_or(|sure| *edge < sure));
    let mut routes: Vec<_> = tried
        .map(|(_, to, guard)| format!("goes to {} if {}", code(plan.name(*to)), code(guard)))
        .collect();
    routes.push(match step.map(|step| (step.reason, code(&step.to))) {
        None => "stops the run".into(),
        Some((Reason::Fallback, to)) => format!("goes to {to}, its fallback, once"),
        Some((Reason::OnFailure, to)) => format!("goes to {to}, the workflow's `on_failure`, once"),
        Some((Reason::Join, _)) if plan.graph.fork(id).is_none() => {
            "ends its branch as failed".into()
        }
        Some((_, to)) => format!("goes to {to}"),
    });
    routes.join(", else ")
}

//! The arrows of a workflow: its written edges, and every other way from one node to another.

use dip_ir::keys::{OUTCOME, TOOL_MARKER};
use dip_ir::{Action, Condition, Edge, Graph, Guard, Move, Moves, NodeId, Operator, Way, Workflow};
use rustc_hash::FxHashMap;

pub struct Link {
    pub from: NodeId,
    pub to: NodeId,
    pub role: Role,
    /// One line for each reason to take it.
    pub text: Vec<String>,
    /// Written with `loop`, or leading to its own source.
    pub is_loop: bool,
    pub is_taken: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    Guarded,
    /// Guarded by a failed outcome.
    Failure,
    /// Out of a fork, or into its join.
    Branch,
    /// A retry target, a fallback or the like, which is not an edge.
    Recovery,
}

impl Link {
    pub fn new(from: NodeId, to: NodeId, role: Role, text: &str) -> Self {
        let text = if text.is_empty() { Vec::new() } else { vec![text.to_owned()] };
        Self { from, to, role, text, is_loop: from == to, is_taken: false }
    }
}

pub fn of(workflow: &Workflow) -> Vec<Link> {
    let mut links = Vec::new();
    for id in workflow.node_ids() {
        let branch = |from, to| Link::new(from, to, Role::Branch, "");
        match &workflow[id].action {
            Action::Parallel(fork) => {
                links.extend(fork.branches.iter().map(|b| branch(id, b.target)))
            }
            Action::FanIn(join) => links.extend(join.sources.iter().map(|&from| branch(from, id))),
            _ => {}
        }
    }

    links.extend(workflow.edges.iter().map(written));

    // The other ways would lead from nearly every node, and hide the rest.
    for Move { from, to, way } in Moves::new(workflow, &Graph::new(workflow)).all {
        links.extend(match way {
            Way::Else => Some(Link::new(from, to, Role::Guarded, "else")),
            Way::Retry => Some(Link::new(from, to, Role::Recovery, "retry")),
            Way::Fallback => Some(Link::new(from, to, Role::Recovery, "fallback")),
            _ => None,
        });
    }
    merged(links)
}

fn written(edge: &Edge) -> Link {
    let guard = edge.guard.as_ref().map(shorthand);
    let label = edge.label.as_deref().or(edge.choice.as_deref()).filter(|label| !label.is_empty());
    let role = match guard.as_deref() {
        None => Role::Plain,
        Some("fail" | "failure" | "outcome != success") => Role::Failure,
        Some(_) => Role::Guarded,
    };
    let text = match (guard, label) {
        (Some(guard), Some(label)) if !guard.contains(label) => format!("{guard} ({label})"),
        (Some(guard), _) => guard,
        (None, label) => label.map(|label| format!("“{label}”")).unwrap_or_default(),
    };
    let link = Link::new(edge.from, edge.to, role, &text);
    Link { is_loop: link.is_loop || edge.is_loop, ..link }
}

/// What `on` would say, or else the condition without its `ctx.` prefixes.
fn shorthand(guard: &Guard) -> String {
    match &guard.condition {
        Condition::Compare(test)
            if matches!(test.operator, Operator::Equals | Operator::DoubleEquals)
                && matches!(&*test.key(), OUTCOME | TOOL_MARKER)
                && !test.value.text().is_empty() =>
        {
            test.value.text().to_owned()
        }
        _ => guard.text.replace("ctx.", ""),
    }
}

/// Makes one link of those that share both ends. The first gives it its role.
fn merged(links: Vec<Link>) -> Vec<Link> {
    let mut positions = FxHashMap::default();
    let mut kept: Vec<Link> = Vec::new();
    for mut link in links {
        let position = *positions.entry((link.from, link.to)).or_insert(kept.len());
        let Some(first) = kept.get_mut(position) else {
            kept.push(link);
            continue;
        };
        let is_bare = |link: &Link| link.role == Role::Plain && link.text.is_empty();
        if first.text.is_empty() != link.text.is_empty() && (is_bare(first) || is_bare(&link)) {
            link.text.push("otherwise".to_owned());
        }
        if first.role == Role::Failure && link.role != Role::Recovery && link.role != first.role {
            first.role = Role::Guarded;
        }
        first.is_loop |= link.is_loop;
        first.text.append(&mut link.text);
    }
    kept
}

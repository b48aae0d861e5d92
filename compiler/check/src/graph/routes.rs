//! The forks of a workflow and where a run of it can go, as the engine finds them.

use dip_ir::{
    Action, Agent, Branch, Condition, Edge, FanIn, Graph, Guard, Move, Moves, Node, NodeId,
    Parallel, Retry, Way, Workflow,
};
use dip_syntax::NodeKind;
use dip_syntax::fields::Key;
use dip_syntax::summary;

use super::shape;
use crate::db::{Db, File, reading};
use crate::{Document, NodeView, resolve};

pub(crate) struct Routes {
    pub graph: Graph,
    pub moves: Vec<Move>,
}

#[salsa::tracked(no_eq)]
pub(crate) fn routes(db: &dyn Db, file: File) -> Routes {
    let workflow = skeleton(db, file);
    let graph = Graph::new(workflow);
    Routes { moves: Moves::new(workflow, &graph).all, graph }
}

impl Routes {
    /// The ends of the moves of the ways that `keep` accepts.
    pub fn ends(&self, keep: fn(Way) -> bool) -> impl Iterator<Item = (usize, usize)> {
        self.moves.iter().filter(move |it| keep(it.way)).map(|it| (it.from.index(), it.to.index()))
    }
}

impl<'db> Document<'db> {
    pub(crate) fn routes(&self) -> &'db Routes {
        routes(self.db, self.file)
    }

    /// Whether a run can come to each node from one of `starts`.
    pub(crate) fn reachable(&self, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
        // Only a fork that has run is reopened.
        self.shape.reached(starts, self.routes().ends(|way| way != Way::Reopen))
    }

    /// The nodes that can have run before `id`, in declared order. In a loop, that includes itself.
    pub fn upstream(&self, id: &str) -> Vec<NodeView<'db>> {
        let backwards = || self.routes().ends(|_| true).map(|(from, to)| (to, from));
        let node = self.shape.find(id);
        let sources = backwards().filter(|&(to, _)| Some(to) == node).map(|(_, from)| from);
        let reached = self.shape.reached(sources, backwards());
        self.nodes().filter(|node| reached[node.index]).collect()
    }
}

/// An IR of only what bears on the routes, so that it stays equal when a text is reworded. Broken
/// workflows have one too: a missing start or exit is a node of its own, after the declared ones.
#[salsa::tracked]
fn skeleton(db: &dyn Db, file: File) -> Workflow {
    let summary =
        resolve::resolved(db, file).as_ref().map_or(&reading(db, file).summary, |it| &it.0);
    let shape = shape(db, file);
    let id = |index: usize| NodeId(index as u32);
    let find = |name: &str| shape.find(name).map(id);
    let blank = Node {
        name: "".into(),
        label: None,
        reads: Vec::new(),
        writes: Vec::new(),
        retry: Retry::default(),
        action: Action::Conditional,
    };
    let node = |node: &summary::Node| {
        let members = node.members.iter().filter_map(|member| find(member));
        let action = match node.kind {
            NodeKind::Parallel => {
                let branches = members.map(|target| Branch { target, ..Branch::default() });
                Action::Parallel(Parallel { branches: branches.collect(), ..Parallel::default() })
            }
            NodeKind::FanIn => {
                Action::FanIn(FanIn { sources: members.collect(), ..FanIn::default() })
            }
            _ if node.fields.is_set(Key::GoalGate) => {
                Action::Agent(Agent { goal_gate: true, ..Agent::default() }.into())
            }
            _ => Action::Conditional,
        };
        let [target, fallback] =
            [Key::RetryTarget, Key::Fallback].map(|key| node.fields.some(key).and_then(find));
        Node { action, retry: Retry { target, fallback, ..Retry::default() }, ..blank.clone() }
    };
    let any_guard = Guard { text: "".into(), condition: Condition::All(Vec::new()) };
    let edge = |edge: &summary::Edge| {
        Some(Edge {
            from: find(&edge.from)?,
            to: find(&edge.to)?,
            guard: edge.guard.as_ref().filter(|it| !it.is_empty()).map(|_| any_guard.clone()),
            // Of its other attributes, only whether it has any matters.
            is_loop: edge.attributes().next().is_some(),
            ..Edge::default()
        })
    };
    Workflow {
        start: id(shape.start.unwrap_or(summary.nodes.len())),
        exit: id(shape.exit.unwrap_or(summary.nodes.len())),
        else_target: shape.otherwise.map(id),
        on_failure: shape.on_failure.map(id),
        restart_target: shape.restart_target.map(id),
        nodes: summary.nodes.iter().map(node).chain([blank.clone()]).collect(),
        edges: summary.edges.iter().filter_map(edge).collect(),
        ..Workflow::default()
    }
}

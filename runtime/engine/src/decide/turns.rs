//! Gates that take turns, so that answers given in advance always reach the same gates.

use dip_ir::{NodeId, NodeKind};

use crate::{Engine, Frame, Id, Phase, Plan};

impl Engine {
    /// The frame is at a gate, and a branch that is declared before it may yet come to one.
    pub(super) fn waits_its_turn(&self, id: Id) -> bool {
        let is_behind = |frame: &Frame| {
            let siblings =
                frame.parent.into_iter().flat_map(|it| self.state.children(self.frame(it)));
            siblings.take_while(|it| it.id != frame.id).any(|it| self.may_yet_ask(it))
        };
        self.state.setup.gates_take_turns
            && self.frame(id).current().kind() == NodeKind::Human
            && self.state.outwards(id).any(is_behind)
    }

    fn may_yet_ask(&self, frame: &Frame) -> bool {
        if frame.ending.is_some() {
            return false;
        }
        let (plan, here) = (&frame.plan, frame.node_id());
        let has_begun = matches!(frame.phase, Phase::Running { .. });
        let is_ahead = |node: NodeId| match node == here {
            true => !has_begun || plan.graph.is_on_a_loop(node),
            false => plan.graph.rank(node) >= plan.graph.rank(here),
        };
        let asks_later = |node| is_ahead(node) && asks(plan, node);
        let own = match frame.branch() {
            Some((fork, position)) => fork.paths[position].iter().copied().any(asks_later),
            None => plan.workflow().node_ids().any(asks_later),
        };
        own || self.state.children(frame).any(|child| self.may_yet_ask(child))
    }
}

/// The node is a gate, or calls a workflow that has one.
fn asks(plan: &Plan, node: NodeId) -> bool {
    let node = &plan.workflow()[node];
    let child = node.child_reference().and_then(|reference| plan.child(reference));
    let inside = child.into_iter().flat_map(|child| child.program.with_descendants());
    let mut nodes = inside.flat_map(|program| &program.workflow.nodes).chain([node]);
    nodes.any(|node| node.kind() == NodeKind::Human)
}

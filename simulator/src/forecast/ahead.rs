//! How much paid work lies between each node and the exit.

use dip_engine::Plan;
use dip_ir::{Moves, NodeId, NodeKind};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};

pub struct Ahead(Vec<Option<usize>>);

impl Ahead {
    pub fn of(plan: &Plan) -> Self {
        let workflow = plan.workflow();
        let mut graph = DiGraph::<(), ()>::new();
        workflow.nodes.iter().for_each(|_| _ = graph.add_node(()));
        let index = |node: NodeId| NodeIndex::new(node.index());
        let moves =
            Moves::new(workflow, &plan.graph).all.into_iter().filter(|it| !it.way.is_jump());
        graph.extend_with_edges(moves.map(|it| (index(it.from), index(it.to))));

        // In this order, only a move that goes round a loop leads to a node that has not been counted.
        let mut counts = vec![None; workflow.nodes.len()];
        for at in DfsPostOrder::new(&graph, index(workflow.start)).iter(&graph) {
            let node = &workflow.nodes[at.index()];
            let is_paid = node.child_reference().is_some()
                || (node.kind() == NodeKind::Agent && !node.is_idle());
            let after = graph.neighbors(at).filter_map(|next| counts[next.index()]).max();
            let after = if at == index(workflow.exit) { Some(0) } else { after };
            counts[at.index()] = after.map(|count: usize| count + usize::from(is_paid));
        }
        Self(counts)
    }

    /// The most agents and children on a way to the exit that goes round no loop, if there is such a way.
    pub fn from(&self, node: NodeId) -> Option<usize> {
        self.0[node.index()]
    }
}

//! What a search can safely ignore, given where a run can go.

use std::collections::BTreeSet;

use dip_engine::Plan;
use dip_ir::{Move, Moves, NodeId, NodeKind, Way, ranks};

#[derive(Default)]
pub struct Flow {
    sources: Vec<Vec<NodeId>>,
    ranks: Vec<u32>,
    /// By node, its forward moves that lie on a cycle of forward moves.
    possible_restarts: Vec<Vec<NodeId>>,
    /// As in [`Moves`].
    pub reentered: BTreeSet<NodeId>,
    pub landings: BTreeSet<NodeId>,
    /// A `fan_in` can be reached without passing its fork.
    pub has_loose_join: bool,
}

impl Flow {
    pub fn new(plan: &Plan) -> Self {
        let (workflow, graph, size) = (plan.workflow(), &plan.graph, plan.workflow().nodes.len());
        let Moves { all, reentered, landings } = Moves::new(workflow, graph);
        let ends = |step: &Move| (step.from, step.to);
        let is_forward = |it: &&Move| !it.way.is_jump() && !graph.is_back_edge(it.from, it.to);
        let cycles = ranks(size, all.iter().filter(is_forward).map(ends));

        let (mut sources, mut possible_restarts) = (vec![Vec::new(); size], vec![Vec::new(); size]);
        for step in &all {
            sources[step.to.index()].push(step.from);
            if cycles[step.from.index()] == cycles[step.to.index()] && is_forward(&step) {
                possible_restarts[step.from.index()].push(step.to);
            }
        }
        // A branch that is entered from outside goes on as its fork does, which no edge shows.
        for step in all.iter().filter(|it| !it.way.is_jump() && reentered.contains(&it.from)) {
            let is_inside =
                |node: &&NodeId| graph.branches_through(**node).iter().any(|it| it.0 == step.from);
            for node in landings.iter().filter(is_inside).chain([&step.from]) {
                possible_restarts[node.index()].push(step.to);
            }
        }

        let is_join = |node: NodeId| workflow[node].kind() == NodeKind::FanIn;
        let skips_its_fork = |step: &Move| {
            let mut forks =
                graph.branches_through(step.from).iter().map(|it| it.0).chain([step.from]);
            !forks.any(|fork| graph.fork(fork).is_some_and(|it| it.join == step.to))
        };
        let mut joining = all.iter().filter(|it| is_join(it.to) && it.way != Way::BranchExit);
        let has_loose_join = is_join(workflow.start) || joining.any(skips_its_fork);
        let ranks = ranks(size, all.iter().map(ends));
        Self { sources, ranks, possible_restarts, reentered, landings, has_loose_join }
    }

    pub fn before(&self, node: NodeId) -> &[NodeId] {
        &self.sources[node.index()]
    }

    /// The moves that are a restart or not, depending on where the run has been.
    pub fn possible_restarts(&self, node: NodeId) -> &[NodeId] {
        &self.possible_restarts[node.index()]
    }

    /// False only if it cannot.
    pub fn may_reach(&self, from: NodeId, to: NodeId) -> bool {
        self.ranks[from.index()] <= self.ranks[to.index()]
    }
}

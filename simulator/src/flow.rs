//! Every move that the engine might make in a workflow, whatever its nodes return.
//!
//! This decides no route. It may have too many moves, and only tells a search what it can safely ignore.

use dip_engine::Plan;
use dip_ir::{Action, NodeId};
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashSet;

pub struct Flow {
    /// An edge is `true` if it is an ordinary move, which a retry, a fallback or a goal gate's is not.
    moves: DiGraph<(), bool>,
    ranks: Vec<usize>,
    /// The forks whose branches or join can be entered without passing the fork.
    pub reentered: FxHashSet<NodeId>,
    /// A `fan_in` can be reached without its fork, and then takes the results of another.
    pub has_loose_join: bool,
}

impl Flow {
    pub fn new(plan: &Plan) -> Self {
        let (workflow, graph) = (plan.workflow(), &plan.graph);
        let mut moves: Vec<(NodeId, NodeId, bool)> = Vec::new();
        for from in workflow.node_ids() {
            let (node, edges) = (&workflow[from], graph.edges_from(from));
            let written = edges.iter().map(|&edge| workflow.edges[edge].to);
            let all_guarded = edges.iter().all(|&edge| workflow.edges[edge].guard.is_some());
            let otherwise = workflow.else_target.filter(|_| all_guarded && !edges.is_empty());
            let join = graph.fork(from).map(|fork| fork.join);
            let ordinary =
                written.chain(graph.joins_of(from).iter().copied()).chain(otherwise).chain(join);
            moves.extend(ordinary.map(|to| (from, to, true)));

            let shared = [workflow.on_failure, workflow.restart_target];
            let jumps =
                [node.retry.target, node.retry.fallback].into_iter().chain(shared).flatten();
            moves.extend(jumps.map(|to| (from, to, false)));
            if node.is_goal_gate() {
                let ways_back =
                    [Some(from), node.retry.target, node.retry.fallback, workflow.on_failure];
                let branches = graph.branches_through(from).iter();
                let paths =
                    branches.filter_map(|&(fork, at)| graph.fork(fork).map(|it| &it.paths[at]));
                // A gate in a branch is judged there, unless the run also comes to it outside the branch.
                for &judge in paths.flatten().chain([&workflow.exit]) {
                    moves.extend(ways_back.into_iter().flatten().map(|to| (judge, to, false)));
                }
            }
        }

        let (mut reentered, mut has_loose_join) = (FxHashSet::default(), false);
        let mut through_forks = Vec::new();
        let forks = || workflow.node_ids().filter_map(|id| Some((id, graph.fork(id)?)));
        let joins: FxHashSet<_> = forks().map(|(id, fork)| (id, fork.join)).collect();
        let is_inside = |node, fork| graph.branches_through(node).iter().any(|it| it.0 == fork);
        let entry = (workflow.start, workflow.start, true);
        for &(from, to, _) in moves.iter().chain([&entry]) {
            let is_in = |node, branch| graph.branches_through(node).contains(branch);
            for branch in graph
                .branches_through(to)
                .iter()
                .filter(|it| !is_in(from, it) || from == to && to == workflow.start)
            {
                reentered.insert(branch.0);
                through_forks.push((from, branch.0, false));
            }
            for branch in graph.branches_through(from) {
                if !is_in(to, branch) && !joins.contains(&(branch.0, to)) {
                    through_forks.push((branch.0, to, true));
                }
            }
            if matches!(workflow[to].action, Action::FanIn(_)) && !joins.contains(&(from, to)) {
                let mut around = graph.branches_through(from).iter();
                has_loose_join |=
                    !around.any(|it| joins.contains(&(it.0, to)) && is_inside(from, it.0));
            }
        }
        for (id, _) in forks() {
            let Action::Parallel(parallel) = &workflow[id].action else { continue };
            through_forks.extend(parallel.branches.iter().map(|it| (id, it.target, true)));
        }

        let mut all = DiGraph::new();
        workflow.nodes.iter().for_each(|_| _ = all.add_node(()));
        all.extend_with_edges(moves.iter().chain(&through_forks).map(|&(a, b, it)| (a.0, b.0, it)));
        let mut ranks = vec![0; workflow.nodes.len()];
        for (rank, component) in kosaraju_scc(&all).iter().rev().enumerate() {
            component.iter().for_each(|node| ranks[node.index()] = rank);
        }
        Self { moves: all, ranks, reentered, has_loose_join }
    }

    pub fn before(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.moves.neighbors_directed(node.0.into(), Incoming).map(|it| NodeId(it.index() as u32))
    }

    /// By an ordinary move.
    pub fn after(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        use petgraph::visit::EdgeRef;
        let ordinary = self.moves.edges_directed(node.0.into(), Outgoing).filter(|it| *it.weight());
        ordinary.map(|it| NodeId(it.target().index() as u32))
    }

    /// False only if it cannot.
    pub fn may_reach(&self, from: NodeId, to: NodeId) -> bool {
        self.ranks[from.index()] <= self.ranks[to.index()]
    }
}

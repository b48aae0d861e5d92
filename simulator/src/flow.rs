//! Every move that the engine might make in a workflow, whatever its nodes return.
//!
//! This decides no route. It may have too many moves, and only tells a search what it can safely ignore.

use std::collections::BTreeSet;

use dip_engine::Plan;
use dip_ir::{Action, NodeId, NodeKind};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

#[derive(Default)]
pub struct Flow {
    sources: Vec<Vec<NodeId>>,
    ranks: Vec<usize>,
    /// By node, its forward moves that lie on a cycle of forward moves.
    tangles: Vec<Vec<NodeId>>,
    /// The forks whose branches can be entered without passing the fork.
    pub reentered: BTreeSet<NodeId>,
    /// Where a run enters a branch from outside, or lands when a branch leaves.
    pub landings: BTreeSet<NodeId>,
    /// A `fan_in` can be reached without passing its fork.
    pub has_loose_join: bool,
}

#[derive(Clone, Copy)]
struct Link {
    from: NodeId,
    to: NodeId,
    /// A retry, a fallback or a goal gate's way back, which is never a restart.
    is_jump: bool,
}

impl Flow {
    pub fn new(plan: &Plan) -> Self {
        let (workflow, mut flow) = (plan.workflow(), Self::default());
        flow.reentered.extend(plan.graph.branches_through(workflow.start).iter().map(|it| it.0));
        // Entering a branch from outside can bring its goal gates before other judges, who may enter more.
        let links = loop {
            let known = flow.reentered.len();
            let mut links: Vec<Link> =
                workflow.node_ids().flat_map(|id| links_from(plan, id, &flow.reentered)).collect();
            links.extend(flow.around_forks(plan, &links));
            if flow.reentered.len() == known {
                break links;
            }
        };

        let is_forward = |it: &&Link| !it.is_jump && !plan.graph.is_back_edge(it.from, it.to);
        let cycles = ranks(plan, links.iter().filter(is_forward));
        flow.ranks = ranks(plan, links.iter());
        flow.sources = vec![Vec::new(); workflow.nodes.len()];
        flow.tangles = flow.sources.clone();
        for link in &links {
            flow.sources[link.to.index()].push(link.from);
            if cycles[link.from.index()] == cycles[link.to.index()] && is_forward(&link) {
                flow.tangles[link.from.index()].push(link.to);
            }
        }
        // A branch that is entered from outside goes on as its fork does, which no edge shows.
        for link in links.iter().filter(|it| !it.is_jump && flow.reentered.contains(&it.from)) {
            let is_inside = |node: &&NodeId| {
                plan.graph.branches_through(**node).iter().any(|it| it.0 == link.from)
            };
            for node in flow.landings.iter().filter(is_inside).chain([&link.from]) {
                flow.tangles[node.index()].push(link.to);
            }
        }
        flow
    }

    pub fn before(&self, node: NodeId) -> &[NodeId] {
        &self.sources[node.index()]
    }

    /// The moves that are a restart or not, depending on where the run has been.
    pub fn tangled(&self, node: NodeId) -> &[NodeId] {
        &self.tangles[node.index()]
    }

    /// False only if it cannot.
    pub fn may_reach(&self, from: NodeId, to: NodeId) -> bool {
        self.ranks[from.index()] <= self.ranks[to.index()]
    }

    /// A fork goes where its branches leave for, and is taken up again when one of them is entered.
    fn around_forks(&mut self, plan: &Plan, links: &[Link]) -> Vec<Link> {
        let (workflow, graph, mut more) = (plan.workflow(), &plan.graph, Vec::new());
        let joins_at = |fork, node| graph.fork(fork).is_some_and(|it| it.join == node);
        self.has_loose_join = workflow[workflow.start].kind() == NodeKind::FanIn;
        for &Link { from, to, is_jump } in links {
            let (left, entered) = (graph.branches_through(from), graph.branches_through(to));
            let is_own_branch = |fork| fork == from && !is_jump;
            for &(fork, _) in entered.iter().filter(|it| !left.contains(it) && !is_own_branch(it.0))
            {
                self.reentered.insert(fork);
                self.landings.insert(to);
                more.push(Link { from, to: fork, is_jump: true });
            }
            for &(fork, _) in left.iter().filter(|it| !entered.contains(it) && !joins_at(it.0, to))
            {
                self.landings.extend(is_jump.then_some(to));
                more.push(Link { from: fork, to, is_jump: false });
            }
            let forks = left.iter().map(|it| it.0).chain([from]);
            self.has_loose_join |= workflow[to].kind() == NodeKind::FanIn
                && !forks.into_iter().any(|it| joins_at(it, to));
        }
        more
    }
}

fn links_from(plan: &Plan, from: NodeId, reentered: &BTreeSet<NodeId>) -> Vec<Link> {
    let (workflow, graph, node) = (plan.workflow(), &plan.graph, &plan.workflow()[from]);
    let edges = || graph.edges_from(from).iter().map(|&edge| &workflow.edges[edge]);
    let falls_through = edges().next().is_some() && edges().all(|edge| edge.guard.is_some());
    let branches = match &node.action {
        Action::Parallel(parallel) => parallel.branches.as_slice(),
        _ => &[],
    };
    let moves = edges()
        .map(|edge| edge.to)
        .chain(branches.iter().map(|branch| branch.target))
        .chain(graph.fork(from).map(|fork| fork.join))
        .chain(graph.joins_of(from).iter().copied())
        .chain(workflow.else_target.filter(|_| falls_through));
    let jumps =
        [node.retry.target, node.retry.fallback, workflow.on_failure, workflow.restart_target];

    let mut links: Vec<Link> = moves.map(|to| Link { from, to, is_jump: false }).collect();
    links.extend(jumps.into_iter().flatten().map(|to| Link { from, to, is_jump: true }));
    if node.is_goal_gate() {
        let judges = judges_of(plan, from, reentered);
        for to in jumps.into_iter().flatten().chain([from]) {
            links.extend(judges.iter().map(|&from| Link { from, to, is_jump: true }));
        }
    }
    links
}

/// A goal gate is judged wherever the frame that ran it can end: its innermost branch, unless the run comes to it
/// from outside.
fn judges_of(plan: &Plan, gate: NodeId, reentered: &BTreeSet<NodeId>) -> Vec<NodeId> {
    let branches = plan.graph.branches_through(gate);
    let is_loose = branches.is_empty() || branches.iter().any(|it| reentered.contains(&it.0));
    let paths = branches.iter().filter_map(|&(fork, at)| Some(&plan.graph.fork(fork)?.paths[at]));
    let own = paths.filter(|path| is_loose || !branches.iter().any(|it| path.contains(&it.0)));
    own.flatten().copied().chain(is_loose.then_some(plan.workflow().exit)).collect()
}

/// No link leads to a lower rank, and two nodes of one rank reach each other.
fn ranks<'l>(plan: &Plan, links: impl Iterator<Item = &'l Link>) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    plan.workflow().nodes.iter().for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(links.map(|link| (link.from.0, link.to.0)));
    let mut ranks = vec![0; graph.node_count()];
    for (rank, component) in kosaraju_scc(&graph).iter().rev().enumerate() {
        component.iter().for_each(|node| ranks[node.index()] = rank);
    }
    ranks
}

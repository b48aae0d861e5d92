//! What a run needs to know of a workflow's shape: its edges by source, its loops and its forks.

mod fork;
mod loops;
mod moves;

use std::sync::OnceLock;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

pub use fork::Fork;
use loops::Dominators;
pub use moves::{Move, Moves, Way};

use crate::{Action, NodeId, Text, Workflow};

#[derive(Debug)]
pub struct Graph {
    ids: FxHashMap<Text, NodeId>,
    written: Vec<Vec<usize>>,
    joins: Vec<Vec<NodeId>>,
    /// Written and implicit edges, and the way to the `else` target.
    flow: DiGraph<(), ()>,
    ranks: Vec<u32>,
    on_a_loop: Vec<bool>,
    start: NodeId,
    /// Only a run needs them.
    dominators: OnceLock<Dominators>,
    forks: FxHashMap<NodeId, Fork>,
    branches: FxHashMap<NodeId, Vec<(NodeId, usize)>>,
}

impl Graph {
    pub fn new(workflow: &Workflow) -> Self {
        let joins = joins_by_source(workflow);
        let mut written = vec![Vec::new(); workflow.nodes.len()];
        let fanned_out: FxHashSet<_> = workflow
            .node_ids()
            .flat_map(|fork| branch_targets(workflow, fork).map(move |target| (fork, target)))
            .collect();
        for (index, edge) in workflow.edges.iter().enumerate() {
            let fans_in = edge.is_plain() && joins[edge.from.index()].contains(&edge.to);
            if !fans_in && !fanned_out.contains(&(edge.from, edge.to)) {
                written[edge.from.index()].push(index);
            }
        }

        let mut flow = unconnected(workflow.nodes.len());
        for from in workflow.node_ids() {
            let targets = written[from.index()].iter().map(|&edge| workflow.edges[edge].to);
            let implicit =
                branch_targets(workflow, from).chain(joins[from.index()].iter().copied());
            flow.extend_with_edges(targets.chain(implicit).map(|to| (from.0, to.0)));
        }

        // `else` does not apply inside a branch, so forks are found before it joins the graph.
        let forks = fork::find_all(workflow, &joins, &flow);
        let branches = fork::branches_by_node(workflow, &forks);
        let otherwise = workflow.node_ids().filter_map(|from| {
            Some((
                from.0,
                else_from(workflow, from, &written[from.index()], &joins[from.index()])?.0,
            ))
        });
        flow.extend_with_edges(otherwise);

        let ids = workflow.node_ids().map(|id| (workflow[id].name.clone(), id)).collect();
        let (ranks, start, dominators) = (ranks_in(&flow), workflow.start, OnceLock::new());
        let leads_back = |node: NodeId| {
            successors(&flow, node).any(|to| ranks[to.index()] == ranks[node.index()])
        };
        let on_a_loop = workflow.node_ids().map(leads_back).collect();
        Self { ids, written, joins, flow, ranks, on_a_loop, start, dominators, forks, branches }
    }

    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied()
    }

    /// Positions in [`Workflow::edges`] of the edges that a run may choose among at `node`.
    /// Edges to a fork's own branches are left out, as are those that only repeat an implicit one.
    pub fn edges_from(&self, node: NodeId) -> &[usize] {
        &self.written[node.index()]
    }

    /// The `fan_in` nodes that list `node`, in declared order.
    pub fn joins_of(&self, node: NodeId) -> &[NodeId] {
        &self.joins[node.index()]
    }

    pub fn fork(&self, parallel: NodeId) -> Option<&Fork> {
        self.forks.get(&parallel)
    }

    /// Each parallel node with a branch through `node`, and that branch's position.
    pub fn branches_through(&self, node: NodeId) -> &[(NodeId, usize)] {
        self.branches.get(&node).map_or(&[], Vec::as_slice)
    }

    /// No edge leads to a lower rank, and two nodes of one rank reach each other.
    pub fn rank(&self, node: NodeId) -> u32 {
        self.ranks[node.index()]
    }

    /// Its edges can lead back to it.
    pub fn is_on_a_loop(&self, node: NodeId) -> bool {
        self.on_a_loop[node.index()]
    }

    /// `from` and whatever it reaches, as far as the nodes of `last_rank`.
    pub fn downstream(&self, from: NodeId, last_rank: u32) -> FxHashSet<NodeId> {
        walk([from], |node| successors(&self.flow, node).filter(|&to| self.rank(to) <= last_rank))
    }

    /// Every path from the start to `from` has passed `to`.
    pub fn is_back_edge(&self, from: NodeId, to: NodeId) -> bool {
        self.dominators().dominates(to, from)
    }

    /// The nodes of the loop that `header` opens, less the header itself.
    pub fn loop_body(&self, header: NodeId) -> FxHashSet<NodeId> {
        let before = |node| {
            predecessors(&self.flow, node)
                .filter(move |&from| from != header && self.dominators().dominates(header, from))
        };
        walk(before(header), before)
    }

    fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(&self.flow, self.start))
    }
}

/// Where `else` leads from a node with these edges and joins: nowhere, if it has any sure way on.
fn else_from(
    workflow: &Workflow,
    node: NodeId,
    edges: &[usize],
    joins: &[NodeId],
) -> Option<NodeId> {
    let falls_through = !edges.is_empty()
        && edges.iter().all(|&edge| workflow.edges[edge].guard.is_some())
        && joins.is_empty()
        && branch_targets(workflow, node).next().is_none();
    workflow.else_target.filter(|_| falls_through)
}

/// For each of `size` nodes, a rank such that none of `ends` leads to a lower one, and two nodes of
/// one rank reach each other.
pub fn ranks(size: usize, ends: impl Iterator<Item = (NodeId, NodeId)>) -> Vec<u32> {
    let mut graph = unconnected(size);
    graph.extend_with_edges(ends.map(|(from, to)| (from.0, to.0)));
    ranks_in(&graph)
}

fn ranks_in(graph: &DiGraph<(), ()>) -> Vec<u32> {
    let mut ranks = vec![0; graph.node_count()];
    for (rank, component) in kosaraju_scc(graph).iter().rev().enumerate() {
        component.iter().for_each(|node| ranks[node.index()] = rank as u32);
    }
    ranks
}

fn unconnected(size: usize) -> DiGraph<(), ()> {
    let mut graph = DiGraph::with_capacity(size, size);
    for _ in 0..size {
        graph.add_node(());
    }
    graph
}

fn joins_by_source(workflow: &Workflow) -> Vec<Vec<NodeId>> {
    let mut joins = vec![Vec::new(); workflow.nodes.len()];
    for id in workflow.node_ids() {
        if let Action::FanIn(fan_in) = &workflow[id].action {
            fan_in.sources.iter().for_each(|source| joins[source.index()].push(id));
        }
    }
    joins
}

fn branch_targets(workflow: &Workflow, node: NodeId) -> impl Iterator<Item = NodeId> {
    let branches = match &workflow[node].action {
        Action::Parallel(parallel) => parallel.branches.as_slice(),
        _ => &[],
    };
    branches.iter().map(|branch| branch.target)
}

fn successors(flow: &DiGraph<(), ()>, node: NodeId) -> impl Iterator<Item = NodeId> {
    flow.neighbors(node.0.into()).map(node_id)
}

fn predecessors(flow: &DiGraph<(), ()>, node: NodeId) -> impl Iterator<Item = NodeId> {
    flow.neighbors_directed(node.0.into(), petgraph::Incoming).map(node_id)
}

fn node_id(index: NodeIndex) -> NodeId {
    NodeId(index.index() as u32)
}

/// The nodes reached from `starts`. Its cost is what it visits, not the size of the workflow.
fn walk<Next: IntoIterator<Item = NodeId>>(
    starts: impl IntoIterator<Item = NodeId>,
    next: impl Fn(NodeId) -> Next,
) -> FxHashSet<NodeId> {
    let mut seen = FxHashSet::default();
    let mut pending: Vec<_> = starts.into_iter().collect();
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            pending.extend(next(node));
        }
    }
    seen
}

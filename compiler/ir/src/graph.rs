//! What a run needs to know of a workflow's shape: its edges by source, its loops and its forks.

mod fork;
mod loops;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

pub use fork::Fork;
use loops::Dominators;

use crate::{Action, NodeId, Text, Workflow};

#[derive(Debug)]
pub struct Graph {
    ids: FxHashMap<Text, NodeId>,
    written: Vec<Vec<usize>>,
    joins: Vec<Vec<NodeId>>,
    /// Written and implicit edges, and the way to the `else` target.
    flow: DiGraph<(), ()>,
    ranks: Vec<u32>,
    dominators: Dominators,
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

        let mut flow = DiGraph::new();
        for _ in &workflow.nodes {
            flow.add_node(());
        }
        for from in workflow.node_ids() {
            let targets = written[from.index()].iter().map(|&edge| workflow.edges[edge].to);
            let implicit =
                branch_targets(workflow, from).chain(joins[from.index()].iter().copied());
            flow.extend_with_edges(targets.chain(implicit).map(|to| (from.0, to.0)));
        }

        // `else` does not apply inside a branch, so forks are found before it joins the graph.
        let forks = fork::find_all(workflow, &joins, &flow);
        let branches = fork::branches_by_node(workflow, &forks);
        if let Some(target) = workflow.else_target {
            let all_guarded = |edges: &[usize]| {
                !edges.is_empty() && edges.iter().all(|&edge| workflow.edges[edge].guard.is_some())
            };
            let sources = workflow.node_ids().filter(|id| all_guarded(&written[id.index()]));
            flow.extend_with_edges(sources.map(|from| (from.0, target.0)));
        }

        let mut ranks = vec![0; workflow.nodes.len()];
        for (rank, component) in kosaraju_scc(&flow).iter().rev().enumerate() {
            component.iter().for_each(|node| ranks[node.index()] = rank as u32);
        }
        let ids = workflow.node_ids().map(|id| (workflow[id].name.clone(), id)).collect();
        let dominators = Dominators::new(&flow, workflow.start);
        Self { ids, written, joins, flow, ranks, dominators, forks, branches }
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
        successors(&self.flow, node).any(|to| self.rank(to) == self.rank(node))
    }

    /// `from` and whatever it reaches, as far as the nodes of `last_rank`.
    pub fn downstream(&self, from: NodeId, last_rank: u32) -> FxHashSet<NodeId> {
        walk([from], |node| successors(&self.flow, node).filter(|&to| self.rank(to) <= last_rank))
    }

    /// Every path from the start to `from` has passed `to`.
    pub fn is_back_edge(&self, from: NodeId, to: NodeId) -> bool {
        self.dominators.dominates(to, from)
    }

    /// The nodes of the loop that `header` opens, less the header itself.
    pub fn loop_body(&self, header: NodeId) -> FxHashSet<NodeId> {
        let before = |node| {
            predecessors(&self.flow, node)
                .filter(move |&from| from != header && self.dominators.dominates(header, from))
        };
        walk(before(header), before)
    }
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

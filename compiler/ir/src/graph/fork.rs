//! Which nodes lie between a parallel node and its join.

use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{branch_targets, predecessors, successors, walk};
use crate::{Action, NodeId, Workflow};

#[derive(Debug)]
pub struct Fork {
    pub join: NodeId,
    /// For each branch, the nodes on its way to the join. Going anywhere else is an exit.
    pub paths: Vec<FxHashSet<NodeId>>,
}

pub fn find_all(
    workflow: &Workflow,
    joins: &[Vec<NodeId>],
    flow: &DiGraph<(), ()>,
) -> FxHashMap<NodeId, Fork> {
    let pairs: FxHashMap<NodeId, NodeId> =
        workflow.node_ids().filter_map(|id| Some((id, join_of(workflow, joins, id)?))).collect();

    let paired: FxHashSet<NodeId> = pairs.values().copied().collect();

    let fork = |parallel: NodeId, join: NodeId| {
        let between = move |node: &NodeId| *node != parallel && *node != join;
        // A nested fork's join is inside whenever that fork is, though it may have no edge onward.
        let inner_join = |node| pairs.get(&node).copied();
        let reach_join =
            walk([join], |node| predecessors(flow, node).chain(inner_join(node)).filter(between));
        let onward = |node: NodeId| {
            let retry = &workflow[node].retry;
            let next = successors(flow, node).chain(retry.target).chain(retry.fallback);
            // A target that two forks share leads to both joins, and a branch only to its own.
            let next = next.filter(|to| !paired.contains(to));
            next.chain(inner_join(node)).filter(between).filter(|to| reach_join.contains(to))
        };
        let paths = branch_targets(workflow, parallel).map(|target| walk([target], onward));
        Fork { join, paths: paths.collect() }
    };
    pairs.iter().map(|(&parallel, &join)| (parallel, fork(parallel, join))).collect()
}

/// The last-declared `fan_in` over the same nodes.
fn join_of(workflow: &Workflow, joins: &[Vec<NodeId>], parallel: NodeId) -> Option<NodeId> {
    let targets: FxHashSet<NodeId> = branch_targets(workflow, parallel).collect();
    let candidates = &joins[targets.iter().next()?.index()];
    candidates.iter().copied().rfind(|&join| match &workflow[join].action {
        Action::FanIn(fan_in) => targets == fan_in.sources.iter().copied().collect(),
        _ => false,
    })
}

pub fn branches_by_node(
    workflow: &Workflow,
    forks: &FxHashMap<NodeId, Fork>,
) -> FxHashMap<NodeId, Vec<(NodeId, usize)>> {
    let mut branches: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for parallel in workflow.node_ids() {
        let paths = forks.get(&parallel).into_iter().flat_map(|fork| &fork.paths);
        for (position, path) in paths.enumerate() {
            path.iter()
                .for_each(|&node| branches.entry(node).or_default().push((parallel, position)));
        }
    }
    branches
}

//! Dominance, which tells a loop's way back from any other edge.

use std::ops::Range;

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::DiGraph;

use crate::NodeId;

/// Each node's subtree in a preorder of the dominator tree; empty if the start cannot reach it.
#[derive(Debug)]
pub struct Dominators(Vec<Range<u32>>);

impl Dominators {
    pub fn new(flow: &DiGraph<(), ()>, start: NodeId) -> Self {
        let tree = simple_fast(flow, start.0.into());
        let mut children = vec![Vec::new(); flow.node_count()];
        for node in flow.node_indices() {
            if let Some(parent) = tree.immediate_dominator(node) {
                children[parent.index()].push(node.index());
            }
        }

        let mut subtrees = vec![0..0; flow.node_count()];
        let mut entered = 1;
        let mut path = vec![start.index()];
        while let Some(&node) = path.last() {
            if let Some(child) = children[node].pop() {
                subtrees[child].start = entered;
                entered += 1;
                path.push(child);
            } else {
                subtrees[node].end = entered;
                path.pop();
            }
        }
        Self(subtrees)
    }

    pub fn dominates(&self, above: NodeId, below: NodeId) -> bool {
        let below = &self.0[below.index()];
        !below.is_empty() && self.0[above.index()].contains(&below.start)
    }
}

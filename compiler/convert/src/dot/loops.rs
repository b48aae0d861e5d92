//! Finds the edges that Dippin wants marked `loop`, which DOT leaves unmarked.

use std::hash::Hash;

use dip_syntax::fields::Key;
use dip_syntax::summary::Summary;
use rustc_hash::FxHashMap;

/// The positions of the edges that close a cycle with no mark, walking from the start.
pub fn unmarked(summary: &Summary) -> Vec<usize> {
    let edges = summary.edges.iter().enumerate().filter(|(_, edge)| !edge.is_loop);
    let others = summary.nodes.iter().map(|node| node.id.as_str());
    closing(
        edges.map(|(index, edge)| (index, (&*edge.from, &*edge.to))),
        [summary.header.text(Key::Start)].into_iter().chain(others),
    )
}

/// Of these edges, each a position and two ends, those that lead back on a walk from each root in turn.
pub fn closing<N: Copy + Eq + Hash>(
    edges: impl DoubleEndedIterator<Item = (usize, (N, N))>,
    roots: impl Iterator<Item = N>,
) -> Vec<usize> {
    let mut leaving = FxHashMap::<N, Vec<(usize, N)>>::default();
    for (index, (from, to)) in edges.rev() {
        leaving.entry(from).or_default().push((index, to));
    }
    let mut found = Vec::new();
    let mut is_on_path = FxHashMap::default();
    for root in roots {
        let mut path = vec![root];
        while let Some(&node) = path.last() {
            let next = leaving.get_mut(&node).and_then(Vec::pop);
            is_on_path.insert(node, next.is_some());
            match next {
                Some((index, to)) if is_on_path.get(&to) == Some(&true) => found.push(index),
                Some((_, to)) => path.push(to),
                None => _ = path.pop(),
            }
        }
    }
    found
}

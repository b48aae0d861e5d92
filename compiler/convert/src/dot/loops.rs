//! Finds the edges that Dippin wants marked `loop`, which DOT leaves unmarked.

use dip_syntax::fields::Key;
use dip_syntax::summary::Summary;
use rustc_hash::FxHashMap;

/// The positions of the edges that close a cycle with no mark, walking from the start.
pub fn unmarked(summary: &Summary) -> Vec<usize> {
    let mut leaving = FxHashMap::<&str, Vec<usize>>::default();
    for (index, edge) in summary.edges.iter().enumerate().rev().filter(|(_, it)| !it.is_loop) {
        leaving.entry(&edge.from).or_default().push(index);
    }
    let mut found = Vec::new();
    let mut is_on_path = FxHashMap::default();
    let others = summary.nodes.iter().map(|node| node.id.as_str());
    for root in [summary.header.text(Key::Start)].into_iter().chain(others) {
        let mut path = vec![root];
        while let Some(&node) = path.last() {
            let next = leaving.get_mut(node).and_then(Vec::pop);
            is_on_path.insert(node, next.is_some());
            match next.map(|index| (index, summary.edges[index].to.as_str())) {
                Some((index, to)) if is_on_path.get(to) == Some(&true) => found.push(index),
                Some((_, to)) => path.push(to),
                None => _ = path.pop(),
            }
        }
    }
    found
}

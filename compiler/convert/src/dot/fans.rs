//! Works out from the edges which branches each fork starts and each join awaits.

use dip_syntax::NodeKind;
use dip_syntax::summary::{Edge, Node, Summary};
use rustc_hash::{FxHashMap, FxHashSet};

type Neighbours<'s> = FxHashMap<&'s str, Vec<&'s Edge>>;

/// Fills the lists that no `targets` or `sources` attribute gave.
pub fn infer(summary: &mut Summary) {
    let (mut leaving, mut arriving) = (Neighbours::default(), Neighbours::default());
    for edge in &summary.edges {
        leaving.entry(&edge.from).or_default().push(edge);
        arriving.entry(&edge.to).or_default().push(edge);
    }
    let is_open = |node: &Node, kind| node.kind == kind && node.members.is_empty();

    for fork in summary.nodes.iter_mut().filter(|node| is_open(node, NodeKind::Parallel)) {
        let edges = leaving.get(&*fork.id).into_iter().flatten();
        fork.members = distinct(edges.filter(|edge| edge.guard.is_none()).map(|edge| &edge.to));
    }

    // A join lists its fork's targets, even where a branch has more nodes after the first.
    let kinds = summary.nodes.iter().map(|node| (&*node.id, node.kind)).collect();
    let forks = summary.nodes.iter().filter(|node| node.kind == NodeKind::Parallel);
    let awaited: FxHashMap<_, _> = forks
        .filter_map(|fork| Some((join_of(fork, &leaving, &kinds)?, fork.members.clone())))
        .collect();
    for join in summary.nodes.iter_mut().filter(|node| is_open(node, NodeKind::FanIn)) {
        let sources = distinct(arriving.get(&*join.id).into_iter().flatten().map(|it| &it.from));
        let as_set = |ids: &[String]| ids.iter().cloned().collect::<FxHashSet<_>>();
        let targets = awaited.get(&join.id).filter(|targets| as_set(targets) != as_set(&sources));
        join.members = targets.cloned().unwrap_or(sources);
    }
}

/// The nearest join after `fork` that no fork in between has claimed.
fn join_of(fork: &Node, leaving: &Neighbours, kinds: &FxHashMap<&str, NodeKind>) -> Option<String> {
    let mut seen = FxHashSet::from_iter([&*fork.id]);
    let mut pending: std::collections::VecDeque<_> =
        fork.members.iter().map(|id| (id.as_str(), 0)).collect();
    while let Some((id, depth)) = pending.pop_front() {
        let depth = match kinds.get(id) {
            _ if !seen.insert(id) => continue,
            Some(NodeKind::FanIn) if depth == 0 => return Some(id.to_owned()),
            Some(NodeKind::FanIn) => depth - 1,
            Some(NodeKind::Parallel) => depth + 1,
            _ => depth,
        };
        pending.extend(leaving.get(id).into_iter().flatten().map(|edge| (&*edge.to, depth)));
    }
    None
}

fn distinct<'s>(ids: impl Iterator<Item = &'s String>) -> Vec<String> {
    let mut seen = FxHashSet::default();
    ids.filter(|&id| seen.insert(id)).cloned().collect()
}

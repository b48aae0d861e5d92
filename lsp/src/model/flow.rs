//! Which nodes can have run before another.

use dip_syntax::fields::Key;
use dip_syntax::summary::{Node, Summary};
use rustc_hash::{FxHashMap, FxHashSet};

/// The nodes from which some route leads to `id`, in declared order. In a loop, that includes itself.
pub fn upstream<'a>(summary: &'a Summary, id: &str) -> Vec<&'a Node> {
    let mut sources: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for (from, to) in routes(summary) {
        sources.entry(to).or_default().push(from);
    }
    let (mut seen, mut pending) = (FxHashSet::default(), vec![id]);
    while let Some(node) = pending.pop() {
        pending.extend(sources.get(node).into_iter().flatten().filter(|&&from| seen.insert(from)));
    }
    summary.nodes.iter().filter(|node| seen.contains(node.id.as_str())).collect()
}

/// Every step that a run can take, whether or not it is written as an edge.
fn routes(summary: &Summary) -> Vec<(&str, &str)> {
    let mut routes: Vec<_> = summary.fan_edges().collect();
    for edge in &summary.edges {
        let otherwise = summary.otherwise.as_deref().filter(|_| edge.guard.is_some());
        let restart = summary.defaults.some(Key::RestartTarget).filter(|_| edge.is_loop);
        let targets = [Some(edge.to.as_str()), otherwise, restart];
        routes.extend(targets.into_iter().flatten().map(|to| (edge.from.as_str(), to)));
    }
    for node in &summary.nodes {
        let failure = node.fields.some(Key::Fallback).or(summary.defaults.some(Key::OnFailure));
        let targets = [failure.filter(|&to| to != node.id), node.fields.some(Key::RetryTarget)];
        routes.extend(targets.into_iter().flatten().map(|to| (node.id.as_str(), to)));
    }
    routes
}

//! Adds the forks and the joins that a graph only implies.

use std::collections::{BTreeSet, VecDeque};

use dip_syntax::NodeKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FAILED, PASSED, Pipeline};
use crate::dot::loops;

pub fn complete(pipeline: &mut Pipeline) {
    add_forks(pipeline);
    let (mut onward, mut joined) = (onward(pipeline), FxHashSet::default());
    let leaving = pipeline.leaving();
    // Inner forks are usually written last.
    for fork in pipeline.nodes().rev() {
        if !pipeline.is(fork, NodeKind::Parallel)
            || pipeline.graph.nodes[fork].attributes.has("targets")
        {
            continue;
        }
        let edges = leaving[fork].iter().map(|&edge| &pipeline.graph.edges[edge]);
        let targets: BTreeSet<_> =
            edges.filter(|it| it.guard().is_empty()).map(|it| it.to).collect();
        if !targets.is_empty() && joined.insert(targets.clone()) {
            add_join(pipeline, fork, &targets, &mut onward);
        }
    }
}

/// Edges that nothing tells apart are all taken. Nodes with the same targets share a fork.
fn add_forks(pipeline: &mut Pipeline) {
    let (mut forks, mut unwanted) = (FxHashMap::default(), FxHashSet::<usize>::default());
    for (node, edges) in pipeline.leaving().into_iter().enumerate() {
        if pipeline.is(node, NodeKind::Parallel) || pipeline.is(node, NodeKind::Human) {
            continue;
        }
        let has = |guard| edges.iter().any(|&edge| pipeline.graph.edges[edge].guard() == guard);
        let is_all_guarded = has(PASSED) && has(FAILED);
        for tie in pipeline.ties(&edges) {
            let all = || tie.iter().map(|&edge| &pipeline.graph.edges[edge]);
            let targets: BTreeSet<_> = all().map(|edge| edge.to).collect();
            let labels: BTreeSet<_> = all().map(|edge| edge.label()).collect();
            let second = &pipeline.graph.edges[tie[1]];
            let (range, is_never_taken) =
                (second.range, is_all_guarded && second.guard().is_empty());
            if targets.len() == 1 {
                unwanted.extend(&tie[1..]);
            } else if is_never_taken || pipeline.heaviest(&tie).is_some() {
                continue;
            } else if labels.len() > 1 {
                let message =
                    format!("nothing chooses among these edges from {}", pipeline.name(node));
                pipeline.notes.lose(range, message);
            } else {
                let fork = *forks.entry(targets).or_insert_with_key(|targets| {
                    let name = format!("{}_fork", pipeline.graph.nodes[node].id);
                    let fork = pipeline.add_node(&name, "component", range);
                    targets.iter().for_each(|&to| pipeline.add_edge(fork, to, "", range));
                    fork
                });
                pipeline.graph.edges[tie[0]].to = fork;
                unwanted.extend(&tie[1..]);
            }
        }
    }
    pipeline.remove_edges(&unwanted);
}

/// For each node, its edges that close no loop.
fn onward(pipeline: &Pipeline) -> Vec<Vec<usize>> {
    let edges = pipeline.graph.edges.iter().map(|edge| (edge.from, edge.to));
    let back =
        loops::closing(edges.enumerate(), pipeline.start.into_iter().chain(pipeline.nodes()));
    let back = FxHashSet::from_iter(back);
    let mut lists = pipeline.leaving();
    lists.iter_mut().for_each(|edges| edges.retain(|edge| !back.contains(edge)));
    lists
}

fn add_join(
    pipeline: &mut Pipeline,
    fork: usize,
    targets: &BTreeSet<usize>,
    onward: &mut Vec<Vec<usize>>,
) {
    let range = pipeline.graph.nodes[fork].range;
    let meeting = meeting(pipeline, targets, onward);
    // The edges by which the branches come to the meeting, unless they come to a join before it.
    let (mut pending, mut seen, mut last) =
        (Vec::from_iter(targets.iter().map(|&it| (it, 0))), FxHashSet::default(), Vec::new());
    while let Some((node, depth)) = pending.pop() {
        let depth = match () {
            () if !seen.insert(node) => continue,
            () if pipeline.is(node, NodeKind::FanIn) && depth == 0 => return,
            () if pipeline.is(node, NodeKind::FanIn) => depth - 1,
            () => depth + usize::from(pipeline.is(node, NodeKind::Parallel)),
        };
        for &edge in &onward[node] {
            match &pipeline.graph.edges[edge] {
                it if Some(it.to) == meeting => last.push(edge),
                it if it.guard() != FAILED => pending.push((it.to, depth)),
                _ => {}
            }
        }
    }
    let meeting = match meeting {
        Some(node) if pipeline.is(node, NodeKind::FanIn) => return,
        Some(node) if !targets.contains(&node) => node,
        _ => {
            let message =
                format!("the branches of {} never meet after their own work", pipeline.name(fork));
            return pipeline.notes.lose(range, message);
        }
    };
    let name = format!("{}_join", pipeline.graph.nodes[fork].id.trim_end_matches("_fork"));
    let join = pipeline.add_node(&name, "tripleoctagon", range);
    let sources: Vec<_> = targets.iter().map(|&it| &*pipeline.graph.nodes[it].id).collect();
    let sources = sources.join(",");
    pipeline.graph.nodes[join].attributes.set("sources", sources, range);
    last.into_iter().for_each(|edge| pipeline.graph.edges[edge].to = join);
    onward.push(vec![pipeline.graph.edges.len()]);
    pipeline.add_edge(join, meeting, "", range);
}

/// The first node that every branch comes to when nothing fails.
fn meeting(pipeline: &Pipeline, targets: &BTreeSet<usize>, onward: &[Vec<usize>]) -> Option<usize> {
    let mut pending: VecDeque<_> = targets.iter().map(|&target| (target, target)).collect();
    let mut arrivals = FxHashMap::<usize, FxHashSet<usize>>::default();
    while let Some((branch, node)) = pending.pop_front() {
        let branches = arrivals.entry(node).or_default();
        if !branches.insert(branch) {
            continue;
        } else if branches.len() == targets.len() && (targets.len() > 1 || node != branch) {
            return Some(node);
        }
        let edges = onward[node].iter().map(|&edge| &pipeline.graph.edges[edge]);
        pending.extend(edges.filter(|it| it.guard() != FAILED).map(|it| (branch, it.to)));
    }
    None
}

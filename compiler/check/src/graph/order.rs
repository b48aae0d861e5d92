//! Which nodes can come before which.

use petgraph::algo::kosaraju_scc;

use super::{Shape, shape};
use crate::db::{Db, File};

/// Each question asks whether some node of a group can run before a given node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Questions {
    /// Follow every way that a run can take, and not only the edges that are not loops.
    pub any_way: bool,
    pub groups: Vec<Vec<usize>>,
    /// A group's position, and a node.
    pub asked: Vec<(usize, usize)>,
}

/// Groups go through the graph 64 at a time, and only between their first member and the last node
/// that they are asked about, so the cost stays near linear.
#[salsa::tracked]
pub(crate) fn comes_before(db: &dyn Db, file: File, questions: Questions) -> Vec<bool> {
    let order = order(db, file, questions.any_way);
    let mut batches = vec![Vec::new(); questions.groups.len().div_ceil(64)];
    for (index, &(group, node)) in questions.asked.iter().enumerate() {
        batches[group / 64].push((index, 1u64 << (group % 64), order.ranks[node]));
    }
    let mut answers = vec![false; questions.asked.len()];
    for (groups, asked) in questions.groups.chunks(64).zip(batches) {
        let members = groups.iter().enumerate().flat_map(|(bit, group)| {
            group.iter().map(move |&node| (1u64 << bit, order.ranks[node]))
        });
        let first = members.clone().map(|(_, rank)| rank).min().unwrap_or(usize::MAX);
        let end = asked.iter().map(|&(.., rank)| rank + 1).max().unwrap_or(0);
        let mut within = vec![0; end.saturating_sub(first)];
        let mut before = within.clone();
        members.filter(|&(_, rank)| rank < end).for_each(|(bit, rank)| within[rank - first] |= bit);
        for rank in first..end {
            let passed_on = before[rank - first] | within[rank - first];
            for &next in order.next[rank].iter().filter(|&&next| next < end) {
                before[next - first] |= passed_on;
            }
        }
        for (index, bit, rank) in asked {
            answers[index] = rank >= first && before[rank - first] & bit != 0;
        }
    }
    answers
}

/// The strongly connected components in topological order. A cyclic one follows itself.
#[derive(PartialEq, Eq)]
struct Order {
    ranks: Vec<usize>,
    next: Vec<Vec<usize>>,
}

#[salsa::tracked]
fn order(db: &dyn Db, file: File, any_way: bool) -> Order {
    let shape = shape(db, file);
    let ends: Vec<_> =
        if any_way { every_way(shape) } else { shape.ends(|it| !it.is_loop).collect() };
    let components = kosaraju_scc(&shape.graph(ends.iter().copied()));
    let mut ranks = vec![0; shape.size];
    for (rank, component) in components.iter().rev().enumerate() {
        component.iter().for_each(|vertex| ranks[vertex.index()] = rank);
    }
    let mut next = vec![Vec::new(); components.len()];
    ends.iter().for_each(|&(from, to)| next[ranks[from]].push(ranks[to]));
    Order { ranks, next }
}

fn every_way(shape: &Shape) -> Vec<(usize, usize)> {
    let mut ends: Vec<_> = shape.ends(|_| true).chain(shape.jumps.iter().copied()).collect();
    for link in &shape.links {
        let otherwise = shape.otherwise.filter(|_| link.is_guarded);
        let restart = shape.restart_target.filter(|_| link.is_loop);
        ends.extend(
            [otherwise, restart, shape.on_failure].into_iter().flatten().map(|to| (link.from, to)),
        );
    }
    // An unmet goal gate sends the run back from the exit.
    let gate_jumps =
        shape.jumps.iter().filter(|(from, _)| shape.goal_gates.binary_search(from).is_ok());
    ends.extend(gate_jumps.filter_map(|&(_, to)| Some((shape.exit?, to))));
    ends
}

//! Which nodes can come before which.

use dip_ir::NodeId;

use super::routes::routes;
use super::shape;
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
    let ends: Vec<_> = match any_way {
        true => routes(db, file).ends(|_| true).collect(),
        false => shape.ends(|it| !it.is_loop).collect(),
    };
    let ids = ends.iter().map(|&(from, to)| (NodeId(from as u32), NodeId(to as u32)));
    let ranks: Vec<_> = dip_ir::ranks(shape.size, ids).into_iter().map(|it| it as usize).collect();
    let mut next = vec![Vec::new(); shape.size];
    ends.iter().for_each(|&(from, to)| next[ranks[from]].push(ranks[to]));
    Order { ranks, next }
}

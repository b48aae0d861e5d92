//! Puts the nodes in reading order, so that only loops lead upwards.

use dip_ir::{NodeId, Workflow};

use super::links::{Link, Role};

/// The nodes in order, and each node's layer.
pub fn assign(
    workflow: &Workflow,
    links: &[Link],
    links_from: &[Vec<usize>],
) -> (Vec<NodeId>, Vec<usize>) {
    let count = workflow.nodes.len();
    let targets = |keep: &dyn Fn(&Link) -> bool| -> Vec<Vec<NodeId>> {
        let kept = |from: &Vec<usize>| {
            from.iter()
                .map(|&index| &links[index])
                .filter(|link| keep(link))
                .map(|link| link.to)
                .collect()
        };
        links_from.iter().map(kept).collect()
    };
    let start = || workflow.node_ids().filter(|&id| id == workflow.start);

    // A loop or a fallback places its target only if nothing else leads there.
    let is_onward = |link: &Link| !link.is_loop && link.role != Role::Recovery;
    let mut is_placed = vec![false; count];
    finish_order(start(), &targets(&is_onward)).iter().for_each(|id| is_placed[id.index()] = true);
    let mut next = targets(&|link| is_onward(link) || !is_placed[link.to.index()]);

    let finished = finish_order(start().chain(workflow.node_ids()), &next);
    let mut position = vec![0; count];
    finished.iter().enumerate().for_each(|(at, id)| position[id.index()] = at);
    for (from, targets) in next.iter_mut().enumerate() {
        targets.retain(|to| position[to.index()] < position[from]);
    }

    let order = reading_order(workflow, &next);
    let mut layer = vec![0; count];
    for from in &order {
        for to in &next[from.index()] {
            layer[to.index()] = layer[to.index()].max(layer[from.index()] + 1);
        }
    }
    // What the start does not lead to sits just above the nodes that it leads to.
    for from in
        order.iter().rev().filter(|id| position[id.index()] > position[workflow.start.index()])
    {
        let below = next[from.index()].iter().map(|to| layer[to.index()]).min();
        layer[from.index()] = below.map_or(layer[from.index()], |below| below - 1);
    }
    (order, layer)
}

/// Depth first: a node comes after everything that it leads to, loops aside.
fn finish_order(roots: impl Iterator<Item = NodeId>, next: &[Vec<NodeId>]) -> Vec<NodeId> {
    let mut is_seen = vec![false; next.len()];
    let mut first_sight = |id: NodeId| !std::mem::replace(&mut is_seen[id.index()], true);
    let mut finished = Vec::new();
    for root in roots {
        let mut path = Vec::from_iter(first_sight(root).then(|| (root, next[root.index()].iter())));
        while let Some((node, targets)) = path.last_mut() {
            if let Some(&to) = targets.find(|&&to| first_sight(to)) {
                path.push((to, next[to.index()].iter()));
            } else {
                finished.push(*node);
                path.pop();
            }
        }
    }
    finished
}

/// A topological order that follows each node with its first target where it can.
fn reading_order(workflow: &Workflow, next: &[Vec<NodeId>]) -> Vec<NodeId> {
    let mut waiting = vec![0; next.len()];
    next.iter().flatten().for_each(|to| waiting[to.index()] += 1);
    let mut ready: Vec<_> = workflow.node_ids().filter(|id| waiting[id.index()] == 0).collect();
    ready.sort_by_key(|&id| (id == workflow.start, std::cmp::Reverse(id)));
    let mut order = Vec::with_capacity(next.len());
    while let Some(node) = ready.pop() {
        order.push(node);
        for &to in next[node.index()].iter().rev() {
            waiting[to.index()] -= 1;
            if waiting[to.index()] == 0 {
                ready.insert(if to == workflow.exit { 0 } else { ready.len() }, to);
            }
        }
    }
    order
}

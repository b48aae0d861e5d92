//! Confirms nearly every goal in one pass: a real run goes down the tree of shortest ways, and is copied at each fork.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::space::{START, Space};
use super::walk::{Goal, Walk};

/// Tells `found` of each goal that it reaches, and takes that goal out of `goals`.
pub fn tour(space: &Space, goals: &mut BTreeSet<Goal>, mut found: impl FnMut(Goal, &Walk)) {
    let mut walk = Walk::new(space);
    let ways = walk.ways_to_everywhere();

    let mut best = BTreeMap::<Goal, (u64, usize, usize)>::new();
    for (&state, &(cost, _)) in &ways {
        for (index, step) in space.states[state].steps.iter().enumerate() {
            let offer = (cost.saturating_add(walk.cost(step)), state, index);
            for goal in Goal::of_step(space, step).filter(|goal| goals.contains(goal)) {
                best.entry(goal).and_modify(|it| *it = offer.min(*it)).or_insert(offer);
            }
        }
    }
    // By state and step: the goals that it is the best way to. Steps that only lead to others have none.
    let mut stops = FxHashMap::<usize, BTreeMap<usize, Vec<Goal>>>::default();
    for (goal, (_, mut state, index)) in best {
        let mut is_new = !stops.contains_key(&state);
        stops.entry(state).or_default().entry(index).or_default().push(goal);
        while is_new && let Some((before, index)) = ways[&state].1 {
            is_new = !stops.contains_key(&before);
            stops.entry(before).or_default().entry(index).or_default();
            state = before;
        }
    }

    let (mut pending, mut arrived) = (Vec::new(), Some(START));
    loop {
        if let Some(state) = arrived.take() {
            let steps = stops.remove(&state).unwrap_or_default().into_iter();
            pending.extend(steps.map(|(index, goals)| (walk.mark(), state, index, goals)));
        }
        let Some((mark, state, index, reached)) = pending.pop() else { return };
        walk.go_back(mark);
        if walk.reach(&Goal::Step(state, index)) {
            for goal in reached {
                goals.remove(&goal);
                found(goal, &walk);
            }
            let next = space.states[state].steps[index].to;
            arrived = next.filter(|next| ways[next].1 == Some((state, index)));
        }
    }
}

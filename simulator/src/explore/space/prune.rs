//! The search tries each counter at its limit. This drops the steps where no run can have added to it yet.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{START, State, Step};
use crate::explore::counter::Counter;

pub fn uncounted(states: &mut [State]) {
    let mut numbers = FxHashMap::<Counter, usize>::default();
    for spent in states.iter().flat_map(|state| &state.steps).flat_map(|step| &step.spent) {
        let next = numbers.len();
        numbers.entry(spent.counter.clone()).or_insert(next);
    }
    let is_possible = |step: &Step, counted: &FixedBitSet| {
        step.spent.iter().all(|it| it.limit == 0 || counted.contains(numbers[&it.counter]))
    };

    // By state: the counters that some way to it adds to, if there is any way.
    let mut counted: Vec<Option<FixedBitSet>> = vec![None; states.len()];
    counted[START] = Some(FixedBitSet::with_capacity(numbers.len()));
    let mut pending = BTreeSet::from([START]);
    while let Some(id) = pending.pop_first() {
        let Some(before) = counted[id].clone() else { continue };
        for step in states[id].steps.iter().filter(|step| is_possible(step, &before)) {
            let Some(to) = step.to else { continue };
            let mut after = before.clone();
            let adds = step.uses.iter().filter(|it| it.counts);
            after.extend(adds.filter_map(|it| numbers.get(&it.counter).copied()));
            counted[to].iter().for_each(|known| after.union_with(known));
            if counted[to].as_ref() != Some(&after) {
                counted[to] = Some(after);
                pending.insert(to);
            }
        }
    }
    for (state, counted) in states.iter_mut().zip(&counted) {
        state.steps.retain(|step| counted.as_ref().is_some_and(|it| is_possible(step, it)));
    }
}

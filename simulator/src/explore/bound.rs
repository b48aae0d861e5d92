//! The most agent calls, and the most money, that any run can take.
//!
//! Every cycle of states adds to some counter. Within a group of states that reach each other, a counter that is not
//! cleared there allows only so many laps; between two such laps, the same holds of the steps that remain.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::counter::Counter;
use super::space::{START, Space, Step};

/// No run exceeds it. With nested loops, none may come near it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bound {
    pub agent_calls: u64,
    /// With every call at the top of its estimate.
    pub cost_usd: f64,
}

/// The state that a step leaves, and the step.
type Link<'s> = (usize, &'s Step);

/// Stands for the end of the run.
const END: usize = usize::MAX;

pub fn of(space: &Space) -> Option<Bound> {
    let states = space.states.iter().enumerate();
    let links: Vec<Link> =
        states.flat_map(|(id, state)| state.steps.iter().map(move |it| (id, it))).collect();
    let most = |weight: fn(f64) -> f64| {
        let weight = |state: usize| space.states[state].cost.map_or(0.0, weight);
        Some(longest(space, &links, &weight)?.get(&START).copied().unwrap_or(0.0))
    };
    Some(Bound { agent_calls: most(|_| 1.0)? as u64, cost_usd: most(|cost| cost)?.min(f64::MAX) })
}

/// By state, the most weight on any walk from it. `None` if some cycle has no limit.
fn longest(
    space: &Space,
    links: &[Link],
    weight: &dyn Fn(usize) -> f64,
) -> Option<FxHashMap<usize, f64>> {
    let target = |step: &Step| step.to.unwrap_or(END);
    let (mut graph, mut nodes) = (DiGraph::<usize, Link>::new(), FxHashMap::default());
    for &(from, step) in links {
        let [a, b] =
            [from, target(step)].map(|it| *nodes.entry(it).or_insert_with(|| graph.add_node(it)));
        graph.add_edge(a, b, (from, step));
    }

    let mut most = FxHashMap::<usize, f64>::default();
    // Groups come before those that lead to them, so a link stays inside unless its target is known.
    for group in kosaraju_scc(&graph) {
        let leaving = group.iter().flat_map(|&node| graph.edges(node)).map(|edge| *edge.weight());
        let (onward, inside): (Vec<Link>, Vec<Link>) =
            leaving.partition(|it| most.contains_key(&target(it.1)));
        let after = onward
            .iter()
            .map(|(from, step)| weight(*from) + most[&target(step)])
            .fold(0.0, f64::max);

        let limits = lasting_limits(space, &inside);
        let is_lap = |(_, step): &Link| {
            step.uses.iter().any(|it| it.counts && limits.contains_key(&it.counter))
        };
        let (laps, rest): (Vec<Link>, Vec<Link>) = inside.iter().partition(|it| is_lap(it));
        if laps.is_empty() && !rest.is_empty() {
            return None;
        }
        let between =
            if rest.is_empty() { FxHashMap::default() } else { longest(space, &rest, weight)? };
        let between = |state: usize| between.get(&state).copied().unwrap_or(0.0);
        let mut dearest = FxHashMap::<&Counter, f64>::default();
        for (from, step) in laps {
            for used in step.uses.iter().filter(|it| limits.contains_key(&it.counter)) {
                let lap = dearest.entry(&used.counter).or_default();
                *lap = lap.max(weight(from) + between(target(step)));
            }
        }
        let looping: f64 =
            dearest.iter().map(|(counter, lap)| f64::from(limits[counter]) * lap).sum();
        most.extend(
            group.iter().map(|&node| (graph[node], between(graph[node]) + looping + after)),
        );
    }
    Some(most)
}

/// The limits of the counters that these steps add to and never clear.
fn lasting_limits<'s>(space: &Space, links: &[Link<'s>]) -> FxHashMap<&'s Counter, u32> {
    let mut limits = FxHashMap::<&Counter, u32>::default();
    for used in links.iter().flat_map(|(_, step)| &step.uses).filter(|it| it.counts) {
        let limit = limits.entry(&used.counter).or_default();
        *limit = used.limit.max(*limit);
    }
    let counters: Vec<&Counter> = limits.keys().copied().collect();
    let opened: rustc_hash::FxHashSet<_> = links.iter().flat_map(|(_, step)| &step.opens).collect();
    limits.retain(|counter, _| {
        !opened.contains(&counter.scope)
            && !counters.iter().any(|it| counter.may_be_cleared_by(it, &space.plan))
    });
    limits
}

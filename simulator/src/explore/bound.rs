//! The most agent calls, and the most money, that any run can take.
//!
//! Every cycle of states adds to some counter. Within a group of states that reach each other, a counter that is not
//! cleared there allows only so many laps; between two such laps, the same holds of the steps that remain.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use dip_engine::{Plan, Tally, Work};
use dip_ir::Text;
use dip_models::Catalog;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::counter::Counter;
use super::space::{START, Space, State, Step};
use crate::forecast::Session;

/// One loop with the default limits and retries allows each agent 18 calls. A bound far beyond that says nothing.
const MOST_CALLS_FOR_EACH_AGENT: f64 = 20.0;
const MOST_LOOPS_NAMED: usize = 6;

/// No run makes more calls.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bound {
    pub agent_calls: u64,
    /// With every call taking every turn that it may.
    pub cost_usd: f64,
}

/// Why no bound would mean anything.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Loose {
    /// The nodes at which loops restart, those with the highest limits first.
    pub loops: Vec<Text>,
    /// The budget that bounds the run in any case.
    pub max_cost_cents: Option<u64>,
}

/// The state that a step leaves, and the step.
type Link<'s> = (usize, &'s Step);

/// Stands for the end of the run.
const END: usize = usize::MAX;

pub fn of(space: &Space, plan: &Plan, catalog: &Catalog) -> Result<Bound, Loose> {
    let steps = || space.states.iter().flat_map(|state| &state.steps);
    let links: Vec<Link> = steps().map(|step| (step.from, step)).collect();
    let mut costs = FxHashMap::default();
    for State { node, task, .. } in &space.states {
        if let Some(Work::Agent(work)) = task.as_ref().map(|task| &task.work) {
            costs.entry(node).or_insert_with(|| Session::of_work(work, catalog).most_usd(catalog));
        }
    }
    let most = |weight: fn(f64) -> f64| {
        let weight =
            |state: usize| costs.get(&space.states[state].node).map_or(0.0, |it| weight(*it));
        Some(longest(space, &links, &weight)?.get(&START).copied().unwrap_or(0.0))
    };
    let calls = most(|_| 1.0).filter(|&it| it <= MOST_CALLS_FOR_EACH_AGENT * costs.len() as f64);
    let bound =
        calls.and_then(|it| Some(Bound { agent_calls: it as u64, cost_usd: most(|cost| cost)? }));
    bound.ok_or_else(|| {
        let restarts =
            steps().flat_map(|step| &step.uses).filter(|it| it.counter.tally == Tally::Restarts);
        let loops: BTreeSet<_> = restarts.map(|it| (Reverse(it.limit), &it.counter.node)).collect();
        let loops =
            loops.into_iter().take(MOST_LOOPS_NAMED).map(|(_, node)| node.clone()).collect();
        Loose { loops, max_cost_cents: plan.workflow().budget.cost_cents }
    })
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

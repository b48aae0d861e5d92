//! Leads a run, with its real counters, along the shortest way through the states.
//!
//! Where the way needs a counter at its limit, the engine goes round the loop instead. The walk then finds its way
//! back and tries again, until the limit is really reached.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use dip_engine::{Cause, Status};
use dip_ir::Text;
use rustc_hash::{FxHashMap, FxHashSet};

use super::counter::{Counter, Use};
use super::space::{Fact, START, Space, Step, is_a_fault_anywhere};
use crate::Trace;
use crate::driver::Driver;
use crate::results::Possible;

/// A walk that is longer than this, and than twice the number of states, is given up.
const MAX_STEPS: usize = 10_000;

/// A way that needs a counter which is used up is tried only if there is no other.
const BLOCKED: u64 = 1 << 40;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Fact(Fact),
    /// The restart limit, at this node, of a loop that has no way out.
    Trapped(Text),
    /// Success, although this goal gate was never met.
    Bypass(Text),
}

pub struct Walk<'w> {
    space: &'w Space,
    /// `None` once the run has ended, or has left the states that are known.
    at: Option<usize>,
    driver: Option<Driver>,
    /// Each state passed, and the position of the result given there.
    taken: Vec<(usize, usize)>,
    facts: Vec<Fact>,
    /// The counters whose real values decided where it could go.
    pub obstacles: Vec<Counter>,
}

/// A point to go back to.
pub struct Mark {
    at: Option<usize>,
    driver: Option<Driver>,
    steps: usize,
    facts: usize,
}

impl<'w> Walk<'w> {
    pub fn new(space: &'w Space) -> Self {
        let (taken, facts, obstacles) = Default::default();
        Self { space, at: Some(START), driver: None, taken, facts, obstacles }
    }

    /// Each node that gave a result, and that result.
    pub fn results(&self) -> impl Iterator<Item = (&'w Text, &'w Possible)> {
        let states = &self.space.states;
        self.taken
            .iter()
            .map(move |&(at, result)| (&states[at].node, &states[at].results.all[result]))
    }

    pub fn mark(&self) -> Mark {
        Mark {
            at: self.at,
            driver: self.driver.clone(),
            steps: self.taken.len(),
            facts: self.facts.len(),
        }
    }

    pub fn go_back(&mut self, mark: Mark) {
        (self.at, self.driver) = (mark.at, mark.driver);
        self.taken.truncate(mark.steps);
        self.facts.truncate(mark.facts);
    }

    pub fn facts_since(&self, mark: &Mark) -> &[Fact] {
        &self.facts[mark.facts..]
    }

    pub fn can_reach(&self, goal: &Goal) -> bool {
        self.way_to(goal, &[]).is_some()
    }

    pub fn nearest(&self, wanted: &BTreeSet<Fact>) -> Option<Fact> {
        let gain = |step: &Step| step.facts.iter().find(|it| wanted.contains(it)).cloned();
        let way = self.way(|_, step| gain(step).is_some(), |_| true)?;
        gain(way.last()?)
    }

    pub fn reach(&mut self, goal: &Goal) -> bool {
        let mut filling: Vec<Counter> = Vec::new();
        let mut tried = FxHashSet::default();
        while self.taken.len() < MAX_STEPS.max(2 * self.space.states.len()) {
            let counts: Vec<u32> = filling.iter().map(|it| self.count(it)).collect();
            if !tried.insert((self.at, filling.clone(), counts)) {
                break;
            }
            let Some(way) = self.way_to(goal, &filling).or_else(|| self.way_to(goal, &[])) else {
                break;
            };
            for planned in way {
                let Some(from) = self.at else { break };
                let actual = self.advance(from, planned.result);
                if !goal.allows(&actual) {
                    self.blame(planned.spent.iter().chain(&planned.uses));
                    return false;
                } else if goal.is_reached(self.space, from, &actual) {
                    return true;
                } else if self.at != planned.to || actual.facts != planned.facts {
                    self.blame(planned.spent.iter().chain(&planned.uses));
                    filling = planned.spent.iter().map(|it| it.counter.clone()).collect();
                    if planned.spent.is_empty() && planned.uses.is_empty() {
                        return false;
                    }
                    break;
                }
            }
        }
        false
    }

    fn blame<'u>(&mut self, uses: impl Iterator<Item = &'u Use>) {
        for Use { counter, .. } in uses {
            if !self.obstacles.contains(counter) {
                self.obstacles.push(counter.clone());
            }
        }
    }

    fn count(&self, counter: &Counter) -> u32 {
        let Some(state) = self.driver.as_ref().map(Driver::state) else { return 0 };
        state.frames.values().find_map(|frame| counter.value(state, frame)).unwrap_or(0)
    }

    fn advance(&mut self, from: usize, result: usize) -> Step {
        let possible = &self.space.states[from].results.all[result];
        let (driver, step, _) = self.space.take(self.driver.as_ref(), possible);
        self.at = self.space.find(&driver);
        self.driver = Some(driver);
        self.taken.push((from, result));
        self.facts.extend(step.facts.iter().cloned());
        step
    }

    /// It keeps clear of steps that would empty the counters which it is `filling`.
    fn way_to(&self, goal: &Goal, filling: &[Counter]) -> Option<Vec<&'w Step>> {
        let space = self.space;
        let is_end = |from, step: &Step| goal.is_reached(space, from, step);
        let keeps = |step: &Step, counter: &Counter| {
            step.spent.iter().any(|it| it.counter == *counter)
                || !step.may_clear(counter, &space.plan)
        };
        self.way(is_end, |step| goal.allows(step) && filling.iter().all(|it| keeps(step, it)))
    }

    fn way(
        &self,
        is_end: impl Fn(usize, &Step) -> bool,
        allows: impl Fn(&Step) -> bool,
    ) -> Option<Vec<&'w Step>> {
        const END: usize = usize::MAX;
        let start = self.at?;
        let mut came: FxHashMap<usize, (usize, &Step)> = FxHashMap::default();
        let mut costs = FxHashMap::from_iter([(start, 0)]);
        let mut pending = BinaryHeap::from([Reverse((0_u64, start))]);
        while let Some(Reverse((cost, at))) = pending.pop() {
            if at == END {
                let back = std::iter::successors(came.get(&END), |(from, _)| came.get(from));
                let mut way: Vec<&Step> = back.map(|(_, step)| *step).collect();
                way.reverse();
                return Some(way);
            } else if cost > costs[&at] {
                continue;
            }
            let state = &self.space.states[at];
            for step in state.steps.iter().filter(|step| allows(step)) {
                let Some(to) = is_end(at, step).then_some(END).or(step.to) else { continue };
                let total = cost.saturating_add(self.cost(step, &state.results.all[step.result]));
                if costs.get(&to).is_none_or(|&known| total < known) {
                    costs.insert(to, total);
                    came.insert(to, (at, step));
                    pending.push(Reverse((total, to)));
                }
            }
        }
        None
    }

    /// A result that a scenario has to script counts for many that it does not.
    fn cost(&self, step: &Step, result: &Possible) -> u64 {
        const SCRIPTED: u64 = 1 << 10;
        let left = |it: &Use| u64::from(it.limit.saturating_sub(self.count(&it.counter)));
        let laps: u64 = step.spent.iter().map(left).sum();
        let is_blocked = step.uses.iter().any(|it| it.counts && left(it) == 0);
        let oddness =
            u64::from(!result.is_default) + u64::from(result.reply.outcome.status == Status::Retry);
        1 + SCRIPTED * (laps + oddness) + BLOCKED * u64::from(is_blocked)
    }
}

impl Goal {
    /// A simulation shows it.
    pub fn is_met(&self, trace: &Trace) -> bool {
        match self {
            Self::Bypass(gate) => {
                let passed = trace
                    .visits
                    .iter()
                    .any(|it| it.node == *gate && it.result() == Status::Success);
                let mut overrides = trace.moves().flat_map(|step| &step.overridden);
                trace.verdict().is_success()
                    && !passed
                    && !overrides.any(|it| it.gates.contains(gate))
            }
            _ => self.halt_in(trace).is_some(),
        }
    }

    pub fn halt_in<'t>(&self, trace: &'t Trace) -> Option<&'t dip_engine::Halt> {
        let (cause, node) = match self {
            Self::Fact(Fact::Halted(cause, node)) => (*cause, node),
            Self::Trapped(node) => (Cause::RestartLimit, node),
            _ => return None,
        };
        let inner = trace.visits.iter().flat_map(|visit| &visit.halt);
        let mut halts =
            trace.halt().into_iter().chain(inner.filter(|_| is_a_fault_anywhere(cause)));
        halts.find(|halt| halt.cause == cause && halt.node == *node)
    }

    fn is_reached(&self, space: &Space, from: usize, step: &Step) -> bool {
        match self {
            Self::Fact(fact) => step.facts.contains(fact),
            Self::Trapped(node) => {
                space.is_doomed[from]
                    && step.facts.contains(&Fact::Halted(Cause::RestartLimit, node.clone()))
            }
            Self::Bypass(_) => step.facts.contains(&Fact::Succeeded),
        }
    }

    fn allows(&self, step: &Step) -> bool {
        !matches!(self, Self::Bypass(gate) if step.facts.contains(&Fact::Met(gate.clone())))
    }
}

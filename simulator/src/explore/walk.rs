//! Leads a run, with its real counters, along the shortest way through the states.
//!
//! Where the way needs a counter at its limit, the engine goes round the loop instead. The walk then finds its way
//! back and tries again. Once two laps have been alike, it skips those that would only be the same again.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use dip_engine::{Cause, Ending, Event, Halt, Status};
use dip_ir::Text;
use rustc_hash::{FxHashMap, FxHashSet};

use super::counter::{Counter, Use};
use super::space::{Fact, START, Space, Step};
use super::trail::Trail;
use crate::driver::Driver;

/// A walk that is longer than this, and than twice the number of states, is given up.
const MAX_STEPS: usize = 100_000;
/// So is one that has lost its way this often. Skipped laps do not count.
const MAX_DETOURS: usize = 500;

/// A way that needs a counter which is used up is tried only if there is no other.
const BLOCKED: u64 = 1 << 40;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Fact(Fact),
    /// The restart limit, at this node, of a loop that has no way out.
    Trapped(Text),
    /// Success, although this goal gate was never met. With `has_run`, the gate has run and failed.
    Bypass {
        gate: Text,
        has_run: bool,
    },
    /// A state, and a position among its steps.
    Step(usize, usize),
}

pub struct Walk<'w> {
    pub space: &'w Space,
    /// `None` once the run has ended, or has left the states that are known.
    at: Option<usize>,
    driver: Option<Driver>,
    pub trail: Trail<'w>,
    /// Those of the last step.
    pub halts: Vec<Halt>,
    /// The counters whose real values decided where it could go.
    pub obstacles: Vec<Counter>,
}

/// A point to go back to.
#[derive(Clone)]
pub struct Mark {
    at: Option<usize>,
    driver: Option<Driver>,
    pub steps: usize,
}

/// The steps between two detours at one place, and the counts after them.
struct Lap {
    steps: std::ops::Range<usize>,
    counts: Vec<(Use, u32)>,
}

/// By state, the cost of the shortest way to it, and that way's last state and step.
pub type Ways = FxHashMap<usize, (u64, Option<(usize, usize)>)>;

impl<'w> Walk<'w> {
    pub fn new(space: &'w Space) -> Self {
        let (halts, obstacles) = Default::default();
        Self { space, at: Some(START), driver: None, trail: Trail::new(space), halts, obstacles }
    }

    pub fn mark(&self) -> Mark {
        Mark { at: self.at, driver: self.driver.clone(), steps: self.trail.len() }
    }

    pub fn go_back(&mut self, mark: Mark) {
        (self.at, self.driver) = (mark.at, mark.driver);
        self.trail.truncate(mark.steps);
        self.obstacles.clear();
    }

    pub fn can_reach(&self, goal: &Goal) -> bool {
        self.way_to(goal, &[]).is_some()
    }

    pub fn nearest(&self, wanted: &BTreeSet<Fact>) -> Option<Fact> {
        let gain = |step: &Step| step.facts.iter().find(|it| wanted.contains(it)).cloned();
        let way = self.way(None, |_, step| gain(step).map(|_| self.cost(step)), |_| true)?;
        gain(way.last()?)
    }

    pub fn ways_to_everywhere(&self) -> Ways {
        self.search(START, None, |_, _| None, |_| true)
    }

    pub fn reach(&mut self, goal: &Goal) -> bool {
        let mut filling: Vec<Counter> = Vec::new();
        let (mut tried, mut laps) = (FxHashSet::default(), FxHashMap::default());
        while self.trail.len() < MAX_STEPS.max(2 * self.space.states.len()) {
            let counts: Vec<u32> = filling.iter().map(|it| self.count(it)).collect();
            if !tried.insert((self.at, filling.clone(), counts)) || tried.len() > MAX_DETOURS {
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
                } else if goal.is_reached(self.space, from, &actual) && self.has_passed(goal) {
                    return true;
                } else if actual.to != planned.to || actual.facts != planned.facts {
                    self.blame(planned.spent.iter().chain(&planned.uses));
                    filling = planned.spent.iter().map(|it| it.counter.clone()).collect();
                    if planned.spent.is_empty() && planned.uses.is_empty() {
                        return false;
                    }
                    self.skip_laps(laps.entry((from, planned.result, self.at)).or_default());
                    break;
                }
            }
        }
        false
    }

    /// Decisions ask only whether a count is below its limit. So a lap that is like the one before it will be
    /// followed by more of the same, until some count that it raises comes near its limit.
    fn skip_laps(&mut self, last: &mut Option<Lap>) {
        let end = self.trail.len();
        let Some(before) = last.replace(Lap { steps: end..end, counts: Vec::new() }) else {
            return;
        };
        let steps = before.steps.end..end;
        let used = self.trail.counters(steps.clone());
        let counts: Vec<_> = used.map(|it| (it.clone(), self.count(&it.counter))).collect();

        let pairs = counts.iter().zip(&before.counts);
        let rises: Option<Vec<u32>> = pairs.map(|(now, then)| now.1.checked_sub(then.1)).collect();
        let rises = rises.filter(|_| self.trail.repeats(before.steps, steps.clone()));
        let rising = counts.iter().zip(rises.unwrap_or_default()).filter(|(_, rise)| *rise > 0);
        let rising: Vec<_> = rising.collect();
        let room = rising.iter().map(|((it, count), rise)| it.limit.saturating_sub(*count) / rise);
        let laps = room.min().unwrap_or(0).saturating_sub(1).min((MAX_STEPS / steps.len()) as u32);
        if laps == 0 {
            *last = Some(Lap { steps, counts });
            return;
        }
        if let Some(driver) = &mut self.driver {
            for ((used, count), rise) in rising {
                used.counter.suppose(driver, count + laps * rise);
            }
        }
        self.trail.repeat(steps, laps);
        *last = None;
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
        let (driver, step, records) = self.space.take(self.driver.as_ref(), possible);
        self.at = self.space.find(&driver);
        self.driver = Some(driver);
        let halts = records.into_iter().filter_map(|record| match record.event {
            Event::FrameEnded { ending: Ending::Halt(halt), .. } => Some(halt),
            _ => None,
        });
        self.halts = halts.collect();
        let step = Step { from, result, to: self.at, ..step };
        self.trail.push(step.clone());
        step
    }

    fn has_passed(&self, goal: &Goal) -> bool {
        goal.waypoint().is_none_or(|fact| self.trail.facts(0).any(|it| *it == fact))
    }

    /// It keeps clear of steps that would empty the counters which it is `filling`.
    fn way_to(&self, goal: &Goal, filling: &[Counter]) -> Option<Vec<&'w Step>> {
        let space = self.space;
        // Every way to one step pays for that step, so the search can end as soon as it is there.
        let cost = |step: &Step| if matches!(goal, Goal::Step(..)) { 0 } else { self.cost(step) };
        let ending = |from, step: &Step| goal.is_reached(space, from, step).then(|| cost(step));
        let keeps = |step: &Step, counter: &Counter| {
            step.spent.iter().any(|it| it.counter == *counter)
                || !step.may_clear(counter, &space.plan)
        };
        let waypoint = goal.waypoint().filter(|_| !self.has_passed(goal));
        let allows = |step: &Step| goal.allows(step) && filling.iter().all(|it| keeps(step, it));
        self.way(waypoint, ending, allows)
    }

    fn way(
        &self,
        waypoint: Option<Fact>,
        ending: impl Fn(usize, &Step) -> Option<u64>,
        allows: impl Fn(&Step) -> bool,
    ) -> Option<Vec<&'w Step>> {
        let states = &self.space.states;
        let ways = self.search(self.at?, waypoint, ending, allows);
        let back = std::iter::successors(ways.get(&END)?.1, |(from, _)| ways[from].1);
        let mut way: Vec<_> =
            back.map(|(from, at)| &states[from % states.len()].steps[at]).collect();
        way.reverse();
        Some(way)
    }

    /// Dijkstra's search. Until it has passed the `waypoint` it is in a second copy of the states, where no way ends.
    fn search(
        &self,
        start: usize,
        waypoint: Option<Fact>,
        ending: impl Fn(usize, &Step) -> Option<u64>,
        allows: impl Fn(&Step) -> bool,
    ) -> Ways {
        let states = &self.space.states;
        let start = start + waypoint.as_ref().map_or(0, |_| states.len());
        let mut ways = Ways::from_iter([(start, (0, None))]);
        let mut pending = BinaryHeap::from([Reverse((0_u64, start))]);
        while let Some(Reverse((cost, at))) = pending.pop().filter(|it| it.0.1 != END) {
            if cost > ways[&at].0 {
                continue;
            }
            let state = at % states.len();
            for (index, step) in states[state].steps.iter().enumerate().filter(|it| allows(it.1)) {
                let is_early = at >= states.len()
                    && waypoint.as_ref().is_some_and(|it| !step.facts.contains(it));
                let (to, more) = match (ending(state, step).filter(|_| !is_early), step.to) {
                    (Some(cost), _) => (END, cost),
                    (None, Some(to)) => {
                        (to + usize::from(is_early) * states.len(), self.cost(step))
                    }
                    (None, None) => continue,
                };
                let total = cost.saturating_add(more);
                if ways.get(&to).is_none_or(|known| total < known.0) {
                    ways.insert(to, (total, Some((at, index))));
                    pending.push(Reverse((total, to)));
                }
            }
        }
        ways
    }

    /// A result that a scenario has to script counts for many that it does not.
    pub fn cost(&self, step: &Step) -> u64 {
        const SCRIPTED: u64 = 1 << 10;
        let result = self.space.result_of(step);
        let left = |it: &Use| u64::from(it.limit.saturating_sub(self.count(&it.counter)));
        let laps: u64 = step.spent.iter().map(left).sum();
        let is_blocked = step.uses.iter().any(|it| it.counts && left(it) == 0);
        let oddness =
            u64::from(!result.is_default) + u64::from(result.reply.outcome.status == Status::Retry);
        1 + SCRIPTED * (laps + oddness) + BLOCKED * u64::from(is_blocked)
    }
}

/// Stands for the goal, among the states.
const END: usize = usize::MAX;

impl Goal {
    /// Those that a step reaches, whatever came before it.
    pub fn of_step<'s>(space: &Space, step: &'s Step) -> impl Iterator<Item = Self> + use<'s> {
        let is_doomed = space.is_doomed[step.from];
        step.facts.iter().flat_map(move |fact| {
            let trapped = match fact {
                Fact::Halted(Cause::RestartLimit, node) if is_doomed => Some(node.clone()),
                _ => None,
            };
            trapped.map(Self::Trapped).into_iter().chain([Self::Fact(fact.clone())])
        })
    }

    /// The `others` that a successful walk has reached too, as it never came to their gates.
    pub fn unneeded_gates(&self, others: &BTreeSet<Self>, walk: &Walk) -> Vec<Self> {
        if !matches!(self, Self::Bypass { .. }) {
            return Vec::new();
        }
        let facts: BTreeSet<&Fact> = walk.trail.facts(0).collect();
        let is_unneeded = |goal: &&Self| {
            matches!(goal, Self::Bypass { gate, has_run: false }
                if !facts.contains(&Fact::Visited(gate.clone())))
        };
        others.iter().filter(is_unneeded).cloned().collect()
    }

    pub fn halt_among<'h>(&self, halts: &'h [Halt]) -> Option<&'h Halt> {
        let (cause, node) = match self {
            Self::Fact(Fact::Halted(cause, node)) => (*cause, node),
            Self::Trapped(node) => (Cause::RestartLimit, node),
            _ => return None,
        };
        halts.iter().find(|halt| halt.cause == cause && halt.node == *node)
    }

    fn is_reached(&self, space: &Space, from: usize, step: &Step) -> bool {
        match self {
            Self::Fact(fact) => step.facts.contains(fact),
            Self::Trapped(_) => Self::of_step(space, step).any(|goal| goal == *self),
            Self::Bypass { .. } => step.facts.contains(&Fact::Succeeded),
            Self::Step(state, index) => {
                let wanted = &space.states[*state].steps[*index];
                (from, step.result, step.to, &step.facts)
                    == (*state, wanted.result, wanted.to, &wanted.facts)
            }
        }
    }

    fn waypoint(&self) -> Option<Fact> {
        match self {
            Self::Bypass { gate, has_run: true } => Some(Fact::Visited(gate.clone())),
            _ => None,
        }
    }

    fn allows(&self, step: &Step) -> bool {
        !matches!(self, Self::Bypass { gate, .. } if step.facts.contains(&Fact::Met(gate.clone())))
    }
}

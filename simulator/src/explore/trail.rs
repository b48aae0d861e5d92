//! The steps that a walk has taken, and the scenario under which `dip simulate` takes them too.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use dip_engine::Cause;
use dip_ir::{NodeKind, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::counter::Use;
use super::space::{Fact, Space, Step};
use crate::stub::{OUTCOME, Values};
use crate::{Scenario, names};

/// Its indexes let a scenario cost what it says, however long the walk before it.
pub struct Trail<'t> {
    space: &'t Space,
    steps: Vec<Rc<Step>>,
    results: FxHashMap<&'t Text, Vec<&'t Values>>,
    /// Positions in `steps`: of the results that a stub would not give unasked,
    scripted: Vec<usize>,
    /// of those that entered a child, and of those where only its name put one edge before another.
    entries: Vec<usize>,
    ties: Vec<usize>,
}

impl<'t> Trail<'t> {
    pub fn new(space: &'t Space) -> Self {
        let (steps, results, scripted, entries, ties) = Default::default();
        Self { space, steps, results, scripted, entries, ties }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn push(&mut self, step: impl Into<Rc<Step>>) {
        let (step, space): (Rc<Step>, _) = (step.into(), self.space);
        let (node, result) = (&space.states[step.from].node, space.result_of(&step));
        self.results.entry(node).or_default().push(&result.values);
        // Unasked, a stub finds an edge where there is none, and a manager's child is entered.
        let is_stuck =
            step.facts.iter().any(|it| matches!(it, Fact::Halted(Cause::NoEdgeMatches, _)));
        let is_manager = space.states[step.from]
            .task
            .as_ref()
            .is_some_and(|it| it.kind == NodeKind::ManagerLoop);
        let position = self.steps.len();
        self.scripted.extend((!result.is_default || is_stuck || is_manager).then_some(position));
        self.entries.extend(step.opens.iter().any(|it| it.is_child()).then_some(position));
        self.ties.extend(step.tie.as_ref().map(|_| position));
        self.steps.push(step);
    }

    pub fn truncate(&mut self, length: usize) {
        for step in self.steps.drain(length..) {
            self.results.get_mut(&self.space.states[step.from].node).and_then(Vec::pop);
        }
        for positions in [&mut self.scripted, &mut self.entries, &mut self.ties] {
            positions.truncate(positions.partition_point(|&position| position < length));
        }
    }

    pub fn repeat(&mut self, lap: Range<usize>, times: u32) {
        for position in (0..times).flat_map(|_| lap.clone()) {
            self.push(self.steps[position].clone());
        }
    }

    pub fn repeats(&self, first: Range<usize>, second: Range<usize>) -> bool {
        let choices =
            |lap: Range<usize>| self.steps[lap].iter().map(|it| (it.from, it.result, it.to));
        choices(first).eq(choices(second))
    }

    /// One use of each counter.
    pub fn counters(&self, steps: Range<usize>) -> impl Iterator<Item = &Use> {
        let mut seen = FxHashSet::default();
        self.steps[steps]
            .iter()
            .flat_map(|step| &step.uses)
            .filter(move |it| seen.insert(&it.counter))
    }

    pub fn facts(&self, since: usize) -> impl DoubleEndedIterator<Item = &Fact> {
        self.steps[since..].iter().flat_map(|step| &step.facts)
    }

    pub fn last_state(&self) -> usize {
        self.steps.last().map_or(0, |step| step.from)
    }

    /// The last time that only its name made the run go from one node to another.
    pub fn last_tie(&self) -> Option<(Text, Text)> {
        self.steps[*self.ties.last()?].tie.clone()
    }

    /// It says as little as it can. The flag is whether the simulation must enter every child.
    pub fn scenario(&self) -> (Scenario, bool) {
        let node = |&position: &usize| &self.space.states[self.steps[position].from].node;
        let mut scenario = Scenario::default();
        let mut entered = BTreeSet::new();
        for node in self.scripted.iter().map(node).collect::<BTreeSet<_>>() {
            let visits = &self.results[node];
            scenario.script(node, visits);
            // A success need not be said where some other key is.
            if visits
                .iter()
                .all(|it| it.len() > 1 && it.get(OUTCOME).is_some_and(|it| it == "success"))
            {
                scenario.0.remove(&format!("{node}.{OUTCOME}"));
            }
            entered.extend(names::callers(node));
        }
        let mut opened = self.entries.iter().flat_map(|&position| &self.steps[position].opens);
        (scenario, opened.any(|it| it.is_child() && !entered.contains(it.caller())))
    }
}

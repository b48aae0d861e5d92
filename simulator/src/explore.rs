//! Drives the engine through every result that each node can give, and reports what can go wrong.
//!
//! 1. [`space`] finds every state.
//! 2. A [`tour`] with real counters then shows that each halt and each edge in those states is possible. A [`walk`] of
//!    its own tries for whatever the tour missed.
//! 3. What is neither shown nor ruled out is owed to some counters. The search is repeated with those counted exactly.
//! 4. [`blame`] files each finding under the mistake that causes it.
//!
//! # Why it is sound
//!
//! Nothing is called possible unless the engine did it, with real counters, on a walk whose results a scenario can give.
//!
//! Nothing is called impossible unless it is in no state, and the states cover every run. That rests on three things.
//! A node's results are listed so that, for any result that it could really give, one in the list passes and fails the
//! same later guards. Two runs share a state only if they agree on all that a later decision can read ([`key`],
//! [`relevance`]), so they go on alike under the same results. And counters, which the key leaves out, are only ever
//! compared with their limits, so each step is tried with each counter that it uses both below its limit and at it. That
//! may add steps which no run takes, but drops none. Where the first of these cannot be had, the search says that it is
//! incomplete, and calls nothing impossible.

mod blame;
mod bound;
mod counter;
mod dead;
mod diagnostics;
mod findings;
mod key;
mod relevance;
mod space;
mod tour;
mod trail;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dip_engine::Plan;
use dip_models::Catalog;
use serde::Serialize;

pub use self::bound::{Bound, Loose};
use self::counter::Counter;
pub use self::diagnostics::{diagnose, refusal};
pub use self::findings::{Finding, Kind, Severity};
pub(crate) use self::relevance::Relevances;
pub(crate) use self::space::results_of;
use self::space::{Fact, Space};
use self::walk::{Goal, Walk};
use crate::Simulation;
use crate::suite::Case;

pub const DEFAULT_MAX_STATES: usize = 20_000;

/// Counting exactly only settles details, so each such search stops at a few times the states of the first, and all of
/// them together at twice that.
const fn exact_states(first: usize) -> usize {
    400 + 3 * first
}

#[derive(Debug, Serialize)]
pub struct Report {
    /// Every state was visited. If not, nothing is called unreachable, and there is no bound.
    pub complete: bool,
    /// Why it is not complete.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub limits: BTreeSet<String>,
    pub states: usize,
    pub findings: Vec<Finding>,
    /// What the search could neither reproduce nor rule out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undecided: Vec<String>,
    pub bound: Option<Bound>,
    /// Why a complete search gives no bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unbounded: Option<Loose>,
    /// Between them, they take every edge that can be taken.
    #[serde(skip)]
    pub tests: Vec<Case>,
}

pub struct Explorer<'e> {
    pub plan: &'e Arc<Plan>,
    pub catalog: &'e Catalog,
    pub max_states: usize,
    pub writes_tests: bool,
}

/// What the searches and the real runs have shown so far.
#[derive(Default)]
struct Evidence {
    /// What no search has ruled out.
    possible: BTreeSet<Fact>,
    shown: BTreeMap<Goal, Finding>,
    /// The goals that no run has reached, and the counters that stood in the way.
    doubts: BTreeMap<Goal, Vec<Counter>>,
}

impl Explorer<'_> {
    pub fn run(&self) -> Report {
        let space = Space::search(&space::timeless(self.plan), &[], self.max_states);
        let mut evidence = Evidence { possible: space.facts.clone(), ..Evidence::default() };
        evidence.confirm(&space, self.goals(&space));
        // A loop that was not shown to be endless is still reported for its limit.
        evidence.doubts.retain(|goal, _| !matches!(goal, Goal::Trapped(_)));

        let mut limits = space.limits.clone();
        limits
            .extend(space.is_cut_off.then(|| format!("it stopped at {} states", self.max_states)));
        let complete = limits.is_empty();
        let mut findings = Vec::new();
        if complete {
            self.settle(&space, &mut evidence);
            findings = dead::findings(self.plan, &space, &evidence.possible);
        }
        findings.extend(findings::distinct(evidence.shown));
        let mut findings = blame::fold(self.plan, &space, findings);
        findings.iter_mut().for_each(|it| _ = dead::blame_a_near_miss(self.plan, it));
        let bound = complete.then(|| bound::of(&space, self.plan, self.catalog));
        Report {
            complete,
            limits,
            states: space.states.len(),
            findings,
            undecided: evidence.doubts.keys().map(|it| findings::describe(self.plan, it)).collect(),
            bound: bound.clone().and_then(Result::ok),
            unbounded: bound.and_then(Result::err),
            tests: if self.writes_tests { self.tests(&space, &evidence.possible) } else { vec![] },
        }
    }

    fn settle(&self, space: &Space, evidence: &mut Evidence) {
        let room = exact_states(space.states.len());
        let (mut spare, mut tried) = (2 * room, Vec::new());
        while let Some(exact) = evidence.doubts.values().find(|it| !tried.contains(*it)).cloned()
            && spare > 0
        {
            let finer = Space::search(&space.plan, &exact, spare.min(room));
            spare = spare.saturating_sub(finer.states.len());
            if !finer.is_cut_off {
                let left = self.goals(&finer);
                evidence.possible.retain(|fact| finer.facts.contains(fact));
                evidence.doubts.retain(|goal, _| left.contains(goal));
                let own = evidence.doubts.iter().filter(|(_, counters)| **counters == exact);
                evidence.confirm(&finer, own.map(|(goal, _)| goal.clone()).collect());
            }
            tried.push(exact);
        }
    }

    fn goals(&self, space: &Space) -> BTreeSet<Goal> {
        let steps = space.states.iter().flat_map(|state| &state.steps);
        let mut goals: BTreeSet<Goal> = steps.flat_map(|it| Goal::of_step(space, it)).collect();
        goals.retain(|goal| !matches!(goal, Goal::Fact(Fact::Met(_) | Fact::Succeeded)));
        let start = Walk::new(space);
        for gate in self.plan.workflow().nodes.iter().filter(|it| it.is_goal_gate()) {
            let bypasses =
                [false, true].map(|has_run| Goal::Bypass { gate: gate.name.clone(), has_run });
            goals.extend(bypasses.into_iter().take_while(|goal| start.can_reach(goal)));
        }
        goals
    }

    /// Each run goes on to the nearest edge that none has taken, for as long as there is one.
    fn tests(&self, space: &Space, possible: &BTreeSet<Fact>) -> Vec<Case> {
        let mut wanted: BTreeSet<Fact> =
            possible.iter().filter(|it| it.is_route()).cloned().collect();
        let mut tests = Vec::new();
        loop {
            let (mut walk, mut gained) = (Walk::new(space), Vec::new());
            while let Some(fact) = walk.nearest(&wanted) {
                let mark = walk.mark();
                if walk.reach(&Goal::Fact(fact.clone())) {
                    let news = walk.trail.facts(mark.steps).filter(|fact| wanted.remove(fact));
                    gained.extend(news.cloned());
                    continue;
                }
                walk.go_back(mark);
                if !gained.is_empty() {
                    break;
                }
                wanted.remove(&fact);
            }
            if gained.is_empty() {
                return tests;
            }
            let mark = walk.mark();
            if !walk.reach(&Goal::Fact(Fact::Succeeded)) {
                walk.go_back(mark);
            }
            let (scenario, deep) = walk.trail.scenario();
            let simulation =
                Simulation { scenario, deep, ..Simulation::new(self.plan, self.catalog) };
            let name = findings::test_name(self.plan, &gained, tests.len());
            tests.push(Case::recording(name, &simulation, &simulation.run().trace));
        }
    }
}

impl Evidence {
    fn confirm(&mut self, space: &Space, mut goals: BTreeSet<Goal>) {
        tour::tour(space, &mut goals, |goal, walk| self.show(goal, walk));
        while let Some(goal) = goals.pop_first() {
            let mut walk = Walk::new(space);
            if !walk.reach(&goal) {
                let suspects = self.doubts.entry(goal).or_default();
                walk.obstacles.retain(|it| !suspects.contains(it));
                suspects.extend(walk.obstacles);
                continue;
            }
            // A long way to one goal often passes others.
            let routes = walk.trail.facts(0).filter(|fact| fact.is_route());
            let unneeded = goal.unneeded_gates(&goals, &walk);
            for passed in routes.cloned().map(Goal::Fact).chain(unneeded) {
                goals.remove(&passed);
                self.show(passed, &walk);
            }
            self.show(goal, &walk);
        }
    }

    fn show(&mut self, goal: Goal, walk: &Walk) {
        self.doubts.remove(&goal);
        if let Some(finding) = findings::shown(&goal, walk) {
            self.shown.insert(goal, finding);
        }
    }
}

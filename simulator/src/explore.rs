//! Drives the engine through every result that each node can give, and reports what can go wrong.
//!
//! 1. [`space`] finds every state. Two are the same if no later decision can tell them apart ([`key`]), and each
//!    counter is taken to be both below its limit and at it. That may give too many states but never too few, so what
//!    is in none of them is impossible.
//! 2. [`walk`] then leads a run with real counters to each halt and each edge, which shows that it is possible.
//! 3. What is neither is owed to some counters. For each such doubt, the search is repeated with those counted exactly.

mod bound;
mod counter;
mod findings;
mod key;
mod relevance;
mod space;
mod walk;
mod witness;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dip_engine::{Cause, Plan};
use dip_models::Catalog;
use serde::Serialize;

pub use self::bound::Bound;
use self::counter::Counter;
pub use self::findings::{Finding, Kind, Severity};
use self::space::{Fact, Space};
use self::walk::{Goal, Walk};
use self::witness::Witness;
use crate::Simulation;
use crate::suite::Case;

pub const DEFAULT_MAX_STATES: usize = 20_000;

/// Counting exactly only settles details, so each such search stops early, and so do all of them together.
const EXACT_STATES: usize = 1500;
const ALL_EXACT_STATES: usize = 6000;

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
    witnesses: BTreeMap<Goal, Witness>,
    tests: Vec<Case>,
    /// The goals that no run has reached, and the counters that stood in the way.
    doubts: BTreeMap<Goal, Vec<Counter>>,
}

impl Explorer<'_> {
    pub fn run(&self) -> Report {
        let space = Space::search(&space::timeless(self.plan), self.catalog, &[], self.max_states);
        let mut evidence = Evidence { possible: space.facts.clone(), ..Evidence::default() };
        self.confirm(&space, self.goals(&space), &mut evidence);
        // A loop that was not shown to be endless is still reported for its limit.
        evidence.doubts.retain(|goal, _| !matches!(goal, Goal::Trapped(_)));

        let mut limits = space.limits.clone();
        limits
            .extend(space.is_cut_off.then(|| format!("it stopped at {} states", self.max_states)));
        let complete = limits.is_empty();
        if complete {
            self.settle(&space.plan, &mut evidence);
        }
        let possible = complete.then_some(&evidence.possible);
        Report {
            complete,
            limits,
            states: space.states.len(),
            findings: findings::all(self.plan, &space, possible, evidence.witnesses),
            undecided: evidence.doubts.keys().map(|it| findings::describe(self.plan, it)).collect(),
            bound: complete.then(|| bound::of(&space)).flatten(),
            tests: evidence.tests,
        }
    }

    fn settle(&self, timeless: &Arc<Plan>, evidence: &mut Evidence) {
        let (mut spare, mut tried) = (ALL_EXACT_STATES, Vec::new());
        while let Some(exact) = evidence.doubts.values().find(|it| !tried.contains(*it)).cloned()
            && spare > 0
        {
            let finer = Space::search(timeless, self.catalog, &exact, spare.min(EXACT_STATES));
            spare = spare.saturating_sub(finer.states.len());
            if !finer.is_cut_off {
                let left = self.goals(&finer);
                evidence.possible.retain(|fact| finer.facts.contains(fact));
                evidence.doubts.retain(|goal, _| left.contains(goal));
                let own = evidence.doubts.iter().filter(|(_, counters)| **counters == exact);
                self.confirm(&finer, own.map(|(goal, _)| goal.clone()).collect(), evidence);
            }
            tried.push(exact);
        }
    }

    fn confirm(&self, space: &Space, goals: BTreeSet<Goal>, evidence: &mut Evidence) {
        let mut routes = BTreeSet::new();
        for goal in goals {
            if let Goal::Fact(fact) = &goal
                && fact.is_route()
            {
                routes.insert(fact.clone());
                continue;
            }
            let mut walk = Walk::new(space);
            let found = walk
                .reach(&goal)
                .then(|| Witness::of(&self.simulation(), &walk, |it| goal.is_met(it)));
            match found.flatten() {
                Some(witness) => {
                    evidence.doubts.remove(&goal);
                    evidence.witnesses.insert(goal, witness);
                }
                None => evidence.doubt(goal, walk),
            }
        }
        self.cover(space, routes, evidence);
    }

    fn goals(&self, space: &Space) -> BTreeSet<Goal> {
        let mut goals = BTreeSet::new();
        for fact in &space.facts {
            match fact {
                Fact::Met(_) => continue,
                Fact::Succeeded => {
                    let gates = self.plan.workflow().nodes.iter().filter(|it| it.is_goal_gate());
                    goals.extend(gates.map(|gate| Goal::Bypass(gate.name.clone())));
                    continue;
                }
                Fact::Halted(Cause::RestartLimit, node) => {
                    _ = goals.insert(Goal::Trapped(node.clone()))
                }
                _ => {}
            }
            goals.insert(Goal::Fact(fact.clone()));
        }
        let start = Walk::new(space);
        goals.retain(|goal| matches!(goal, Goal::Fact(_)) || start.can_reach(goal));
        goals
    }

    /// Each run goes on to the nearest edge that none has taken, for as long as there is one.
    fn cover(&self, space: &Space, mut wanted: BTreeSet<Fact>, evidence: &mut Evidence) {
        while !wanted.is_empty() {
            let (mut walk, mut gained) = (Walk::new(space), Vec::new());
            while let Some(goal) = walk.nearest(&wanted) {
                let mark = walk.mark();
                if walk.reach(&Goal::Fact(goal.clone())) {
                    for fact in walk.facts_since(&mark).iter().filter(|it| it.is_route()) {
                        let was_doubted = evidence.doubts.remove(&Goal::Fact(fact.clone()));
                        if wanted.remove(fact) || was_doubted.is_some() {
                            gained.push(fact.clone());
                        }
                    }
                } else if gained.is_empty() {
                    wanted.remove(&goal);
                    evidence
                        .doubt(Goal::Fact(goal), std::mem::replace(&mut walk, Walk::new(space)));
                } else {
                    walk.go_back(mark);
                    break;
                }
            }
            if gained.is_empty() {
                return;
            }
            if self.writes_tests {
                evidence.tests.extend(self.test(walk, &gained, &evidence.tests));
            }
        }
    }

    fn test(&self, mut walk: Walk, gained: &[Fact], earlier: &[Case]) -> Option<Case> {
        let mark = walk.mark();
        if !walk.reach(&Goal::Fact(Fact::Succeeded)) {
            walk.go_back(mark);
        }
        let witness = Witness::of(&self.simulation(), &walk, |trace| {
            let shown = Fact::of_route(self.plan, trace);
            gained.iter().all(|fact| shown.contains(fact))
        })?;
        let name = findings::test_name(self.plan, gained, earlier.len());
        let simulation =
            Simulation { scenario: witness.scenario, deep: witness.deep, ..self.simulation() };
        Some(Case::recording(name, &simulation, &witness.trace))
    }

    fn simulation(&self) -> Simulation<'_> {
        Simulation::new(self.plan, self.catalog)
    }
}

impl Evidence {
    fn doubt(&mut self, goal: Goal, walk: Walk) {
        let suspects = self.doubts.entry(goal).or_default();
        let more: Vec<_> = walk.obstacles.into_iter().filter(|it| !suspects.contains(it)).collect();
        suspects.extend(more);
    }
}

//! The graph of a workflow's states. A state is a run that waits for a node's result.

mod choices;
mod prune;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use dip_engine::{
    Cause, Ending, Event, Plan, ROOT, Reason, Record, State as RunState, Status, Task,
};
use dip_ir::{Action, Child, Fidelity, Program, Template, Text};
use dip_syntax::quoted;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::choices::results_of;
use super::counter::{self, Counter, Scope, Use};
use super::key::Key;
use super::relevance::Relevances;
use crate::Scenario;
use crate::driver::Driver;
use crate::results::{Possible, Results};
use crate::script::Script;

/// Before the run has started. Its results are the inputs and params that a run can be given.
pub const START: usize = 0;

pub struct Space {
    pub plan: Arc<Plan>,
    pub states: Vec<State>,
    /// Everything that happens in some step.
    pub facts: BTreeSet<Fact>,
    /// The guards that were ever evaluated, by their nodes and their text.
    pub tried: FxHashSet<(Text, Text)>,
    /// The keys that a guard ever found set.
    pub set: FxHashSet<String>,
    pub is_cut_off: bool,
    /// What the search could not foresee.
    pub limits: BTreeSet<String>,
    /// By state: the exit cannot be reached from it.
    pub is_doomed: Vec<bool>,
    pub exact: Vec<Counter>,
    relevances: Relevances,
    ids: FxHashMap<u64, usize>,
}

#[derive(Default)]
pub struct State {
    /// Scoped. Empty at the start.
    pub node: Text,
    pub results: Rc<Results>,
    /// One of the tasks that runs have in this place.
    pub task: Option<Arc<Task>>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Default)]
pub struct Step {
    /// The state that it leaves.
    pub from: usize,
    /// A position in the state's results.
    pub result: usize,
    /// `None` if the run ends.
    pub to: Option<usize>,
    pub facts: Vec<Fact>,
    pub uses: Vec<Use>,
    /// The counters that must be at their limits for the step to go this way.
    pub spent: Vec<Use>,
    pub opens: Vec<Scope>,
    /// A move by one of several unguarded edges, which only its name chose.
    pub tie: Option<(Text, Text)>,
}

/// Edges, visits and gates are those of the top-level workflow.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    Took(usize),
    Visited(Text),
    Halted(Cause, Text),
    /// The goal gate succeeded, or a person overrode it.
    Met(Text),
    Succeeded,
}

impl Space {
    pub fn search(plan: &Arc<Plan>, exact: &[Counter], limit: usize) -> Self {
        let relevances = Relevances::new(plan);
        let unforeseen = relevances.reads().filter(|it| {
            ["parallel.results", "fan_in.policy_detail"].iter().any(|key| it.key.ends_with(key))
        });
        let limits = unforeseen.map(|it| format!("a guard reads {}", quoted(&it.key))).collect();
        let mut space = Self {
            plan: plan.clone(),
            states: vec![State::default()],
            facts: BTreeSet::new(),
            tried: FxHashSet::default(),
            set: FxHashSet::default(),
            is_cut_off: false,
            limits,
            is_doomed: Vec::new(),
            exact: exact.to_vec(),
            relevances,
            ids: FxHashMap::default(),
        };
        let mut pending = VecDeque::from([(START, None)]);
        let mut known = FxHashMap::default();
        while let Some((id, driver)) = pending.pop_front() {
            if space.states.len() > limit {
                space.is_cut_off = true;
                break;
            }
            space.describe(id, driver.as_ref(), &mut known);
            space.expand(id, driver.as_ref(), &mut pending);
        }
        let open: Vec<bool> = space.states.iter().map(|it| it.steps.is_empty()).collect();
        prune::uncounted(&mut space.states);
        let steps = space.states.iter().flat_map(|state| &state.steps);
        space.facts = steps.flat_map(|step| &step.facts).cloned().collect();
        space.is_doomed = space.doomed(&open);
        space
    }

    /// The state that a run is in.
    pub fn find(&self, driver: &Driver) -> Option<usize> {
        driver.task().and_then(|_| self.ids.get(&self.key(driver)).copied())
    }

    /// Gives a result to a copy of the run. `to` is left for the caller to fill in.
    pub fn take(&self, from: Option<&Driver>, result: &Possible) -> (Driver, Step, Vec<Record>) {
        let (driver, records) = match from.cloned() {
            Some(mut driver) => {
                let records = driver.reply(&result.reply);
                (driver, records)
            }
            None => {
                let values =
                    result.values.iter().map(|(key, it)| (key.clone(), vec![Some(it.clone())]));
                let script = Script::bind(&self.plan, &Scenario(values.collect()), true);
                Driver::start(self.plan.clone(), script.setup, 0)
            }
        };
        let before: &RunState = from.unwrap_or(&driver).state();
        let (uses, opens) = counter::uses(&self.plan, before, driver.state(), &records);
        let facts = records.iter().flat_map(|record| Fact::of(&self.plan, &record.event)).collect();
        let tie = records.iter().rev().find_map(|record| match &record.event {
            Event::Moved(it) if it.reason == Reason::Lexical => {
                Some((it.from.clone(), it.to.clone()))
            }
            _ => None,
        });
        (driver, Step { facts, uses, opens, tie, ..Step::default() }, records)
    }

    pub fn result_of(&self, step: &Step) -> &Possible {
        &self.states[step.from].results.all[step.result]
    }

    fn key(&self, driver: &Driver) -> u64 {
        Key::of(driver, &self.relevances, &self.exact)
    }

    fn describe(
        &mut self,
        id: usize,
        driver: Option<&Driver>,
        known: &mut FxHashMap<Vec<Text>, (Rc<Results>, Arc<Task>)>,
    ) {
        let state = &mut self.states[id];
        let Some((driver, task)) = driver.and_then(|it| Some((it, it.task()?))) else {
            state.results = choices::of_the_start(&self.plan, &self.relevances).into();
            let limit = "guards read the inputs and params in too many ways";
            return self.limits.extend(state.results.is_partial.then(|| limit.to_owned()));
        };
        let place = driver.state().outwards(task.frame).map(|frame| frame.node.clone()).collect();
        let list = || (results_of(driver.state(), &task, &self.relevances).into(), task.clone());
        let (results, first) = known.entry(place).or_insert_with(list).clone();
        (state.node, state.results, state.task) = (task.node.clone(), results, Some(first));
        if state.results.is_partial {
            self.limits
                .insert(format!("not every result of {} could be listed", quoted(&task.node)));
        }
    }

    fn expand(
        &mut self,
        id: usize,
        from: Option<&Driver>,
        pending: &mut VecDeque<(usize, Option<Driver>)>,
    ) {
        for (result, possible) in self.states[id].results.clone().all.iter().enumerate() {
            // Each counter that a step uses is then tried at its limit, which may bring others into play.
            let mut suppositions: Vec<Vec<Use>> = vec![Vec::new()];
            while let Some(spent) = suppositions.pop() {
                let mut supposed = from.cloned();
                if let Some(driver) = &mut supposed {
                    spent.iter().for_each(|it| suppose(driver, it, it.limit));
                }
                let (mut driver, step, records) = self.take(supposed.as_ref(), possible);
                let loose = step.uses.iter().filter(|it| !self.exact.contains(&it.counter));
                for used in loose.clone().filter(|it| !spent.contains(it)) {
                    if from.is_some_and(|from| from.state().frames.contains_key(&used.frame)) {
                        suppositions.push(spent.iter().chain([used]).cloned().collect());
                    }
                }
                loose.chain(&spent).for_each(|it| suppose(&mut driver, it, 0));

                self.note(&records);
                let to = driver.task().map(|_| {
                    let (key, fresh) = (self.key(&driver), self.states.len());
                    *self.ids.entry(key).or_insert_with(|| {
                        self.states.push(State::default());
                        pending.push_back((fresh, Some(driver)));
                        fresh
                    })
                });
                self.states[id].steps.push(Step { from: id, result, to, spent, ..step });
            }
        }
    }

    fn note(&mut self, records: &[Record]) {
        for record in records {
            let (node, guards) = match &record.event {
                Event::Moved(step) => (&step.from, &step.guards),
                Event::FrameEnded { ending: Ending::Halt(halt), .. } => (&halt.node, &halt.guards),
                _ => continue,
            };
            self.tried.extend(guards.iter().map(|it| (node.clone(), it.guard.clone())));
            for (key, value) in guards.iter().flat_map(|it| &it.saw) {
                if value.is_some() && !self.set.contains(key) {
                    self.set.insert(key.clone());
                }
            }
        }
    }

    /// Nothing is known of the `open` states, which the search did not get to.
    fn doomed(&self, open: &[bool]) -> Vec<bool> {
        let exit = Fact::Visited(self.plan.name(self.plan.workflow().exit).clone());
        let (mut sources, mut pending) = (vec![Vec::new(); self.states.len()], Vec::new());
        for (id, state) in self.states.iter().enumerate() {
            state.steps.iter().filter_map(|step| step.to).for_each(|to| sources[to].push(id));
            if open[id] || state.steps.iter().any(|step| step.facts.contains(&exit)) {
                pending.push(id);
            }
        }
        let mut is_doomed = vec![self.limits.is_empty(); self.states.len()];
        while let Some(id) = pending.pop() {
            if std::mem::take(&mut is_doomed[id]) {
                pending.extend(&sources[id]);
            }
        }
        is_doomed
    }
}

/// Any other halt of a branch or a child is a result, which its caller routes.
fn is_a_fault_anywhere(cause: Cause) -> bool {
    matches!(cause, Cause::Fatal | Cause::NoEdgeMatches | Cause::DeadEnd | Cause::RestartLimit)
}

fn suppose(driver: &mut Driver, it: &Use, count: u32) {
    driver.engine.suppose(it.frame, it.counter.tally, &it.counter.node, count);
}

impl Step {
    pub fn may_clear(&self, counter: &Counter, plan: &Plan) -> bool {
        self.opens.contains(&counter.scope)
            || self.uses.iter().any(|it| counter.may_be_cleared_by(&it.counter, plan))
    }
}

impl Fact {
    fn of(plan: &Plan, event: &Event) -> Vec<Self> {
        let own = |name: &Text| plan.graph.find(name).map(|id| &plan.workflow()[id]);
        match event {
            Event::NodeStarted { node, .. } if own(node).is_some() => {
                vec![Self::Visited(node.clone())]
            }
            Event::NodeFinished(it) if it.outcome.status == Status::Success => Vec::from_iter(
                own(&it.node).filter(|it| it.is_goal_gate()).map(|it| Self::Met(it.name.clone())),
            ),
            Event::Moved(step) if own(&step.from).is_some() => {
                let gates = step.overridden.iter().flat_map(|it| it.gates.iter().cloned());
                step.edge.map(Self::Took).into_iter().chain(gates.map(Self::Met)).collect()
            }
            Event::FrameEnded { frame: ROOT, ending: Ending::Success } => vec![Self::Succeeded],
            Event::FrameEnded { frame, ending: Ending::Halt(halt) } => {
                let is_told = is_a_fault_anywhere(halt.cause)
                    || *frame == ROOT && halt.cause != Cause::Abandoned;
                Vec::from_iter(is_told.then(|| Self::Halted(halt.cause, halt.node.clone())))
            }
            _ => Vec::new(),
        }
    }

    pub fn is_route(&self) -> bool {
        matches!(self, Self::Took(_) | Self::Visited(_))
    }
}

/// The program without delays, budgets, prompts or memos, and with each manager's child as one step.
pub fn timeless(plan: &Plan) -> Arc<Plan> {
    fn strip(
        program: &Arc<Program>,
        done: &mut BTreeMap<*const Program, Arc<Program>>,
    ) -> Arc<Program> {
        if let Some(stripped) = done.get(&Arc::as_ptr(program)) {
            return stripped.clone();
        }
        let mut copy = Program::clone(program);
        let workflow = Arc::make_mut(&mut copy.workflow);
        workflow.budget = Default::default();
        for node in &mut workflow.nodes {
            node.retry.base_delay = Some(Duration::ZERO);
            match &mut node.action {
                Action::Agent(agent) => {
                    // No decision reads a prompt, and building one is most of a step's cost.
                    agent.prompt = agent.prompt.as_ref().map(|_| Template::parse("."));
                    (agent.system_prompt, agent.fidelity) = (None, Fidelity::Compact);
                    agent.params.memoize = false;
                    agent.late_params.remove("memoize");
                }
                Action::ManagerLoop(manager) => manager.reference.clear(),
                _ => {}
            }
        }
        for child in copy.children.values_mut() {
            if let Child::Resolved(child) = child {
                *child = strip(child, done);
            }
        }
        done.entry(Arc::as_ptr(program)).or_insert(copy.into()).clone()
    }
    Plan::new(strip(&plan.program, &mut BTreeMap::new()))
}

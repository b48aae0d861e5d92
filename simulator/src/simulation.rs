//! One run of a scenario.

mod assume;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dip_check::analysis::Dollars;
use dip_engine::{Id, Map, Millis, Plan, Question, Record, Status, Task, Work};
use dip_ir::Text;
use dip_models::Catalog;
use rpds::Vector;
use rustc_hash::FxHashMap;

use crate::driver::Driver;
use crate::forecast::{self, Session};
use crate::script::Script;
use crate::stub::{ANSWER, LABEL, OUTCOME, Stub, Values};
use crate::{Scenario, Trace, names};

#[derive(Clone)]
pub struct Simulation<'s> {
    pub plan: &'s Arc<Plan>,
    pub catalog: &'s Catalog,
    pub scenario: Scenario,
    /// A fork that has any of these targets runs no other.
    pub branches: BTreeSet<String>,
    /// Enter every child workflow.
    pub deep: bool,
    /// Enter the children of these nodes, besides those that have scripted nodes.
    pub entered: BTreeSet<String>,
    /// After this many visits, a node that can leave its loop does. 0 is no limit.
    pub max_node_visits: usize,
    pub starts_at: Millis,
}

#[derive(Clone, Debug, Default)]
pub struct Simulated {
    pub trace: Trace,
    /// By [`crate::Visit::task`].
    pub stubs: FxHashMap<Id, Stubbed>,
    /// Slips in the scenario.
    pub warnings: Vec<String>,
    /// About the run as a whole.
    pub assumptions: Vec<String>,
}

/// What a stub did at one visit.
#[derive(Clone, Debug, Default)]
pub struct Stubbed {
    /// From the scenario, or from a person.
    pub given: Values,
    pub assumptions: Vec<String>,
    pub left_loop: bool,
    /// For an agent.
    pub session: Option<Session>,
}

/// A simulation under way. Copies share their past.
#[derive(Clone)]
pub(crate) struct Run<'r> {
    simulation: &'r Simulation<'r>,
    script: &'r Script,
    pub driver: Driver,
    past: Vector<Answered>,
    visits: Map<Text, usize>,
    gates: usize,
}

/// What a stub did, unless the run has only begun, and the records that followed.
struct Answered {
    stub: Option<(Id, Stubbed)>,
    records: Vec<Record>,
}

impl<'s> Simulation<'s> {
    pub fn new(plan: &'s Arc<Plan>, catalog: &'s Catalog) -> Self {
        let (scenario, branches, entered) = Default::default();
        Self {
            plan,
            catalog,
            scenario,
            branches,
            entered,
            deep: false,
            max_node_visits: 0,
            starts_at: 0,
        }
    }

    /// The values that the scenario gives the workflow's `vars`.
    pub fn params(&self) -> BTreeMap<String, String> {
        self.script().setup.params
    }

    pub fn run(&self) -> Simulated {
        self.run_asking(|_| None)
    }

    /// `ask` answers the gates that the scenario does not. `None` leaves a gate to its default.
    pub fn run_asking(&self, mut ask: impl FnMut(&Question) -> Option<String>) -> Simulated {
        let script = self.script();
        let mut run = Run::start(self, &script);
        while let Some(task) = run.driver.task() {
            let values = run.scripted(&task);
            if let Work::Ask(question) = &task.work
                && !values.contains_key(LABEL)
                && !values.contains_key(ANSWER)
                && let Some(answer) = ask(question)
            {
                let key = if question.find(&answer).is_some() { LABEL } else { ANSWER };
                run.give(&task, values.into_iter().chain([(key.to_owned(), answer)]).collect());
            } else {
                run.assume(&task, values);
            }
        }
        run.finish()
    }

    pub(crate) fn script(&self) -> Script {
        let mut script = Script::bind(self.plan, &self.scenario, self.deep);
        let unknown = self.branches.iter().filter(|name| names::node(self.plan, name).is_none());
        script.warnings.extend(unknown.map(|name| names::unknown(self.plan, name)));
        let shortcuts = &mut script.setup.shortcuts;
        shortcuts.branches = self.branches.clone();
        shortcuts.entered.iter_mut().for_each(|entered| entered.extend(self.entered.clone()));
        script
    }
}

impl<'r> Run<'r> {
    pub fn start(simulation: &'r Simulation, script: &'r Script) -> Self {
        let (plan, setup) = (simulation.plan.clone(), script.setup.clone());
        let (driver, records) = Driver::start(plan, setup, simulation.starts_at);
        let past = Vector::new().push_back(Answered { stub: None, records });
        Self { simulation, script, driver, past, visits: Map::default(), gates: 0 }
    }

    /// How often the node has been answered so far.
    pub fn visits(&self, task: &Task) -> usize {
        self.visits.get(&task.node).copied().unwrap_or(0)
    }

    pub fn scripted(&self, task: &Task) -> Values {
        let frame = &self.driver.state().frames[&task.frame];
        let own = self.script.values(&frame.plan, frame.node_id(), &task.node, self.visits(task));
        match task.work {
            Work::Seal(_) => Values::new(),
            // Unless the scenario says otherwise, it passes on the outcome before it.
            Work::Assumed
                if frame.current().is_idle() && frame.passed_on().status == Status::Fail =>
            {
                [(OUTCOME.to_owned(), Status::Fail.to_string())].into_iter().chain(own).collect()
            }
            Work::Ask(_) => self.script.answer(self.gates).into_iter().chain(own).collect(),
            _ => own,
        }
    }

    /// Answers the task with just these values, and returns the records that follow.
    pub fn give(&mut self, task: &Task, values: Values) -> &[Record] {
        let node = self.driver.state().frames[&task.frame].current();
        let (reply, assumptions) = Stub::reply(task, node, &values);
        let records = self.driver.reply(&reply);
        self.keep(task, Stubbed { given: values, assumptions, ..Stubbed::default() }, records)
    }

    pub fn finish(self) -> Simulated {
        let (warnings, assumptions) =
            (self.script.warnings.clone(), self.script.assumptions.clone());
        let trace = Trace::of(self.past.iter().flat_map(|it| &it.records));
        let stubs = self.past.iter().filter_map(|it| it.stub.clone()).collect();
        Simulated { trace, stubs, warnings, assumptions }
    }

    fn keep(&mut self, task: &Task, mut stubbed: Stubbed, records: Vec<Record>) -> &[Record] {
        self.visits.insert_mut(task.node.clone(), self.visits(task) + 1);
        match &task.work {
            Work::Agent(agent) => {
                stubbed.session = Some(Session::of_work(agent, self.simulation.catalog))
            }
            Work::Ask(_) => self.gates += 1,
            _ => {}
        }
        self.past.push_back_mut(Answered { stub: Some((task.id, stubbed)), records });
        self.past.last().map_or(&[], |it| &it.records)
    }
}

impl Simulated {
    pub fn agent_calls(&self) -> usize {
        self.sessions().count()
    }

    pub fn cost(&self, catalog: &Catalog) -> Dollars {
        forecast::of_sessions(&self.sessions().collect::<Vec<_>>(), catalog)
    }

    /// The models that the cost leaves out.
    pub fn unpriced(&self, catalog: &Catalog) -> BTreeSet<&str> {
        self.sessions().filter(|it| !it.is_priced(catalog)).map(|it| it.model.as_str()).collect()
    }

    fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.trace.visits.iter().filter_map(|visit| self.stubs.get(&visit.task)?.session.as_ref())
    }
}

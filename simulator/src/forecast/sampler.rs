//! Plays runs with drawn results and costs. The engine applies the workflow's routes, limits and budgets.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::TAU;
use std::sync::Arc;

use dip_check::analysis::Dollars;
use dip_engine::{Outcome, Plan, Return, Spend, Status, Task, Work};
use dip_ir::{Budget, Text, Workflow};
use dip_models::Catalog;
use dip_syntax::quoted;
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::ahead::Ahead;
use super::odds::Odds;
use super::{Experience, Session, spread};
use crate::Scenario;
use crate::driver::Driver;
use crate::explore::Relevances;
use crate::script::Script;

/// Sampling stops at so many runs or so many visits, whichever comes first.
const MOST_RUNS: usize = 1_000;
const MOST_VISITS: usize = 6_000;
const LONGEST_RUN: usize = 200_000;
/// How far one earlier run may be from the usual. It falls with the root of their number.
const DOUBT: f64 = 0.35;

/// A run in which something cost nothing is left out of its list.
#[derive(Default)]
pub struct Samples {
    pub totals: Vec<f64>,
    /// By top-level node.
    pub by_node: Vec<Vec<f64>>,
    pub by_provider: BTreeMap<String, Vec<f64>>,
    pub assumptions: BTreeSet<String>,
}

/// What one run has cost.
#[derive(Default)]
struct Bill {
    by_node: BTreeMap<usize, f64>,
    by_provider: BTreeMap<String, f64>,
}

type Conversation<'c> = Box<dyn Fn(f64) -> Vec<Spend> + 'c>;

struct Sampler<'s> {
    catalog: &'s Catalog,
    experience: &'s Experience,
    relevances: Relevances,
    /// Without one, the engine need not hear of each turn.
    has_budget: bool,
    ahead: FxHashMap<*const Plan, Ahead>,
    /// These two are by scoped name.
    odds: FxHashMap<Text, Odds>,
    sessions: BTreeMap<Text, (Session, Conversation<'s>)>,
    rng: Rng,
    visits: usize,
}

impl Samples {
    pub fn of_runs(plan: &Arc<Plan>, catalog: &Catalog, experience: &Experience) -> Self {
        let programs = plan.program.with_descendants();
        let mut sampler = Sampler {
            catalog,
            experience,
            relevances: Relevances::new(plan),
            has_budget: programs.iter().any(|it| it.workflow.budget != Budget::default()),
            ahead: FxHashMap::default(),
            odds: FxHashMap::default(),
            sessions: BTreeMap::new(),
            rng: Rng::with_seed(0),
            visits: 0,
        };
        let mut samples = Self::empty(plan.workflow());
        let setup = Script::bind(plan, &Scenario::default(), true).setup;
        let (start, _) = Driver::start(plan.clone(), setup, 0);
        let mut halts = BTreeMap::<Text, usize>::new();
        while samples.totals.len() < MOST_RUNS && sampler.visits < MOST_VISITS {
            let mut driver = start.clone();
            samples.add(sampler.run(&mut driver));
            match &driver.state().end {
                Some(end) => {
                    end.halt.iter().for_each(|it| *halts.entry(it.node.clone()).or_default() += 1)
                }
                None => samples.assume(format!("a run counts only its first {LONGEST_RUN} steps")),
            }
        }
        if 2 * halts.values().sum::<usize>() > samples.totals.len()
            && let Some((node, _)) = halts.iter().max_by_key(|(_, count)| **count)
        {
            samples.assume(format!("most runs stop early, and most often at {}", quoted(node)));
        }
        let guessed = sampler.sessions.iter().filter(|it| experience.past(it.0).is_none());
        let guessed: Vec<&Session> = guessed.map(|(_, (session, _))| session).collect();
        samples.note_sources(&guessed, experience.runs, catalog);
        samples
    }

    /// For a workflow that the engine cannot be given.
    pub fn of_one_visit_each(workflow: &Workflow, catalog: &Catalog) -> Self {
        let sessions = Session::of_each_node(workflow, catalog).into_iter().enumerate();
        let sessions: Vec<_> = sessions.filter_map(|(id, it)| Some((id, it?))).collect();
        let mut costs: Vec<_> = sessions.iter().map(|it| it.1.costs(catalog)).collect();
        let (mut samples, mut rng) = (Self::empty(workflow), Rng::with_seed(0));
        for _ in 0..draws(sessions.len()) {
            let mut bill = Bill::default();
            for ((node, session), cost) in sessions.iter().zip(&mut costs) {
                bill.add(*node, Some(session), cost(normal(&mut rng)));
            }
            samples.add(bill);
        }
        samples.assume("the workflow has errors, so each agent counts once".to_owned());
        samples.note_sources(&sessions.iter().map(|it| &it.1).collect::<Vec<_>>(), 0, catalog);
        samples
    }

    /// The totals of runs that each have just these sessions.
    pub fn of_sessions(sessions: &[&Session], catalog: &Catalog) -> Vec<f64> {
        let mut costs: Vec<_> = sessions.iter().map(|it| it.costs(catalog)).collect();
        let mut rng = Rng::with_seed(0);
        let total = |_| costs.iter_mut().fold(0.0, |sum, cost| sum + cost(normal(&mut rng)));
        (0..draws(sessions.len())).map(total).collect()
    }

    pub fn spread(&self, costs: &[f64]) -> Dollars {
        spread(costs, self.totals.len())
    }

    fn empty(workflow: &Workflow) -> Self {
        Self { by_node: vec![Vec::new(); workflow.nodes.len()], ..Self::default() }
    }

    fn add(&mut self, bill: Bill) {
        self.totals.push(bill.by_node.values().fold(0.0, |sum, cost| sum + cost));
        for (node, cost) in bill.by_node {
            self.by_node[node].push(cost);
        }
        for (provider, cost) in bill.by_provider {
            self.by_provider.entry(provider).or_default().push(cost);
        }
    }

    fn assume(&mut self, assumption: String) {
        self.assumptions.insert(assumption);
    }

    fn note_sources(&mut self, guessed: &[&Session], runs: usize, catalog: &Catalog) {
        for session in guessed.iter().filter(|session| !session.is_priced(catalog)) {
            let (model, provider) = (quoted(&session.model), quoted(&session.provider));
            self.assume(format!("{model} has no known price at {provider}, and counts as $0"));
        }
        let earlier = format!("{runs} earlier run{}", if runs == 1 { "" } else { "s" });
        self.assume(match (runs, guessed.len()) {
            (0, _) => "costs and decisions are guessed, as this workflow has not run before".into(),
            (_, 0) => format!("costs and decisions are measured, from {earlier}"),
            _ => format!("nodes that ran in {earlier} are measured, and the others guessed"),
        });
    }
}

impl Sampler<'_> {
    fn run(&mut self, driver: &mut Driver) -> Bill {
        let (mut bill, mut laps) = (Bill::default(), FxHashMap::<Text, usize>::default());
        let doubt = DOUBT / (self.experience.runs.max(1) as f64).sqrt();
        let scale = (doubt * normal(&mut self.rng)).exp();
        for _ in 0..LONGEST_RUN {
            let Some(task) = driver.task() else { break };
            let lap = laps.entry(task.node.clone()).or_default();
            let (mut outcome, turns) = self.draw(driver, &task, *lap, scale);
            (*lap, self.visits) = (*lap + 1, self.visits + 1);

            let top = driver.state().outwards(task.frame).find(|frame| frame.prefix.is_empty());
            let top = top.map_or(0, |frame| frame.node_id().index());
            let (mut spent, mut is_cancelled) = (0.0, false);
            for turn in turns {
                spent += turn.cost_usd;
                is_cancelled = self.has_budget && !driver.spend(task.id, turn);
                let is_over = matches!(&task.work, Work::Agent(agent)
                    if agent.settings.params.max_cost_usd.is_some_and(|most| spent > most));
                if is_over {
                    outcome.status = Status::Fail;
                }
                if is_cancelled || is_over {
                    break;
                }
            }
            bill.add(top, self.sessions.get(&task.node).map(|it| &it.0), spent);
            if !is_cancelled {
                driver.give(Return::Done(outcome), 0);
            }
        }
        bill
    }

    /// `scale` stands for how little a few earlier runs can tell.
    fn draw(
        &mut self,
        driver: &Driver,
        task: &Task,
        lap: usize,
        scale: f64,
    ) -> (Outcome, Vec<Spend>) {
        let (catalog, rng) = (self.catalog, &mut self.rng);
        let session = match &task.work {
            Work::Agent(work) => {
                Some(&*self.sessions.entry(task.node.clone()).or_insert_with(|| {
                    let session = Session::of_work(work, catalog);
                    let conversation: Conversation = Box::new(session.conversation(catalog));
                    (session, conversation)
                }))
            }
            _ => None,
        };
        if let Some(past) = self.experience.past(&task.node) {
            let outcome = past.result(lap, rng).outcome.clone();
            let mut turns = past.turns(outcome.status, session.map(|it| &it.0), catalog, rng);
            turns.iter_mut().for_each(|turn| turn.cost_usd *= scale);
            return (outcome, turns);
        }
        let odds = self.odds.entry(task.node.clone()).or_insert_with(|| {
            let plan = &driver.state().frames[&task.frame].plan;
            let ahead = self.ahead.entry(Arc::as_ptr(plan)).or_insert_with(|| Ahead::of(plan));
            Odds::of(driver, task, &self.relevances, ahead)
        });
        let outcome = odds.draw(lap, rng);
        (outcome, session.map(|(_, conversation)| conversation(normal(rng))).unwrap_or_default())
    }
}

impl Bill {
    fn add(&mut self, node: usize, session: Option<&Session>, cost: f64) {
        *self.by_node.entry(node).or_default() += cost;
        if let Some(session) = session {
            *self.by_provider.entry(session.provider.clone()).or_default() += cost;
        }
    }
}

/// The more sessions a run has, the less its total varies.
fn draws(sessions: usize) -> usize {
    (MOST_VISITS / sessions.max(1)).clamp(1, MOST_RUNS)
}

/// A standard normal value, by Box and Muller's method.
fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

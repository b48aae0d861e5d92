//! The explorer, against trying every result at every step of every run, with nothing forgotten or summarised.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use dip_engine::{
    Actor, Answer, Cause, Effect, Ending, Engine, Event, Input, Millis, Outcome, Plan, ROOT,
    Return, Setup, Status, Step, Task, ToolEnd, Work,
};
use dip_ir::Text;
use dip_models::Catalog;
use dip_simulator::Simulation;
use dip_simulator::explore::{DEFAULT_MAX_STATES, Explorer, Finding, Kind};
use dip_simulator::suite::Coverage;
use fastrand::Rng;

use crate::generator::{TEXTS, generate};

/// A workflow whose runs take more results than this between them is passed over.
const MAX_RESULTS: usize = 3000;

#[test]
fn the_explorer_finds_what_brute_force_does() {
    let (catalog, mut kinds) = (Catalog::builtin(), BTreeSet::new());
    let (mut compared, mut undecided, mut bounded) = (0, 0, 0);
    for seed in 0..crate::seeds(100) {
        let generated = generate(&mut Rng::with_seed(seed), true);
        let plan = &generated.plan;
        let Some(truth) = Truth::of(plan) else { continue };
        let explorer =
            Explorer { plan, catalog, max_states: DEFAULT_MAX_STATES, writes_tests: true };
        let report = explorer.run();
        let case = format!("seed {seed}\n{}\n{}", generated.files[0].1, generated.files[1].1);
        assert!(report.complete, "{case}");
        assert!(report.bound.is_none_or(|it| it.agent_calls >= truth.most_calls), "{case}");
        bounded += usize::from(report.bound.is_some());
        let findings = || report.findings.iter().flat_map(|it| it.effects.iter().chain([it]));
        findings().for_each(|finding| assert!(is_shown(plan, finding), "{finding:?}\n{case}"));

        let found = findings().map(|it| match it.kind {
            Kind::EndlessLoop => (Kind::RestartLimit, it.node.clone(), None),
            kind => (kind, it.node.clone(), it.edge),
        });
        let (found, expected) = (found.collect::<BTreeSet<_>>(), truth.findings(plan));
        kinds.extend(found.iter().map(|it| it.0));
        compared += 1;
        if !report.undecided.is_empty() {
            undecided += 1;
            let is_true = |it: &&Found| {
                expected.contains(it)
                    || it.0 == Kind::DeadEdge && !truth.took.contains(&it.2.unwrap())
            };
            assert_eq!(found.iter().find(|it| !is_true(it)), None, "{case}");
            continue;
        }
        assert_eq!(found, expected, "{case}");

        let tested: Vec<_> = report.tests.iter().map(|test| test.run(plan, catalog)).collect();
        assert!(tested.iter().all(|it| it.failures.is_empty()), "{case}");
        let missed = Coverage::of(plan, tested.iter().map(|it| &it.run.trace)).missed;
        for edge in truth.took.iter().map(|&edge| &plan.workflow().edges[edge]) {
            let (from, to) = (plan.name(edge.from), plan.name(edge.to));
            assert!(!missed.iter().any(|it| it.from == *from && it.to == *to), "{case}");
        }
    }
    println!("{compared} compared, {undecided} with something undecided");
    assert!(compared >= 40 && undecided * 20 <= compared, "{undecided} of {compared} undecided");
    assert!(bounded * 2 >= compared, "only {bounded} of {compared} have a bound");
    assert!(kinds.len() >= 8, "the workflows had only {kinds:?}");
}

/// The scenario of a halt leads a simulation to it, and that of a bypass to success.
fn is_shown(plan: &Arc<Plan>, finding: &Finding) -> bool {
    let Some(scenario) = finding.scenario.clone() else { return true };
    let simulation =
        Simulation { scenario, deep: finding.deep, ..Simulation::new(plan, Catalog::builtin()) };
    let trace = simulation.run().trace;
    let mut halts = trace.visits.iter().flat_map(|visit| &visit.halt).chain(trace.halt());
    match finding.kind {
        Kind::DeadEdge | Kind::UnreachableNode => true,
        Kind::GateBypassed => trace.verdict().is_success(),
        _ => halts.any(|halt| halt.node == finding.node),
    }
}

type Found = (Kind, Text, Option<usize>);

/// What happened in some run or other.
#[derive(Default)]
struct Truth {
    visited: BTreeSet<Text>,
    took: BTreeSet<usize>,
    ends: BTreeSet<Found>,
    most_calls: u64,
}

#[derive(Clone)]
struct Run {
    engine: Engine,
    now: Millis,
    tasks: VecDeque<Task>,
    calls: u64,
    succeeded: BTreeSet<Text>,
}

impl Truth {
    fn of(plan: &Arc<Plan>) -> Option<Self> {
        let (engine, step) = Engine::start(plan.clone(), Setup::default(), 0);
        let (tasks, succeeded, mut truth): (_, _, Self) = Default::default();
        let mut pending = vec![(Run { engine, now: 0, tasks, calls: 0, succeeded }, step)];
        for _ in 0..MAX_RESULTS {
            let Some((mut run, step)) = pending.pop() else { return Some(truth) };
            truth.note(plan, &mut run, &step);
            if run.engine.state().end.is_some() {
                continue;
            }
            let Some(task) = run.tasks.pop_front() else {
                run.now = step.wake_at.expect("a run that waits for no task waits for a timer");
                let step = run.engine.step(run.now, Input::Tick);
                pending.push((run, step));
                continue;
            };
            run.calls += u64::from(matches!(task.work, Work::Agent(_)));
            truth.most_calls = truth.most_calls.max(run.calls);
            for outcome in outcomes(&task) {
                let (mut run, result) = (run.clone(), Return::Done(outcome));
                let step = run.engine.step(run.now, Input::Returned { task: task.id, result });
                pending.push((run, step));
            }
        }
        None
    }

    fn note(&mut self, plan: &Plan, run: &mut Run, step: &Step) {
        for effect in &step.effects {
            let Effect::Run(task) = effect else { panic!("nothing here has a timeout") };
            run.tasks.push_back(Task::clone(task));
        }
        for record in &step.records {
            match &record.event {
                Event::NodeStarted { node, .. } => _ = self.visited.insert(node.clone()),
                Event::NodeFinished(it) if it.outcome.status == Status::Success => {
                    run.succeeded.insert(it.node.clone());
                }
                Event::Moved(step) if !step.from.contains('/') => self.took.extend(step.edge),
                Event::FrameEnded { frame: ROOT, ending: Ending::Success } => {
                    let gates = plan.workflow().nodes.iter().filter(|it| it.is_goal_gate());
                    let unmet = gates.filter(|it| !run.succeeded.contains(&it.name));
                    self.ends.extend(unmet.map(|it| (Kind::GateBypassed, it.name.clone(), None)));
                }
                Event::FrameEnded { frame, ending: Ending::Halt(halt) } => {
                    let kind = match halt.cause {
                        Cause::Fatal => Kind::CannotRun,
                        Cause::DeadEnd => Kind::DeadEnd,
                        Cause::NoEdgeMatches => Kind::NoEdgeMatches,
                        Cause::RestartLimit => Kind::RestartLimit,
                        _ if *frame != ROOT => continue,
                        Cause::GateUnmet => Kind::GateUnmet,
                        Cause::RetriesExhausted => Kind::RetriesExhausted,
                        _ => Kind::UnroutedFailure,
                    };
                    self.ends.insert((kind, halt.node.clone(), None));
                }
                _ => {}
            }
        }
    }

    fn findings(&self, plan: &Plan) -> BTreeSet<Found> {
        let mut found = self.ends.clone();
        for id in plan.workflow().node_ids() {
            let name = plan.name(id);
            if self.visited.contains(name) {
                let dead = plan.graph.edges_from(id).iter().filter(|it| !self.took.contains(it));
                found.extend(dead.map(|&edge| (Kind::DeadEdge, name.clone(), Some(edge))));
            } else {
                found.insert((Kind::UnreachableNode, name.clone(), None));
            }
        }
        found
    }
}

pub fn outcomes(task: &Task) -> Vec<Outcome> {
    match &task.work {
        Work::Tool(tool) => {
            let ends = [ToolEnd::Exited(0), ToolEnd::Exited(1), ToolEnd::TimedOut];
            let ends = |text| ends.map(|end| tool.outcome(end, text, ""));
            TEXTS.into_iter().flat_map(ends).collect()
        }
        Work::Ask(question) => {
            let answer = |word: &str| question.outcome(&Answer::Text(word.into()), Actor::Human);
            ["Yes", "No"].map(|word| answer(word).unwrap()).into()
        }
        _ => [Status::Success, Status::Fail, Status::Retry].map(Outcome::new).into(),
    }
}

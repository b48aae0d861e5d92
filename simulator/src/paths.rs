//! The different routes through a workflow, each one a run of the engine.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use dip_engine::{Cause, Ending, Event, Move, Reason, Record, Task};
use rustc_hash::FxHashSet;

use crate::results::Lister;
use crate::script::guard_reads;
use crate::simulation::Run;
use crate::stub::Values;
use crate::{Simulated, Simulation};

/// No route that is listed comes to a node more often than this.
const LAPS: usize = 2;
/// So many results are tried for each route that is wanted.
const TRIES_PER_PATH: usize = 2000;

#[derive(Debug)]
pub struct Listed {
    pub count: usize,
    /// There are more, or there may be.
    pub is_cut_off: bool,
}

/// Gives `show` each route as it is found, with its position, so that only one is held at a time.
///
/// Nodes that the scenario scripts keep to it. Retries, and failures that nothing routes, are left out.
pub fn each<E>(
    simulation: &Simulation,
    limit: usize,
    mut show: impl FnMut(usize, &Simulated) -> Result<(), E>,
) -> Result<Listed, E> {
    let script = simulation.script();
    let mut next = Some(Run::start(simulation, &script));
    let (mut junctions, mut listed) = (Vec::<Junction>::new(), FxHashSet::default());
    let steps = simulation.plan.workflow().nodes.len() * LAPS;
    for _ in 0..limit.saturating_mul(TRIES_PER_PATH.max(steps)) {
        while next.is_none() {
            let Some(junction) = junctions.last_mut() else {
                return Ok(Listed { count: listed.len(), is_cut_off: false });
            };
            next = junction.next();
            junctions.pop_if(|_| next.is_none());
        }
        let Some(run) = next.take() else { break };
        match run.driver.task() {
            Some(task) if run.visits(&task) < LAPS => junctions.push(Junction::new(run, task)),
            Some(_) => {}
            None => {
                let ended = run.finish();
                let route = route_of(ended.trace.moves());
                if listed.contains(&route) {
                    continue;
                } else if listed.len() == limit {
                    break;
                }
                show(listed.len(), &ended)?;
                listed.insert(route);
            }
        }
    }
    Ok(Listed { count: listed.len(), is_cut_off: true })
}

/// A run that waits for a result. It yields the run after one result for each way that it can go.
struct Junction<'r> {
    run: Run<'r>,
    task: Arc<Task>,
    untried: std::vec::IntoIter<Values>,
    /// For a node that the scenario scripts, or that has no way on but a mishap.
    last_resort: Option<Values>,
    taken: FxHashSet<u64>,
}

impl<'r> Junction<'r> {
    fn new(run: Run<'r>, task: Arc<Task>) -> Self {
        let scripted = run.scripted(&task);
        let untried =
            if scripted.is_empty() { results(&run, &task) } else { Vec::new() }.into_iter();
        Self { run, task, untried, last_resort: Some(scripted), taken: FxHashSet::default() }
    }
}

impl<'r> Iterator for Junction<'r> {
    type Item = Run<'r>;

    fn next(&mut self) -> Option<Run<'r>> {
        for values in self.untried.by_ref() {
            let mut run = self.run.clone();
            let records = run.give(&self.task, values);
            let moves = records.iter().filter_map(|record| match &record.event {
                Event::Moved(step) => Some(&**step),
                _ => None,
            });
            if !records.iter().any(is_mishap) && self.taken.insert(route_of(moves)) {
                self.last_resort = None;
                return Some(run);
            }
        }
        let (values, mut run) = (self.last_resort.take()?, self.run.clone());
        run.give(&self.task, values);
        Some(run)
    }
}

fn results(run: &Run, task: &Task) -> Vec<Values> {
    let frame = &run.driver.state().frames[&task.frame];
    let (plan, node) = (&frame.plan, frame.node_id());
    let mut reads = guard_reads(plan, node);
    // Keys other than the outcome last, so the next node may be the one that routes on them.
    for &edge in plan.graph.edges_from(node) {
        reads.extend(guard_reads(plan, plan.workflow().edges[edge].to));
    }
    Lister::new(task, frame.current(), &reads).list().all.into_iter().map(|it| it.values).collect()
}

fn is_mishap(record: &Record) -> bool {
    match &record.event {
        Event::Moved(step) => step.reason == Reason::Retry,
        Event::FrameEnded { ending: Ending::Halt(halt), .. } => {
            matches!(halt.cause, Cause::NodeFailed | Cause::RetriesExhausted)
        }
        _ => false,
    }
}

fn route_of<'m>(moves: impl Iterator<Item = &'m Move>) -> u64 {
    let mut hasher = DefaultHasher::new();
    moves.for_each(|step| (&step.to, step.edge).hash(&mut hasher));
    hasher.finish()
}

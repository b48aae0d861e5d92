//! The different routes through a workflow, each one a run of the engine.

use std::hash::{DefaultHasher, Hash, Hasher};

use dip_engine::{Cause, Ending, Event, Reason, Record, Task};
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

#[derive(Debug, Default)]
pub struct Paths {
    pub runs: Vec<Simulated>,
    /// There are more, or there may be.
    pub is_cut_off: bool,
}

/// Nodes that the scenario scripts keep to it. Retries, and failures that nothing routes, are left out.
pub fn all(simulation: &Simulation, limit: usize) -> Paths {
    let script = simulation.script();
    let mut pending = vec![Run::start(simulation, &script)];
    let (mut paths, mut listed) = (Paths::default(), FxHashSet::default());
    let steps = simulation.plan.workflow().nodes.len() * LAPS;
    for _ in 0..limit.saturating_mul(TRIES_PER_PATH.max(steps)) {
        let Some(mut run) = pending.pop() else { return paths };
        let Some(task) = run.driver.task() else {
            let ended = run.finish();
            let route: Vec<_> = ended.trace.moves().map(|it| (it.to.clone(), it.edge)).collect();
            if listed.insert(route) {
                if paths.runs.len() == limit {
                    break;
                }
                paths.runs.push(ended);
            }
            continue;
        };
        if run.visits(&task) < LAPS {
            let mut choices = choices(&run, &task);
            let first = choices.remove(0);
            for values in choices.into_iter().rev() {
                let mut other = run.clone();
                other.give(&task, values);
                pending.push(other);
            }
            run.give(&task, first);
            pending.push(run);
        }
    }
    Paths { is_cut_off: true, ..paths }
}

/// One result for each way that the run can go from here.
fn choices(run: &Run, task: &Task) -> Vec<Values> {
    let scripted = run.scripted(task);
    let frame = &run.driver.state().frames[&task.frame];
    let (plan, node) = (&frame.plan, frame.node_id());
    let mut reads = guard_reads(plan, node);
    // Keys other than the outcome last, so the next node may be the one that routes on them.
    for &edge in plan.graph.edges_from(node) {
        reads.extend(guard_reads(plan, plan.workflow().edges[edge].to));
    }
    let mut known = FxHashSet::default();
    let results = Lister::new(task, frame.current(), &reads).list().all.into_iter();
    let differing = results.filter(|it| {
        let records = run.driver.clone().reply(&it.reply);
        scripted.is_empty() && !records.iter().any(is_mishap) && known.insert(route_of(&records))
    });
    let choices: Vec<Values> = differing.map(|it| it.values).collect();
    if choices.is_empty() { vec![scripted] } else { choices }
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

fn route_of(records: &[Record]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for record in records {
        if let Event::Moved(step) = &record.event {
            (&step.to, step.edge).hash(&mut hasher);
        }
    }
    hasher.finish()
}

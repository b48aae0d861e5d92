//! Every move of the engine is one that `dip_ir::Moves` lists.

use std::collections::{BTreeSet, VecDeque};

use dip_engine::{Effect, Engine, Event, Input, Move, Plan, Reason, Return, Setup};
use dip_ir::{Moves, Way};
use fastrand::Rng;

use crate::brute_force::outcomes;
use crate::generator::generate_with;

#[test]
fn the_engine_makes_no_move_that_is_not_listed() {
    let mut seen = BTreeSet::new();
    for seed in 0..crate::seeds(300) {
        let mut rng = Rng::with_seed(seed);
        let generated = generate_with(&mut rng, true, true);
        let plan = &generated.plan;
        let listed = Moves::new(plan.workflow(), &plan.graph).all;
        for _ in 0..8 {
            let (mut engine, mut step) = Engine::start(plan.clone(), Setup::default(), 0);
            let (mut tasks, mut now) = (VecDeque::new(), 0);
            for _ in 0..200 {
                for record in &step.records {
                    let Event::Moved(made) = &record.event else { continue };
                    let Some(ways) = ways_of(plan, made) else { continue };
                    let found = listed.iter().find(|it| {
                        // The record names the gate, rather than where it was judged.
                        let is_from = it.way == Way::Gate || *plan.name(it.from) == made.from;
                        is_from && *plan.name(it.to) == made.to && ways.contains(&it.way)
                    });
                    let case = || panic!("seed {seed}: {made:?}\n{}", generated.files[0].1);
                    seen.insert(found.unwrap_or_else(case).way);
                }
                tasks.extend(step.effects.into_iter().filter_map(|effect| match effect {
                    Effect::Run(task) => Some(task),
                    _ => None,
                }));
                step = match (tasks.pop_front(), step.wake_at) {
                    _ if engine.state().end.is_some() => break,
                    (Some(task), _) => {
                        let result = Return::Done(rng.choice(outcomes(&task)).unwrap());
                        engine.step(now, Input::Returned { task: task.id, result })
                    }
                    (None, wake_at) => {
                        now = wake_at.expect("a run that waits for no task waits for a timer");
                        engine.step(now, Input::Tick)
                    }
                };
            }
        }
    }
    use Way::*;
    let recorded = [Edge, Join, Else, BranchExit, Retry, Fallback, OnFailure, Restart, Gate];
    assert_eq!(seen, recorded.into());
}

/// The ways that could explain it. `None` for a child's move, and for another attempt at a node.
fn ways_of(plan: &Plan, made: &Move) -> Option<Vec<Way>> {
    let way = match made.reason {
        _ if plan.graph.find(&made.from).is_none() => return None,
        Reason::Retry if made.from == made.to => return None,
        Reason::Condition | Reason::Label | Reason::Weight | Reason::Lexical => Way::Edge,
        Reason::Join => Way::Join,
        Reason::Else => Way::Else,
        Reason::Fallback => Way::Fallback,
        Reason::OnFailure => Way::OnFailure,
        Reason::Retry => Way::Retry,
        Reason::BranchExit => Way::BranchExit,
        Reason::GateRetry | Reason::GateRecheck | Reason::GateFallback => Way::Gate,
    };
    Some(made.restart.map(|_| Way::Restart).into_iter().chain([way]).collect())
}

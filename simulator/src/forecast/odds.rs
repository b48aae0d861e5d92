//! A guess at how likely each result is, for a node that has never run.
//!
//! Each route that the node can send a run down is as likely as any other, except that setbacks are rarer, that a
//! run seldom leaves before it has tried the work ahead, and that nothing halts a run if it need not.

use std::collections::BTreeMap;

use dip_engine::{Ending, Event, Outcome, Record, Status, Task, Work};
use dip_ir::Text;
use fastrand::Rng;

use super::ahead::Ahead;
use crate::driver::Driver;
use crate::explore::{Relevances, results_of};

/// Against 1 for a success that goes on.
const SETBACK: f64 = 0.3;
/// An agent that does not judge its own work fails only at a limit.
const BREAKDOWN: f64 = 0.03;
/// At even odds, a few checks that can each end the run would make most runs free.
const EARLY_EXIT: f64 = 0.03;
const HALT: f64 = 1e-9;
/// Each result is tried on each edge. Past this many tries, a sample of the results stands for them all.
const MOST_GUARDS: usize = 50_000;

pub struct Odds(Vec<Route>);

struct Route {
    weight: f64,
    /// The paid work that lies ahead of it, and whether another route has over twice as much.
    ahead: Option<usize>,
    skips_work: bool,
    outcomes: Vec<Outcome>,
}

impl Odds {
    pub fn of(driver: &Driver, task: &Task, relevances: &Relevances, ahead: &Ahead) -> Self {
        let mut routes = BTreeMap::<(bool, Vec<Text>), Route>::new();
        let results = results_of(driver.state(), task, relevances).all;
        let frame = &driver.state().frames[&task.frame];
        let guards = results.len() * frame.plan.graph.edges_from(frame.node_id()).len();
        for possible in results.into_iter().step_by(guards / MOST_GUARDS + 1) {
            let (reply, outcome) = (&possible.reply, &possible.reply.outcome);
            if reply.takes > 0 || reply.obstacle.is_some() || outcome.status == Status::Retry {
                continue;
            }
            let records = driver.clone().reply(reply);
            let targets = records.iter().filter_map(|record| match &record.event {
                Event::Moved(step) => Some(step.to.clone()),
                _ => None,
            });
            let failed = outcome.status != Status::Success;
            let weight = if outcome.timed_out() { HALT } else { weight(task, failed, &records) };
            let targets: Vec<Text> = targets.collect();
            let last = targets.iter().rev().find_map(|it| frame.plan.graph.find(&frame.local(it)));
            let ahead = last.and_then(|it| ahead.from(it));
            let fresh = || Route { weight, ahead, skips_work: false, outcomes: Vec::new() };
            let route = routes.entry((failed, targets)).or_insert_with(fresh);
            if weight > route.weight {
                *route = fresh();
            }
            route.outcomes.extend((weight == route.weight).then_some(possible.reply.outcome));
        }
        let mut routes: Vec<Route> = routes.into_values().collect();
        let most = routes.iter().filter(|it| it.weight > SETBACK).filter_map(|it| it.ahead).max();
        for route in &mut routes {
            route.skips_work = route.ahead.zip(most).is_some_and(|(own, most)| 2 * own < most);
        }
        Self(routes)
    }

    /// `lap` is how often the run has been at the node before.
    pub fn draw(&self, lap: usize, rng: &mut Rng) -> Outcome {
        let weight = |route: &Route| match route.skips_work && lap == 0 {
            true => route.weight * EARLY_EXIT,
            false => route.weight,
        };
        let mut left = rng.f64() * self.0.iter().map(weight).sum::<f64>();
        let route = self.0.iter().find(|route| {
            left -= weight(route);
            left <= 0.0
        });
        route.and_then(|route| rng.choice(&route.outcomes)).cloned().unwrap_or_default()
    }
}

fn weight(task: &Task, failed: bool, records: &[Record]) -> f64 {
    let own = match &task.work {
        Work::Agent(agent) if failed && !agent.settings.auto_status => BREAKDOWN,
        _ if failed => SETBACK,
        _ => 1.0,
    };
    let of_record = |record: &Record| match &record.event {
        Event::FrameEnded { ending: Ending::Halt(_), .. } => HALT,
        Event::Moved(step) if step.abandons => HALT,
        Event::Moved(step) if step.restart.is_some() => SETBACK,
        _ => 1.0,
    };
    records.iter().map(of_record).fold(own, f64::min)
}

//! The counts that limit retries, restarts and fallbacks.

use dip_engine::{Ending, Event, Frame, Id, Move, Plan, Reason, Record, Role, State, Tally};
use dip_ir::Text;

use crate::driver::Driver;
use crate::names;

/// A frame, told by where it was opened rather than when.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope(Text, Role);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Counter {
    pub scope: Scope,
    pub tally: Tally,
    /// Scoped.
    pub node: Text,
}

/// A decision that depended on a counter being below its limit.
#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    pub counter: Counter,
    pub frame: Id,
    pub limit: u32,
    /// It also added one.
    pub counts: bool,
}

impl Scope {
    pub fn is_child(&self) -> bool {
        matches!(self.1, Role::Subgraph { .. } | Role::ManagerChild { .. })
    }

    pub fn caller(&self) -> &str {
        &self.0
    }

    pub fn of(state: &State, frame: &Frame) -> Self {
        let parent = frame.parent.and_then(|id| state.frames.get(&id));
        Self(parent.map(|it| it.scoped(&it.node)).unwrap_or_default(), frame.role.clone())
    }
}

impl Counter {
    pub fn value(&self, state: &State, frame: &Frame) -> Option<u32> {
        let is_here = frame.ending.is_none()
            && frame.role == self.scope.1
            && Scope::of(state, frame) == self.scope;
        is_here.then(|| frame.marks.tally(&frame.plan, self.tally, &frame.local(&self.node)))
    }

    pub fn suppose(&self, driver: &mut Driver, count: u32) {
        let state = driver.state();
        let frame = state.frames.values().find(|frame| self.value(state, frame).is_some());
        if let Some(id) = frame.map(|frame| frame.id) {
            driver.engine.suppose(id, self.tally, &self.node, count);
        }
    }

    /// False only if counting the other leaves this one as it is. A restart clears what is inside its loop.
    pub fn may_be_cleared_by(&self, other: &Self, plan: &Plan) -> bool {
        let is_inside = || {
            let places = names::locate(plan, &self.node).zip(names::locate(plan, &other.node));
            places.is_some_and(|((plan, node), (_, header))| {
                node != header && plan.graph.is_back_edge(node, header)
            })
        };
        other.tally == Tally::Restarts
            && other.scope == self.scope
            && (self.tally == Tally::Retries || is_inside())
    }
}

/// The counters that some records depended on, and the frames that they opened.
pub fn uses(
    plan: &Plan,
    before: &State,
    after: &State,
    records: &[Record],
) -> (Vec<Use>, Vec<Scope>) {
    let (mut uses, mut opened) = (Vec::new(), Vec::<(Id, Scope)>::new());
    for record in records {
        let (frame, found, counts) = match &record.event {
            Event::FrameStarted(opening) => {
                opened.push((record.seq, Scope(opening.node.clone(), opening.role.clone())));
                continue;
            }
            Event::Moved(step) => (step.frame, Vec::from_iter(counted(plan, step)), true),
            // A branch that leaves has asked its gates, and one of them may have let it go.
            Event::FrameEnded { frame, ending: Ending::Exit { .. } } => {
                let left = after.frames.get(frame).or(before.frames.get(frame));
                (*frame, left.map(gate_tallies).unwrap_or_default(), false)
            }
            _ => continue,
        };
        let old = before.frames.get(&frame).map(|it| Scope::of(before, it));
        let scope = old.or_else(|| Some(opened.iter().rfind(|it| it.0 == frame)?.1.clone()));
        for (tally, node, limit) in found {
            let counter = scope.clone().map(|scope| Counter { scope, tally, node });
            uses.extend(counter.map(|counter| Use { counter, frame, limit, counts }));
        }
    }
    (uses, opened.into_iter().map(|(_, scope)| scope).collect())
}

fn counted(plan: &Plan, step: &Move) -> Option<(Tally, Text, u32)> {
    let owner = || {
        names::locate(plan, &step.from)
            .map(|(plan, id)| (plan.workflow(), &plan.workflow()[id].retry))
    };
    let (tally, node, limit) = match step.reason {
        _ if step.restart.is_some() => (Tally::Restarts, &step.to, owner()?.0.restart_limit()),
        Reason::Retry => (Tally::Retries, &step.from, owner()?.1.limit()),
        Reason::GateRetry => (Tally::Retries, &step.from, owner()?.1.gate_limit()),
        Reason::Fallback | Reason::OnFailure | Reason::GateFallback => {
            (Tally::Fallbacks, &step.from, 1)
        }
        _ => return None,
    };
    Some((tally, node.clone(), limit))
}

fn gate_tallies(frame: &Frame) -> Vec<(Tally, Text, u32)> {
    let gates = frame.plan.workflow().nodes.iter().filter(|node| node.is_goal_gate());
    let inside =
        gates.filter(|it| frame.plan.graph.find(&it.name).is_some_and(|id| frame.contains(id)));
    inside.map(|gate| (Tally::Retries, frame.scoped(&gate.name), gate.retry.gate_limit())).collect()
}

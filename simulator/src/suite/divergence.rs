//! Finds the decision at which a run parted from what a test expected.

use std::collections::VecDeque;

use dip_engine::{Plan, Reason};
use dip_ir::NodeId;
use dip_syntax::quoted;

use crate::flow::Flow;
use crate::script::awaits_retry;
use crate::{Trace, Visit, names, why};

pub struct Walk<'w> {
    plan: &'w Plan,
    trace: &'w Trace,
    steps: Vec<&'w Visit>,
}

impl<'w> Walk<'w> {
    pub fn new(plan: &'w Plan, trace: &'w Trace) -> Self {
        Self { plan, trace, steps: trace.steps().collect() }
    }

    pub fn ending(&self) -> Vec<String> {
        let Some(halt) = self.trace.halt() else { return self.arrival(self.steps.len() - 1, None) };
        let guards = halt.guards.iter().filter(|guard| !guard.held).map(why::refused);
        [halt.message.clone()].into_iter().chain(guards).collect()
    }

    /// Why the run came to this step of its path, and not to `wanted`.
    pub fn arrival(&self, at: usize, wanted: Option<&str>) -> Vec<String> {
        if let Some(unknown) = wanted.filter(|name| names::node(self.plan, name).is_none()) {
            return vec![names::unknown(self.plan, unknown)];
        }
        let Some(visit) = self.steps.get(at) else { return self.ending() };
        let before = self.steps[..at].iter().rposition(|it| it.frame == visit.frame);
        before.map(|before| self.departure(before, wanted)).unwrap_or_default()
    }

    /// The decision, from this step on, that came nearest to `node` and went another way.
    pub fn nearest_miss(&self, node: &str, from: usize) -> Vec<String> {
        let Some((plan, target)) = names::locate(self.plan, node) else {
            return vec![names::unknown(self.plan, node)];
        };
        let prefix = node.strip_suffix(&**plan.name(target)).unwrap_or_default();
        let flow = Flow::new(plan);
        let distances = distances_to(&flow, target, plan.workflow().nodes.len());
        let misses = self.steps.iter().enumerate().skip(from).filter_map(|(at, visit)| {
            let here = plan.graph.find(visit.node.strip_prefix(prefix)?)?;
            let edges = plan.graph.edges_from(here).iter().map(|&it| plan.workflow().edges[it].to);
            let others = edges.chain(plan.workflow()[here].retry.fallback);
            let name = |to| format!("{prefix}{}", plan.name(to));
            let untaken = others.filter(|&to| visit.moves.iter().all(|it| *it.to != name(to)));
            let (distance, to) =
                untaken.filter_map(|to| Some((distances[to.index()]?, to))).min()?;
            let went =
                visit.moves.first().and_then(|it| plan.graph.find(it.to.strip_prefix(prefix)?));
            let left = went.and_then(|to| distances[to.index()]);
            left.is_none_or(|left| distance < left).then(|| (distance, at, name(to)))
        });
        misses.min().map_or_else(|| self.ending(), |(_, at, to)| self.departure(at, Some(&to)))
    }

    fn departure(&self, at: usize, wanted: Option<&str>) -> Vec<String> {
        let visit = self.steps[at];
        let place = format!("at step {}, {}", at + 1, quoted(&visit.node));
        let (mut lines, guards) = match (visit.moves.last(), &visit.halt) {
            (_, Some(halt)) => (vec![format!("{place} halted: {}", halt.message)], &halt.guards),
            (Some(step), _) => (
                vec![format!("{place} went to {} {}", quoted(&step.to), step.explanation())],
                &step.guards,
            ),
            (None, None) => return Vec::new(),
        };
        let is_relevant = |to: &str| wanted.is_none_or(|wanted| wanted == to);
        lines.extend(guards.iter().filter(|it| !it.held && is_relevant(&it.to)).map(why::refused));
        let waits =
            names::locate(self.plan, &visit.node).is_some_and(|(plan, id)| awaits_retry(plan, id));
        if waits && visit.moves.iter().any(|step| step.reason == Reason::Retry) {
            lines.push(
                "an edge on `retry` is not taken while the node has retries or a fallback left"
                    .into(),
            );
        }
        lines
    }
}

fn distances_to(flow: &Flow, target: NodeId, nodes: usize) -> Vec<Option<usize>> {
    let mut distances = vec![None; nodes];
    let mut pending = VecDeque::from([(target, 0)]);
    while let Some((node, distance)) = pending.pop_front() {
        if distances[node.index()].is_none() {
            distances[node.index()] = Some(distance);
            pending.extend(flow.before(node).iter().map(|&before| (before, distance + 1)));
        }
    }
    distances
}

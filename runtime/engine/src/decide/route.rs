//! Which way a frame goes from a node that has finished.

use std::cmp::Reverse;
use std::sync::Arc;

use dip_ir::keys::PREFERRED_LABEL;
use dip_ir::{Edge, Guard, NodeId, NodeKind, RetryPolicy, Text};

use super::{Route, failure};
use crate::text::first_chars;
use crate::{
    Actor, Cause, Ending, Frame, Halt, Limit, Millis, Move, Override, Plan, Reason, Status, Tried,
    edge_key, millis,
};

const MAX_DELAY: Millis = 60_000;
const SHOWN_CHARS: usize = 200;
const FUTILE_LAPS: u32 = 3;

/// After `success` or `fail`.
pub fn onward(frame: &Frame) -> Route {
    let mut router = Router::new(frame);
    let (workflow, node) = (frame.plan.workflow(), router.node);
    let failed = failure::is_unrouted(frame);
    router.timed_out = failed && frame.last.as_ref().is_some_and(|last| last.timed_out);
    // With no guard beside it, an unguarded edge is meant for a pass.
    let mut guards = router.edges().flat_map(|(_, edge)| &edge.guard);
    let takes_edges =
        !failed || guards.any(|guard| !router.timed_out || failure::is_for_a_pass(frame, guard));

    if let Some(edge) = router.true_guard() {
        return router.along(edge, Reason::Condition);
    }
    if let Some(exit) =
        frame.last.as_ref().and_then(|last| frame.plan.graph.find(last.exit.as_ref()?))
    {
        return router.go(exit, Reason::BranchExit);
    }
    if takes_edges {
        if let Some(edge) = router.preferred() {
            return router.along(edge, Reason::Label);
        }
        let join = frame.plan.graph.fork(node).map(|fork| fork.join);
        let policy_failed = failed && frame.current().has_strict_policy();
        if let Some(join) = join.filter(|_| !policy_failed) {
            return match router.edges().find(|(_, edge)| edge.to == join) {
                Some((edge, _)) => router.along(edge, Reason::Join),
                None => router.go(join, Reason::Join),
            };
        }
        if let Some((edge, reason)) = router.heaviest(join) {
            return router.along(edge, reason);
        }
    }
    if failed && let Some((edge, reason)) = router.to_a_judge() {
        return router.along(edge, reason);
    }
    if failed && let Some((target, reason)) = router.fallback(true) {
        return Ok(router.jump(target, reason));
    }

    let has_edges = router.edges().next().is_some();
    let joins = frame.plan.graph.joins_of(node);
    let last_resort = match frame.branch() {
        Some((fork, _)) if failed || !has_edges || joins.contains(&fork.join) => {
            Some((fork.join, Reason::Join))
        }
        _ if failed => None,
        _ if !joins.is_empty() => Some((joins[0], Reason::Join)),
        None if has_edges => workflow.else_target.map(|target| (target, Reason::Else)),
        _ => None,
    };
    let name = frame.scoped(&frame.node);
    match last_resort {
        Some((target, reason)) => router.go(target, reason),
        None if failed => Err(Halt { guards: router.tried, ..node_failed(frame) }),
        None if has_edges => {
            router.halt(Cause::NoEdgeMatches, format!("no edge from `{name}` matches"))
        }
        None => router.halt(Cause::DeadEnd, format!("`{name}` has no edge, and is not the exit")),
    }
}

/// Where a first failure of `node` would go, with nothing else in the context. `None` if it halts.
pub fn after_failure(plan: &Arc<Plan>, node: NodeId) -> Option<Move> {
    onward(&Frame::failed_at(plan, node)).ok().filter(|_| node != plan.workflow().exit)
}

/// `jitter` is in `0..1`.
pub fn after_retry(frame: &Frame, jitter: f64) -> Route {
    let mut router = Router::new(frame);
    let retry = &frame.current().retry;
    let done = frame.retries(&frame.node);
    if done < retry.limit() {
        let base = millis(retry.base_delay.unwrap_or(retry.policy.base_delay()));
        let growth = if retry.policy == RetryPolicy::Linear {
            u64::from(done) + 1
        } else {
            1 << done.min(32)
        };
        let delay = base.saturating_mul(growth).min(MAX_DELAY) as f64 * (0.75 + jitter / 2.0);
        let target = retry.target.unwrap_or(router.node);
        return Ok(Move {
            delay_ms: (delay as Millis).min(MAX_DELAY),
            ..router.jump(target, Reason::Retry)
        });
    }
    if let Some((target, reason)) = router.fallback(false) {
        Ok(router.jump(target, reason))
    } else if let Some(edge) = router.true_guard() {
        router.along(edge, Reason::Condition)
    } else if let Some((edge, reason)) = router.to_a_judge() {
        router.along(edge, reason)
    } else if let Some((target, reason)) = router.fallback(true) {
        Ok(router.jump(target, reason))
    } else {
        let tried = format!(
            "`{}` still asks for a retry after {} attempts",
            frame.scoped(&frame.node),
            done + 1
        );
        router.halt(Cause::RetriesExhausted, with_error(tried, frame))
    }
}

/// How a frame ends that has reached its end.
pub fn last_result(frame: &Frame) -> Ending {
    match frame.last.as_ref().filter(|last| last.status != Status::Success) {
        Some(_) => Ending::Halt(node_failed(frame)),
        None => Ending::Success,
    }
}

/// Why the move is not worth making, if it would begin one more lap of a loop that changes nothing.
pub fn going_nowhere(frame: &Frame, step: &Move) -> Option<Halt> {
    let (graph, laps) = (&frame.plan.graph, frame.laps.futile(&frame.node));
    let stays = || graph.find(&frame.local(&step.to)).map(|to| graph.rank(to));
    (laps >= FUTILE_LAPS && stays() <= Some(graph.rank(frame.node_id()))).then(|| {
        let node = frame.scoped(&frame.node);
        let message = format!(
            "the loop through `{node}` is going nowhere: {laps} laps in a row paid an agent, changed no file \
             and met the same failure"
        );
        Halt { limit: Some(Limit::Laps), ..Halt::new(Cause::Budget, node, message) }
    })
}

/// A move that is no edge, and so no restart.
pub fn jump(frame: &Frame, from: &Text, to: NodeId, reason: Reason) -> Move {
    Move {
        frame: frame.id,
        from: frame.scoped(from),
        to: frame.scoped(frame.plan.name(to)),
        reason,
        edge: None,
        guards: Vec::new(),
        restart: None,
        delay_ms: 0,
        overridden: None,
        abandons: false,
    }
}

/// `on_failure` does not apply inside a branch.
pub fn on_failure(frame: &Frame) -> Option<NodeId> {
    frame.plan.workflow().on_failure.filter(|_| frame.branch().is_none())
}

fn node_failed(frame: &Frame) -> Halt {
    let node = frame.scoped(frame.last.as_ref().map_or(&frame.node, |last| &last.node));
    let message = with_error(format!("`{node}` failed"), frame);
    Halt::new(Cause::NodeFailed, node, message)
}

fn with_error(message: String, frame: &Frame) -> String {
    match frame.last.as_ref().and_then(|last| last.error.as_ref()) {
        Some(error) => format!("{message}: {error}"),
        None => message,
    }
}

/// One decision in the making, and the guards tried for it.
struct Router<'f> {
    frame: &'f Frame,
    node: NodeId,
    /// Only the outcome has a say.
    timed_out: bool,
    tried: Vec<Tried>,
}

impl<'f> Router<'f> {
    fn new(frame: &'f Frame) -> Self {
        Self { frame, node: frame.node_id(), timed_out: false, tried: Vec::new() }
    }

    fn edges(&self) -> impl Iterator<Item = (usize, &'f Edge)> + use<'f> {
        let plan = &self.frame.plan;
        plan.graph.edges_from(self.node).iter().map(|&index| (index, &plan.workflow().edges[index]))
    }

    fn true_guard(&mut self) -> Option<usize> {
        let found = self
            .edges()
            .find(|(_, edge)| edge.guard.as_ref().is_some_and(|it| self.holds(it, edge.to)));
        found.map(|(index, _)| index)
    }

    fn holds(&mut self, guard: &Guard, to: NodeId) -> bool {
        if self.timed_out && !failure::reads_outcome(self.frame, guard) {
            return false;
        }
        let context = &self.frame.context;
        let mut saw = std::collections::BTreeMap::new();
        let held = guard.condition.holds(&mut |key| {
            saw.insert(
                key.to_owned(),
                context.get(key).map(|it| first_chars(it, SHOWN_CHARS).to_owned()),
            );
            context.read(key)
        });
        let held =
            held && (!self.timed_out || failure::holds_whatever_the_output(self.frame, guard));
        let to = self.frame.scoped(self.frame.plan.name(to));
        self.tried.push(Tried { to, guard: guard.text.clone(), held, saw });
        held
    }

    fn preferred(&self) -> Option<usize> {
        let label = self.frame.context.get(PREFERRED_LABEL).filter(|label| !label.is_empty())?;
        let found =
            self.edges().find(|(_, edge)| edge_key(self.frame.plan.workflow(), edge) == label);
        found.map(|(index, _)| index)
    }

    fn heaviest(&self, avoiding: Option<NodeId>) -> Option<(usize, Reason)> {
        let open =
            || self.edges().filter(|(_, edge)| edge.guard.is_none() && Some(edge.to) != avoiding);
        let (index, best) =
            open().min_by_key(|(_, edge)| (Reverse(edge.weight), self.frame.plan.name(edge.to)))?;
        let is_tied = open().any(|(_, edge)| edge.weight == best.weight && edge.to != best.to);
        Some((index, if is_tied { Reason::Lexical } else { Reason::Weight }))
    }

    /// The unguarded edge, if it leads to a `conditional` that is there to route a failure.
    fn to_a_judge(&self) -> Option<(usize, Reason)> {
        let target = |edge: usize| self.frame.plan.workflow().edges[edge].to;
        self.heaviest(None).filter(|&(edge, _)| failure::is_judged_at(self.frame, target(edge)))
    }

    /// A node falls back once, and never to itself.
    fn fallback(&self, or_on_failure: bool) -> Option<(NodeId, Reason)> {
        let own = self.frame.current().retry.fallback.map(|target| (target, Reason::Fallback));
        let shared = on_failure(self.frame)
            .filter(|_| or_on_failure)
            .map(|target| (target, Reason::OnFailure));
        let unused = !self.frame.marks.fell_back.contains_key(&self.frame.node);
        own.into_iter().chain(shared).find(|&(target, _)| unused && target != self.node)
    }

    fn jump(self, to: NodeId, reason: Reason) -> Move {
        Move { guards: self.tried, ..jump(self.frame, &self.frame.node, to, reason) }
    }

    fn along(self, index: usize, reason: Reason) -> Route {
        let (frame, workflow) = (self.frame, self.frame.plan.workflow());
        let edge = &workflow.edges[index];
        let gives_up =
            |word: &Text| ["abandon", "reject"].iter().any(|it| word.eq_ignore_ascii_case(it));
        let abandons = frame.kind == NodeKind::Human
            && edge.to == workflow.exit
            && !edge.is_override
            && edge.label.iter().chain(&edge.choice).any(gives_up);
        let overridden = edge.is_override.then(|| overriding(frame, edge));
        Ok(Move { edge: Some(index), abandons, overridden, ..self.go(edge.to, reason)? })
    }

    fn go(self, to: NodeId, reason: Reason) -> Route {
        let (frame, plan) = (self.frame, &self.frame.plan);
        let loops = frame.marks.completed.get(plan, plan.name(to)).is_some()
            || plan.graph.is_back_edge(self.node, to);
        // A move out of a branch is counted by the frame that it lands in.
        if !loops || !frame.contains(to) {
            return Ok(self.jump(to, reason));
        }
        let to =
            plan.workflow().restart_target.filter(|&target| frame.contains(target)).unwrap_or(to);
        let done = frame.marks.restarts.get(plan.name(to)).copied().unwrap_or(0);
        if done >= plan.workflow().restart_limit() {
            let (from, to) = (frame.scoped(&frame.node), frame.scoped(plan.name(to)));
            let message = format!(
                "the loop from `{from}` back to `{to}` has used all {done} of its `max_restarts`"
            );
            return self.halt(Cause::RestartLimit, message);
        }
        Ok(Move { restart: Some(done + 1), ..self.jump(to, reason) })
    }

    fn halt(self, cause: Cause, message: String) -> Route {
        let halt = Halt::new(cause, self.frame.scoped(&self.frame.node), message);
        Err(Halt { guards: self.tried, ..halt })
    }
}

/// Only a person can accept a failed goal gate, and only one that led straight to them.
fn overriding(frame: &Frame, edge: &Edge) -> Override {
    let (plan, workflow) = (&frame.plan, frame.plan.workflow());
    let actor = frame.last.as_ref().map(|last| last.actor).unwrap_or_default();
    let leads_here = |gate: NodeId| {
        let mut edges = plan.graph.edges_from(gate).iter();
        workflow[gate].retry.fallback == Some(edge.from)
            || edges.any(|&it| workflow.edges[it].to == edge.from)
    };
    let unmet = frame.marks.unmet_gates.keys().filter(|_| actor == Actor::Human);
    let accepted = unmet.filter(|gate| plan.graph.find(gate).is_some_and(leads_here));
    let mut gates: Vec<Text> = accepted.map(|gate| frame.scoped(gate)).collect();
    gates.sort();
    Override {
        label: edge.label.as_ref().unwrap_or(edge_key(workflow, edge)).clone(),
        actor,
        gates,
    }
}

//! One thread of a run: the top-level workflow, a branch or a child workflow.

use std::collections::BTreeMap;
use std::sync::Arc;

use dip_ir::keys::{
    CHILD_CYCLES, CHILD_STATUS, EPISODE_SUMMARIES, EPISODE_SUMMARY, HUMAN_RESPONSE, LAST_RESPONSE,
    OUTCOME, PARALLEL_RESULTS, PREFERRED_LABEL,
};
use dip_ir::{Fork, Node, NodeId, NodeKind, Text};
use rpds::VectorSync;

use super::{Context, Gate, Laps, Marks, context};
use crate::{
    Actor, Ending, Fault, Finish, Halt, Id, Map, Millis, Move, Opening, Outcome, Plan, ROOT,
    Reason, Reopening, Role, Spend, Status, Worktree,
};

/// Node names here are not scoped.
#[derive(Clone, Debug)]
pub struct Frame {
    pub id: Id,
    pub parent: Option<Id>,
    pub role: Role,
    pub plan: Arc<Plan>,
    /// What scopes its nodes' names: empty, or ending in `/`.
    pub prefix: Text,
    pub node: Text,
    /// Of the node that started last.
    pub kind: NodeKind,
    pub phase: Phase,
    pub last: Option<Last>,
    pub call: Option<Call>,
    pub context: Context,
    pub marks: Marks,
    pub laps: Laps,
    /// The `parallel.results` of the fork that ended last, until an agent replies.
    pub(crate) joined: Option<Text>,
    /// It is on its way to the exit because a person gave up.
    pub abandoned: bool,
    /// `on_failure` sent it to its node.
    was_caught: bool,
    pub stopping: Option<Halt>,
    pub ending: Option<Ending>,
    /// Its own and its children's.
    pub spend: Spend,
    /// What the current task has cost.
    pub(crate) task_cost_usd: f64,
    /// What each node's attempts have cost since its last success, or since its retries were renewed.
    costs_usd: Map<Text, f64>,
    pub(crate) execution: Id,
    pub(crate) started_at: Millis,
    pub worktree: Option<Worktree>,
    /// Resumed, so the next agent is shown one level of fidelity less.
    pub(crate) degraded: bool,
    /// From a manager, for when the current node has finished.
    pub(crate) steering: BTreeMap<String, String>,
    /// The current task's executions, by session name.
    pub(crate) sessions: BTreeMap<String, Id>,
    /// The execution of each agent whose last attempt did not succeed.
    pub(crate) attempts: Map<Text, Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Ready { not_before: Millis },
    Running { task: Id },
    Finished,
}

/// The result of the node that finished last.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Last {
    /// For a failure that was passed on, the node that had it.
    pub node: Text,
    pub status: Status,
    pub label: Option<Text>,
    pub error: Option<String>,
    pub timed_out: bool,
    pub actor: Actor,
    pub exit: Option<Text>,
}

/// The visit to a parallel, subgraph or manager node.
#[derive(Clone, Debug)]
pub struct Call {
    pub node: Text,
    pub kind: NodeKind,
    pub task: Id,
    pub reopens: Option<Reopening>,
    pub children: VectorSync<Id>,
    /// How many of the children have not ended.
    pub live: usize,
    pub cycles: u32,
    pub(crate) polled_at: Millis,
}

impl Frame {
    pub fn scoped(&self, node: &Text) -> Text {
        if self.prefix.is_empty() { node.clone() } else { format!("{}{node}", self.prefix).into() }
    }

    pub fn local(&self, scoped: &Text) -> Text {
        match scoped.strip_prefix(&*self.prefix) {
            Some(local) if !self.prefix.is_empty() => local.into(),
            _ => scoped.clone(),
        }
    }

    /// # Panics
    /// For an ended frame of a run whose workflow has since lost the node.
    pub fn node_id(&self) -> NodeId {
        self.plan
            .graph
            .find(&self.node)
            .expect("a resume is refused if a live frame's node is gone")
    }

    pub fn current(&self) -> &Node {
        &self.plan.workflow()[self.node_id()]
    }

    /// For a branch, its fork and its position there.
    pub fn branch(&self) -> Option<(&Fork, usize)> {
        let Role::Branch { fork, position, .. } = &self.role else { return None };
        let fork = self.plan.graph.fork(self.plan.graph.find(fork)?)?;
        (*position < fork.paths.len()).then_some((fork, *position))
    }

    /// The frame may run this node. A branch that goes to any other has ended.
    pub fn contains(&self, node: NodeId) -> bool {
        self.branch().is_none_or(|(fork, position)| fork.paths[position].contains(&node))
    }

    pub fn retries(&self, node: &Text) -> u32 {
        self.marks.retries.get(&self.plan, node).copied().unwrap_or(0)
    }

    /// What the current node's earlier attempts have cost.
    pub(crate) fn retried_cost_usd(&self) -> f64 {
        self.costs_usd
            .get(&self.node)
            .filter(|_| self.retries(&self.node) > 0)
            .copied()
            .unwrap_or(0.0)
    }

    /// What ended it, if that stops the whole run.
    pub fn stop(&self) -> Option<&Halt> {
        match &self.ending {
            Some(Ending::Halt(halt)) if halt.cause.stops_the_run() => Some(halt),
            _ => None,
        }
    }

    /// Its node is at work through branches or a child workflow.
    pub(crate) fn waits(&self) -> bool {
        self.call.as_ref().is_some_and(|call| self.phase == Phase::Running { task: call.task })
    }

    /// The result of a node that does no work. A `conditional` passes on the failure before it, and so does an exit
    /// that `on_failure` names, since nothing there has dealt with it. A `retry` that has come this far is a failure.
    pub fn passed_on(&self) -> Outcome {
        let passes_on = self.kind == NodeKind::Conditional
            || self.was_caught && self.node_id() == self.plan.workflow().exit;
        match self.last.as_ref().filter(|last| passes_on && last.status != Status::Success) {
            Some(Last { error, timed_out, .. }) => Outcome {
                error: error.clone(),
                fault: timed_out.then_some(Fault::TimedOut),
                ..Outcome::new(Status::Fail)
            },
            None => Outcome::default(),
        }
    }

    /// Its node has no failure of its own, and may pass on another's.
    pub(super) fn is_idle(&self) -> bool {
        self.plan.graph.find(&self.node).is_some_and(|id| self.plan.workflow()[id].is_idle())
    }

    pub(super) fn doing(&self) -> Option<NodeKind> {
        (matches!(self.phase, Phase::Running { .. }) && self.ending.is_none()).then_some(self.kind)
    }

    /// A frame in which `node` has just failed, in its innermost branch if it has one.
    pub(crate) fn failed_at(plan: &Arc<Plan>, node: NodeId) -> Self {
        let (graph, name) = (&plan.graph, plan.name(node).clone());
        let branches = graph.branches_through(node).iter();
        let innermost = branches.max_by_key(|(fork, _)| graph.branches_through(*fork).len());
        let role = innermost.map_or(Role::Root, |&(fork, position)| Role::Branch {
            fork: plan.name(fork).clone(),
            position,
            target: name.clone(),
        });
        let last = Last { node: name.clone(), status: Status::Fail, ..Last::default() };
        let kind = plan.workflow()[node].kind();
        let mut frame =
            Self { role, node: name, kind, last: Some(last), ..Self::root(plan.clone()) };
        frame.context.put(OUTCOME, Status::Fail.word());
        frame
    }

    pub(super) fn root(plan: Arc<Plan>) -> Self {
        Self {
            id: ROOT,
            parent: None,
            role: Role::Root,
            prefix: Text::default(),
            node: plan.name(plan.workflow().start).clone(),
            kind: NodeKind::Conditional,
            plan,
            phase: Phase::Ready { not_before: 0 },
            last: None,
            call: None,
            context: Context::default(),
            marks: Marks::default(),
            laps: Laps::default(),
            joined: None,
            abandoned: false,
            was_caught: false,
            stopping: None,
            ending: None,
            spend: Spend::default(),
            task_cost_usd: 0.0,
            costs_usd: Map::default(),
            execution: ROOT,
            started_at: 0,
            worktree: None,
            degraded: false,
            steering: BTreeMap::new(),
            sessions: BTreeMap::new(),
            attempts: Map::default(),
        }
    }

    pub(super) fn open(&mut self, id: Id, at: Millis, opening: &Opening) -> Self {
        if let Some(call) = &mut self.call {
            call.children.push_back_mut(id);
            call.live += 1;
            call.polled_at = at;
        }
        if matches!(opening.role, Role::ManagerChild { .. }) {
            self.context.put(CHILD_STATUS, "running");
        }
        let mut child = Self {
            id,
            parent: Some(self.id),
            role: opening.role.clone(),
            prefix: self.prefix.clone(),
            context: self.context.copy(),
            execution: id,
            started_at: at,
            worktree: opening.worktree.clone(),
            degraded: self.degraded,
            joined: self.joined.clone(),
            ..Self::root(self.plan.clone())
        };
        if let Role::Subgraph { reference } | Role::ManagerChild { reference } = &opening.role {
            child.plan = self.plan.child(reference).unwrap_or(&self.plan).clone();
            child.prefix = format!("{}/", opening.node).into();
            child.context.fixed = context::fixed(&child.plan, opening.arguments.clone());
        } else if self.call.as_ref().is_some_and(|call| call.reopens.is_some()) {
            child.marks.forks = self.marks.forks.clone();
        }
        child.node = child.local(&opening.start);
        child
    }

    pub(super) fn start(
        &mut self,
        task: Id,
        node: &Text,
        kind: NodeKind,
        reopens: Option<Reopening>,
    ) {
        self.node = self.local(node);
        self.kind = kind;
        self.phase = Phase::Running { task };
        self.sessions.clear();
        for key in [PREFERRED_LABEL, "suggested_next_nodes"] {
            self.context.put(key, "");
        }
        let call = || Call {
            node: self.node.clone(),
            kind,
            task,
            reopens,
            children: VectorSync::new_sync(),
            live: 0,
            cycles: 0,
            polled_at: 0,
        };
        match kind {
            NodeKind::Parallel | NodeKind::Subgraph | NodeKind::ManagerLoop => {
                self.call = Some(call())
            }
            NodeKind::FanIn => {}
            _ if self.is_idle() => {}
            _ => self.call = None,
        }
    }

    pub(super) fn poll(&mut self, at: Millis, cycles: u32) {
        self.context.put(CHILD_CYCLES, &cycles.to_string());
        if let Some(call) = &mut self.call {
            (call.polled_at, call.cycles) = (at, cycles);
        }
    }

    pub(super) fn finish(&mut self, seq: u64, finish: &Finish) {
        let (node, outcome) = (self.node.clone(), &finish.outcome);
        self.merge(finish);
        self.phase = Phase::Finished;
        self.degraded &= !finish.used_answer;
        let origin = self.last.take().filter(|last| {
            self.is_idle() && ![last.status, outcome.status].contains(&Status::Success)
        });
        self.last = Some(Last {
            node: origin.map_or(node.clone(), |last| last.node),
            timed_out: outcome.timed_out(),
            status: outcome.status,
            label: outcome.label.clone(),
            error: outcome.error.clone(),
            actor: outcome.actor,
            exit: finish.exit.as_ref().map(|exit| self.local(exit)),
        });

        let succeeded = outcome.status == Status::Success;
        match self.retried_cost_usd() + std::mem::take(&mut self.task_cost_usd) {
            cost if cost > 0.0 && !succeeded => self.costs_usd.insert_mut(node.clone(), cost),
            _ => _ = self.costs_usd.remove_mut(&node),
        }
        match self.sessions.get("").filter(|_| !succeeded) {
            Some(&execution) => self.attempts.insert_mut(node.clone(), execution),
            None => _ = self.attempts.remove_mut(&node),
        }
        if outcome.status != Status::Retry {
            self.marks.completed.insert(&self.plan, &node, ());
        }
        if succeeded {
            self.marks.unmet_gates.remove_mut(&node);
        } else if self
            .plan
            .graph
            .find(&node)
            .is_some_and(|id| self.plan.workflow()[id].is_goal_gate())
        {
            self.marks.unmet_gates.insert_mut(node.clone(), Gate { finished: seq, pending: false });
        }
        if self.kind == NodeKind::Parallel {
            let results = outcome.updates.get(PARALLEL_RESULTS).cloned().unwrap_or_default();
            self.joined = Some(results.clone());
            self.marks.forks.insert_mut(node, (seq, results));
        } else if self.kind != NodeKind::FanIn
            && outcome.status != Status::Retry
            && outcome.updates.contains_key(LAST_RESPONSE)
        {
            self.joined = None;
        }
    }

    fn merge(&mut self, finish: &Finish) {
        let outcome = &finish.outcome;
        if finish.used_answer && !self.context.read(HUMAN_RESPONSE).is_empty() {
            self.context.write(HUMAN_RESPONSE.into(), Text::default());
        }
        let label = outcome.label.clone().map(|label| (PREFERRED_LABEL.into(), label));
        let result = [(OUTCOME.into(), outcome.status.word().into())].into_iter().chain(label);
        let updates = outcome.updates.iter().map(|(key, value)| (key.clone(), value.clone()));
        for (key, value) in updates.chain(result) {
            if !key.starts_with("node.") && !matches!(&*key, EPISODE_SUMMARY | EPISODE_SUMMARIES) {
                self.context.write(format!("node.{}.{key}", self.node).into(), value.clone());
            }
            self.context.write(key, value);
        }
        for (key, value) in std::mem::take(&mut self.steering) {
            self.context.write(format!("steer.{key}").into(), value.into());
        }
    }

    pub(super) fn follow(&mut self, at: Millis, step: &Move) {
        let (from, to) = (self.local(&step.from), self.local(&step.to));
        let (plan, retries, marks) = (&self.plan, self.retries(&from), &mut self.marks);
        if matches!(step.reason, Reason::Retry | Reason::GateRetry) {
            marks.retries.insert(plan, &from, retries + 1);
        }
        if matches!(step.reason, Reason::Fallback | Reason::OnFailure | Reason::GateFallback) {
            marks.fell_back.insert_mut(from.clone(), ());
        }
        let is_judged =
            matches!(step.reason, Reason::GateRetry | Reason::GateRecheck | Reason::GateFallback);
        // A goal gate that is out of retries has failed, and the exit must find it so.
        if !is_judged && step.reason != Reason::Retry && marks.unmet_gates.contains_key(&from) {
            marks.completed.insert(plan, &from, ());
        }
        match step.reason {
            _ if is_judged => {
                marks.reopen_gate(&from);
                marks.completed.clear_downstream(plan, &to);
            }
            Reason::Retry | Reason::Fallback | Reason::OnFailure => {
                marks.completed.clear_downstream(plan, &to)
            }
            _ => {}
        }
        if let Some(count) = step.restart {
            marks.restart(plan, &to, count);
        }
        for gate in step.overridden.iter().flat_map(|it| &it.gates) {
            self.marks.unmet_gates.remove_mut(&self.local(gate));
        }
        self.node = to;
        self.abandoned = step.abandons;
        self.was_caught = step.reason == Reason::OnFailure;
        self.phase =
            Phase::Ready { not_before: if step.delay_ms > 0 { at + step.delay_ms } else { 0 } };
    }
}

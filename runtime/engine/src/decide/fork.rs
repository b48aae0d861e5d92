//! Parallel nodes, their branches and their joins.

use std::collections::BTreeMap;

use dip_ir::keys::{HUMAN_RESPONSE, OUTCOME, PARALLEL_RESULTS, POLICY_DETAIL, PREFERRED_LABEL};
use dip_ir::{Action, FanIn, JoinPolicy, NodeId, Parallel, Text};
use serde::{Deserialize, Serialize};

use super::{gates, route};
use crate::{
    Cause, Ending, Engine, Event, Finish, Flaw, Frame, Id, Opening, Outcome, Reopening, Role,
    Spend, Status, Work, Worktree, is_default, millis,
};

/// One entry of `parallel.results`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BranchResult {
    pub node_id: Text,
    /// Among the fork's branches as declared.
    pub position: usize,
    pub status: Status,
    pub context_updates: BTreeMap<Text, Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    pub stats: Spend,
    #[serde(flatten)]
    pub worktree: Option<Worktree>,
}

impl Engine {
    pub(super) fn fork(&mut self, id: Id, task: Id, parallel: &Parallel) -> Result<(), Flaw> {
        let frame = self.frame(id);
        frame.plan.graph.fork(frame.node_id()).ok_or(Flaw::NoJoin)?;
        let is_own_branch = |around: &Frame| {
            around.prefix == frame.prefix
                && matches!(&around.role, Role::Branch { fork, .. } if *fork == frame.node)
        };
        if self.state.outwards(id).any(is_own_branch) {
            return Err(Flaw::ForkInItself);
        }
        let (started, live) =
            frame.call.as_ref().map_or((0, 0), |call| (call.children.len(), call.live));
        let has_room = parallel.params.max_concurrency.is_none_or(|limit| live < limit.max(1));
        if let Some(position) = self.nth_branch(frame, parallel, started).filter(|_| has_room) {
            self.open_frame(self.branch_opening(frame, task, parallel, position));
        } else if live > 0 {
            self.time_out_branches(id, parallel);
        } else if let Some(halt) = self.stop_within(id) {
            self.end_frame(id, Ending::Halt(halt));
        } else if parallel.has_worktrees() {
            let worktrees = self.state.children(frame).filter_map(|branch| branch.worktree.clone());
            self.dispatch(id, task, Work::Seal(worktrees.collect()));
        } else {
            self.gather(id, task, parallel);
        }
        Ok(())
    }

    pub(super) fn sealed(&mut self, id: Id, task: Id, sealing: Outcome) {
        let plan = self.frame(id).plan.clone();
        match (&plan.workflow()[self.frame(id).node_id()].action, sealing.error) {
            (Action::Parallel(parallel), None) => self.gather(id, task, parallel),
            (_, error) => self.halt(id, Cause::Fatal, error.unwrap_or_default()),
        }
    }

    pub(super) fn join(&mut self, id: Id, task: Id, fan_in: &FanIn) -> Result<(), Flaw> {
        let results = results_for_join(self.frame(id)).ok_or(Flaw::NoFork)?;
        let outcome = joined(&results, fan_in.policy());
        let succeeded = results.into_iter().filter(|result| result.status == Status::Success);
        let worktrees: Vec<_> = succeeded.filter_map(|result| result.worktree).collect();
        if fan_in.merges() && outcome.status == Status::Success && !worktrees.is_empty() {
            self.dispatch(id, task, Work::Merge(worktrees));
        } else {
            self.finish(id, task, outcome);
        }
        Ok(())
    }

    pub(super) fn merged(&mut self, id: Id, task: Id, merging: Outcome) {
        let frame = self.frame(id);
        let Action::FanIn(fan_in) = &frame.current().action else { return };
        let mut updates =
            joined(&results_for_join(frame).unwrap_or_default(), fan_in.policy()).updates;
        updates.extend(merging.updates);
        self.finish(id, task, Outcome { updates, ..merging });
    }

    /// The branch has come to its join, or to a node off its path.
    pub(super) fn end_branch(&mut self, id: Id) {
        let frame = self.frame(id);
        let at_join = frame.branch().is_some_and(|(fork, _)| fork.join == frame.node_id());
        let stays = |to: &Text| {
            frame.plan.graph.find(&frame.local(to)).is_some_and(|to| frame.contains(to))
        };
        // A gate that itself sent the branch away is not asked again.
        let was_sent = frame.marks.unmet_gates.values().any(|gate| gate.pending) && !at_join;
        match gates::judge(frame, None).filter(|_| !was_sent) {
            Some(Ok(step)) if at_join || stays(&step.to) => self.take(id, Ok(step)),
            Some(Err(halt)) if at_join => self.take(id, Err(halt)),
            _ if at_join => self.end_frame(id, route::last_result(frame)),
            _ => self.end_frame(id, Ending::Exit { to: frame.scoped(&frame.node) }),
        }
    }

    fn nth_branch(&self, frame: &Frame, parallel: &Parallel, n: usize) -> Option<usize> {
        if let Some(reopening) = frame.call.as_ref().and_then(|call| call.reopens.as_ref()) {
            return (n == 0).then_some(reopening.position);
        }
        let (all, only) = (0..parallel.branches.len(), &self.state.setup.shortcuts.branches);
        let is_listed = |at: &usize| {
            only.contains(&*frame.scoped(frame.plan.name(parallel.branches[*at].target)))
        };
        if !only.is_empty() && all.clone().any(|at| is_listed(&at)) {
            all.filter(is_listed).nth(n)
        } else {
            all.into_iter().nth(n)
        }
    }

    fn branch_opening(
        &self,
        frame: &Frame,
        task: Id,
        parallel: &Parallel,
        position: usize,
    ) -> Opening {
        let target = frame.plan.name(parallel.branches[position].target).clone();
        let reopening = frame.call.as_ref().and_then(|call| call.reopens.as_ref());
        let worktree = parallel.has_worktrees().then(|| {
            let mut earlier = reopening.into_iter().flat_map(|_| results_of(frame, &frame.node));
            earlier.find(|it| it.position == position).and_then(|it| it.worktree).unwrap_or_else(
                || {
                    let readable = target.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                    let name =
                        format!("{}/{task}-{}-{readable}", self.state.setup.run_id, position + 1);
                    Worktree {
                        branch: format!("dip/{name}"),
                        path: format!(".tracker/worktrees/{name}"),
                    }
                },
            )
        });
        Opening {
            parent: frame.id,
            node: frame.scoped(&frame.node),
            start: reopening.map_or_else(|| frame.scoped(&target), |it| it.start.clone()),
            role: Role::Branch { fork: frame.node.clone(), position, target },
            arguments: BTreeMap::new(),
            worktree,
        }
    }

    fn time_out_branches(&mut self, id: Id, parallel: &Parallel) {
        let Some(timeout) = parallel.params.branch_timeout else { return };
        let running = self.state.children(self.frame(id)).filter(|branch| branch.ending.is_none());
        let deadlines: Vec<_> =
            running.map(|it| (it.id, it.started_at.saturating_add(millis(timeout)))).collect();
        for (branch, deadline) in deadlines {
            if self.is_due(id, deadline) {
                self.stop_frame(
                    branch,
                    Cause::BranchTimeout,
                    format!("the branch timed out after {timeout:?}"),
                );
            }
        }
    }

    /// Every branch has ended.
    fn gather(&mut self, id: Id, task: Id, parallel: &Parallel) {
        let frame = self.frame(id);
        let branches = || self.state.children(frame);
        let is_reopened = frame.call.as_ref().is_some_and(|call| call.reopens.is_some());
        let earlier = if is_reopened { results_of(frame, &frame.node) } else { Vec::new() };
        let by_position: BTreeMap<_, _> = earlier
            .into_iter()
            .chain(branches().map(result_of))
            .map(|result| (result.position, result))
            .collect();
        let results: Vec<BranchResult> = by_position.into_values().collect();

        let mut outcome = judged(&results, parallel.policy());
        let scoped = branches()
            .flat_map(|branch| branch.context.written())
            .filter(|(key, _)| key.starts_with("node."));
        outcome.updates.extend(scoped);

        let written = parallel.policy().or_else(|| join_policy(frame));
        let is_met = written.is_some() && judged(&results, written).status == Status::Success;
        let exit = branches().filter(|_| !is_met).find_map(|branch| match &branch.ending {
            Some(Ending::Exit { to }) => Some((result_of(branch), to.clone())),
            _ => None,
        });
        if let Some((result, to)) = &exit {
            outcome.updates.extend(result.context_updates.clone());
            outcome.fail(format!("the branch `{}` left for `{to}`", result.node_id));
        }
        outcome.set("parallel.results", serde_json::json!(results).to_string());

        let used_answer = branches().any(|branch| branch.context.read(HUMAN_RESPONSE).is_empty());
        let finish = Finish {
            exit: exit.map(|(_, to)| to),
            used_answer,
            ..self.finish_of(id, task, outcome)
        };
        self.emit(Event::NodeFinished(Box::new(finish)));
    }
}

/// If the frame stands at a node inside a branch of a fork that has run: that fork, and the branch to reopen.
pub fn reopening(frame: &Frame) -> Option<(NodeId, Reopening)> {
    let graph = &frame.plan.graph;
    let ended = |fork: NodeId| {
        Some(frame.marks.forks.get(frame.plan.name(fork)).filter(|_| frame.contains(fork))?.0)
    };
    let through = graph.branches_through(frame.node_id()).iter().rev();
    // An outer fork ends after those inside it.
    let (_, &(fork, position)) =
        through.filter_map(|it| Some((ended(it.0)?, it))).max_by_key(|(seq, _)| *seq)?;
    Some((fork, Reopening { position, start: frame.scoped(&frame.node) }))
}

fn result_of(branch: &Frame) -> BranchResult {
    let Role::Branch { position, target, .. } = &branch.role else {
        return BranchResult::default();
    };
    let is_result = |(key, value): &(Text, Text)| match &**key {
        OUTCOME | PREFERRED_LABEL | PARALLEL_RESULTS => false,
        HUMAN_RESPONSE => !value.is_empty(),
        key => !key.starts_with("node."),
    };
    let error = match &branch.ending {
        Some(Ending::Exit { to }) => Some(format!("left for `{to}`")),
        Some(Ending::Halt(halt)) => Some(halt.message.clone()),
        _ => None,
    };
    BranchResult {
        node_id: target.clone(),
        position: *position,
        status: if error.is_some() { Status::Fail } else { Status::Success },
        context_updates: branch.context.written().filter(is_result).collect(),
        error,
        stats: branch.spend,
        worktree: branch.worktree.clone(),
    }
}

fn results_of(frame: &Frame, fork: &str) -> Vec<BranchResult> {
    frame
        .marks
        .forks
        .get(fork)
        .and_then(|(_, json)| serde_json::from_str(json).ok())
        .unwrap_or_default()
}

/// Those of the latest fork that ends here, else of the latest of all.
fn results_for_join(frame: &Frame) -> Option<Vec<BranchResult>> {
    let (graph, here) = (&frame.plan.graph, frame.node_id());
    let ends_here = |fork: &str| {
        graph.find(fork).and_then(|it| graph.fork(it)).is_some_and(|it| it.join == here)
    };
    let just_ended = frame.last.as_ref().map(|last| &last.node).filter(|node| ends_here(node));
    let latest = || {
        frame
            .marks
            .forks
            .iter()
            .max_by_key(|(fork, (seq, _))| (ends_here(fork), *seq))
            .map(|it| it.0)
    };
    Some(results_of(frame, just_ended.or_else(latest)?))
}

fn join_policy(frame: &Frame) -> Option<JoinPolicy> {
    match &frame.plan.workflow()[frame.plan.graph.fork(frame.node_id())?.join].action {
        Action::FanIn(fan_in) => fan_in.policy(),
        _ => None,
    }
}

fn joined(results: &[BranchResult], policy: Option<JoinPolicy>) -> Outcome {
    let mut outcome = judged(results, policy);
    let succeeded = results.iter().filter(|result| result.status == Status::Success);
    let merged = succeeded.flat_map(|result| result.context_updates.clone());
    outcome.updates = merged.chain(outcome.updates).collect();
    outcome
}

fn judged(results: &[BranchResult], policy: Option<JoinPolicy>) -> Outcome {
    let policy = policy.unwrap_or_default();
    let failed: Vec<&BranchResult> =
        results.iter().filter(|result| result.status != Status::Success).collect();
    let succeeded = results.len() - failed.len();
    let name = match policy {
        JoinPolicy::Any => "any".to_owned(),
        JoinPolicy::All => "all".to_owned(),
        JoinPolicy::Quorum(needed) => format!("quorum({needed})"),
    };
    let mut detail = format!("policy {name}: {succeeded}/{} branches succeeded", results.len());
    if !failed.is_empty() {
        let names: Vec<&str> = failed.iter().map(|result| &*result.node_id).collect();
        detail += &format!("; failed: {}", names.join(", "));
    }
    let mut outcome = Outcome::default();
    if !policy.is_met(succeeded, results.len()) {
        let first = failed.first().and_then(|result| result.error.as_ref());
        outcome.fail(first.map_or(detail.clone(), |error| format!("{detail} ({error})")));
    }
    if policy != JoinPolicy::Any {
        outcome.set(POLICY_DETAIL, detail);
    }
    outcome
}

//! Where a run can go: every move that the engine might make, whatever its nodes return.
//!
//! This decides no route, and may hold moves that no run makes. It never lacks one, which a property
//! test holds the engine to. Lint, editors, pictures and the explorer all ask here.

use std::collections::BTreeSet;

use super::{Graph, branch_targets, else_from};
use crate::{NodeId, Workflow};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Moves {
    /// Another attempt at the same node is not among them.
    pub all: Vec<Move>,
    /// The forks whose branches can be entered without passing the fork.
    pub reentered: BTreeSet<NodeId>,
    /// Where a run enters a branch from outside, or lands when it jumps out of one.
    pub landings: BTreeSet<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: NodeId,
    pub to: NodeId,
    pub way: Way,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    /// A written edge.
    Edge,
    /// From a fork to one of its targets.
    Branch,
    /// To a `fan_in`, with no written edge.
    Join,
    Else,
    /// From a fork to where one of its branches left for.
    BranchExit,
    Retry,
    Fallback,
    OnFailure,
    /// To `restart_target`, in place of going round a loop.
    Restart,
    /// From where an unmet goal gate is judged, to where that sends the run.
    Gate,
    /// To a fork that is taken up again, since one of its branches was entered.
    Reopen,
}

impl Way {
    /// A way to recover rather than to go on. It never counts as going round a loop.
    pub fn is_jump(self) -> bool {
        self >= Self::Retry
    }
}

impl Moves {
    pub fn new(workflow: &Workflow, graph: &Graph) -> Self {
        let mut moves = Self::default();
        moves.reentered.extend(graph.branches_through(workflow.start).iter().map(|it| it.0));
        // A branch that is entered from outside can run in another frame, with more moves, which may enter more.
        loop {
            let known = moves.reentered.len();
            moves.all.clear();
            workflow.node_ids().for_each(|id| moves.add_from(workflow, graph, id));
            moves.add_around_forks(graph);
            if moves.reentered.len() == known {
                return moves;
            }
        }
    }

    fn add_from(&mut self, workflow: &Workflow, graph: &Graph, from: NodeId) {
        let (node, through) = (&workflow[from], graph.branches_through(from));
        let runs_outside =
            through.is_empty() || through.iter().any(|it| self.reentered.contains(&it.0));
        // The branches that it can run in: the innermost, unless the run comes to it from outside.
        let branches: Vec<_> = through
            .iter()
            .map(|&(fork, at)| (graph.forks[&fork].join, &graph.forks[&fork].paths[at]))
            .filter(|(_, path)| runs_outside || !through.iter().any(|it| path.contains(&it.0)))
            .collect();
        let mut joins = graph.joins_of(from).to_vec();
        joins.extend(graph.fork(from).map(|fork| fork.join));
        joins.extend(branches.iter().map(|&(join, _)| join));
        joins.sort_unstable();
        joins.dedup();
        // Neither `else` nor `on_failure` applies inside a branch.
        let otherwise = else_from(workflow, from, graph.edges_from(from), graph.joins_of(from));
        let otherwise = otherwise.filter(|_| runs_outside);
        let on_failure = workflow.on_failure.filter(|_| runs_outside);

        let edges = graph.edges_from(from).iter().map(|&edge| (workflow.edges[edge].to, Way::Edge));
        let onward = edges
            .chain(branch_targets(workflow, from).map(|to| (to, Way::Branch)))
            .chain(joins.into_iter().map(|to| (to, Way::Join)))
            .chain(otherwise.map(|to| (to, Way::Else)));
        let before = self.all.len();
        self.all.extend(onward.map(|(to, way)| Move { from, to, way }));
        let stays =
            |to: &NodeId| runs_outside || branches.iter().any(|(_, path)| path.contains(to));
        let restart = workflow.restart_target.filter(|to| self.all.len() > before && stays(to));

        let recoveries = [
            (node.retry.target, Way::Retry),
            (node.retry.fallback, Way::Fallback),
            (on_failure, Way::OnFailure),
        ];
        let recoveries =
            recoveries.into_iter().filter_map(|(to, way)| Some(Move { from, to: to?, way }));
        self.all.extend(recoveries.clone().filter(|it| it.to != from));
        self.all.extend(restart.map(|to| Move { from, to, way: Way::Restart }));

        // A goal gate is judged wherever the frame that ran it can end, and is checked again afterwards.
        if node.is_goal_gate() && recoveries.clone().next().is_some() {
            let ends = branches.iter().flat_map(|(_, path)| path.iter().copied());
            for judge in ends.chain(runs_outside.then_some(workflow.exit)) {
                let targets = recoveries.clone().map(|it| it.to).chain([from]);
                self.all.extend(targets.map(|to| Move { from: judge, to, way: Way::Gate }));
            }
        }
    }

    fn add_around_forks(&mut self, graph: &Graph) {
        let mut more = Vec::new();
        for &Move { from, to, way } in &self.all {
            let (left, entered) = (graph.branches_through(from), graph.branches_through(to));
            let is_own_branch = |fork| fork == from && !way.is_jump();
            for &(fork, _) in entered.iter().filter(|it| !left.contains(it) && !is_own_branch(it.0))
            {
                self.reentered.insert(fork);
                self.landings.insert(to);
                more.push(Move { from, to: fork, way: Way::Reopen });
            }
            for &(fork, _) in
                left.iter().filter(|it| !entered.contains(it) && graph.forks[&it.0].join != to)
            {
                self.landings.extend(way.is_jump().then_some(to));
                more.push(Move { from: fork, to, way: Way::BranchExit });
            }
        }
        self.all.append(&mut more);
    }
}

//! A digest of just what later decisions can read of a state.

use std::hash::{DefaultHasher, Hash, Hasher};

use dip_engine::{BranchResult, Ending, Frame, Phase, State};
use dip_ir::{Action, JoinPolicy, NodeId, NodeKind};
use rustc_hash::FxHashSet;

use super::counter::Counter;
use super::relevance::{Relevance, Relevances, is_reset};
use crate::driver::Driver;
use crate::read::Read;
use crate::stub::ANSWER;

pub struct Key<'k> {
    driver: &'k Driver,
    relevances: &'k Relevances,
    exact: &'k [Counter],
    hasher: DefaultHasher,
}

impl<'k> Key<'k> {
    pub fn of(driver: &'k Driver, relevances: &'k Relevances, exact: &'k [Counter]) -> u64 {
        let mut key = Self { driver, relevances, exact, hasher: DefaultHasher::new() };
        key.frame(driver.state().root(), &[]);
        key.hasher.finish()
    }

    fn add(&mut self, value: impl Hash) {
        value.hash(&mut self.hasher);
    }

    fn state(&self) -> &'k State {
        self.driver.state()
    }

    /// `outer` are the reads that may see what the frame hands back.
    fn frame(&mut self, frame: &'k Frame, outer: &[&'k Read]) {
        let (node, relevance) = (frame.node_id(), self.relevances.of(&frame.plan));
        let working = match frame.phase {
            Phase::Running { task } => self.driver.time_left(task),
            _ => None,
        };
        self.add((&frame.role, node, frame.abandoned, frame.stopping.is_some(), working));
        for read in &relevance.before[node.index()] {
            self.add(read.test.see(frame.context.get(&read.key).map(|it| &**it)));
        }
        self.written(frame, outer);
        self.gates(frame);
        self.trail(frame, relevance, node);
        self.memory(frame, relevance, outer);
        for counter in self.exact {
            let counted = frame.plan.graph.find(&frame.local(&counter.node));
            if counted.is_some_and(|it| relevance.flow.may_reach(node, it)) {
                self.add(counter.value(self.state(), frame));
            }
        }

        let Some(call) = &frame.call else { return };
        let fork = frame.plan.graph.find(&call.node).unwrap_or(node);
        let later = relevance.after[fork.index()].iter().filter(|read| !is_reset(&read.key));
        let outer: Vec<&Read> = later.chain(outer.iter().copied()).collect();
        let children: Vec<&Frame> = self.state().children(frame).collect();
        let is_remembered =
            relevance.flow.reentered.contains(&fork) || relevance.flow.has_loose_join;
        let ended = children.iter().take_while(|it| it.ending.is_some() && !is_remembered).count();
        self.add((&call.reopens, children.len(), ended));
        self.add(children.iter().find_map(|child| child.stop()).map(|halt| &halt.node));
        if call.kind == NodeKind::Parallel {
            self.summary(frame, fork, &children[..ended], &outer);
        }
        for child in &children[ended..] {
            match &child.ending {
                None => self.frame(child, &outer),
                Some(ending) => {
                    self.add((*ending == Ending::Success, exit_of(child)));
                    self.written(child, &outer);
                    self.memory(child, self.relevances.of(&child.plan), &outer);
                }
            }
        }
    }

    fn written(&mut self, frame: &Frame, reads: &[&Read]) {
        for read in reads {
            self.add(
                frame
                    .context
                    .own(&read.key)
                    .map(|value| (read.test.see(Some(value)), value.is_empty())),
            );
        }
    }

    /// In the order in which they would be judged.
    fn gates(&mut self, frame: &Frame) {
        let marks = &frame.marks;
        let mut judged: Vec<_> = (marks.unmet_gates.iter())
            .map(|(name, gate)| {
                (marks.completed.get(&frame.plan, name).map(|()| gate.finished), name, gate.pending)
            })
            .filter(|(finished, _, pending)| finished.is_some() || *pending)
            .collect();
        judged.sort();
        self.add(judged.len());
        judged
            .into_iter()
            .for_each(|(finished, name, pending)| self.add((finished.is_some(), name, pending)));
    }

    /// Where the run would first come upon its own tracks, and so restart.
    fn trail(&mut self, frame: &Frame, relevance: &Relevance, from: NodeId) {
        let (mut seen, mut pending) =
            (FxHashSet::default(), relevance.flow.possible_restarts(from).to_vec());
        while let Some(node) = pending.pop() {
            if !seen.insert(node) || node == from {
                continue;
            } else if is_completed(frame, node) {
                self.add(node);
            } else {
                pending.extend(relevance.flow.possible_restarts(node));
            }
        }
        self.add(u32::MAX);
    }

    /// What a run finds when it goes back into a fork that has ended.
    fn memory(&mut self, frame: &Frame, relevance: &Relevance, outer: &[&Read]) {
        let (flow, graph) = (&relevance.flow, &frame.plan.graph);
        let is_ahead = |node| frame.parent.is_some() || flow.may_reach(frame.node_id(), node);
        for &landing in flow.landings.iter().filter(|&&it| is_ahead(it)) {
            self.add(is_completed(frame, landing));
        }
        let mut forks: Vec<_> = if flow.has_loose_join {
            frame.marks.forks.iter().collect()
        } else {
            let ahead = flow.reentered.iter().filter(|&&fork| is_ahead(fork));
            ahead
                .filter_map(|&fork| frame.marks.forks.get_key_value(frame.plan.name(fork)))
                .collect()
        };
        forks.sort_by_key(|(_, (seq, _))| *seq);
        self.add(forks.len());
        for (name, (_, results)) in forks {
            let later =
                graph.find(name).into_iter().flat_map(|fork| &relevance.after[fork.index()]);
            let reads: Vec<&Read> = later.chain(outer.iter().copied()).collect();
            self.add(name);
            for result in serde_json::from_str::<Vec<BranchResult>>(results).unwrap_or_default() {
                self.add((result.position, result.status));
                for read in &reads {
                    self.add(
                        result.context_updates.get(&read.key).map(|it| read.test.see(Some(it))),
                    );
                }
            }
        }
    }

    /// Of the branches that have ended, only what the fork and its join will make of them together.
    fn summary(&mut self, frame: &Frame, fork: NodeId, ended: &[&Frame], reads: &[&Read]) {
        let quorum = |node: NodeId| match &frame.plan.workflow()[node].action {
            Action::Parallel(it) => it.policy(),
            Action::FanIn(it) => it.policy(),
            _ => None,
        };
        let policies =
            [Some(fork), frame.plan.graph.fork(fork).map(|it| it.join)].map(|it| quorum(it?));
        let needed =
            policies.map(|it| if let Some(JoinPolicy::Quorum(count)) = it { count } else { 1 });
        let succeeded = |branch: &Frame| branch.ending == Some(Ending::Success);
        let count = ended.iter().filter(|it| succeeded(it)).count();
        self.add((count.min(needed[0].max(needed[1])), count == ended.len()));

        if let Some(branch) = ended.iter().find(|branch| exit_of(branch).is_some()) {
            self.add(exit_of(branch));
            self.written(branch, reads);
        }
        for read in reads {
            let is_merged = |branch: &&&Frame| succeeded(branch) || read.key.starts_with("node.");
            let values = ended.iter().filter(is_merged).filter_map(|it| it.context.own(&read.key));
            let is_answer = &*read.key == ANSWER;
            self.add(
                values
                    .rev()
                    .find(|it| !is_answer || !it.is_empty())
                    .map(|it| read.test.see(Some(it))),
            );
            self.add(
                is_answer && ended.iter().any(|branch| branch.context.read(ANSWER).is_empty()),
            );
        }
    }
}

fn exit_of(branch: &Frame) -> Option<&str> {
    match &branch.ending {
        Some(Ending::Exit { to }) => Some(to),
        _ => None,
    }
}

fn is_completed(frame: &Frame, node: NodeId) -> bool {
    frame.marks.completed.get(&frame.plan, frame.plan.name(node)).is_some()
}

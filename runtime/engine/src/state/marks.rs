//! What a frame remembers of its past, for later routing.

use dip_ir::Text;
use rpds::RedBlackTreeMapSync;

use crate::{Id, Map, Plan};

/// Keyed by node names that are not scoped.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub completed: Ranked<()>,
    pub retries: Ranked<u32>,
    /// By the node that the restart goes to.
    pub restarts: Map<Text, u32>,
    /// The nodes that have used their one fallback.
    pub fell_back: Map<Text, ()>,
    /// The goal gates whose last status was not `success`, and that nobody has overridden.
    pub unmet_gates: Map<Text, Gate>,
    /// Each fork's last `parallel.results`, with the `seq` at which it ended.
    pub forks: Map<Text, (Id, Text)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gate {
    pub finished: Id,
    /// The run was sent back on this gate's account, and has not passed it since.
    pub pending: bool,
}

/// What a frame counts of a node, up to a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tally {
    Retries,
    Restarts,
    Fallbacks,
}

impl Marks {
    pub fn tally(&self, plan: &Plan, tally: Tally, node: &Text) -> u32 {
        match tally {
            Tally::Retries => self.retries.get(plan, node).copied().unwrap_or(0),
            Tally::Restarts => self.restarts.get(node).copied().unwrap_or(0),
            Tally::Fallbacks => self.fell_back.contains_key(node).into(),
        }
    }

    pub(crate) fn set_tally(&mut self, plan: &Plan, tally: Tally, node: &Text, count: u32) {
        match (tally, count) {
            (Tally::Retries, 0) => _ = self.retries.0.remove_mut(&key(plan, node)),
            (Tally::Retries, _) => self.retries.insert(plan, node, count),
            (Tally::Restarts, 0) => _ = self.restarts.remove_mut(node),
            (Tally::Restarts, _) => self.restarts.insert_mut(node.clone(), count),
            (Tally::Fallbacks, 0) => _ = self.fell_back.remove_mut(node),
            (Tally::Fallbacks, _) => self.fell_back.insert_mut(node.clone(), ()),
        }
    }

    pub(super) fn restart(&mut self, plan: &Plan, target: &Text, count: u32) {
        self.completed.clear_downstream(plan, target);
        self.retries.clear_downstream(plan, target);
        self.restarts.insert_mut(target.clone(), count);
        let has_others = self.restarts.size() > 1 || !self.fell_back.is_empty();
        if let Some(header) = plan.graph.find(target).filter(|_| has_others) {
            for inner in plan.graph.loop_body(header) {
                self.restarts.remove_mut(plan.name(inner));
                self.fell_back.remove_mut(plan.name(inner));
            }
        }
    }

    pub(super) fn reopen_gate(&mut self, gate: &str) {
        if let Some(gate) = self.unmet_gates.get_mut(gate) {
            gate.pending = true;
        }
    }

    /// Takes over what an ended branch did, so that going back into it is seen as a loop.
    pub(super) fn adopt(&mut self, branch: &Self) {
        branch.completed.0.keys().for_each(|key| self.completed.0.insert_mut(key.clone(), ()));
        for (fork, results) in branch.forks.iter() {
            if self.forks.get(fork).is_none_or(|known| known.0 < results.0) {
                self.forks.insert_mut(fork.clone(), results.clone());
            }
        }
    }
}

/// Values by node, in the order of the graph, so that clearing those downstream of a node does not visit the rest.
#[derive(Clone, Debug, Default)]
pub struct Ranked<V>(RedBlackTreeMapSync<(u32, Text), V>);

impl<V> Ranked<V> {
    pub fn get(&self, plan: &Plan, node: &Text) -> Option<&V> {
        self.0.get(&key(plan, node))
    }

    /// From the given rank on.
    pub fn from_rank(&self, rank: u32) -> impl Iterator<Item = (&Text, &V)> {
        self.0.range((rank, Text::default())..).map(|((_, node), value)| (node, value))
    }

    pub(super) fn insert(&mut self, plan: &Plan, node: &Text, value: V) {
        self.0.insert_mut(key(plan, node), value);
    }

    pub(super) fn remove(&mut self, plan: &Plan, node: &Text) {
        self.0.remove_mut(&key(plan, node));
    }

    pub(super) fn clear_downstream(&mut self, plan: &Plan, from: &Text) {
        let (Some(from), Some((&(last, _), _))) = (plan.graph.find(from), self.0.last()) else {
            return;
        };
        let rank = plan.graph.rank(from);
        // Nodes of one rank reach each other, so only later ranks call for a search.
        let reached = (last > rank).then(|| plan.graph.downstream(from, last));
        let is_reached = |node: &Text| {
            let found = plan.graph.find(node).zip(reached.as_ref());
            found.is_some_and(|(node, reached)| reached.contains(&node))
        };
        let later = self.0.range((rank, Text::default())..).map(|(key, _)| key);
        let cleared: Vec<_> =
            later.filter(|(at, node)| *at == rank || is_reached(node)).cloned().collect();
        cleared.iter().for_each(|key| _ = self.0.remove_mut(key));
    }
}

fn key(plan: &Plan, node: &Text) -> (u32, Text) {
    (plan.graph.find(node).map_or(0, |node| plan.graph.rank(node)), node.clone())
}

//! A ledger's edges, by the execution that spawned each.

use std::collections::BTreeMap;

use super::{Edge, Ledger};
use crate::{Id, Spend};

pub struct Tree<'l> {
    ledger: &'l Ledger,
    children: BTreeMap<Id, Vec<&'l Edge>>,
}

impl<'l> Tree<'l> {
    pub fn of(ledger: &'l Ledger) -> Self {
        let mut children = BTreeMap::<_, Vec<_>>::new();
        ledger.edges().for_each(|edge| children.entry(edge.spawned.parent).or_default().push(edge));
        Self { ledger, children }
    }

    pub fn below(&self, parent: Id) -> &[&Edge] {
        self.children.get(&parent).map_or(&[], Vec::as_slice)
    }

    /// An execution's own, and that of all below it.
    pub fn spend(&self, execution: Id) -> Spend {
        let mut total = self.ledger.spend(execution);
        self.below(execution).iter().for_each(|edge| total += self.spend(edge.spawned.child));
        total
    }
}

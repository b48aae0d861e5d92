//! The tests that `dippin` puts a node's edges to.

use dip_ir::{Comparison, Condition, Operator};
use dip_syntax::fields::Key;
use rustc_hash::FxHashSet;

use crate::graph::Link;
use crate::{Document, EdgeView, NodeView};

impl<'db> EdgeView<'db> {
    /// The variable and the value, if the guard is one `=` and nothing else.
    pub(crate) fn equality(&self) -> Option<(&'db str, &'db str)> {
        match self.condition()? {
            Condition::Compare(Comparison {
                variable,
                operator: Operator::Equals | Operator::DoubleEquals,
                value,
            }) => Some((variable, value.text())),
            _ => None,
        }
    }

    pub(crate) fn is_fail_edge(&self) -> bool {
        matches!(self.equality(), Some(("ctx.outcome" | "outcome", "fail" | "failure")))
    }
}

impl<'db> Document<'db> {
    /// The edges that leave `node`, written or implied, each with its position among the links.
    pub(crate) fn links_from(
        &self,
        node: NodeView,
    ) -> impl Iterator<Item = (usize, &'db Link)> + use<'db> {
        let links = &self.shape.links;
        self.topology.out[node.index].iter().map(move |&index| (index, &links[index]))
    }

    pub(crate) fn has_links(&self, node: NodeView) -> bool {
        !self.topology.out[node.index].is_empty()
    }

    pub(crate) fn has_unguarded_link(&self, node: NodeView) -> bool {
        self.links_from(node).any(|(_, link)| !link.is_guarded)
    }

    pub(crate) fn is_start(&self, node: NodeView) -> bool {
        self.shape.start == Some(node.index)
    }

    pub(crate) fn is_exit(&self, node: NodeView) -> bool {
        self.shape.exit == Some(node.index)
    }

    pub(crate) fn has_own_failure_route(&self, node: NodeView) -> bool {
        node.fields.is_set(Key::Fallback)
            || (node.fields.is_set(Key::RetryTarget) && node.fields.int(Key::MaxRetries) > Some(0))
            || self.edges_from(node).any(|edge| edge.is_fail_edge())
    }

    /// `dippin` takes it that one of the node's edges always matches.
    pub(crate) fn is_safe_router(&self, node: NodeView) -> bool {
        self.shape.otherwise.is_some()
            || node.fields.is_set(Key::MarkerGrep)
            || self.is_exhaustive(node)
    }

    fn is_exhaustive(&self, node: NodeView) -> bool {
        let guarded: Vec<_> = self.edges_from(node).filter(|edge| edge.guard.is_some()).collect();
        let equalities: Vec<_> = guarded.iter().filter_map(EdgeView::equality).collect();
        let has_both_outcomes = ["ctx.outcome", "outcome"].iter().any(|variable| {
            let has = |value| equalities.contains(&(variable, value));
            has("success") && (has("fail") || has("failure"))
        });
        let is_one_switch = guarded.len() >= 2
            && equalities.len() == guarded.len()
            && equalities.iter().all(|(variable, _)| *variable == equalities[0].0);
        has_both_outcomes || is_one_switch || {
            let conditions: FxHashSet<_> = guarded.iter().filter_map(EdgeView::condition).collect();
            conditions.iter().any(|condition| {
                matches!(condition, Condition::Not(inner)
                    if matches!(**inner, Condition::Compare(_)) && conditions.contains(&**inner))
            })
        }
    }
}

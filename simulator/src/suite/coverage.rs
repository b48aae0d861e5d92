//! Which of a workflow's written edges some runs took.

use std::collections::BTreeSet;

use dip_engine::{Plan, Reason};
use dip_ir::{NodeKind, Text};
use serde::Serialize;

use crate::Trace;

/// Edges between the same two nodes count as one.
#[derive(Clone, Debug, Serialize)]
pub struct Coverage {
    pub covered: usize,
    pub total: usize,
    pub missed: Vec<MissedEdge>,
}

#[derive(Clone, Debug, Serialize)]
pub struct MissedEdge {
    pub from: Text,
    pub to: Text,
}

impl Coverage {
    pub fn of<'t>(plan: &Plan, traces: impl IntoIterator<Item = &'t Trace>) -> Self {
        let workflow = plan.workflow();
        let mut taken = BTreeSet::new();
        for trace in traces {
            for step in trace.moves() {
                let Some(from) = plan.graph.find(&step.from) else { continue };
                let joined = plan.graph.find(&step.to).filter(|_| step.reason == Reason::Join);
                taken.extend(
                    step.edge.map(|it| workflow.edges[it].to).or(joined).map(|to| (from, to)),
                );
            }
            // No move leads into a branch.
            let mut around: Vec<&crate::Visit> = Vec::new();
            for visit in &trace.visits {
                let is_first = around.get(visit.depth).is_none_or(|it| it.frame != visit.frame);
                around.truncate(visit.depth);
                let fork = around.last().filter(|it| is_first && it.kind == NodeKind::Parallel);
                taken.extend(
                    fork.and_then(|it| plan.graph.find(&it.node).zip(plan.graph.find(&visit.node))),
                );
                around.push(visit);
            }
        }
        let mut written = BTreeSet::new();
        let edges = workflow.edges.iter().filter(|edge| written.insert((edge.from, edge.to)));
        let missed: Vec<_> = edges
            .filter(|edge| !taken.contains(&(edge.from, edge.to)))
            .map(|edge| MissedEdge {
                from: plan.name(edge.from).clone(),
                to: plan.name(edge.to).clone(),
            })
            .collect();
        Self { covered: written.len() - missed.len(), total: written.len(), missed }
    }

    pub fn percent(&self) -> f64 {
        if self.total == 0 { 100.0 } else { 100.0 * self.covered as f64 / self.total as f64 }
    }
}

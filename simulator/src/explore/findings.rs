//! What a search found, in words.

use std::collections::{BTreeMap, BTreeSet};

use dip_engine::{Cause, Halt, Plan};
use dip_ir::{Edge, Guard, Text};
use dip_syntax::quoted;
use serde::Serialize;

use super::space::{Fact, Space};
use super::walk::Goal;
use super::witness::Witness;
use crate::read::Read;
use crate::stub::OUTCOME;
use crate::{Scenario, why};

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    /// Scoped.
    pub node: Text,
    /// For an edge, its target and its position among the workflow's edges.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edge: Option<usize>,
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// A simulation of this shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<Scenario>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deep: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    CannotRun,
    DeadEnd,
    NoEdgeMatches,
    EndlessLoop,
    GateBypassed,
    UnreachableNode,
    DeadEdge,
    UnroutedFailure,
    RestartLimit,
    GateUnmet,
    RetriesExhausted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The run stops although nothing has failed.
    Error,
    Warning,
    /// The run stops as the language says it should, for want of a route that the author may not want.
    Note,
}

/// `possible` is `None` after a search that was not complete.
pub fn all(
    plan: &Plan,
    space: &Space,
    possible: Option<&BTreeSet<Fact>>,
    mut witnesses: BTreeMap<Goal, Witness>,
) -> Vec<Finding> {
    let trapped = witnesses.keys().filter_map(|goal| match goal {
        Goal::Trapped(node) => Some(Goal::Fact(Fact::Halted(Cause::RestartLimit, node.clone()))),
        _ => None,
    });
    trapped.collect::<Vec<_>>().iter().for_each(|told| _ = witnesses.remove(told));
    let mut findings: Vec<_> =
        witnesses.into_iter().filter_map(|(goal, it)| shown(&goal, it)).collect();
    if let Some(possible) = possible {
        findings.extend(impossible(plan, space, possible));
    }
    findings.sort_by_key(|it| {
        (it.severity, it.kind, plan.graph.find(&it.node).map_or(u32::MAX, |id| id.0))
    });
    findings
}

fn shown(goal: &Goal, witness: Witness) -> Option<Finding> {
    let finding = match (goal, goal.halt_in(&witness.trace)) {
        (Goal::Bypass(gate), _) => {
            let path = witness.trace.path();
            let how = if path.contains(&&**gate) { "has failed" } else { "has not run" };
            let message =
                format!("the run can succeed although the goal gate {} {how}", quoted(gate));
            let tail = path[path.len().saturating_sub(6)..].join(" → ");
            let details = vec![format!("it ends with {tail}")];
            Finding {
                details,
                ..Finding::new(Kind::GateBypassed, Severity::Warning, gate, message)
            }
        }
        (Goal::Trapped(node), Some(halt)) => {
            let message = format!("only `max_restarts` can end the loop through {}", quoted(node));
            let details = vec![halt.message.clone()];
            Finding { details, ..Finding::new(Kind::EndlessLoop, Severity::Error, node, message) }
        }
        (_, halt) => halted(halt?),
    };
    Some(Finding { scenario: Some(witness.scenario), deep: witness.deep, ..finding })
}

fn halted(halt: &Halt) -> Finding {
    let (kind, severity) = match halt.cause {
        Cause::Fatal => (Kind::CannotRun, Severity::Error),
        Cause::DeadEnd => (Kind::DeadEnd, Severity::Error),
        Cause::NoEdgeMatches => (Kind::NoEdgeMatches, Severity::Error),
        Cause::RestartLimit => (Kind::RestartLimit, Severity::Note),
        Cause::GateUnmet => (Kind::GateUnmet, Severity::Note),
        Cause::RetriesExhausted => (Kind::RetriesExhausted, Severity::Note),
        _ if halt.guards.iter().any(|it| it.saw.contains_key(OUTCOME)) => {
            (Kind::UnroutedFailure, Severity::Warning)
        }
        _ => (Kind::UnroutedFailure, Severity::Note),
    };
    let message = match kind {
        Kind::UnroutedFailure => format!("nothing routes a failure of {}", quoted(&halt.node)),
        _ => halt.message.clone(),
    };
    let details = halt.guards.iter().filter(|guard| !guard.held).map(why::refused).collect();
    Finding { details, ..Finding::new(kind, severity, &halt.node, message) }
}

/// The edges of a node that cannot be reached are not listed again.
fn impossible(plan: &Plan, space: &Space, possible: &BTreeSet<Fact>) -> Vec<Finding> {
    let (workflow, mut findings) = (plan.workflow(), Vec::new());
    for (id, node) in workflow.node_ids().zip(&workflow.nodes) {
        if !possible.contains(&Fact::Visited(node.name.clone())) {
            let message = format!("no run reaches {}", quoted(&node.name));
            findings.push(Finding::new(
                Kind::UnreachableNode,
                Severity::Warning,
                &node.name,
                message,
            ));
            continue;
        }
        for &index in
            plan.graph.edges_from(id).iter().filter(|&&it| !possible.contains(&Fact::Took(it)))
        {
            let edge = &workflow.edges[index];
            let message = format!("no run takes {}", edge_text(plan, edge));
            // A catch-all behind guards that cover everything is a precaution, not a mistake.
            let others = plan.graph.edges_from(id).iter().filter(|&&it| it != index);
            let guarded: Vec<bool> = others.map(|&it| workflow.edges[it].guard.is_some()).collect();
            let is_spare = edge.guard.is_none() && !guarded.is_empty() && !guarded.contains(&false);
            let severity = if is_spare { Severity::Note } else { Severity::Warning };
            findings.push(Finding {
                to: Some(plan.name(edge.to).clone()),
                edge: Some(index),
                details: why_dead(plan, space, edge),
                ..Finding::new(Kind::DeadEdge, severity, &node.name, message)
            });
        }
    }
    findings
}

fn why_dead(plan: &Plan, space: &Space, edge: &Edge) -> Vec<String> {
    let node = &plan.workflow()[edge.from];
    let name = quoted(&node.name);
    let reads = edge.guard.iter().flat_map(|guard| Read::of(&guard.condition));
    let keys: Vec<Text> = reads.map(|read| read.key).collect();
    let was_tried = |guard: &Guard| space.tried.contains(&(node.name.clone(), guard.text.clone()));
    vec![if node.is_idle() && keys.iter().any(|key| &**key == OUTCOME) {
        format!("{name} does no work, so it always succeeds")
    } else if !edge.guard.as_ref().is_some_and(was_tried) {
        format!("the run always leaves {name} by another way first")
    } else if let Some(key) = keys.iter().find(|key| !space.set.contains(&***key)) {
        format!("nothing sets {} before this", quoted(key))
    } else {
        "no result that reaches this guard makes it hold".to_owned()
    }]
}

pub fn describe(plan: &Plan, goal: &Goal) -> String {
    match goal {
        Goal::Fact(Fact::Took(edge)) => {
            format!("whether a run takes {}", edge_text(plan, &plan.workflow().edges[*edge]))
        }
        Goal::Fact(Fact::Visited(node)) => format!("whether a run reaches {}", quoted(node)),
        Goal::Fact(Fact::Halted(cause, node)) => {
            format!(
                "whether a run halts at {} with {}",
                quoted(node),
                quoted(serde_json::json!(cause).as_str().unwrap_or_default())
            )
        }
        Goal::Fact(Fact::Met(_) | Fact::Succeeded) => "whether a run succeeds".to_owned(),
        Goal::Trapped(node) => format!("whether the loop through {} has a way out", quoted(node)),
        Goal::Bypass(gate) => {
            format!("whether a run succeeds without the goal gate {}", quoted(gate))
        }
    }
}

/// After the first choice of an edge that the test adds.
pub fn test_name(plan: &Plan, gained: &[Fact], earlier: usize) -> String {
    let edges = gained.iter().filter_map(|fact| match fact {
        Fact::Took(index) => Some(&plan.workflow().edges[*index]),
        _ => None,
    });
    let mut choices = edges.filter(|edge| plan.graph.edges_from(edge.from).len() > 1);
    let first =
        choices.next().map(|edge| format!(": {} -> {}", plan.name(edge.from), plan.name(edge.to)));
    format!("route {}{}", earlier + 1, first.unwrap_or_default())
}

fn edge_text(plan: &Plan, edge: &Edge) -> String {
    let guard = edge.guard.as_ref().map(|guard| format!(" when {}", quoted(&guard.text)));
    let ends = format!("{} -> {}", plan.name(edge.from), plan.name(edge.to));
    format!("{}{}", quoted(&ends), guard.unwrap_or_default())
}

impl Finding {
    fn new(kind: Kind, severity: Severity, node: &Text, message: String) -> Self {
        let (node, details) = (node.clone(), Vec::new());
        Self {
            kind,
            severity,
            node,
            to: None,
            edge: None,
            message,
            details,
            scenario: None,
            deep: false,
        }
    }
}

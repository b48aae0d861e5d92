//! What a search found, in words.

use std::collections::BTreeMap;

use dip_engine::{Cause, Halt, Plan};
use dip_ir::{Edge, Text};
use dip_syntax::quoted;
use serde::Serialize;

use super::dead::Remedy;
use super::space::Fact;
use super::walk::{Goal, Walk};
use crate::{Scenario, why};

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub code: &'static str,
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
    /// A simulation of this shows it, or one of its effects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<Scenario>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deep: bool,
    /// The findings that are only owed to this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Finding>,
    #[serde(skip)]
    pub(super) remedy: Option<Remedy>,
    /// The state from which the run halts.
    #[serde(skip)]
    pub(super) state: Option<usize>,
}

/// In the order of their codes.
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
    /// The run does as the language says it should, and probably as its author wants.
    Note,
}

impl Finding {
    pub(super) fn new(kind: Kind, severity: Severity, node: &Text, message: String) -> Self {
        let (to, edge, details, scenario, deep, effects, remedy, state) = Default::default();
        let (code, node) = (dip_check::rules::EXPLORED[kind as usize].code, node.clone());
        Self {
            kind,
            code,
            severity,
            node,
            to,
            edge,
            message,
            details,
            scenario,
            deep,
            effects,
            remedy,
            state,
        }
    }
}

/// What there is to say of a goal that the walk has just reached. An edge or a node is as it should be.
pub fn shown(goal: &Goal, walk: &Walk) -> Option<Finding> {
    let mut finding = match (goal, goal.halt_among(&walk.halts)) {
        (Goal::Bypass { gate, .. }, _) => bypassed(gate, walk),
        (Goal::Trapped(node), Some(halt)) => {
            let message = format!("only `max_restarts` can end the loop through {}", quoted(node));
            let details = vec![halt.message.clone()];
            Finding { details, ..Finding::new(Kind::EndlessLoop, Severity::Error, node, message) }
        }
        (_, halt) => halted(halt?),
    };
    if let Some((from, to)) = walk.trail.last_tie().filter(|_| finding.severity != Severity::Note) {
        let (from, to) = (quoted(&from), quoted(&to));
        finding.details.push(format!(
            "this depends on {from} going to {to}, which of its unguarded edges wins only by name"
        ));
    }
    let (scenario, deep) = walk.trail.scenario();
    let state = walk.space.exact.is_empty().then(|| walk.trail.last_state());
    Some(Finding { scenario: Some(scenario), deep, state, ..finding })
}

fn bypassed(gate: &Text, walk: &Walk) -> Finding {
    let visits = || {
        walk.trail
            .facts(0)
            .filter_map(|it| if let Fact::Visited(node) = it { Some(&**node) } else { None })
    };
    let graph = &walk.space.plan.graph;
    let is_in_a_branch = graph.find(gate).is_some_and(|it| !graph.branches_through(it).is_empty());
    let (severity, how) = match visits().any(|node| node == &**gate) {
        // It fails its branch, and the join's policy is there to say how many may fail.
        true if is_in_a_branch => (Severity::Note, "has failed"),
        true => (Severity::Warning, "has failed"),
        false => (Severity::Note, "has not run"),
    };
    let message = format!("the run can succeed although the goal gate {} {how}", quoted(gate));
    let mut tail: Vec<&str> = visits().rev().take(6).collect();
    tail.reverse();
    let mut details = vec![format!("it ends with {}", tail.join(" → "))];
    if severity == Severity::Warning {
        details.push("a loop or a fallback that can lead back to the gate forgets its failure, and this way then leaves without it".to_owned());
    }
    Finding { details, ..Finding::new(Kind::GateBypassed, severity, gate, message) }
}

fn halted(halt: &Halt) -> Finding {
    let (kind, severity) = match halt.cause {
        Cause::Fatal => (Kind::CannotRun, Severity::Error),
        Cause::DeadEnd => (Kind::DeadEnd, Severity::Error),
        Cause::NoEdgeMatches => (Kind::NoEdgeMatches, Severity::Error),
        Cause::RestartLimit => (Kind::RestartLimit, Severity::Note),
        Cause::GateUnmet => (Kind::GateUnmet, Severity::Note),
        Cause::RetriesExhausted => (Kind::RetriesExhausted, Severity::Note),
        _ => (Kind::UnroutedFailure, Severity::Note),
    };
    let message = match kind {
        Kind::UnroutedFailure => format!("nothing routes a failure of {}", quoted(&halt.node)),
        _ => halt.message.clone(),
    };
    let details = halt.guards.iter().filter(|guard| !guard.held).map(why::refused).collect();
    Finding { details, ..Finding::new(kind, severity, &halt.node, message) }
}

/// An endless loop is not also told of for its limit, nor a gate that can fail for being passed by.
pub fn distinct(mut shown: BTreeMap<Goal, Finding>) -> impl Iterator<Item = Finding> {
    let implied = shown.keys().filter_map(|goal| match goal {
        Goal::Trapped(node) => Some(Goal::Fact(Fact::Halted(Cause::RestartLimit, node.clone()))),
        Goal::Bypass { gate, has_run: true } => {
            Some(Goal::Bypass { gate: gate.clone(), has_run: false })
        }
        _ => None,
    });
    for goal in implied.collect::<Vec<_>>() {
        shown.remove(&goal);
    }
    shown.into_values()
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
        Goal::Fact(Fact::Met(_) | Fact::Succeeded) | Goal::Step(..) => {
            "whether a run succeeds".to_owned()
        }
        Goal::Trapped(node) => format!("whether the loop through {} has a way out", quoted(node)),
        Goal::Bypass { gate, has_run } => {
            let how = if *has_run { "after a failure of" } else { "without" };
            format!("whether a run succeeds {how} the goal gate {}", quoted(gate))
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

pub fn edge_text(plan: &Plan, edge: &Edge) -> String {
    let guard = edge.guard.as_ref().map(|guard| format!(" when {}", quoted(&guard.text)));
    let ends = format!("{} -> {}", plan.name(edge.from), plan.name(edge.to));
    format!("{}{}", quoted(&ends), guard.unwrap_or_default())
}

//! The nodes that no run reaches and the edges that none takes, and why.

use std::collections::BTreeSet;

use dip_engine::Plan;
use dip_ir::{Action, Comparison, Edge, NodeId, NodeKind, Operator, Text, Tool};
use dip_policy::shell::Printout;
use dip_syntax::{did_you_mean, nearest, one_of, quoted};
use regex::Regex;

use super::findings::{Finding, Kind, Severity, edge_text};
use super::space::{Fact, Space};
use crate::read::{Read, Test};
use crate::results::printouts_of;
use crate::script::guard_reads;
use crate::stub::{MARKER, OUTCOME, STDOUT};

/// An edit that lets a guard hold. `test` is a position among its comparisons.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    Operator { test: usize, operator: &'static str },
    Value { test: usize, value: String },
    Pattern { tool: NodeId, pattern: String },
}

const OUTCOMES: [&str; 3] = ["success", "fail", "retry"];

type Reason = (String, Option<Remedy>);

/// The edges of a node that cannot be reached are not listed again.
pub fn findings(plan: &Plan, space: &Space, possible: &BTreeSet<Fact>) -> Vec<Finding> {
    let (workflow, mut findings) = (plan.workflow(), Vec::new());
    for (id, node) in workflow.node_ids().zip(&workflow.nodes) {
        if !possible.contains(&Fact::Visited(node.name.clone())) {
            let message = format!("no run reaches {}", quoted(&node.name));
            let is_spare = workflow.else_target == Some(id);
            let severity = if is_spare { Severity::Note } else { Severity::Warning };
            findings.push(Finding::new(Kind::UnreachableNode, severity, &node.name, message));
            continue;
        }
        let edges = plan.graph.edges_from(id).iter();
        let (taken, dead): (Vec<usize>, Vec<_>) =
            edges.partition(|&&edge| possible.contains(&Fact::Took(edge)));
        let taken: Vec<&Edge> = taken.into_iter().map(|it| &workflow.edges[it]).collect();
        for index in dead {
            let edge = &workflow.edges[index];
            // A catch-all behind guards that cover everything is a precaution, not a mistake.
            let is_spare = edge.guard.is_none()
                && !taken.is_empty()
                && taken.iter().all(|it| it.guard.is_some());
            let severity = if is_spare { Severity::Note } else { Severity::Warning };
            let (why, remedy) = why_dead(plan, space, possible, edge, &taken);
            let message = format!("no run takes {}", edge_text(plan, edge));
            findings.push(Finding {
                to: Some(plan.name(edge.to).clone()),
                edge: Some(index),
                details: vec![why],
                remedy,
                ..Finding::new(Kind::DeadEdge, severity, &node.name, message)
            });
        }
    }
    findings
}

/// `taken` are the edges from the same node that runs do take.
fn why_dead(
    plan: &Plan,
    space: &Space,
    possible: &BTreeSet<Fact>,
    edge: &Edge,
    taken: &[&Edge],
) -> Reason {
    let node = &plan.workflow()[edge.from];
    let name = quoted(&node.name);
    let guard_of = |edge: &Edge| edge.guard.as_ref().map(|it| it.text.clone());
    if let Some(rival) = taken.iter().find(|it| guard_of(it) == guard_of(edge)) {
        if edge.guard.is_some() {
            return (format!("{} comes first, with the same guard", edge_text(plan, rival)), None);
        }
        let by = if rival.weight > edge.weight { "by its weight" } else { "only by its name" };
        return (format!("of the unguarded edges, {} wins, {by}", edge_text(plan, rival)), None);
    }
    let forestalled = || match taken {
        [only] => format!("the run always takes {} first", edge_text(plan, only)),
        _ => format!("the run always leaves {name} by another way first"),
    };
    let Some(guard) = &edge.guard else { return (forestalled(), None) };
    let tests = guard.condition.comparisons().into_iter().enumerate();
    let mut asked = tests.filter(|(_, (_, is_negated))| !is_negated);
    let of_output = asked.find_map(|(test, (comparison, _))| {
        let read = Read::whole(&comparison.key());
        if &*read.key == OUTCOME
            && !OUTCOMES.iter().any(|it| comparison.operator.holds(it, comparison.value.text()))
        {
            let meant = nearest(comparison.value.text(), OUTCOMES);
            let remedy = meant.map(|value| Remedy::Value { test, value: value.to_owned() });
            return Some((format!("an outcome is only ever {}", one_of(OUTCOMES)), remedy));
        }
        let (tool, command) = source_of(plan, possible, edge.from, &read.key)?;
        match &*read.at(plan.name(tool)).key {
            STDOUT => never_printed(command, comparison, test, &wanted(plan, edge.from)),
            MARKER => never_marked(tool, command.marker_grep.as_deref()?, comparison),
            _ => None,
        }
    });
    of_output.unwrap_or_else(|| {
        let reads = Read::of(&guard.condition);
        let is_idle = node.is_idle() && node.kind() != NodeKind::Conditional;
        let why = if !space.tried.contains(&(node.name.clone(), guard.text.clone())) {
            forestalled()
        } else if is_idle && reads.iter().any(|read| &*read.key == OUTCOME) {
            format!("{name} does no work, so it always succeeds")
        } else if let Some(read) = reads.iter().find(|read| !space.set.contains(&*read.key)) {
            format!("nothing sets {} before this", quoted(&read.key))
        } else {
            "no result that reaches this guard makes it hold".to_owned()
        };
        (why, None)
    })
}

/// Where a tool's result matches no edge, blames the guard that takes the end of its output for the whole.
pub fn blame_a_near_miss(plan: &Plan, finding: &mut Finding) -> Option<()> {
    let node = plan.graph.find(&finding.node).filter(|_| finding.kind == Kind::NoEdgeMatches)?;
    let Action::Tool(tool) = &plan.workflow()[node].action else { return None };
    let printouts = printouts_of(tool);
    let is_an_end = |value: &str| {
        let texts = printouts.iter().filter(|it| it.succeeds).map(|it| it.text.trim_end());
        texts.filter(|text| *text != value).any(|text| text.ends_with(value))
    };
    let (edge, value) = plan.graph.edges_from(node).iter().find_map(|&edge| {
        let tests = plan.workflow().edges[edge].guard.as_ref()?.condition.comparisons();
        let [(test, false)] = tests[..] else { return None };
        let is_whole =
            test.operator == Operator::Equals && &*Read::whole(&test.key()).key == STDOUT;
        Some((edge, test.value.text())).filter(|(_, value)| is_whole && is_an_end(value))
    })?;
    finding
        .details
        .push(format!("the script can print more than {}; use `endswith`", quoted(value)));
    (finding.edge, finding.remedy) =
        (Some(edge), Some(Remedy::Operator { test: 0, operator: "endswith" }));
    Some(())
}

/// The tool whose output a guard at `node` reads as `key`, if there is just one.
fn source_of<'p>(
    plan: &'p Plan,
    possible: &BTreeSet<Fact>,
    node: NodeId,
    key: &str,
) -> Option<(NodeId, &'p Tool)> {
    let workflow = plan.workflow();
    let id = match key.strip_prefix("node.").and_then(|rest| rest.rsplit_once('.')) {
        Some((name, _)) => plan.graph.find(name)?,
        None if workflow[node].kind() == NodeKind::Conditional => {
            let entries = workflow.edges.iter().enumerate().filter(|(_, edge)| edge.to == node);
            let taken = entries.filter(|(index, _)| possible.contains(&Fact::Took(*index)));
            let sources: BTreeSet<_> = taken.map(|(_, edge)| edge.from).collect();
            *sources.first().filter(|_| sources.len() == 1)?
        }
        None => node,
    };
    let Action::Tool(tool) = &workflow[id].action else { return None };
    Some((id, tool))
}

/// The values that the guards of a node look for.
fn wanted(plan: &Plan, node: NodeId) -> Vec<Text> {
    let value =
        |read: Read| if let Test::Compares(_, value) = read.test { Some(value) } else { None };
    guard_reads(plan, node).into_iter().filter_map(value).collect()
}

fn never_printed(
    tool: &Tool,
    comparison: &Comparison,
    test: usize,
    wanted: &[Text],
) -> Option<Reason> {
    let (operator, value) = (comparison.operator, comparison.value.text());
    let printouts = printouts_of(tool);
    let shortest = |it: &Printout| it.text.replace(Printout::ANY, "").trim_end().to_owned();
    let texts: BTreeSet<String> =
        printouts.iter().map(shortest).filter(|it| !it.is_empty()).collect();
    if printouts.iter().all(|it| it.text.trim().is_empty()) {
        return Some(("the script prints nothing".to_owned(), None));
    } else if texts.is_empty() || texts.iter().any(|text| operator.holds(text, value)) {
        return None;
    }
    let ways = [(Operator::EndsWith, "endswith"), (Operator::Contains, "contains")];
    if let Some((_, operator)) =
        ways.into_iter().find(|it| texts.iter().any(|text| it.0.holds(text, value)))
    {
        let why = format!("the script prints more than {}; use `{operator}`", quoted(value));
        return Some((why, Some(Remedy::Operator { test, operator })));
    }
    let unrouted =
        texts.iter().map(String::as_str).filter(|text| !wanted.iter().any(|it| **it == **text));
    let meant = nearest(value, unrouted);
    let hint = meant.map(did_you_mean).unwrap_or_default();
    let is_brief = texts.len() <= 6 && texts.iter().all(|it| it.len() < 40 && !it.contains('\n'));
    let why = match is_brief && printouts.iter().all(|it| !it.text.contains(Printout::ANY)) {
        true => {
            format!("the script prints only {}{hint}", one_of(texts.iter().map(String::as_str)))
        }
        false => format!("the script never prints {} there{hint}", quoted(value)),
    };
    Some((why, meant.map(|value| Remedy::Value { test, value: value.to_owned() })))
}

fn never_marked(tool: NodeId, pattern: &str, comparison: &Comparison) -> Option<Reason> {
    let value = comparison.value.text();
    let found = Regex::new(pattern).ok()?.captures(value)?;
    let marker = found.get(1).map(|group| group.as_str()).filter(|it| *it != value)?;
    let why = format!("the group in `marker_grep` cuts the marker short, to {}", quoted(marker));
    Some((why, Some(Remedy::Pattern { tool, pattern: format!("({pattern})") })))
}

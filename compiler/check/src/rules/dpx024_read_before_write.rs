use std::ops::Range;

use dip_syntax::TextRange;
use rustc_hash::FxHashSet;

use super::prelude::*;
use super::support::keys::{scoped, writers};
use crate::{NodeView, Passage};

pub static RULE: Rule = Rule {
    code: "DPX024",
    name: "read-before-write",
    severity: Severity::Warning,
    stage: Stage::Lint,
    summary: "A key is read before any path writes it",
    explanation: "No node that can run earlier, by any edge, loop or failure route, writes the \
        key, so the guard or the `${ctx...}` always sees empty text. Any key may come from a \
        child workflow that ran before. In a workflow that is only called as a child, the caller \
        may supply it.",
    remedy: "Correct the name, or declare the key in the `writes` of an earlier node.",
    bad: "
agent Build
  prompt: Carry out ${ctx.plan}",
    good: "
agent Plan
  writes: plan
  prompt: Write a plan.

agent Build
  prompt: Carry out ${ctx.plan}",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let reads = reads(document);
    if reads.is_empty() {
        return;
    }
    let mut writers = writers(document.nodes().filter(|node| node.writes_count()));
    let mut callers = Vec::new();
    for node in document.nodes() {
        built_in(document, node).for_each(|key| writers.entry(key).or_default().push(node.index));
        callers.extend(node.reference_key().map(|_| node.index));
    }
    let sources = |key: &str| match scoped(key) {
        Some((id, _)) => document.shape.find(id).into_iter().collect(),
        None => writers.get(key).cloned().unwrap_or_default(),
    };
    let written =
        document.is_written_before(true, reads.iter().map(|it| (it.key, it.node.index)), sources);
    let after_child =
        document.is_written_before(true, reads.iter().map(|it| ("", it.node.index)), |_| {
            callers.clone()
        });

    let mut reported = FxHashSet::default();
    for ((Read { node, key, place }, written), after_child) in
        reads.iter().zip(written).zip(after_child)
    {
        // A guard is tried after its node has run.
        let is_own = || {
            let mut own =
                built_in(document, *node).chain(node.keys(Key::Writes).map(|(key, _)| key));
            node.reference_key().is_some()
                || scoped(key).is_some_and(|(id, _)| id == node.id)
                || own.any(|own| own == *key)
        };
        if *written
            || *after_child
            || (matches!(place, Place::Guard(_)) && is_own())
            || !reported.insert((node.index, key))
        {
            continue;
        }
        let message = match scoped(key) {
            Some((id, _)) if document.find(id).is_none() => {
                format!("no node is named {}", quoted(id))
            }
            Some((id, _)) => format!("{} never runs before {}", quoted(id), quoted(&node.id)),
            None if writers.contains_key(key) => {
                format!("{} is written only after {} or beside it", quoted(key), quoted(&node.id))
            }
            None => format!("no node writes {}", quoted(key)),
        };
        let finding = match place {
            Place::Guard(range) => findings.at(*range, message),
            Place::Text(passage, range) => findings.within(passage, range.clone(), message),
        };
        let mut others: Vec<_> = writers
            .keys()
            .copied()
            .filter(|_| !writers.contains_key(key))
            .take(MOST_CANDIDATES)
            .collect();
        others.sort_unstable();
        finding.nearest(key, others).help("It is always empty here.");
    }
}

const MOST_CANDIDATES: usize = 200;

/// Keys that a run may set on any node, or that come from outside the workflow.
const ANY_TIME: &str = "outcome preferred_label suggested_next_nodes tool_marker_error turn_limit_msg \
    turn_breach_class node_cost_exceeded node_no_progress episode_summary episode_summaries \
    interview_questions last_cost last_turns writes_error writes_warning completed_summary";
const ANY_TIME_PREFIXES: &str =
    "graph. params. inputs. response. summary. steer. stack. parallel. fan_in. _";

struct Read<'db> {
    node: NodeView<'db>,
    key: &'db str,
    place: Place<'db>,
}

enum Place<'db> {
    Guard(TextRange),
    Text(Passage<'db>, Range<usize>),
}

fn reads<'db>(document: &Document<'db>) -> Vec<Read<'db>> {
    let mut reads = Vec::new();
    for found in document.in_prompts().chain(document.in_other_texts()) {
        let Some(key) = found.name.strip_prefix("ctx.") else { continue };
        // DIP106 reports an agent's unknown node.
        if found.node.kind != NodeKind::Agent
            || scoped(key).is_none_or(|(id, _)| document.find(id).is_some())
        {
            reads.push(Read {
                node: found.node,
                key,
                place: Place::Text(found.passage, found.name_range("ctx.".len())),
            });
        }
    }
    for node in document.nodes() {
        for test in document.edges_from(node).flat_map(|edge| edge.tests()) {
            let variable = test.comparison.variable.as_str();
            let key = variable
                .strip_prefix("ctx.")
                .or(variable.strip_prefix("context."))
                .unwrap_or(variable);
            reads.push(Read { node, key, place: Place::Guard(test.variable) });
        }
    }
    reads.retain(|Read { key, .. }| {
        !ANY_TIME.split_whitespace().any(|known| known == *key)
            && !ANY_TIME_PREFIXES.split(' ').any(|prefix| key.starts_with(prefix))
    });
    reads
}

/// The keys that a node writes without declaring them.
fn built_in<'db>(document: &Document<'db>, node: NodeView<'db>) -> impl Iterator<Item = &'db str> {
    let keys: &[&str] = match node.kind {
        NodeKind::Agent if document.can_fail(node) => &["last_response"],
        NodeKind::Tool if node.fields.is_set(Key::MarkerGrep) => {
            &["tool_stdout", "tool_stderr", "tool_route", "tool_marker"]
        }
        NodeKind::Tool => &["tool_stdout", "tool_stderr", "tool_route"],
        NodeKind::Human
            if node.fields.is_set(Key::Timeout)
                || matches!(node.fields.text(Key::Mode), "freeform" | "interview") =>
        {
            &["human_response"]
        }
        _ => &[],
    };
    keys.iter().copied().chain(node.answers_key())
}

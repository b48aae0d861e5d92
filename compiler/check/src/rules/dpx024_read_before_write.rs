use dip_ir::keys::{self, Writer};
use dip_syntax::TextRange;
use rustc_hash::FxHashSet;

use super::prelude::*;
use super::support::keys::{scoped, writers};
use super::support::texts::Use;
use crate::NodeView;

pub static RULE: Rule = Rule {
    code: "DPX024",
    name: "read-before-write",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::File,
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
        document.built_in_keys(node).for_each(|key| writers.entry(key).or_default().push(node.index));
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
                document.built_in_keys(*node).chain(node.keys(Key::Writes).map(|(key, _)| key));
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
            Place::Text(used) => findings.in_name(&document.locate(*used), "ctx.".len(), message),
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

/// Keys of the Go runner, and namespaces that come from outside the workflow or from the run itself.
const ANY_TIME: [&str; 3] = ["suggested_next_nodes", "interview_questions", "completed_summary"];
const ANY_TIME_PREFIXES: &str =
    "graph. params. inputs. response. summary. steer. stack. parallel. fan_in. _";

struct Read<'db> {
    node: NodeView<'db>,
    key: &'db str,
    place: Place<'db>,
}

enum Place<'db> {
    Guard(TextRange),
    Text(Use<'db>),
}

fn reads<'db>(document: &Document<'db>) -> Vec<Read<'db>> {
    let mut reads = Vec::new();
    for used in document.outside_commands() {
        let Some(key) = used.name.strip_prefix("ctx.") else { continue };
        // DIP106 reports an agent's unknown node.
        if used.node.kind != NodeKind::Agent
            || scoped(key).is_none_or(|(id, _)| document.find(id).is_some())
        {
            reads.push(Read { node: used.node, key, place: Place::Text(used) });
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
        !keys::find(key).is_some_and(|it| matches!(it.writer, Writer::Run | Writer::Choice))
 && !ANY_TIME.contains(key)
            && !ANY_TIME_PREFIXES.split(' ').any(|prefix| key.starts_with(prefix))
    });
    reads
}

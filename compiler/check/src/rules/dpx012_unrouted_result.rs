use dip_ir::keys::{TOOL_MARKER, TOOL_STDOUT};

use super::dip152_unrouted_marker::unrouted;
use super::prelude::*;
use super::support::outcomes::{Case, describe, is_definite};

pub static RULE: Rule = Rule {
    code: "DPX012",
    name: "unrouted-result",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A node can succeed with a result that no edge matches",
    explanation: "Its guards look complete, since they test several values of one key or a \
        marker, but another value is possible, and there is no unguarded edge or `else`. A run \
        that gets that value halts. For a tool's output, only the values in `outputs` count.",
    remedy: "Add an edge for the other values, or an `else`.",
    bad: "
agent Review
  writes: verdict
  prompt: Answer ship or fix.

edges
  Review -> Done  when ctx.verdict = ship
  Review -> Fix  when ctx.verdict = fix
  Fix -> Done",
    good: "
agent Review
  writes: verdict
  prompt: Answer ship or fix.

edges
  Review -> Done  when ctx.verdict = ship
  Review -> Fix
  Fix -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    if document.shape.otherwise.is_some() {
        return;
    }
    for (node, trial) in document.trials() {
        // A person picks an edge whatever its guard. DIP102 and DIP152 report the plain cases.
        if node.kind == NodeKind::Human
            || document.has_unguarded_link(node)
            || !document.is_safe_router(node)
            || unrouted(document, node).is_some()
        {
            continue;
        }
        let is_open_marker = |case: &Case| case.contains_key(TOOL_MARKER) && !is_definite(case);
        let only_equalities = || document.edges_from(node).all(|edge| edge.equality().is_some());
        let mut cases = trial.unmatched.iter().filter(|case| {
            let is_declared = |printed: &Option<String>| printed.as_ref().is_some_and(|it| node.fields.list(Key::Outputs).contains(it));
            case.get(TOOL_STDOUT).is_none_or(is_declared)
                && (!is_open_marker(case) || only_equalities())
        });
        if let Some(case) = cases.next() {
            findings
                .at(
                    node.name(),
                    format!("no edge from {} matches when {}", quoted(&node.id), describe(case)),
                )
                .help("The run then halts. Add an unguarded edge or an `else`.");
        }
    }
}

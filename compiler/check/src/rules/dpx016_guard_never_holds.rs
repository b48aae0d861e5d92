use dip_ir::keys::{OUTCOME};
use dip_syntax::one_of;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX016",
    name: "guard-never-holds",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A guard can never hold",
    explanation: "It contradicts itself, or tests for a value that its key cannot have there. An \
        outcome is `success` or `fail`, never `failure`; an agent with no prompt always \
        succeeds; a marker is something that `marker_grep` can match.",
    remedy: "Correct the value. After a node that does no work, read an earlier result as \
        `ctx.node.<id>.outcome`.",
    bad: "
edges
  Build -> Done  on success
  Build -> Report  on failure
  Report -> Done",
    good: "
edges
  Build -> Done  on success
  Build -> Report  on fail
  Report -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (node, trial) in document.trials() {
        for edge in trial.never_true.iter().filter_map(|&index| document.edge(index)) {
            let stray = edge.tests().into_iter().find_map(|test| {
                let values = document.values_of(node, &test.comparison.key())?;
                let (operator, tested) = (test.comparison.operator, test.comparison.value.text());
                values
                    .iter()
                    .all(|value| operator.holds(value, tested) == test.is_negated)
                    .then_some((test, values))
            });
            let Some((test, values)) = stray else {
                findings.at(
                    edge.in_guard(0..edge.guard.as_ref().map_or(0, String::len)),
                    "this guard contradicts itself",
                );
                continue;
            };
            let values = || values.iter().map(String::as_str).filter(|value| !value.is_empty());
            let (tested, variable) =
                (test.comparison.value.text(), quoted(&test.comparison.variable));
            let finding = findings.at(
                test.value,
                format!(
                    "this guard never holds: after {}, {variable} is {}",
                    quoted(&node.id),
                    one_of(values())
                ),
            );
            if test.comparison.key() == OUTCOME && !document.can_fail(node) {
                finding.help("This node does no work, so it always succeeds. An earlier result is `ctx.node.<id>.outcome`.");
            } else if tested == "failure" {
                finding.offer("Write `fail`", [Edit::replace(test.value, "fail")]);
            } else {
                finding.nearest(tested, values().filter(|value| *value != tested));
            }
        }
    }
}

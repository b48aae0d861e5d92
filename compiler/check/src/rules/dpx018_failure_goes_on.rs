use dip_ir::keys::{OUTCOME};

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX018",
    name: "failure-goes-on",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A failure would take the unguarded edge, not the failure route",
    explanation: "Once a node has any guarded edge, a failure that matches no guard takes the \
        unguarded edge like a success. The node's fallback and `on_failure` are not reached. It \
        is reported where no guard reads the outcome, and for a tool only if it has a fallback of \
        its own.",
    remedy: "Add an edge for `ctx.outcome = fail`.",
    bad: "
agent Review
  fallback_target: Done
  prompt: Review it.

edges
  Review -> Fix  when ctx.last_response contains bug
  Review -> Ship
  Fix -> Done
  Ship -> Done",
    good: "
agent Review
  prompt: Review it.

edges
  Review -> Done  on fail
  Review -> Fix  when ctx.last_response contains bug
  Review -> Ship
  Fix -> Done
  Ship -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (node, _) in document.trials().filter(|(node, trial)| {
        // A `conditional` has no failure of its own.
        trial.has_unmatched_failure && node.kind != NodeKind::Conditional
    }) {
        let route = match node.fields.some(Key::Fallback) {
            Some(name) => document.shape.find(name),
            // Beside guards on a tool's output, an unguarded edge is meant to catch everything.
            None => document.shape.on_failure.filter(|_| node.kind != NodeKind::Tool),
        };
        let reads_outcome = || {
            document
                .edges_from(node)
                .flat_map(|edge| edge.tests())
                .any(|it| it.comparison.key() == OUTCOME)
        };
        let plain = document.edges_from(node).find(|edge| edge.guard.is_none());
        if let Some((route, plain)) = route.and_then(|it| document.node(it)).zip(plain)
            && plain.to != route.id
            && !reads_outcome()
        {
            findings
                .at(plain.ends(), format!("if {} fails, it takes this edge and does not go to {}", quoted(&node.id), quoted(&route.id)))
                .help("Beside a guard, an unguarded edge catches failures too. Add an edge for `ctx.outcome = fail`.");
        }
    }
}

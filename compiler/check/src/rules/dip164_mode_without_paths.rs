use dip_syntax::summary::{BodySpans, Fields};
use rustc_hash::FxHashSet;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP164",
    name: "mode-without-paths",
    severity: Severity::Hint,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "`writable_paths_mode` has no paths to govern",
    explanation: "Neither the agent nor a branch that runs it has `writable_paths`, so it may \
        write anywhere whatever the mode says.",
    remedy: "Add the paths, or delete the mode.",
    bad: "
agent Write
  writable_paths_mode: require
  prompt: Write the manual.",
    good: "
agent Write
  writable_paths: docs/**
  writable_paths_mode: require
  prompt: Write the manual.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let mut report = |fields: &Fields, spans: &BodySpans, has_paths_elsewhere: bool| {
        if fields.is_set(Key::WritablePathsMode)
            && !fields.is_set(Key::WritablePaths)
            && !has_paths_elsewhere
        {
            let range = spans.whole_field(Key::WritablePathsMode);
            findings.at(range, "there are no `writable_paths` for this mode to govern").fix(
                true,
                "Delete the mode",
                document.delete(range),
            );
        }
    };
    let mut jailed_by_branch = FxHashSet::default();
    for fork in document.nodes_of(NodeKind::Parallel) {
        for ((target, fields), spans) in
            fork.node.members.iter().zip(&fork.branches).zip(&fork.spans.branches)
        {
            jailed_by_branch.extend(fields.is_set(Key::WritablePaths).then_some(target));
            report(
                fields,
                spans,
                document.find(target).is_some_and(|it| it.fields.is_set(Key::WritablePaths)),
            );
        }
    }
    for agent in document.nodes_of(NodeKind::Agent) {
        report(&agent.fields, &agent.spans.body, jailed_by_branch.contains(&agent.id));
    }
}

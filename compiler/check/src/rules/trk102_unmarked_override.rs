use rustc_hash::FxHashSet;

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "TRK102",
    name: "unmarked-override",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A person can accept a failure, and the run would not say so",
    explanation: "A failure leads straight to this human node, and an edge labelled `accept`, \
        `approve` or `mark done` goes on to the exit. The run then ends as `success`, like one \
        in which nothing failed.",
    remedy: "Add `override: true`, so that it ends as `validation_overridden`.",
    bad: "
human Decide
  mode: choice

edges
  Test -> Done  on success
  Test -> Decide  on fail
  Decide -> Done  label: accept",
    good: "
human Decide
  mode: choice

edges
  Test -> Done  on success
  Test -> Decide  on fail
  Decide -> Done  label: accept  override: true",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let is_human =
        |vertex: usize| document.node(vertex).is_some_and(|it| it.kind == NodeKind::Human);
    let accepts =
        |label: &str| matches!(&*label.trim().to_lowercase(), "accept" | "approve" | "mark done");
    let links = &document.shape.links;
    let candidates = document
        .edges()
        .filter(|it| !it.is_override && is_human(links[it.index].from) && accepts(&it.label));
    let candidates: Vec<_> = candidates.collect();
    if candidates.is_empty() {
        return;
    }
    let is_failure =
        |guard: &String| guard.to_lowercase().replace(' ', "").contains("outcome=fail");
    let by_edge = document
        .summary
        .edges
        .iter()
        .filter(|it| it.guard.as_ref().is_some_and(is_failure))
        .map(|it| &*it.to);
    let by_field = document
        .bodies()
        .flat_map(|(fields, _)| [Key::Fallback, Key::OnFailure].map(|key| fields.text(key)));
    let after_failure: FxHashSet<&str> = by_edge.chain(by_field).collect();
    let ends_unattended = crate::graph::ends_unattended(document.db, document.file);
    for edge in candidates
        .iter()
        .filter(|it| after_failure.contains(&*it.from) && ends_unattended[links[it.index].to])
    {
        let edit = document.set_flag(*edge, Key::Override, "override: true");
        findings
            .at(
                edge.ends(),
                "this edge accepts a failure, and the run would still end as `success`",
            )
            .offer("Add `override: true`", [edit]);
    }
}

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP105",
    name: "no-path-to-exit",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "No forward path leads from the start to the exit",
    explanation: "The exit cannot be reached without a `loop` edge or a failure route, so a run \
        in which all goes well does not end there.",
    remedy: "Add the missing edge, or remove `loop` from one that goes forward.",
    bad: "
edges
  Build -> Review
  Review -> Done  loop",
    good: "
edges
  Build -> Review
  Review -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    if document.shape.start.and(document.shape.exit).is_some()
        && !document.topology.has_forward_exit
    {
        findings
            .at(
                document.spans.workflow.value(Key::Exit),
                "no forward path leads from the start to this exit",
            )
            .help("`loop` edges and failure routes do not count.");
    }
}

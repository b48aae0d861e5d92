use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP153",
    name: "redundant-fan-edge",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "An edge repeats one that a `parallel` or `fan_in` implies",
    explanation: "The edge adds nothing, and under `dip 2` it is an error.",
    remedy: "Delete it.",
    bad: "
parallel Split -> Lint, Test
fan_in Join <- Lint, Test

edges
  Plan -> Split
  Split -> Lint
  Join -> Done",
    good: "
parallel Split -> Lint, Test
fan_in Join <- Lint, Test

edges
  Plan -> Split
  Join -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for edge in
        document.summary.redundant_edges().into_iter().filter_map(|index| document.edge(index))
    {
        findings.at(edge.ends(), "a `parallel` or `fan_in` already makes this edge").fix(
            true,
            "Delete the edge",
            document.delete(edge.spans.body.whole),
        );
    }
}

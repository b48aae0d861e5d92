use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX009",
    name: "cycle-through-fork",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A cycle through a `parallel` has no `loop` edge",
    explanation: "The cycle is closed by an edge that a `parallel` or `fan_in` implies, which \
        DIP005 does not follow. A run goes round it until `max_restarts` stops it.",
    remedy: "Add `loop` to the edge that goes back.",
    bad: "
parallel Split -> Lint, Test
fan_in Join <- Lint, Test

edges
  Plan -> Split
  Join -> Done  when ctx.outcome = success
  Join -> Plan",
    good: "
parallel Split -> Lint, Test
fan_in Join <- Lint, Test

edges
  Plan -> Split
  Join -> Done  when ctx.outcome = success
  Join -> Plan  loop",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for &link in &document.topology.back_links {
        let edit = document.edge(link).map(|edge| document.set_flag(edge, Key::Restart, "loop"));
        findings
            .at(
                document.link_range(link),
                "this closes a cycle through a `parallel`, and no edge of it is marked `loop`",
            )
            .offer("Add `loop`", edit);
    }
}

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DPX017",
    name: "shadowed-edge",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "An earlier edge always wins over this one",
    explanation: "A run takes the first edge whose guard holds, and whenever this guard holds, \
        an earlier one does too.",
    remedy: "Put the narrower guard first.",
    bad: r#"
edges
  Test -> Done  when ctx.last_response contains pass
  Test -> Fix  when ctx.last_response contains "not passed"
  Fix -> Done"#,
    good: r#"
edges
  Test -> Fix  when ctx.last_response contains "not passed"
  Test -> Done  when ctx.last_response contains pass
  Fix -> Done"#,
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    // A person can still pick such an edge.
    for (_, trial) in document.trials().filter(|(node, _)| node.kind != NodeKind::Human) {
        let pairs = trial
            .shadowed
            .iter()
            .filter_map(|&(edge, by)| document.edge(edge).zip(document.edge(by)));
        for (edge, earlier) in pairs.filter(|(edge, earlier)| edge.to != earlier.to) {
            findings
                .at(edge.ends(), "this edge is never taken, because an earlier guard holds whenever its own does")
                .related(earlier.ends(), "this one wins")
                .help(RULE.remedy);
        }
    }
}

use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP149",
    name: "ambiguous-edges",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A node has several unguarded edges",
    explanation: "Only one is ever taken: the heaviest, and among equals the one whose target \
        comes first by name. `human` and `parallel` nodes are exempt.",
    remedy: "Guard all but one, or use a `parallel` to run them all.",
    bad: "
edges
  Build -> Review
  Build -> Done
  Review -> Done",
    good: "
edges
  Build -> Review  on fail
  Build -> Done
  Review -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in
        document.nodes().filter(|node| !matches!(node.kind, NodeKind::Parallel | NodeKind::Human))
    {
        let mut plain =
            document.links_from(node).filter(|(_, link)| !link.is_guarded && !link.is_loop);
        if let (Some((first, _)), Some((second, _))) = (plain.next(), plain.next()) {
            findings
                .at(
                    node.name(),
                    format!(
                        "{} has several unguarded edges, and only one is ever taken",
                        quoted(&node.id)
                    ),
                )
                .related(document.link_range(first), "one")
                .related(document.link_range(second), "another")
                .help(RULE.remedy);
        }
    }
}

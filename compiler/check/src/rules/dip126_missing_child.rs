use super::prelude::*;

pub static RULE: Rule = Rule {
    code: "DIP126",
    name: "missing-child",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "A `subgraph` names a file that is not there",
    explanation: "Nothing is at the path, taken from this file's directory. A run also tries it \
        with `.dip` added and from the current directory, and refuses to start if it finds \
        nothing.",
    remedy: "Write the whole path, relative to this file.",
    bad: "
subgraph Review
  ref: reveiw.dip",
    good: "
subgraph Review
  ref: review.dip

# file: review.dip
agent Read
  prompt: Review the change.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for node in document.nodes_of(NodeKind::Subgraph) {
        if let Some(reference) = node.reference().filter(|reference| !document.has_path(reference))
        {
            let range = node.reference_range();
            let finding =
                findings.at(range, format!("there is no {} beside this file", quoted(reference)));
            let whole = format!("{reference}.dip");
            if document.has_path(&whole) {
                finding.fix(
                    true,
                    "Add `.dip`",
                    [Edit::replace(range, dip_syntax::value::word(&whole))],
                );
            }
        }
    }
}

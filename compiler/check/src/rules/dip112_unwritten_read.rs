use super::prelude::*;
use super::support::keys::{scoped, writers};

pub static RULE: Rule = Rule {
    code: "DIP112",
    name: "unwritten-read",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A key is in `reads` and in no earlier `writes`",
    explanation: "Neither the node nor any before it declares the key in `writes`. Keys that a \
        run fills by itself, and those that come round a loop, are reported too.",
    remedy: "Declare the key where it is written, or correct its name.",
    bad: "
agent Build
  reads: plan
  prompt: Carry out the plan.",
    good: "
agent Plan
  writes: plan
  prompt: Write a plan.

agent Build
  reads: plan
  prompt: Carry out the plan.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    if document.shape.start.is_none() {
        return;
    }
    let writers = writers(document.nodes());
    let declared = |key: &str| writers.get(key).map_or(&[][..], Vec::as_slice);
    let reads: Vec<_> = document
        .nodes()
        .flat_map(|node| node.keys(Key::Reads).map(move |it| (node.index, it)))
        .collect();
    let answers = document.is_written_before(
        false,
        reads.iter().map(|&(node, (key, _))| (key, node)),
        |key| {
            let owner = scoped(key.strip_prefix("ctx.").unwrap_or(key))
                .and_then(|(id, _)| document.shape.find(id));
            declared(key).iter().copied().chain(owner).collect()
        },
    );
    for (&(node, (key, range)), is_written) in reads.iter().zip(answers) {
        if !is_written && declared(key).binary_search(&node).is_err() {
            // What a node writes itself is not what it meant to read.
            let others = document.nodes().filter(|other| other.index != node);
            let others = others.flat_map(|other| other.keys(Key::Writes)).map(|(key, _)| key);
            let finding =
                findings.at(range, format!("no earlier node lists {} in `writes`", quoted(key)));
            if declared(key).is_empty() {
                finding.nearest(key, others);
            }
        }
    }
}

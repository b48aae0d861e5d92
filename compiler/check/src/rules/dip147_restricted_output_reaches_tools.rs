use dip_policy::backend::removes_tools;

use super::dip139_unknown_tool_access::says_none;
use super::prelude::*;
use super::support::keys::writers;

pub static RULE: Rule = Rule {
    code: "DIP147",
    name: "restricted-output-reaches-tools",
    severity: Severity::Hint,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A restricted agent's output is read by one with tools",
    explanation: "Tools are usually taken from an agent because it reads untrusted text. \
        Instructions in that text can pass through the keys that it writes to a later agent that \
        can act on them.",
    remedy: "Restrict the reader too, or check the value in between.",
    bad: "
agent Read
  tool_access: none
  writes: summary
  prompt: Summarise the report.

agent Act
  reads: summary
  prompt: Act on ${ctx.summary}",
    good: "
agent Read
  tool_access: none
  writes: summary
  prompt: Summarise the report.

agent Act
  tool_access: none
  reads: summary
  prompt: Draft a reply to ${ctx.summary}",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    if document.shape.start.is_none() {
        return;
    }
    let writers = writers(document.nodes().filter(|node| says_none(&node.fields)));
    let readers = document
        .nodes_of(NodeKind::Agent)
        .filter(|it| !removes_tools(it.fields.text(Key::ToolAccess)));
    let reads =
        readers.flat_map(|node| node.keys(Key::Reads).map(move |(key, range)| (node, key, range)));
    let reads: Vec<_> = reads.filter(|(_, key, _)| writers.contains_key(key)).collect();
    let asked = reads.iter().map(|&(node, key, _)| (key, node.index));
    let answers = document.is_written_before(false, asked, |key| writers[key].clone());
    for ((reader, key, range), _) in reads.iter().zip(answers).filter(|(_, is_before)| **is_before)
    {
        findings
            .at(
                *range,
                format!(
                    "{} has tools, and reads {} from an agent that was denied them",
                    quoted(&reader.id),
                    quoted(key)
                ),
            )
            .help("Instructions in untrusted text can travel in this key.");
    }
}

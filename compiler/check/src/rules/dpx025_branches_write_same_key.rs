use dip_ir::NodeId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::prelude::*;
use super::support::keys::writers;

pub static RULE: Rule = Rule {
    code: "DPX025",
    name: "branches-write-same-key",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::File,
    summary: "Two branches of a `parallel` write the same key",
    explanation: "The `fan_in` merges the branches in declared order, so the later one's value \
        replaces the earlier one's. It is reported where some node goes on to use the plain \
        key.",
    remedy: "Give each branch a key of its own, or read them as `ctx.node.<id>.<key>`.",
    bad: "
parallel Split -> Lint, Test
fan_in Join <- Lint, Test

agent Lint
  writes: report
  prompt: Lint it.

agent Test
  writes: report
  prompt: Test it.

agent Sum
  prompt: Sum up ${ctx.report}

edges
  Plan -> Split
  Join -> Sum
  Sum -> Done",
    good: "
parallel Split -> Lint, Test
fan_in Join <- Lint, Test

agent Lint
  writes: lint
  prompt: Lint it.

agent Test
  writes: test
  prompt: Test it.

agent Sum
  prompt: Sum up ${ctx.lint} and ${ctx.test}

edges
  Plan -> Split
  Join -> Sum
  Sum -> Done",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    let mut shared = writers(document.nodes().filter(|node| node.writes_count()));
    shared.retain(|_, nodes| nodes.len() > 1);
    let has_forks = document.nodes_of(NodeKind::Parallel).next().is_some();
    if !has_forks || shared.is_empty() {
        return;
    }
    let graph = &document.routes().graph;

    // A use inside a branch sees that branch's own value.
    let declared =
        document.nodes().flat_map(|node| node.keys(Key::Reads).map(move |(key, _)| (node, key)));
    let texts = document.outside_commands().map(|it| (it.node, it.name));
    let guards = document.nodes().flat_map(|node| {
        document
            .edges_from(node)
            .flat_map(|edge| edge.tests())
            .map(move |it| (node, it.comparison.variable.as_str()))
    });
    let uses = declared
        .chain(texts)
        .chain(guards)
        .filter(|(node, _)| graph.branches_through(node.ir_id()).is_empty());
    let used: FxHashSet<_> =
        uses.map(|(_, name)| name.strip_prefix("ctx.").unwrap_or(name)).collect();

    let mut first = FxHashMap::<(NodeId, &str), _>::default();
    for node in document.nodes().filter(|node| node.writes_count()) {
        for (key, range) in
            node.keys(Key::Writes).filter(|(key, _)| shared.contains_key(key) && used.contains(key))
        {
            for &(fork, branch) in graph.branches_through(node.ir_id()) {
                let (other, other_branch, other_range) =
                    *first.entry((fork, key)).or_insert((node, branch, range));
                if other_branch != branch && other.index != node.index {
                    findings
                        .at(
                            range,
                            format!(
                                "{} and {} run side by side, and both write {}",
                                quoted(&other.id),
                                quoted(&node.id),
                                quoted(key)
                            ),
                        )
                        .related(other_range, "also written here")
                        .help("After the `fan_in`, only the later branch's value is left.");
                }
            }
        }
    }
}

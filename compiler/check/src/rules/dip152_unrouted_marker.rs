use dip_syntax::one_of;
use rustc_hash::FxHashSet;

use super::prelude::*;
use crate::NodeView;

pub static RULE: Rule = Rule {
    code: "DIP152",
    name: "unrouted-marker",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Graph,
    summary: "A tool can print a marker that no edge routes",
    explanation: "`marker_grep` lists its markers, one of them has no edge, and there is no \
        unguarded edge or `else`. A run that gets that marker halts.",
    remedy: "Add an edge for each marker, or an `else`.",
    bad: r#"
tool Test
  marker_grep: "^(green|red)$"
  command: echo green

edges
  Test -> Done  on green"#,
    good: r#"
tool Test
  marker_grep: "^(green|red)$"
  command: echo green

edges
  Test -> Done  on green
  Test -> Report  on red
  Report -> Done"#,
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for tool in document.nodes_of(NodeKind::Tool) {
        if let Some(markers) = unrouted(document, tool) {
            findings
                .at(
                    tool.spans.body.value(Key::MarkerGrep),
                    format!("no edge from {} routes {}", quoted(&tool.id), one_of(markers)),
                )
                .help("A run that gets such a marker halts.");
        }
    }
}

pub fn unrouted<'db>(document: &Document<'db>, tool: NodeView<'db>) -> Option<Vec<&'db str>> {
    let mut markers = listed(tool.node.fields.some(Key::MarkerGrep)?)?;
    let has_else = document.has_links(tool) && document.shape.otherwise.is_some();
    if document.is_exit(tool) || has_else || document.has_unguarded_link(tool) {
        return None;
    }
    let routes = document
        .edges_from(tool)
        .map(|edge| edge.equality().filter(|it| it.0 == "ctx.tool_marker"));
    let routed: FxHashSet<_> = routes.map(|route| Some(route?.1)).collect::<Option<_>>()?;
    markers.retain(|marker| !routed.contains(marker));
    (!markers.is_empty()).then_some(markers)
}

/// The markers of `^(a|b)$` or of a plain word.
fn listed(pattern: &str) -> Option<Vec<&str>> {
    let pattern = pattern.strip_prefix('^').unwrap_or(pattern);
    let pattern = pattern.strip_suffix('$').unwrap_or(pattern);
    let group = pattern.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let markers = group.map_or(vec![pattern], |group| group.split('|').collect());
    let is_plain =
        |marker: &&str| !marker.is_empty() && !marker.contains(|c| r".*+?[]{}()|\^$".contains(c));
    markers.iter().all(is_plain).then_some(markers)
}

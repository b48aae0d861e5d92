//! Where a failure goes, and how often.

use dip_syntax::NodeKind;
use dip_syntax::value::parse_bool;

use super::{FAILED, Pipeline};
use crate::dot::syntax::{Attribute, Graph};

/// The graph's `retry_target` serves each goal gate that names no target of its own.
pub fn share_retry_target(graph: &mut Graph) {
    let [first, second] =
        ["retry_target", "fallback_retry_target"].map(|it| graph.attributes.take(it));
    let Some(Attribute { value, range, .. }) = first.or(second) else { return };
    for attributes in graph.nodes.iter_mut().map(|node| &mut node.attributes) {
        let is_gate =
            attributes.has("goal_gate") && parse_bool(attributes.text("goal_gate")) != Some(false);
        if is_gate && !attributes.has("fallback_target") && !attributes.has("fallback_retry_target")
        {
            attributes.fill("retry_target", &value, range);
        }
    }
}

/// A failure that no guard awaits goes to the node's `retry_target`. In Dippin only a retry would.
pub fn route(pipeline: &mut Pipeline) {
    for (node, edges) in pipeline.leaving().into_iter().enumerate() {
        let attributes = &pipeline.graph.nodes[node].attributes;
        let Some(target) = attributes.get("retry_target") else { continue };
        let is_routed = |&edge: &usize| {
            let edge = &pipeline.graph.edges[edge];
            !edge.guard().is_empty() || pipeline.is(edge.to, NodeKind::Conditional)
        };
        if (pipeline.is_prompted(node) || pipeline.is(node, NodeKind::Tool))
            && !edges.is_empty()
            && !edges.iter().any(is_routed)
            && !attributes.has("fallback_target")
            && let Some(to) = pipeline.find(&target.value)
            // That edge would end a failed run as a success.
            && Some(to) != pipeline.exit
        {
            pipeline.add_edge(node, to, FAILED, target.range);
        }
    }
}

/// Dippin has one limit for all loops, which takes the highest of the family's limits on visits.
pub fn bound_loops(pipeline: &mut Pipeline) {
    let Pipeline { graph, notes, .. } = pipeline;
    let count = |it: &Attribute| it.value.parse::<u32>().ok();
    let mut limits = Vec::new();
    let own = graph.nodes.iter_mut().map(|node| (&mut node.attributes, "max_visits"));
    for (attributes, name) in own.chain([(&mut graph.attributes, "max_node_visits")]) {
        if let Some(visits) = attributes.get(name).and_then(count) {
            limits
                .extend(attributes.take(name).filter(|_| visits > 0).map(|it| (visits, it.range)));
        }
    }
    let Some(&(most, range)) = limits.iter().max_by_key(|(visits, _)| *visits) else { return };
    graph.attributes.fill("max_restarts", &(most - 1).max(1).to_string(), range);
    let restarts = graph.attributes.text("max_restarts");
    for (_, range) in limits.into_iter().filter(|(visits, _)| (visits - 1).to_string() != restarts)
    {
        notes.remark(range, format!("all loops share one limit, which allows {restarts} restarts"));
    }
}

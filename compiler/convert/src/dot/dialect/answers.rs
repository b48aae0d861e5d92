//! A gate's answers.

use dip_syntax::NodeKind;
use rustc_hash::FxHashSet;

use super::Pipeline;

pub fn separate(pipeline: &mut Pipeline) {
    for (gate, edges) in pipeline.leaving().into_iter().enumerate() {
        if pipeline.is(gate, NodeKind::Human) {
            name_default(pipeline, gate, &edges);
            take_free_text(pipeline, gate, &edges);
            part(pipeline, gate, edges);
        }
    }
}

/// The family may name the default by its target.
fn name_default(pipeline: &mut Pipeline, gate: usize, edges: &[usize]) {
    let graph = &mut pipeline.graph;
    let Some(default) = graph.nodes[gate].attributes.get("human.default_choice") else { return };
    let edges = || edges.iter().map(|&edge| &graph.edges[edge]);
    if edges().all(|edge| !edge.label().eq_ignore_ascii_case(&default.value))
        && let Some(edge) = edges().find(|edge| graph.nodes[edge.to].id == default.value)
        && !edge.label().is_empty()
    {
        let (label, range) = (edge.label().to_owned(), default.range);
        graph.nodes[gate].attributes.set("human.default_choice", label, range);
    }
}

/// `freeform=true` marks the edge for an answer that is none of the others.
fn take_free_text(pipeline: &mut Pipeline, gate: usize, edges: &[usize]) {
    let graph = &mut pipeline.graph;
    let heaviest = edges.iter().map(|&edge| graph.edges[edge].weight()).max().unwrap_or(0);
    for &edge in edges {
        let attributes = &mut graph.edges[edge].attributes;
        if let Some(mark) = attributes.take("freeform").filter(|it| it.value == "true") {
            attributes.set("weight", heaviest.saturating_add(1).to_string(), mark.range);
            graph.nodes[gate].attributes.fill("mode", "freeform", mark.range);
        }
    }
}

/// Dippin allows one edge between two nodes, so each further answer goes through a conditional.
fn part(pipeline: &mut Pipeline, gate: usize, mut edges: Vec<usize>) {
    // These fail the run only if they lead straight to the exit.
    let gives_up =
        |label: &str| ["abandon", "reject"].iter().any(|it| label.eq_ignore_ascii_case(it));
    edges.sort_by_key(|&edge| !gives_up(pipeline.graph.edges[edge].label()));
    let mut taken = FxHashSet::default();
    for index in edges {
        let edge = &pipeline.graph.edges[index];
        let (to, range) = (edge.to, edge.range);
        if !taken.insert((to, edge.guard().to_owned())) {
            let words = edge
                .label()
                .split(|c: char| !c.is_ascii_alphanumeric())
                .filter(|it| !it.is_empty());
            let name: Vec<_> = [&*pipeline.graph.nodes[gate].id].into_iter().chain(words).collect();
            let name = name.join("_");
            let step = pipeline.add_node(&name, "diamond", range);
            pipeline.graph.edges[index].to = step;
            pipeline.add_edge(step, to, "", range);
        }
    }
}

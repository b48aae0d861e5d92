//! Where a node's prompt comes from.

use dip_syntax::{NodeKind, quoted};

use super::Pipeline;
use crate::dot::Include;

pub fn complete(pipeline: &mut Pipeline, include: Include) {
    let leaving = pipeline.leaving();
    for node in pipeline.nodes() {
        read_file(pipeline, node, include);
        let is_end = [pipeline.start, pipeline.exit].contains(&Some(node));
        if pipeline.is(node, NodeKind::Agent) && !pipeline.is_prompted(node) && !is_end {
            use_label(pipeline, node);
        } else if pipeline.is(node, NodeKind::FanIn) {
            ask_after_join(pipeline, node, &leaving[node]);
        }
    }
}

/// `prompt="@FILE"`. It is inlined, since its placeholders need translating too.
fn read_file(pipeline: &mut Pipeline, node: usize, include: Include) {
    let attributes = &mut pipeline.graph.nodes[node].attributes;
    let Some(prompt) = attributes.get("prompt") else { return };
    let path = prompt.value.strip_prefix('@').filter(|it| !it.contains(char::is_whitespace));
    let (Some(path), range) = (path, prompt.range) else { return };
    match include(path) {
        Ok(text) => attributes.set("prompt", text.replace("\r\n", "\n"), range),
        Err(why) => pipeline.notes.lose(range, format!("the prompt's file {} {why}", quoted(path))),
    }
}

fn use_label(pipeline: &mut Pipeline, node: usize) {
    let name = pipeline.name(node);
    let node = &mut pipeline.graph.nodes[node];
    let label = node.attributes.get("label").filter(|it| !matches!(it.value.trim(), "" | "\\N"));
    let (prompt, range) = label.map_or((&node.id, node.range), |it| (&it.value, it.range));
    if label.is_none() {
        pipeline
            .notes
            .remark(range, format!("{name} has no prompt or label, so its id is its prompt"));
    }
    node.attributes.set("prompt", prompt.clone(), range);
}

/// A join with a prompt is a join, and then an agent that weighs the branches.
fn ask_after_join(pipeline: &mut Pipeline, join: usize, edges: &[usize]) {
    let node = &mut pipeline.graph.nodes[join];
    if !node.attributes.has("prompt") {
        return;
    }
    let (name, range) = (format!("{}_prompt", node.id), node.range);
    let is_of_a_join = |name: &str| matches!(name, "shape" | "type" | "sources" | "merge");
    let moved: Vec<_> = node.attributes.0.extract_if(.., |it| !is_of_a_join(&it.name)).collect();
    let agent = pipeline.add_node(&name, "box", range);
    pipeline.graph.nodes[agent].attributes.0.extend(moved);
    edges.iter().for_each(|&edge| pipeline.graph.edges[edge].from = agent);
    pipeline.add_edge(join, agent, "", range);
}

impl Pipeline<'_> {
    /// Adds a paragraph to an agent's prompt.
    pub(super) fn tell(&mut self, agent: usize, paragraph: &str) {
        let node = &mut self.graph.nodes[agent];
        // A node cannot have both a prompt and a file for it.
        node.attributes.rename("prompt_file", "prompt_include");
        let range = node.attributes.get("prompt").map_or(node.range, |it| it.range);
        let prompt = format!("{}\n\n{paragraph}", node.attributes.text("prompt").trim_end());
        node.attributes.set("prompt", prompt, range);
    }
}

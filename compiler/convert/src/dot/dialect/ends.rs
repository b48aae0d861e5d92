//! The start, the one exit, and the goals that are checked on the way to it.

use dip_syntax::value::parse_bool;
use dip_syntax::{TextRange, quoted};

use super::{Pipeline, all_of};
use crate::dot::{EXIT_SHAPE, START_SHAPE, condition};

pub fn find(pipeline: &mut Pipeline) {
    pipeline.start = marked(pipeline, "start", START_SHAPE, &["start"]).first().copied();
    let exits = marked(pipeline, "exit", EXIT_SHAPE, &["exit", "end"]);
    pipeline.exit =
        if exits.len() > 1 { Some(merge(pipeline, &exits)) } else { exits.first().copied() };
    for (name, end) in [("start", pipeline.start), ("exit", pipeline.exit)] {
        if let Some(node) = end.map(|end| &pipeline.graph.nodes[end]) {
            pipeline.graph.attributes.fill(name, &node.id, node.range);
        }
    }
}

/// By the graph's own attribute, else by shape or type, else by id.
fn marked(pipeline: &Pipeline, name: &str, shape: &str, ids: &[&str]) -> Vec<usize> {
    let (graph, nodes) = (&pipeline.graph.attributes, &pipeline.graph.nodes);
    if graph.has(name) {
        return pipeline.find(graph.text(name)).into_iter().collect();
    }
    let is_marked = |&node: &usize| {
        let attributes = &nodes[node].attributes;
        attributes.text("shape") == shape || attributes.text("type") == name
    };
    let is_named = |&node: &usize| ids.iter().any(|id| nodes[node].id.eq_ignore_ascii_case(id));
    let marked: Vec<_> = pipeline.nodes().filter(is_marked).collect();
    if marked.is_empty() { pipeline.nodes().filter(is_named).collect() } else { marked }
}

/// Each becomes a step on the way to a new one.
fn merge(pipeline: &mut Pipeline, exits: &[usize]) -> usize {
    let merged = pipeline.add_node("Exit", EXIT_SHAPE, pipeline.graph.nodes[exits[0]].range);
    for &exit in exits {
        let shape = if pipeline.is_prompted(exit) { "box" } else { "diamond" };
        let node = &mut pipeline.graph.nodes[exit];
        let range = node.range;
        node.attributes.set("shape", shape, range);
        pipeline.add_edge(exit, merged, "", range);
    }
    merged
}

/// A goal that no agent's verdict settles.
struct Goal {
    met: String,
    /// Empty for "in every other case".
    unmet: String,
    retry_target: Option<usize>,
    range: TextRange,
}

/// In Dippin only an agent is a goal gate. In DOT any node is, and the gate may be a text.
pub fn check_goals(pipeline: &mut Pipeline) {
    let Some(exit) = pipeline.exit else { return };
    let mut goals = Vec::new();
    for node in pipeline.nodes() {
        let attributes = &pipeline.graph.nodes[node].attributes;
        let Some(gate) = attributes.get("goal_gate").cloned() else { continue };
        let (text, range) = (gate.value.trim(), gate.range);
        let test = text.contains('=').then(|| condition::to_dippin(text).ok()).flatten();
        let is_prose = test.is_none() && text.contains(char::is_whitespace);
        if test.is_none() && !is_prose && parse_bool(text) != Some(true) {
            continue;
        }
        if pipeline.is_prompted(node) && node != exit {
            pipeline.graph.nodes[node].attributes.set("goal_gate", "true", range);
            if is_prose {
                pipeline.tell(node, &format!("You have succeeded only if this holds: {text}"));
            }
            continue;
        }
        pipeline.graph.nodes[node].attributes.take("goal_gate");
        let retry_target = retry_target(pipeline, node);
        if is_prose {
            add_judge(pipeline, exit, text, retry_target, range);
        } else if node != exit {
            let outcome = format!("ctx.node.{}.outcome", pipeline.graph.nodes[node].id);
            let [met, unmet] = ["!=", "="].map(|is| format!("{outcome} {is} fail"));
            goals.push(Goal { met, unmet, retry_target, range });
        } else if let Some(met) = test {
            goals.push(Goal { met, unmet: String::new(), retry_target, range });
        }
    }
    let Some(first) = goals.first() else { return };
    let check = before_exit(pipeline, exit, "Goals", "diamond", first.range);
    pipeline.add_edge(check, exit, &all_of(goals.iter().map(|it| &*it.met)), first.range);
    // With no target, no edge matches, and so the run fails.
    for Goal { unmet, retry_target, range, .. } in goals {
        retry_target.into_iter().for_each(|to| pipeline.add_edge(check, to, &unmet, range));
    }
}

fn retry_target(pipeline: &mut Pipeline, node: usize) -> Option<usize> {
    let attributes = &pipeline.graph.nodes[node].attributes;
    let names = ["retry_target", "fallback_retry_target"];
    let written = names.iter().find_map(|name| attributes.get(name))?;
    let found = pipeline.find(&written.value);
    if found.is_none() {
        pipeline.notes.lose(written.range, format!("no node is named {}", quoted(&written.value)));
    }
    // To send an unmet goal to the exit is to give up.
    found.filter(|&target| Some(target) != pipeline.exit)
}

fn add_judge(
    pipeline: &mut Pipeline,
    exit: usize,
    goal: &str,
    target: Option<usize>,
    at: TextRange,
) {
    let judge = before_exit(pipeline, exit, "Judge", "box", at);
    let target = target.map_or(String::new(), |it| pipeline.graph.nodes[it].id.clone());
    let prompt = format!("Check whether this holds. Change nothing.\n\n{goal}");
    for (name, value) in [("prompt", &*prompt), ("goal_gate", "true"), ("retry_target", &*target)] {
        pipeline.graph.nodes[judge].attributes.set(name, value, at);
    }
    pipeline.add_edge(judge, exit, "", at);
}

/// A new node, which takes over the edges to the exit.
fn before_exit(
    pipeline: &mut Pipeline,
    exit: usize,
    name: &str,
    shape: &str,
    at: TextRange,
) -> usize {
    let node = pipeline.add_node(name, shape, at);
    pipeline.graph.edges.iter_mut().filter(|edge| edge.to == exit).for_each(|edge| edge.to = node);
    node
}

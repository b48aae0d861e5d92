//! The start, the one exit, and the goals that are checked on the way to it.

use dip_syntax::value::parse_bool;
use dip_syntax::{TextRange, quoted};

use super::{FAILED, Pipeline, all_of, names};
use crate::dot::{EXIT_SHAPE, START_SHAPE};

const EXIT_IDS: &[&str] = &["exit", "end"];

pub fn find(pipeline: &mut Pipeline) {
    pipeline.start = marked(pipeline, "start", START_SHAPE, &["start"]).first().copied();
    let exits = marked(pipeline, "exit", EXIT_SHAPE, EXIT_IDS);
    let arriving = pipeline.arriving();
    let (mut failures, mut exits): (Vec<_>, Vec<_>) =
        exits.into_iter().partition(|&exit| is_for_failure(pipeline, exit, &arriving[exit]));
    // The usual exit may go by its name alone.
    if exits.is_empty() && !pipeline.graph.attributes.has("exit") {
        let leaving = pipeline.leaving();
        exits = named(pipeline, EXIT_IDS);
        exits.retain(|it| leaving[*it].is_empty() && !failures.contains(it));
    }
    // An exit is the one for failure only beside another that is not.
    if exits.is_empty() {
        exits = std::mem::take(&mut failures);
    }
    // A run that comes to a node with no edge halts, and fails.
    failures.into_iter().for_each(|exit| make_a_step(pipeline, exit));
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
    let marked: Vec<_> = pipeline.nodes().filter(is_marked).collect();
    if marked.is_empty() { named(pipeline, ids) } else { marked }
}

fn named(pipeline: &Pipeline, ids: &[&str]) -> Vec<usize> {
    let nodes = &pipeline.graph.nodes;
    let is_named = |&node: &usize| ids.iter().any(|id| nodes[node].id.eq_ignore_ascii_case(id));
    pipeline.nodes().filter(is_named).collect()
}

/// Each becomes a step on the way to a new one.
fn merge(pipeline: &mut Pipeline, exits: &[usize]) -> usize {
    let merged = pipeline.add_node("Exit", EXIT_SHAPE, pipeline.graph.nodes[exits[0]].range);
    for &exit in exits {
        make_a_step(pipeline, exit);
        pipeline.add_edge(exit, merged, "", pipeline.graph.nodes[exit].range);
    }
    merged
}

fn make_a_step(pipeline: &mut Pipeline, exit: usize) {
    let shape = if pipeline.is_prompted(exit) { "box" } else { "diamond" };
    let node = &mut pipeline.graph.nodes[exit];
    node.attributes.set("shape", shape, node.range);
}

/// Its id or label says so; or they say nothing, and only failures lead to it.
fn is_for_failure(pipeline: &Pipeline, exit: usize, arriving: &[usize]) -> bool {
    let node = &pipeline.graph.nodes[exit];
    let words = words(&format!("{} {}", node.id, node.attributes.text("label")));
    let says = |any: &str| any.split(' ').any(|word| words.iter().any(|own| own == word));
    let is_on_failure = |&edge: &usize| {
        let guard = pipeline.graph.edges[edge].guard();
        let is_failure = |test| test == FAILED || test == "ctx.outcome != success";
        !guard.contains(" or ") && !guard.contains("not (") && guard.split(" and ").any(is_failure)
    };
    // "Tests failed, so skipped" is a failure, and "no error" is none.
    if says("success succeeded ok pass passed skip skipped no without") {
        return says("fail failed") && !says("no without");
    }
    says("fail failed failure error abort aborted")
        || !says("done complete completed")
            && !arriving.is_empty()
            && arriving.iter().all(is_on_failure)
}

/// In lower case. `ExitFailed` and `exit_failed` have the same two.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    spaced.split(|c: char| !c.is_alphabetic()).map(str::to_lowercase).collect()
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
        let test = text.contains('=').then(|| names::respell_condition(text)).flatten();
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

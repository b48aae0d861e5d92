//! The other words that the family has for a kind of node, an attribute or an outcome.

use dip_syntax::NodeKind;
use dip_syntax::summary::Selector;
use dip_syntax::value::is_outcome;

use super::Pipeline;
use crate::dot::syntax::{Attributes, Edge, Node};
use crate::dot::{condition, duration, kind_of, stylesheet};

const SYNONYMS: [(&str, &str); 15] = [
    ("llm_prompt", "prompt"),
    ("question", "prompt"),
    ("script", "tool_command"),
    ("cwd", "working_dir"),
    ("max_agent_turns", "max_turns"),
    ("max_tokens", "params.max_output_tokens"),
    ("max_parallel", "params.max_concurrency"),
    ("retry_preset", "retry_policy"),
    ("require_status", "auto_status"),
    ("graph_ref", "ref"),
    ("stack.child_workflow", "subgraph_ref"),
    ("stack.child_dotfile", "subgraph_ref"),
    ("manager.poll_interval", "poll_interval"),
    ("manager.max_cycles", "max_cycles"),
    ("manager.stop_condition", "stop_condition"),
];

/// Each is the family's default, and so says nothing.
const DEFAULTS: [(&str, &str); 7] = [
    ("language", "shell"),
    ("selection", "deterministic"),
    ("join_policy", "wait_all"),
    ("backend", "api"),
    ("goal_gate", "false"),
    ("auto_status", "false"),
    ("allow_partial", "false"),
];

/// What Fabro, whose word `script` is, allows a command.
const SCRIPT_TIMEOUT: &str = "10m";

pub fn respell(pipeline: &mut Pipeline) {
    let graph = &mut pipeline.graph;
    graph.attributes.rename("default_max_retries", "default_max_retry");
    let (child, backend) =
        (graph.attributes.take("stack.child_dotfile"), graph.attributes.take("backend"));
    let styled = styled_classes(&graph.attributes);
    for node in &mut graph.nodes {
        attributes(node);
        if kind_of(&node.attributes) == Ok(NodeKind::ManagerLoop) {
            child.iter().for_each(|it| node.attributes.fill("subgraph_ref", &it.value, it.range));
        }
        kind(node);
        if kind_of(&node.attributes) == Ok(NodeKind::Agent) {
            backend.iter().for_each(|it| node.attributes.fill("backend", &it.value, it.range));
            agent(node);
        }
        classes(node, &styled);
    }
    graph.edges.iter_mut().for_each(guard);
    whole_weights(&mut graph.edges);
}

fn attributes(Node { attributes, .. }: &mut Node) {
    if let Some(range) = attributes.get("script").map(|it| it.range) {
        attributes.fill("timeout", SCRIPT_TIMEOUT, range);
    }
    SYNONYMS.iter().for_each(|(theirs, ours)| attributes.rename(theirs, ours));
    for (name, value) in DEFAULTS {
        if attributes.text(name) == value {
            attributes.take(name);
        }
    }
    for attribute in &mut attributes.0 {
        if let Some(key) = attribute.name.strip_prefix("var.") {
            attribute.name = format!("params.{key}");
        }
    }
    if let Some(policy) = attributes.get("join_policy").filter(|it| it.value == "first_success") {
        let range = policy.range;
        attributes.take("join_policy");
        attributes.fill("params.fan_in_policy", "any", range);
    }
}

/// The shapes that say nothing, or something else, without the attributes that Dippin gives them.
fn kind(Node { attributes, range, .. }: &mut Node) {
    let calls = attributes.has("ref") || attributes.has("subgraph_ref");
    let is_box = matches!(attributes.text("shape"), "" | "box");
    let ty = match (attributes.text("type"), attributes.text("shape")) {
        ("prompt", _) | ("", "tab") if !calls => {
            attributes.fill("tool_access", "none", *range);
            "codergen"
        }
        ("wait", _) | ("", "insulator") => {
            wait(attributes);
            "tool"
        }
        ("", "house") if !calls && !attributes.iter().any(|it| it.name.starts_with("stack.")) => {
            "wait.human"
        }
        ("", _) if is_box && attributes.has("tool_command") && !attributes.has("prompt") => "tool",
        ("agent", _) => "codergen",
        ("command", _) => "tool",
        ("human", _) => "wait.human",
        _ => return,
    };
    attributes.set("type", ty, *range);
}

fn wait(attributes: &mut Attributes) {
    if let Some(nanos) = duration(attributes.text("duration"))
        && let Some(written) = attributes.take("duration")
    {
        let seconds = nanos as f64 / 1e9;
        attributes.set("tool_command", format!("sleep {seconds}"), written.range);
        attributes.set("timeout", format!("{}s", seconds.ceil() + 30.0), written.range);
    }
}

fn agent(Node { attributes, .. }: &mut Node) {
    // These name Claude Code's tools, and no other backend would keep to them.
    if let Some(range) = attributes.get("allowed_tools").map(|it| it.range) {
        attributes.fill("backend", "claude-code", range);
    }
    // Others list files under this name.
    if attributes.text("outputs").split(',').all(|key| is_outcome(key.trim())) {
        attributes.rename("outputs", "writes");
    }
}

fn styled_classes(graph: &Attributes) -> Vec<String> {
    let rules = stylesheet::read(graph.text("model_stylesheet"), <_>::default());
    let class = |selector| if let Selector::Class(name) = selector { Some(name) } else { None };
    rules.into_iter().flatten().filter_map(|rule| class(rule.selector)).collect()
}

/// A group's label is a class of its nodes, and spaces part classes as commas do.
fn classes(node: &mut Node, styled: &[String]) {
    let class_of = |label: &String| {
        let mut class = label.to_lowercase().replace(' ', "-");
        class.retain(|c| c.is_ascii_alphanumeric() || c == '-');
        Some(class).filter(|class| styled.contains(class))
    };
    let written = node.attributes.text("class").split([',', ' ']).filter(|it| !it.is_empty());
    let all: Vec<_> =
        written.map(str::to_owned).chain(node.groups.iter().filter_map(class_of)).collect();
    node.attributes.set("class", all.join(","), node.range);
}

fn guard(edge: &mut Edge) {
    // Graphviz shows only labels, so some tools repeat the condition there.
    if edge.label() == edge.guard() {
        edge.attributes.take("label");
    }
    if let Some(guard) = respell_condition(edge.guard()) {
        edge.set_guard(guard);
    }
}

/// With Dippin's words for outcomes. `None` if it is no condition.
pub fn respell_condition(text: &str) -> Option<String> {
    let respelt = condition::rewrite(text, |variable, value| {
        if variable == "ctx.outcome" {
            let word = match value.to_lowercase().as_str() {
                "success" | "succeeded" => "success",
                "fail" | "failed" | "failure" => "fail",
                _ => return,
            };
            *value = word.to_owned();
        }
    });
    respelt.ok()
}

/// Only their order matters, so if any has a fraction, all are counted in thousandths.
fn whole_weights(edges: &mut [Edge]) {
    if !edges.iter().any(|edge| edge.attributes.text("weight").contains('.')) {
        return;
    }
    let attributes = edges.iter_mut().flat_map(|edge| &mut edge.attributes.0);
    for weight in attributes.filter(|it| it.name == "weight") {
        if let Ok(number) = weight.value.parse::<f64>() {
            weight.value = format!("{:.0}", number * 1000.0);
        }
    }
}

//! The family's names for context keys and inputs, in guards and in placeholders.

use std::collections::BTreeMap;

use dip_ir::keys::{PREFERRED_LABEL, TOOL_STDERR, TOOL_STDOUT};
use dip_ir::{Namespace, Part, Template};
use dip_syntax::value::is_outcome;
use dip_syntax::{NodeKind, TextRange, quoted};
use rustc_hash::FxHashMap;

use super::Pipeline;
use crate::dot::syntax::{Attribute, Attributes};
use crate::dot::variables::ShellVariables;
use crate::dot::{GOAL_INPUT, condition};

/// How the keys begin that only other runners set.
const FOREIGN: [&str; 7] = [
    "internal.",
    "human.",
    "parallel.fan_in.",
    "last_stage",
    "current_node",
    "failure_reason",
    "failure_signature",
];
const RESTART_COUNT: &str = "ctx.internal.loop_restart_count";

pub fn translate(pipeline: &mut Pipeline) {
    let restarted = mark_restart(pipeline);
    let mut names = Names::of(pipeline);
    let Pipeline { graph, notes, .. } = pipeline;
    if let Some(goal) = graph.attributes.get("goal").cloned() {
        let text = names.fill(&goal).unwrap_or_else(|_| goal.value.clone());
        names.goal_parts = parts(&text);
        // A goal is no template, so each of its uses takes its placeholders.
        names.goal = (text != goal.value).then_some(text);
    }
    let attributes = graph.nodes.iter_mut().flat_map(|node| &mut node.attributes.0);
    for attribute in attributes.filter(|it| is_template(&it.name)) {
        match names.fill(attribute) {
            Ok(text) => attribute.value = text,
            Err(why) => notes.lose(attribute.range, why),
        }
    }
    for edge in &mut graph.edges {
        let range = edge.attributes.get("condition").map_or(edge.range, |it| it.range);
        let guard = condition::rewrite(edge.guard(), |variable, value| {
            if let Some(key) =
                restarted.as_ref().filter(|_| variable == RESTART_COUNT && value == "0")
            {
                (*variable, *value) = (key.clone(), String::new());
            } else if let Some(key) = variable.strip_prefix("ctx.") {
                match names.key(key) {
                    Ok(ours) => *variable = ours.unwrap_or_else(|| variable.clone()),
                    Err(why) => notes.lose(range, why),
                }
            }
        });
        guard.into_iter().for_each(|guard| edge.set_guard(guard));
    }
    if let Some(range) = names.goal_used_as_data {
        let texts = names.goal_parts.into_iter().filter_map(|part| {
            Some((part.variable.strip_prefix("inputs.")?.to_owned(), part.text?))
        });
        names.inputs.extend(texts.map(|(input, text)| (input, (Some(text), range))));
    }
    for (name, (default, range)) in names.inputs {
        graph.attributes.set(&format!("inputs.{name}"), "text", range);
        let (field, value) = default.map_or(("required", "true".into()), |it| ("default", it));
        graph.attributes.set(&format!("inputs.{name}:{field}"), value, range);
    }
}

fn is_template(attribute: &str) -> bool {
    matches!(attribute, "prompt" | "tool_command") || attribute.starts_with("params.")
}

/// If guards ask whether the one `loop_restart` edge was taken, gives a key that is empty until then.
fn mark_restart(pipeline: &mut Pipeline) -> Option<String> {
    let edges = &pipeline.graph.edges;
    edges.iter().find(|edge| edge.guard().contains(RESTART_COUNT))?;
    let restarts =
        (0..edges.len()).filter(|&it| edges[it].attributes.text("loop_restart") == "true");
    let [edge] = restarts.collect::<Vec<_>>()[..] else { return None };
    let (to, range) = (edges[edge].to, edges[edge].range);
    let mark = pipeline.add_node("Restart", "diamond", range);
    pipeline.graph.edges[edge].to = mark;
    pipeline.add_edge(mark, to, "", range);
    Some(format!("ctx.node.{}.outcome", pipeline.graph.nodes[mark].id))
}

struct Names {
    /// The goal, if it has placeholders.
    goal: Option<String>,
    goal_parts: Vec<GoalPart>,
    /// Where a command first needs the goal.
    goal_used_as_data: Option<TextRange>,
    /// Each with its default.
    inputs: BTreeMap<String, (Option<String>, TextRange)>,
    /// The keys that nodes say they write, and where each is found.
    written: FxHashMap<String, String>,
}

/// A stretch of the goal, as a command reads it.
struct GoalPart {
    variable: String,
    /// The default of that input. `None` for a placeholder that the goal has itself.
    text: Option<String>,
}

impl Names {
    fn of(pipeline: &mut Pipeline) -> Self {
        let mut written = FxHashMap::default();
        let gates: Vec<_> =
            pipeline.nodes().filter(|&it| pipeline.is(it, NodeKind::Human)).collect();
        if let [gate] = gates[..] {
            let answer = format!("node.{}.{PREFERRED_LABEL}", pipeline.graph.nodes[gate].id);
            written.insert("human.gate.label".to_owned(), answer);
        }
        for node in &mut pipeline.graph.nodes {
            let reply = node.attributes.take("output_key");
            written.extend(reply.map(|key| (key.value, format!("response.{}", node.id))));
            let keys = node.attributes.text("writes").split(',').map(str::trim);
            written.extend(keys.map(|key| (key.to_owned(), key.to_owned())));
        }
        let inputs = declared(&mut pipeline.graph.attributes);
        Self { goal: None, goal_parts: Vec::new(), goal_used_as_data: None, inputs, written }
    }

    /// Our variable for a context key. `None` for one that is not known to hold anything.
    fn key(&self, key: &str) -> Result<Option<String>, String> {
        let ours = match key.split('.').collect::<Vec<_>>()[..] {
            _ if self.inputs.contains_key(key) => return Ok(Some(format!("inputs.{key}"))),
            _ if let Some(ours) = self.written.get(key) => ours.clone(),
            ["tool" | "command", "output"] => TOOL_STDOUT.to_owned(),
            ["command", "stderr"] => TOOL_STDERR.to_owned(),
            ["tool", node, "output"] => format!("node.{node}.{TOOL_STDOUT}"),
            ["codergen", node, "output"] => format!("response.{node}"),
            ["codergen", node, "verdict"] => format!("node.{node}.outcome"),
            ["response" | "node", ..] => key.to_owned(),
            _ if dip_ir::keys::find(key).is_some() => key.to_owned(),
            _ if FOREIGN.iter().any(|start| key.starts_with(start)) => {
                return Err(format!("a run here never sets {}", quoted(key)));
            }
            _ => return Ok(None),
        };
        Ok(Some(format!("ctx.{ours}")))
    }

    /// The attribute's text with each `$name`, `${name}` and `{{ name }}` that we know in our spelling.
    fn fill(&mut self, attribute: &Attribute) -> Result<String, String> {
        let is_command = attribute.name == "tool_command";
        let text = attribute.value.replace("KILROY_RUN_ID", "TRACKER_RUN_ID");
        let own = if is_command { ShellVariables::of(&text) } else { <_>::default() };
        let (mut out, mut rest) = (String::new(), text.as_str());
        while let Some(at) = rest.find(['$', '{']) {
            out += &rest[..at];
            let (written, name) = placeholder(&rest[at..]);
            let offset = text.len() - rest.len() + at;
            rest = &rest[at + written.len()..];
            let ours = match written.starts_with('$') {
                true if own.owns(name.split('.').next().unwrap_or(name), offset) => None,
                true => self.dollar(name, attribute)?,
                false => self.braces(written, name, attribute)?,
            };
            if is_command && out.trim().is_empty() && ours.is_some() {
                return Err(format!(
                    "{} would be run as a command, and is only data",
                    quoted(written)
                ));
            }
            out += ours.as_deref().unwrap_or(written);
        }
        Ok(out + rest)
    }

    fn dollar(&mut self, name: &str, attribute: &Attribute) -> Result<Option<String>, String> {
        let (is_command, at) = (attribute.name == "tool_command", attribute.range);
        let (first, tail) = name.split_at(name.find('.').unwrap_or(name.len()));
        let variable = match (first, tail.strip_prefix('.')) {
            ("goal", _) => return Ok(Some(self.goal(attribute) + tail)),
            ("graph", Some("goal")) | ("context" | "ctx", Some("graph.goal")) => {
                return Ok(Some(self.goal(attribute)));
            }
            ("context", Some(key)) => self.key(key)?.or_else(|| Some(self.input(key, at))),
            ("codergen" | "tool", Some(_)) => self.key(name)?,
            _ if self.inputs.contains_key(first) => {
                return Ok(Some(format!("${{inputs.{first}}}{tail}")));
            }
            _ if is_command && (name.starts_with("KILROY_") || name.starts_with("FABRO_")) => {
                return Err(format!("a run here never sets {}", quoted(first)));
            }
            _ => None,
        };
        Ok(variable.map(|it| format!("${{{it}}}")))
    }

    /// Braces that name neither the goal nor an input may well be the subject of the prompt.
    fn braces(
        &mut self,
        written: &str,
        inside: &str,
        attribute: &Attribute,
    ) -> Result<Option<String>, String> {
        let at = attribute.range;
        let mut words = inside.split(|c: char| !is_in_a_name(c));
        match inside.strip_prefix("inputs.") {
            _ if inside == "goal" => Ok(Some(self.goal(attribute))),
            Some(name) if is_outcome(name) => Ok(Some(format!("${{{}}}", self.input(name, at)))),
            _ if words
                .any(|word| matches!(word, "goal" | "raw") || word.starts_with("inputs.")) =>
            {
                Err(format!("{} is a template that Dippin cannot fill", quoted(written)))
            }
            _ => Ok(None),
        }
    }

    fn goal(&mut self, attribute: &Attribute) -> String {
        // A child may put its param in a command too.
        let is_for_a_shell =
            attribute.name == "tool_command" || attribute.name.starts_with("params.");
        if is_for_a_shell && !self.goal_parts.is_empty() {
            self.goal_used_as_data.get_or_insert(attribute.range);
            return self.goal_parts.iter().map(|part| format!("${{{}}}", part.variable)).collect();
        }
        self.goal.clone().unwrap_or_else(|| "${graph.goal}".to_owned())
    }

    /// What no node writes must come from the caller.
    fn input(&mut self, name: &str, at: TextRange) -> String {
        let name = name.replace('.', "_");
        self.inputs.entry(name.clone()).or_insert((None, at));
        format!("inputs.{name}")
    }
}

/// An input's default is no template, so the text around the goal's own placeholders takes an input each.
fn parts(goal: &str) -> Vec<GoalPart> {
    let mut parts = Vec::new();
    let mut inputs = 0;
    for part in Template::parse(goal).parts() {
        let text = match part {
            Part::Reference(it) if matches!(it.namespace, Namespace::Inputs | Namespace::Ctx) => {
                let variable = goal[it.range.start + 2..it.range.end - 1].to_owned();
                parts.push(GoalPart { variable, text: None });
                continue;
            }
            Part::Reference(it) => &goal[it.range.clone()],
            Part::Text(text) => text,
        };
        // A default of several lines is trimmed, which would join its words to a placeholder's.
        let space = |is_there| if is_there { " " } else { "" };
        let pieces = match text.contains('\n') {
            true => [
                space(text.starts_with(char::is_whitespace) && !goal.starts_with(text)),
                text.trim(),
                space(text.ends_with(char::is_whitespace) && !goal.ends_with(text)),
            ],
            false => ["", text, ""],
        };
        for piece in pieces.into_iter().filter(|piece| !piece.is_empty()) {
            inputs += 1;
            let suffix = if inputs > 1 { format!("_{inputs}") } else { String::new() };
            let variable = format!("inputs.{GOAL_INPUT}{suffix}");
            parts.push(GoalPart { variable, text: Some(piece.to_owned()) });
        }
    }
    parts
}

/// `vars="name, other=default"`.
fn declared(graph: &mut Attributes) -> BTreeMap<String, (Option<String>, TextRange)> {
    let Some(vars) = graph.take("vars") else { return BTreeMap::new() };
    let input = |item: &str| {
        let (name, default) = item.split_once('=').map_or((item, None), |(a, b)| (a, Some(b)));
        (name.trim().to_owned(), (default.map(|it| it.trim().to_owned()), vars.range))
    };
    vars.value.split(',').filter(|item| !item.trim().is_empty()).map(input).collect()
}

/// The placeholder that `text` begins with, and what it holds; or else one character, and nothing.
fn placeholder(text: &str) -> (&str, &str) {
    // So that a text of unclosed braces is read in one pass.
    const LONGEST: usize = 200;
    let near = &text[..text.floor_char_boundary(LONGEST)];
    // `${{ }}` belongs to GitHub's workflows.
    if near.starts_with("${{") {
        return (&text[..3], "");
    }
    for (opening, closing) in [("${", "}"), ("{{", "}}"), ("{%", "%}")] {
        if let Some((inside, _)) = near.strip_prefix(opening).and_then(|it| it.split_once(closing))
            && (opening != "${" || inside.chars().all(is_in_a_name))
        {
            return (&text[..inside.len() + opening.len() + closing.len()], inside.trim());
        }
    }
    let after = near.strip_prefix('$').unwrap_or_default();
    let name = after.split(|c| !is_in_a_name(c)).next().unwrap_or_default().trim_end_matches('.');
    (&text[..1 + name.len()], name)
}

fn is_in_a_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

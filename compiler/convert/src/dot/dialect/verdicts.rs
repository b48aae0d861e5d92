//! Lets an agent decide the route.
//!
//! In the family, any agent may report an outcome, name an edge and set keys. In Dippin it does so
//! only through `auto_status` and `writes`, so each agent is given those that its guards read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dip_syntax::value::{parse_bool, quote};
use dip_syntax::{NodeKind, one_of};

use super::{FAILED, PASSED, Pipeline, all_of};
use crate::dot::condition;

/// The key in which an agent names an edge. Prompts for Fabro already ask for it.
const CHOICE: &str = "preferred_next_label";
const OUTCOMES: [&str; 6] =
    ["success", "fail", "retry", "partial_success", "partially_succeeded", "skipped"];
/// It tells an outage from other failures, and here no edge routes an outage.
const FAILURE_CLASS: &str = "failure_class";
/// How far back through conditionals a result is traced.
const MOST_CONDITIONALS: usize = 16;

/// What guards read of one agent's result.
#[derive(Default)]
struct Wanted {
    verdict: bool,
    choices: BTreeSet<String>,
    /// Each with the values that guards compare it with.
    keys: BTreeMap<String, BTreeSet<String>>,
}

pub fn ask_for(pipeline: &mut Pipeline) {
    let (leaving, arriving) = (pipeline.leaving(), pipeline.arriving());
    let mut wanted: Vec<Wanted> = pipeline.nodes().map(|_| Wanted::default()).collect();
    for node in pipeline.nodes() {
        let edges = &leaving[node];
        let has_choice =
            edges.len() > 1 || edges.iter().any(|&it| !pipeline.graph.edges[it].guard().is_empty());
        if has_choice
            && !pipeline.is(node, NodeKind::Human)
            && !pipeline.is(node, NodeKind::Parallel)
        {
            let deciders = deciders(pipeline, node, &arriving);
            guard_labels(pipeline, node, edges, &deciders);
            read_guards(pipeline, node, edges, &deciders, &mut wanted);
        }
    }
    for (agent, wanted) in wanted.into_iter().enumerate() {
        if pipeline.is_prompted(agent) {
            instruct(pipeline, agent, wanted);
        }
    }
}

/// The nodes whose result the edges of `node` route.
fn deciders(pipeline: &Pipeline, node: usize, arriving: &[Vec<usize>]) -> Vec<usize> {
    let (mut pending, mut passed, mut found) = (vec![node], Vec::new(), BTreeSet::new());
    while let Some(node) = pending.pop() {
        if !pipeline.is(node, NodeKind::Conditional) {
            found.insert(node);
        } else if passed.len() < MOST_CONDITIONALS && !passed.contains(&node) {
            passed.push(node);
            pending.extend(arriving[node].iter().map(|&edge| pipeline.graph.edges[edge].from));
        }
    }
    found.into_iter().collect()
}

/// Gives guards to edges that only their labels tell apart. The heaviest, or else one with no label, stays the default.
fn guard_labels(pipeline: &mut Pipeline, node: usize, edges: &[usize], deciders: &[usize]) {
    for tie in pipeline.ties(edges) {
        let labels: BTreeSet<_> = tie.iter().map(|&it| pipeline.graph.edges[it].label()).collect();
        let outcomes: BTreeSet<_> = labels.iter().map(|label| outcome_of(label)).collect();
        let is_a_test = pipeline.is(node, NodeKind::Conditional)
            && tie.len() == 2
            && outcomes == [Some(FAILED), Some(PASSED)].into();
        let unnamed = tie.iter().copied().find(|&it| pipeline.graph.edges[it].label().is_empty());
        let default = pipeline.heaviest(&tie).or(unnamed).filter(|_| !is_a_test);
        let is_a_choice = labels.len() == tie.len()
            && (unnamed.is_none() || unnamed == default)
            && deciders.iter().all(|&it| pipeline.is_prompted(it));
        for edge in tie.into_iter().filter(|&it| Some(it) != default && (is_a_test || is_a_choice))
        {
            let edge = &mut pipeline.graph.edges[edge];
            let test = match outcome_of(edge.label()).filter(|_| is_a_test) {
                Some(test) => test.to_owned(),
                None => format!("ctx.{CHOICE} = {}", quote(edge.label())),
            };
            edge.set_guard(all_of([edge.guard(), &test]));
        }
    }
}

fn outcome_of(label: &str) -> Option<&'static str> {
    match label.to_lowercase().as_str() {
        "success" | "pass" | "yes" | "ok" => Some(PASSED),
        "fail" | "no" => Some(FAILED),
        _ => None,
    }
}

fn read_guards(
    pipeline: &mut Pipeline,
    node: usize,
    edges: &[usize],
    deciders: &[usize],
    wanted: &mut [Wanted],
) {
    // An agent with outcomes of its own, such as `needs_plan`, is in truth naming edges.
    let mut has_own_outcomes = false;
    for &edge in edges {
        _ = condition::rewrite(pipeline.graph.edges[edge].guard(), |variable, value| {
            has_own_outcomes |= variable == "ctx.outcome" && !OUTCOMES.contains(&value.as_str());
        });
    }
    let (mut choices, mut wants_verdict) = (BTreeSet::new(), false);
    for &index in edges {
        let (edge, mut reads_reply) = (&pipeline.graph.edges[index], false);
        let guard = condition::rewrite(edge.guard(), |variable, value| {
            let key = variable.strip_prefix("ctx.").unwrap_or_default();
            let is_a_choice = key == "outcome" && has_own_outcomes && value != "fail";
            if is_a_choice || key == "preferred_label" || key == CHOICE {
                *value = spelt(value, pipeline, deciders);
                choices.insert(value.clone());
                (*variable, reads_reply) = (format!("ctx.{CHOICE}"), true);
            } else if key == "outcome" {
                wants_verdict |= !has_own_outcomes || edge.guard() == FAILED;
            } else if let Some(id) =
                key.strip_prefix("node.").and_then(|it| it.strip_suffix(".outcome"))
            {
                pipeline.find(id).into_iter().for_each(|it| wanted[it].verdict = true);
            } else {
                for &agent in deciders.iter().filter(|&&it| is_told_to_set(pipeline, it, key)) {
                    wanted[agent].keys.entry(key.to_owned()).or_default().insert(value.clone());
                    reads_reply = true;
                }
            }
        });
        let Ok(guard) = guard else { continue };
        // An agent that fails writes nothing, which leaves the keys of an earlier one.
        let is_stale = reads_reply && !guard.contains("ctx.outcome ");
        pipeline.graph.edges[index].set_guard(all_of([if is_stale { PASSED } else { "" }, &guard]));
    }
    if !choices.is_empty() {
        let others =
            edges.iter().map(|&it| &pipeline.graph.edges[it]).filter(|it| it.guard().is_empty());
        choices.extend(
            others.map(|it| if it.label().is_empty() { "other" } else { it.label() }.to_owned()),
        );
        if let Some(&mute) = deciders.iter().find(|&&it| !pipeline.is_prompted(it)) {
            let message = format!(
                "the guards after {} wait for a label or an outcome that {} cannot give",
                pipeline.name(node),
                pipeline.name(mute)
            );
            pipeline.notes.lose(pipeline.graph.nodes[node].range, message);
        }
    }
    for &decider in deciders {
        wanted[decider].verdict |= wants_verdict;
        wanted[decider].choices.extend(choices.iter().cloned());
    }
}

/// The family matches a label in any case, so a prompt may ask for `"fix"` where the edge has `Fix`.
fn spelt(label: &str, pipeline: &Pipeline, deciders: &[usize]) -> String {
    let asks_for = |text: &str| {
        let prompt = |&it: &usize| pipeline.graph.nodes[it].attributes.text("prompt");
        deciders.iter().map(prompt).any(|prompt| prompt.contains(&format!("\"{text}\"")))
    };
    let lower = label.to_lowercase();
    if lower != label && asks_for(&lower) && !asks_for(label) { lower } else { label.to_owned() }
}

fn is_told_to_set(pipeline: &Pipeline, agent: usize, key: &str) -> bool {
    let attributes = &pipeline.graph.nodes[agent].attributes;
    let mut words = attributes.text("prompt").split(|c: char| !c.is_alphanumeric() && c != '_');
    pipeline.is_prompted(agent)
        && !attributes.has("writes")
        && !matches!(key, "" | FAILURE_CLASS)
        && dip_ir::keys::find(key).is_none()
        && words.any(|word| word == key)
}

fn instruct(pipeline: &mut Pipeline, agent: usize, Wanted { verdict, choices, keys }: Wanted) {
    let node = &mut pipeline.graph.nodes[agent];
    let (attributes, range) = (&mut node.attributes, node.range);
    let is_judged = verdict
        || parse_bool(attributes.text("goal_gate")) == Some(true)
        || attributes.text("shape") == "diamond";
    if is_judged {
        attributes.fill("auto_status", "true", range);
    }
    let needs_telling = is_judged && !attributes.text("prompt").contains("STATUS:");

    let list = |values: &BTreeSet<String>| one_of(values.iter().map(String::as_str));
    let mut asked = Vec::new();
    if !choices.is_empty() {
        asked.push((CHOICE.to_owned(), format!("is exactly {}", list(&choices))));
    }
    asked.extend(
        keys.iter().map(|(key, values)| (key.clone(), format!("is tested for {}", list(values)))),
    );
    if !asked.is_empty() {
        let written =
            attributes.text("writes").split(',').map(str::trim).filter(|it| !it.is_empty());
        let writes: BTreeSet<_> = written.chain(asked.iter().map(|(key, _)| &**key)).collect();
        let writes = Vec::from_iter(writes).join(",");
        attributes.set("writes", writes, range);
    }
    let describe = |key: &str| match asked.iter().find(|(own, _)| own == key) {
        Some((_, rule)) => format!("the key `{key}`, whose value {rule}"),
        None => format!("the key `{key}`"),
    };
    let keys = attributes.text("writes").split(',').map(str::trim).filter(|it| !it.is_empty());
    let keys: Vec<_> = keys.map(describe).collect();
    if !keys.is_empty() {
        let keys = keys.join("; and ");
        pipeline
            .tell(agent, &format!("Begin your final reply with a JSON object that has {keys}."));
    }
    if needs_telling {
        let failure = match verdict || choices.is_empty() {
            true => "the work is not done, or what you checked does not pass",
            false => "you could not do the work",
        };
        let line = format!(
            "End your final reply with the line `STATUS: success`, or with `STATUS: fail` if {failure}."
        );
        pipeline.tell(agent, &line);
    }
}

/// Of the guards that hold, the family takes the heaviest, and Dippin the first.
pub fn order_guards(pipeline: &mut Pipeline) {
    for mut places in pipeline.leaving() {
        let edges = &mut pipeline.graph.edges;
        places.retain(|&it| !edges[it].guard().is_empty());
        let mut sorted: Vec<_> = places.iter().map(|&it| edges[it].clone()).collect();
        sorted.sort_by_key(|edge| Reverse(edge.weight()));
        places.into_iter().zip(sorted).for_each(|(place, edge)| edges[place] = edge);
    }
}

//! Finds the slips in a scenario: unknown names, and results that a node cannot give.

use std::collections::BTreeSet;

use dip_engine::Plan;
use dip_ir::keys::{CHILD_EXIT_STATUS, CHILD_STATUS};
use dip_ir::{Action, HumanMode, Node, Template};
use dip_syntax::{did_you_mean, nearest, one_of, quoted};

use crate::names;
use crate::read::Read;
use crate::stub::{
    self, ANSWER, ANSWERED_BY, LABEL, MARKER, NOT_READY, OUTCOME, RESPONSE, ROUTE, SESSION_KEYS,
    STDERR, STDOUT, TAKES, TIMEOUT,
};

const TOOL_KEYS: [&str; 4] = [STDOUT, STDERR, MARKER, ROUTE];
const GATE_KEYS: [&str; 3] = [LABEL, ANSWER, ANSWERED_BY];
const STATUSES: [&str; 5] = ["success", "fail", "retry", TIMEOUT, NOT_READY];
const ANSWERERS: [&str; 5] = ["human", "autopilot", "webhook", "unknown", "nobody"];

/// The keys that mean something to a program.
pub struct KnownKeys(BTreeSet<String>);

impl KnownKeys {
    pub fn of(plan: &Plan) -> Self {
        let built_in = [OUTCOME, RESPONSE, TAKES, CHILD_STATUS, CHILD_EXIT_STATUS];
        let built_in = built_in.into_iter().chain(TOOL_KEYS).chain(GATE_KEYS).chain(SESSION_KEYS);
        let mut keys: BTreeSet<String> = built_in.map(str::to_owned).collect();
        for workflow in plan.program.with_descendants().into_iter().map(|it| &it.workflow) {
            for node in &workflow.nodes {
                let templates: Vec<&Template> = match &node.action {
                    Action::Agent(agent) => agent.prompt.iter().collect(),
                    Action::Human(human) => human.prompt.iter().collect(),
                    Action::Tool(tool) => vec![&tool.command],
                    Action::Subgraph(call) => call.params.values().collect(),
                    _ => Vec::new(),
                };
                let references = templates.into_iter().flat_map(Template::references);
                keys.extend(references.map(|it| it.key.clone()).chain(node.writes.clone()));
            }
            keys.extend(Read::of_workflow(workflow).map(|read| read.key.to_string()));
        }
        let workflow = plan.workflow();
        keys.extend(workflow.vars.keys().map(|name| format!("params.{name}")));
        keys.extend(workflow.inputs.iter().map(|input| format!("inputs.{}", input.name)));
        Self(keys)
    }

    pub fn vet_result(
        &self,
        node: &Node,
        name: &str,
        key: &str,
        values: &[Option<String>],
    ) -> Option<String> {
        let is_always = |word| values.iter().flatten().all(|it| it.is_empty() || it == word);
        let has = |word| values.iter().flatten().any(|it| it == word);
        let is_known =
            self.0.contains(key) || self.0.contains(&format!("node.{}.{key}", node.name));
        let can_give = match &node.action {
            Action::Parallel(_) => {
                return Some(format!("{} ends as its branches do, so script them", quoted(name)));
            }
            _ if !is_known => return Some(self.unknown(key)),
            Action::Tool(_) if key == OUTCOME => !has("retry") && !has(NOT_READY),
            _ if key == OUTCOME && has(TIMEOUT) => false,
            _ if key == OUTCOME && has(NOT_READY) => node.prompted_agent().is_some(),
            _ if node.child_reference().is_some() || node.writes.iter().any(|it| it == key) => true,
            Action::Agent(agent) if key == OUTCOME && agent.prompt.is_some() => true,
            Action::Agent(_) if key == OUTCOME => {
                return always_succeeds(node, name).filter(|_| !is_always("success"));
            }
            Action::Human(human) if key == OUTCOME => {
                matches!(human.mode, HumanMode::YesNo | HumanMode::Interview)
                    || human.timeout.is_some()
                    || is_always("success")
            }
            _ if key == OUTCOME => !has("retry"),
            Action::Agent(_) => key == RESPONSE || SESSION_KEYS.contains(&key),
            Action::Tool(_) => TOOL_KEYS.contains(&key),
            Action::Human(it) => GATE_KEYS.contains(&key) || it.answers_key.as_deref() == Some(key),
            _ => false,
        };
        let is_cleared = is_always("");
        vet_values(key, values).or_else(|| {
            let (name, kind, key) = (quoted(name), node.kind(), quoted(key));
            let warning = format!("in a real run, the {kind} node {name} cannot give this {key}");
            (!can_give && !is_cleared && key != quoted(TAKES)).then_some(warning)
        })
    }

    pub fn vet_global(&self, plan: &Plan, key: &str, values: &[Option<String>]) -> Option<String> {
        if self.0.contains(key) || self.0.contains(&format!("graph.{key}")) {
            return vet_values(key, values);
        }
        Some(match key.rsplit_once('.') {
            Some((name, _)) if !matches!(name, "params" | "graph.params" | "inputs") => {
                names::unknown(plan, name)
            }
            _ => self.unknown(key),
        })
    }

    fn unknown(&self, key: &str) -> String {
        let hint = nearest(key, self.0.iter().map(String::as_str)).map(did_you_mean);
        format!("nothing reads or writes the key {}{}", quoted(key), hint.unwrap_or_default())
    }
}

pub fn always_succeeds(node: &Node, name: &str) -> Option<String> {
    (node.is_idle() && node.action != Action::Conditional)
        .then(|| format!("{} does no work, so in a real run it always succeeds", quoted(name)))
}

fn vet_values(key: &str, values: &[Option<String>]) -> Option<String> {
    values.iter().flatten().filter(|value| !value.is_empty()).find_map(|value| {
        let outside = |words: &[&str], consequence: &str| {
            let hint = nearest(value, words.iter().copied()).map(did_you_mean).unwrap_or_default();
            let (shown, all) = (quoted(value), one_of(words.iter().copied()));
            (!words.contains(&value.as_str()))
                .then(|| format!("{shown} is not {all}, {consequence}{hint}"))
        };
        match key {
            OUTCOME => outside(&STATUSES, "so it counts as `fail`"),
            ANSWERED_BY => outside(&ANSWERERS, "so a person answers"),
            TAKES if stub::duration(value).is_none() => {
                Some(format!("{} is not a duration such as `90s`", quoted(value)))
            }
            _ => None,
        }
    })
}

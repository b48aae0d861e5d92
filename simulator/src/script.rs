//! A scenario, bound to the nodes of one program.

mod vet;

use std::collections::{BTreeMap, BTreeSet};

use dip_engine::{Plan, Setup};
use dip_ir::{Action, InputType, NodeId, NodeKind, Operator};
use dip_syntax::quoted;

use self::vet::KnownKeys;
use crate::read::{Read, Test};
use crate::stub::{ANSWER, LABEL, OUTCOME, STDOUT, Values};
use crate::{Scenario, names};

type Lists = BTreeMap<String, Vec<Option<String>>>;

#[derive(Debug, Default)]
pub struct Script {
    /// By scoped name.
    nodes: BTreeMap<String, Lists>,
    /// The results that name no node.
    everywhere: Lists,
    pub setup: Setup,
    pub warnings: Vec<String>,
    /// About the run as a whole.
    pub assumptions: Vec<String>,
}

impl Script {
    pub fn bind(plan: &Plan, scenario: &Scenario, deep: bool) -> Self {
        let (mut script, vocabulary) = (Self::default(), KnownKeys::of(plan));
        for (key, values) in &scenario.0 {
            let splits = key.match_indices('.').map(|(at, _)| (&key[..at], &key[at + 1..]));
            match splits.rev().find_map(|(name, key)| Some((names::node(plan, name)?, name, key))) {
                Some((node, name, key)) => {
                    let key = key.strip_prefix("ctx.").unwrap_or(key);
                    script.warnings.extend(vocabulary.vet_result(node, name, key, values));
                    let lists = script.nodes.entry(name.to_owned()).or_default();
                    lists.insert(key.to_owned(), values.clone());
                }
                None => script.add_global(plan, &vocabulary, key, values),
            }
        }
        script.bind_inputs(plan);
        script.choose_shortcuts(plan, deep);
        script
    }

    /// The values for a visit, which counts from 0.
    pub fn values(&self, plan: &Plan, node: NodeId, scoped: &str, visit: usize) -> Values {
        let applies = |key: &str| match key {
            OUTCOME => routes_on_outcome(plan, node),
            STDOUT => plan.workflow()[node].kind() == NodeKind::Tool,
            _ => false,
        };
        let shared = self.everywhere.iter().filter(|(key, _)| applies(key));
        at_visit(shared.chain(self.nodes.get(scoped).into_iter().flatten()), visit)
    }

    /// A `preferred_label` or `human_response` that names no node answers the gates in turn, once each.
    pub fn answer(&self, gate: usize) -> Values {
        let is_answer = |key: &str| key == LABEL || key == ANSWER;
        let answers =
            self.everywhere.iter().filter(|(key, all)| is_answer(key) && gate < all.len());
        at_visit(answers, gate)
    }

    /// The scenario has something to say of this visit in particular.
    pub fn names(&self, scoped: &str, visit: usize) -> bool {
        self.nodes.get(scoped).is_some_and(|lists| !at_visit(lists, visit).is_empty())
    }

    pub fn sets(&self, key: &str) -> bool {
        self.setup.context.contains_key(key) || self.lists().any(|lists| lists.contains_key(key))
    }

    /// The most visits that any key has values for.
    pub fn longest_list(&self) -> usize {
        self.lists().flat_map(Lists::values).map(Vec::len).max().unwrap_or(0)
    }

    fn lists(&self) -> impl Iterator<Item = &Lists> {
        self.nodes.values().chain([&self.everywhere])
    }

    fn add_global(&mut self, plan: &Plan, known: &KnownKeys, key: &str, values: &[Option<String>]) {
        let key = key.strip_prefix("ctx.").unwrap_or(key);
        self.warnings.extend(known.vet_global(plan, key, values));
        if [OUTCOME, STDOUT, LABEL, ANSWER].contains(&key) {
            self.everywhere.insert(key.to_owned(), values.to_vec());
            return;
        }
        let param = key.strip_prefix("params.").or(key.strip_prefix("graph.params."));
        let (settings, name) = match (param, key.strip_prefix("inputs.")) {
            (Some(name), _) => (&mut self.setup.params, name),
            (_, Some(name)) => (&mut self.setup.inputs, name),
            _ => (&mut self.setup.context, key),
        };
        // These are set once, so their commas are text.
        let parts: Vec<_> = values.iter().map(|it| it.as_deref().unwrap_or("_")).collect();
        settings.insert(name.to_owned(), parts.join(","));
    }

    fn bind_inputs(&mut self, plan: &Plan) {
        for input in &plan.workflow().inputs {
            let given = self.setup.inputs.get(&input.name).cloned();
            let value = input.bind(given.as_deref()).unwrap_or_else(|problem| {
                if given.is_some() {
                    self.warnings.push(problem.to_string());
                    return given;
                }
                let assumed = input.default.clone().unwrap_or_else(|| match input.kind {
                    Some(InputType::Bool) => "true".to_owned(),
                    Some(InputType::Number) => input.min.or(input.max).unwrap_or(1.0).to_string(),
                    _ => input.options.first().cloned().unwrap_or(format!("<{}>", input.name)),
                });
                let (name, value) = (quoted(&input.name), quoted(&assumed));
                self.assumptions.push(format!("the required input {name} is {value}"));
                Some(assumed)
            });
            self.setup.inputs.extend(value.map(|value| (input.name.clone(), value)));
        }
    }

    fn choose_shortcuts(&mut self, plan: &Plan, deep: bool) {
        let callers = self.nodes.keys().flat_map(|name| names::callers(name));
        let entered: BTreeSet<String> = callers.map(str::to_owned).collect();
        let mut handed_over: BTreeSet<String> = self.nodes.keys().cloned().collect();

        let shared = self.everywhere.get(OUTCOME).into_iter().flatten().flatten();
        if shared.into_iter().any(|it| !it.is_empty() && it != "success") {
            for id in plan.workflow().node_ids().filter(|&id| routes_on_outcome(plan, id)) {
                let node = &plan.workflow()[id];
                self.warnings.extend(vet::always_succeeds(node, &node.name));
                handed_over.insert(node.name.to_string());
            }
        }
        handed_over.retain(|name| match names::node(plan, name).map(|node| &node.action) {
            Some(Action::Parallel(_)) => false,
            // Its merge is a task already.
            Some(Action::FanIn(fan_in)) => !fan_in.merges(),
            _ => !entered.contains(name),
        });
        self.setup.shortcuts.handed_over = handed_over;
        self.setup.shortcuts.entered = (!deep).then_some(entered);
    }
}

/// What the guards on a node's edges read.
pub fn guard_reads(plan: &Plan, node: NodeId) -> Vec<Read> {
    let edges = plan.graph.edges_from(node).iter().map(|&edge| &plan.workflow().edges[edge]);
    edges.flat_map(|edge| &edge.guard).flat_map(|guard| Read::of(&guard.condition)).collect()
}

fn routes_on_outcome(plan: &Plan, node: NodeId) -> bool {
    guard_reads(plan, node).iter().any(|read| &*read.key == OUTCOME)
}

/// A guard of the node's waits for the outcome `retry`.
pub fn awaits_retry(plan: &Plan, node: NodeId) -> bool {
    guard_reads(plan, node).iter().any(|read| {
        matches!(&read.test, Test::Compares(Operator::Equals | Operator::DoubleEquals, value)
            if &*read.key == OUTCOME && &**value == "retry")
    })
}

fn at_visit<'l>(
    lists: impl IntoIterator<Item = (&'l String, &'l Vec<Option<String>>)>,
    visit: usize,
) -> Values {
    let value = |values: &Vec<Option<String>>| values.get(visit).or(values.last())?.clone();
    lists.into_iter().filter_map(|(key, values)| Some((key.clone(), value(values)?))).collect()
}

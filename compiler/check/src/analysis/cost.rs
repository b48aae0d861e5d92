//! What a run may cost, judged from the size of each prompt and the price of its model.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use dip_ir::{Action, Agent, Branch, NodeId, NodeKind, Program, Template, Workflow};
use dip_models::{Catalog, DEFAULT_MODEL, DEFAULT_PROVIDER, Usage};
use dip_syntax::quoted;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::{Dollars, OfNode, by_node};

#[derive(Debug, Serialize)]
pub struct Report {
    /// Every node, in declared order.
    #[serde(serialize_with = "by_node")]
    pub nodes: Vec<NodeCost>,
    pub total: Dollars,
    pub by_provider: BTreeMap<String, Dollars>,
    pub top_costs: Vec<NodeCost>,
    pub assumptions: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeCost {
    pub node_id: String,
    pub kind: NodeKind,
    /// Of all its visits. A node that calls a workflow costs what that workflow does.
    pub cost: Dollars,
    #[serde(flatten)]
    pub session: Session,
    #[serde(skip)]
    pub visits: Count,
}

/// One visit to an agent. It is empty for a node that calls no model.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Session {
    pub model: String,
    pub provider: String,
    pub turns: Count,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Count {
    pub min: u32,
    pub expected: u32,
    pub max: u32,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tokens {
    pub prompt_tokens: u64,
    pub input_per_turn: u64,
    pub output_per_turn: u64,
}

pub type Params = BTreeMap<String, String>;

const BYTES_PER_TOKEN: u64 = 4;
/// The system prompt, the tools' descriptions and their results.
const OVERHEAD_TOKENS: u64 = 2000;
const TURNS_IF_UNLIMITED: u32 = 10;
const TOP_COSTS: usize = 5;

pub fn of(program: &Program, catalog: &Catalog) -> Report {
    Estimator { catalog, children: FxHashMap::default() }.report(program, &program.workflow.vars)
}

struct Estimator<'a> {
    catalog: &'a Catalog,
    /// By path and params, so that a child is estimated once however many paths lead to it.
    children: FxHashMap<(String, Params), Rc<Report>>,
}

impl Estimator<'_> {
    fn report(&mut self, program: &Program, params: &Params) -> Report {
        let workflow = &program.workflow;
        let (mut by_provider, mut assumptions) = (BTreeMap::new(), BTreeSet::new());
        let mut charge = |provider: &str, cost: Dollars| {
            let sum: &mut Dollars = by_provider.entry(provider.to_owned()).or_default();
            *sum = *sum + cost;
            cost
        };
        let looped: FxHashSet<_> =
            workflow.edges.iter().filter(|it| it.is_loop).map(|it| it.to).collect();
        let branches = branches_by_target(workflow);

        let mut nodes = Vec::new();
        for (id, node) in workflow.node_ids().zip(&workflow.nodes) {
            let visits =
                if looped.contains(&id) { Count::of_a_loop(workflow) } else { Count::ONCE };
            let (mut session, mut cost) = (Session::default(), Dollars::default());
            if let Some(agent) = node.prompted_agent() {
                let in_branch = branches.get(&id).map(|branch| agent.in_branch(branch));
                let agent = in_branch.as_ref().unwrap_or(agent);
                session = Session::of(agent, params, self.catalog);
                let once = session.cost(self.catalog);
                assumptions.extend(session.assumption(agent, once.is_some()));
                cost = charge(&session.provider, visits.times(once.unwrap_or_default()));
            } else if let Some(reference) = node.child_reference() {
                match program.child(reference) {
                    Some(child) => {
                        let child = self.child(child, &node.action);
                        let shares = child.by_provider.iter();
                        cost =
                            shares.map(|(provider, it)| charge(provider, visits.times(*it))).sum();
                        assumptions.extend(child.assumptions.iter().cloned());
                    }
                    None => {
                        _ = assumptions.insert(format!(
                            "the workflow {} could not be loaded, and counts as $0",
                            quoted(reference)
                        ))
                    }
                }
            }
            nodes.push(NodeCost {
                node_id: node.name.to_string(),
                kind: node.kind(),
                cost,
                session,
                visits,
            });
        }

        let mut dearest: Vec<_> = nodes.iter().filter(|node| node.cost.max > 0.0).collect();
        dearest.sort_by(|a, b| b.cost.max.total_cmp(&a.cost.max));
        let top_costs = dearest.into_iter().take(TOP_COSTS).cloned().collect();
        let total = nodes.iter().map(|node| node.cost).sum();
        Report { nodes, total, by_provider, top_costs, assumptions }
    }

    fn child(&mut self, child: &Program, call: &Action) -> Rc<Report> {
        let mut params = child.workflow.vars.clone();
        if let Action::Subgraph(call) = call {
            params
                .extend(call.params.iter().map(|(key, value)| (key.clone(), value.text().into())));
        }
        let key = (child.path.clone(), params);
        if !self.children.contains_key(&key) {
            let report = self.report(child, &key.1);
            self.children.insert(key.clone(), report.into());
        }
        self.children[&key].clone()
    }
}

fn branches_by_target(workflow: &Workflow) -> FxHashMap<NodeId, &Branch> {
    let branches = workflow.nodes.iter().flat_map(|node| match &node.action {
        Action::Parallel(parallel) => parallel.branches.as_slice(),
        _ => &[],
    });
    branches.map(|branch| (branch.target, branch)).collect()
}

impl Session {
    /// `params` are the workflow's vars, from which a model may take its name.
    pub fn of(agent: &Agent, params: &Params, catalog: &Catalog) -> Self {
        let setting = |written: &Option<Template>, default: &str| match written {
            Some(text) => text
                .expand(|it| params.get(it.key.strip_prefix("graph.params.")?).map(Into::into))
                .into_owned(),
            None => default.to_owned(),
        };
        let provider = setting(&agent.provider, DEFAULT_PROVIDER);
        let model = setting(&agent.model, DEFAULT_MODEL);
        let (provider, model) = catalog.resolve(&provider, &model);

        let bytes = agent.prompt.as_ref().map_or(0, |prompt| prompt.text().len() as u64);
        let prompt_tokens = bytes / BYTES_PER_TOKEN;
        let input_per_turn = prompt_tokens + OVERHEAD_TOKENS;
        let max = agent.max_turns.unwrap_or(TURNS_IF_UNLIMITED);
        let min = max.min(3);
        let turns = Count { min, expected: min.max(max / 3), max };
        let tokens = Tokens { prompt_tokens, input_per_turn, output_per_turn: 0 };
        Self { provider: provider.to_owned(), turns, tokens, ..Self::default() }.with_model(model)
    }

    pub fn with_model(mut self, model: &str) -> Self {
        let name = model.to_lowercase();
        let is_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        self.tokens.output_per_turn = match () {
            () if is_any(&["opus"]) => 1500,
            () if is_any(&["sonnet", "gpt-5", "codex", "gpt-4o"]) => 1000,
            () if is_any(&["haiku", "mini"]) => 400,
            () => 800,
        };
        Self { model: model.to_owned(), ..self }
    }

    /// `None` if the model has no price.
    pub fn cost(&self, catalog: &Catalog) -> Option<Dollars> {
        let Tokens { input_per_turn: input, output_per_turn: output, .. } = self.tokens;
        let usage = Usage { input, output, ..Usage::default() };
        let turn = catalog.cost(&self.provider, &self.model, &usage)?;
        Some(self.turns.times(Dollars { min: turn, expected: turn, max: turn }))
    }

    fn assumption(&self, agent: &Agent, is_priced: bool) -> Option<String> {
        let (model, provider) = (quoted(&self.model), quoted(&self.provider));
        if !is_priced {
            return Some(format!("{model} has no known price at {provider}, and counts as $0"));
        }
        agent.model.is_none().then(|| format!("an agent that names no model uses {model}"))
    }
}

impl Count {
    pub const ONCE: Self = Self { min: 1, expected: 1, max: 1 };

    /// The visits to the target of a `loop` edge.
    fn of_a_loop(workflow: &Workflow) -> Self {
        match workflow.max_restarts.unwrap_or(10) {
            0 | 1 => Self::ONCE,
            max => Self { min: 2, expected: (max / 2).max(2), max },
        }
    }

    pub fn times(self, cost: Dollars) -> Dollars {
        let [min, expected, max] = [self.min, self.expected, self.max].map(f64::from);
        cost.zip(Dollars { min, expected, max }, std::ops::Mul::mul)
    }
}

impl OfNode for NodeCost {
    fn node_id(&self) -> &str {
        &self.node_id
    }
}

//! A guess at one visit to an agent: a conversation that grows, is cached, and is compacted.

use dip_check::analysis::Dollars;
use dip_engine::{AgentWork, Spend};
use dip_ir::{Action, Agent, Template, ToolAccess, Workflow};
use dip_models::{Catalog, DEFAULT_MODEL, DEFAULT_PROVIDER, Usage};
use dip_words::{BYTES_PER_TOKEN, DEFAULT_COMPACTION_THRESHOLD, DEFAULT_MAX_TURNS, SPARED_TURNS};
use rustc_hash::FxHashMap;
use serde::Serialize;

/// The turns of a session are log-normal: most are short, and a few are very long.
const MEDIAN_TURNS: f64 = 8.0;
const SPREAD_OF_TURNS: f64 = 0.8;
/// One normal value in ten is above this.
const TENTH: f64 = 1.2816;

/// The system prompt and the tools' descriptions.
const OVERHEAD_TOKENS: u64 = 2_500;
const REPLY_TOKENS: u64 = 600;
const RESULT_TOKENS: u64 = 1_200;

/// It is empty for a node that calls no model.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Session {
    pub model: String,
    pub provider: String,
    pub turns: Count,
    pub tokens: Tokens,
    #[serde(skip)]
    max_turns: u32,
}

/// The 10th percentile, the median and the 90th.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Count {
    pub min: u32,
    pub expected: u32,
    pub max: u32,
}

/// The last two are the means of a median session.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tokens {
    pub prompt_tokens: u64,
    pub input_per_turn: u64,
    pub output_per_turn: u64,
}

impl Session {
    /// By node, as the file has them.
    pub fn of_each_node(workflow: &Workflow, catalog: &Catalog) -> Vec<Option<Self>> {
        let branches = workflow.nodes.iter().flat_map(|node| match &node.action {
            Action::Parallel(parallel) => parallel.branches.as_slice(),
            _ => &[],
        });
        let branches: FxHashMap<_, _> = branches.map(|branch| (branch.target, branch)).collect();
        let session = |id| {
            let agent = workflow[id].prompted_agent()?;
            let in_branch = branches.get(&id).map(|branch| agent.in_branch(branch));
            Some(Self::as_written(in_branch.as_ref().unwrap_or(agent), workflow, catalog))
        };
        workflow.node_ids().map(session).collect()
    }

    pub fn as_written(agent: &Agent, workflow: &Workflow, catalog: &Catalog) -> Self {
        let setting = |written: &Option<Template>| {
            let var = |key: &str| workflow.vars.get(key.strip_prefix("graph.params.")?);
            Some(written.as_ref()?.expand(|it| var(&it.key).map(Into::into)).into_owned())
        };
        let prompt = agent.prompt.as_ref().map_or("", Template::text);
        Self::new(agent, [&setting(&agent.provider), &setting(&agent.model)], prompt, catalog)
    }

    pub(crate) fn of_work(work: &AgentWork, catalog: &Catalog) -> Self {
        Self::new(&work.settings, [&work.provider, &work.model], &work.prompt, catalog)
    }

    fn new(agent: &Agent, target: [&Option<String>; 2], prompt: &str, catalog: &Catalog) -> Self {
        let [provider, model] = target.map(Option::as_deref);
        let (provider, model) =
            catalog.resolve(provider.unwrap_or(DEFAULT_PROVIDER), model.unwrap_or(DEFAULT_MODEL));
        let max_turns = match agent.tool_access {
            ToolAccess::None => 1,
            _ => agent.max_turns.unwrap_or(DEFAULT_MAX_TURNS).max(1),
        };
        let [min, expected, max] = [-TENTH, 0.0, TENTH].map(|luck| turns(luck, max_turns));
        let prompt_tokens = prompt.len() as u64 / BYTES_PER_TOKEN;
        let growth = (REPLY_TOKENS + RESULT_TOKENS) * u64::from(expected - 1) / 2;
        Self {
            model: model.to_owned(),
            provider: provider.to_owned(),
            turns: Count { min, expected, max },
            tokens: Tokens {
                prompt_tokens,
                input_per_turn: OVERHEAD_TOKENS + prompt_tokens + growth,
                output_per_turn: REPLY_TOKENS,
            },
            max_turns,
        }
    }

    /// Of one visit. `None` if the model has no price.
    pub fn cost(&self, catalog: &Catalog) -> Option<Dollars> {
        let conversation = self.conversation(catalog);
        let [min, expected, max] =
            [-TENTH, 0.0, TENTH].map(|luck| conversation(luck).iter().map(|it| it.cost_usd).sum());
        self.is_priced(catalog).then_some(Dollars { min, expected, max })
    }

    pub fn is_priced(&self, catalog: &Catalog) -> bool {
        catalog.cost(&self.provider, &self.model, &Usage::default()).is_some()
    }

    /// Of a visit that takes every turn that it may.
    pub(crate) fn most_usd(&self, catalog: &Catalog) -> f64 {
        self.conversation(catalog)(f64::INFINITY).iter().map(|turn| turn.cost_usd).sum()
    }

    /// Gives the turns of a visit whose length is so many standard deviations from the median.
    pub(super) fn conversation<'c>(
        &self,
        catalog: &'c Catalog,
    ) -> impl Fn(f64) -> Vec<Spend> + use<'c> {
        let model = catalog.find(&self.provider, &self.model);
        let window = catalog.context_window(&self.provider, &self.model);
        let (opening, max_turns) = (OVERHEAD_TOKENS + self.tokens.prompt_tokens, self.max_turns);
        let pays_to_cache = self.provider == "anthropic";
        move |luck| {
            let (mut cached, mut fresh) = (0, opening);
            let turn = |_| {
                let fullness = (cached + fresh) as f64 / window as f64;
                if fullness > DEFAULT_COMPACTION_THRESHOLD && cached > opening {
                    (cached, fresh) =
                        (opening, SPARED_TURNS as u64 * (REPLY_TOKENS + RESULT_TOKENS));
                }
                let (input, cache_write) = if pays_to_cache { (0, fresh) } else { (fresh, 0) };
                let usage = Usage { input, cache_write, cache_read: cached, output: REPLY_TOKENS };
                (cached, fresh) = (cached + fresh, REPLY_TOKENS + RESULT_TOKENS);
                Spend {
                    input_tokens: usage.input,
                    output_tokens: usage.output,
                    cache_read_tokens: usage.cache_read,
                    cache_write_tokens: usage.cache_write,
                    cost_usd: model.and_then(|model| model.cost(&usage)).unwrap_or(0.0),
                    estimated: true,
                    ..Spend::default()
                }
            };
            (0..turns(luck, max_turns)).map(turn).collect()
        }
    }

    /// Gives the cost of such a visit. A shorter visit is the start of a longer one, so the sums are kept.
    pub(super) fn costs<'c>(&self, catalog: &'c Catalog) -> impl FnMut(f64) -> f64 + use<'c> {
        let (conversation, max_turns) = (self.conversation(catalog), self.max_turns);
        let mut sums = vec![0.0];
        move |luck| {
            let count = turns(luck, max_turns) as usize;
            if count >= sums.len() {
                for turn in &conversation(luck)[sums.len() - 1..] {
                    sums.push(sums[sums.len() - 1] + turn.cost_usd);
                }
            }
            sums[count]
        }
    }
}

fn turns(luck: f64, most: u32) -> u32 {
    // However many a file allows, no session is imagined to be longer.
    const LONGEST: u32 = 10_000;
    ((MEDIAN_TURNS * (SPREAD_OF_TURNS * luck).exp()).round() as u32).clamp(1, most.min(LONGEST))
}

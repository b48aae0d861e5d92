//! What an external agent spends: counted reply by reply, so that budgets bind while it works and a
//! killed attempt keeps its cost, and put right when the agent gives its own totals.

use std::mem::take;

use dip_llm::{Charge, CostLimit, Target, Usage};

use super::Maker;
use crate::session::Log;
use crate::{Record, Spend};

pub struct Meter<'a> {
    log: &'a Log<'a>,
    target: Target,
    /// What has been recorded since the agent's last totals.
    unsettled: Spend,
    replies: u64,
}

impl<'a> Meter<'a> {
    pub fn new(log: &'a Log<'a>, maker: Option<Maker>) -> Self {
        let mut target = log.config.target.clone();
        if let Some(maker) = maker {
            target.provider = maker.provider().to_string();
        }
        Self { log, target, unsettled: Spend::default(), replies: 0 }
    }

    /// Prices what follows as the model that the agent says it runs.
    pub fn runs(&mut self, model: &str) {
        self.target.model = model.into();
    }

    /// The same, with a warning if that is not the model that was named.
    pub fn runs_instead(&mut self, model: &str) {
        let asked = &self.log.config.target.model;
        let is_news = self.log.config.names_model && model != self.target.model;
        if is_news && !model.contains(asked) && !asked.contains(model) {
            self.log.warn(format!("the agent runs {model}, though the node names {asked}"));
        }
        self.runs(model);
    }

    pub fn reply(&mut self, usage: Usage) -> Record {
        self.count(self.priced(usage, 1))
    }

    /// A reply of which only the size, with all that it read, is known. Until [`Self::settle`] it
    /// counts as fresh input, which is the most that a limit has to allow for.
    pub fn estimated_reply(&mut self, tokens: u64, of_which_output: u64) -> Record {
        let ratio = self.log.config.shell.environment.setting("ACP_CACHE_READ_RATIO");
        let ratio = ratio.and_then(|text| text.parse().ok()).filter(|it| (0.0..=1.0).contains(it));
        let output = of_which_output.min(tokens);
        let cache_read = ((tokens - output) as f64 * ratio.unwrap_or(0.0)) as u64;
        let guess =
            Usage { input: tokens - output - cache_read, output, cache_read, cache_write: 0 };
        let usage = Usage { input: guess.billed(), ..Usage::default() };
        self.count(Spend { usage, estimated: true, ..self.priced(guess, 1) })
    }

    /// Takes the agent's own cost of all that is not yet settled.
    pub async fn reprice(&mut self, cost_usd: Option<f64>) {
        let Some(cost_usd) = cost_usd else { return };
        let added = cost_usd - std::mem::replace(&mut self.unsettled.cost_usd, cost_usd);
        self.log.append(Record::Spent(Spend { cost_usd: added, ..Spend::default() })).await;
    }

    /// Takes the agent's own figures for all since the last call, as far as it gave any.
    pub async fn settle(&mut self, usage: Option<Usage>, cost_usd: Option<f64>) {
        let (counted, replies) = (take(&mut self.unsettled), take(&mut self.replies).max(1));
        let total = usage.map_or(counted, |usage| self.priced(usage, replies));
        let correction = Spend {
            usage: combine(total.usage, counted.usage, u64::saturating_sub),
            overcounted_input: counted.usage.input.saturating_sub(total.usage.input),
            cost_usd: cost_usd.unwrap_or(total.cost_usd) - counted.cost_usd,
            estimated: total.estimated && cost_usd.is_none(),
        };
        let is_needed = correction.usage != Usage::default() || correction.overcounted_input > 0;
        if is_needed || correction.cost_usd.abs() > 1e-9 {
            self.log.append(Record::Spent(correction)).await;
        }
    }

    fn count(&mut self, spend: Spend) -> Record {
        self.unsettled = [self.unsettled, spend].into_iter().sum();
        self.replies += 1;
        Record::Replied(spend)
    }

    /// By the average request, since one long prompt costs more than many short ones.
    fn priced(&self, usage: Usage, requests: u64) -> Spend {
        let average = combine(usage, usage, |tokens, _| tokens.div_ceil(requests));
        // The program's service is not the one at `dip`'s own address, which might be free.
        let limit = self.log.config.cost_limit.map(|_| CostLimit::Flag);
        let Charge { cost_usd, estimated, .. } =
            self.log.client.charge(&self.target, average, limit);
        let cost_usd = cost_usd.unwrap_or_default() * requests as f64;
        Spend { usage, cost_usd, estimated, ..Spend::default() }
    }
}

fn combine(left: Usage, right: Usage, by: impl Fn(u64, u64) -> u64) -> Usage {
    Usage {
        input: by(left.input, right.input),
        output: by(left.output, right.output),
        cache_read: by(left.cache_read, right.cache_read),
        cache_write: by(left.cache_write, right.cache_write),
    }
}

//! What a workflow's nodes cost and returned in earlier runs.

use std::collections::{BTreeMap, BTreeSet};

use dip_engine::{Event, Id, Outcome, Record, Spend, Status};
use dip_ir::{ModelSource, NodeKind, Program, Text};
use dip_models::{Catalog, Usage};
use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::{Count, Session, Tokens};
use crate::read::Read;

#[derive(Default)]
pub struct Experience {
    pub runs: usize,
    /// By scoped name.
    nodes: BTreeMap<Text, Past>,
    /// The keys that a guard reads, without their nodes. No other part of a result is kept.
    keys: BTreeSet<String>,
    /// Of the run that is being read: the visits under way, and how often each node has finished.
    open: FxHashMap<Id, Visit>,
    finished: FxHashMap<Text, usize>,
}

#[derive(Default)]
pub(super) struct Past {
    visits: Vec<Visit>,
    /// Positions in `visits`: of each run's first visit, of each run's second, and so on.
    by_lap: Vec<Vec<usize>>,
}

#[derive(Default)]
pub(super) struct Visit {
    pub outcome: Outcome,
    turns: Vec<Spend>,
    /// The provider and model, unless a flag chose them.
    written: Option<(String, String)>,
}

impl Experience {
    pub fn of(program: &Program) -> Self {
        let programs = program.with_descendants();
        let reads = programs.iter().flat_map(|it| Read::of_workflow(&it.workflow));
        let unscoped = |read: Read| {
            let ends = read.key.match_indices('.').map(|(dot, _)| read.key[dot + 1..].to_owned());
            ends.chain([read.key.to_string()]).collect::<Vec<_>>()
        };
        Self { keys: reads.flat_map(unscoped).collect(), ..Self::default() }
    }

    /// Takes the records of one run after another.
    pub fn learn(&mut self, record: &Record) {
        match &record.event {
            Event::RunStarted { .. } => {
                self.runs += 1;
                (self.open, self.finished) = Default::default();
            }
            Event::NodeStarted {
                kind: NodeKind::Agent | NodeKind::Tool | NodeKind::Human, ..
            } => {
                self.open.insert(record.seq, Visit::default());
            }
            Event::SessionStarted { task, session, fingerprint, .. }
                if session.is_empty() && fingerprint.routing_key != ModelSource::Override =>
            {
                let target = (fingerprint.provider.clone(), fingerprint.model.clone());
                self.open.entry(*task).and_modify(|visit| visit.written = Some(target));
            }
            Event::Worked { task, spend, .. } if *spend != Spend::default() => {
                self.open.entry(*task).and_modify(|visit| visit.turns.push(*spend));
            }
            Event::NodeFinished(finish) => {
                let Some(visit) = self.open.remove(&finish.task) else { return };
                let mut outcome = Outcome { notices: Vec::new(), ..finish.outcome.clone() };
                outcome.updates.retain(|key, _| self.keys.contains(&**key));
                let lap = self.finished.entry(finish.node.clone()).or_default();
                let past = self.nodes.entry(finish.node.clone()).or_default();
                past.by_lap.resize_with(past.by_lap.len().max(*lap + 1), Vec::new);
                past.by_lap[*lap].push(past.visits.len());
                past.visits.push(Visit { outcome, ..visit });
                *lap += 1;
            }
            _ => {}
        }
    }

    pub(super) fn past(&self, scoped: &str) -> Option<&Past> {
        self.nodes.get(scoped)
    }

    pub(super) fn covers(&self, node: &Text) -> bool {
        let inside: Text = format!("{node}/").into();
        let first_inside = self.nodes.range(inside.clone()..).next();
        self.nodes.contains_key(node) || first_inside.is_some_and(|it| it.0.starts_with(&*inside))
    }

    /// The session, with the turns and tokens that were measured in place of the guesses.
    pub(super) fn correct(&self, node: &str, mut session: Session) -> Session {
        let Some(Past { visits, .. }) = self.past(node) else { return session };
        let mut turns: Vec<u32> = visits.iter().map(|visit| visit.turns.len() as u32).collect();
        turns.sort_unstable();
        let [min, expected, max] = [1, 5, 9].map(|tenths| turns[turns.len() * tenths / 10]);
        let all = || visits.iter().flat_map(|visit| &visit.turns).map(usage);
        let (total, count) = (all().sum::<Usage>(), all().count().max(1) as u64);
        let (input_per_turn, output_per_turn) = (total.context() / count, total.output / count);
        session.turns = Count { min, expected, max };
        session.tokens = Tokens { input_per_turn, output_per_turn, ..session.tokens };
        session
    }
}

impl Past {
    /// A result from the same lap of another run, so that a loop goes round as often as it has done.
    pub fn result(&self, lap: usize, rng: &mut Rng) -> &Visit {
        let alike = self.by_lap.get(lap).and_then(|visits| rng.choice(visits).copied());
        &self.visits[alike.unwrap_or_else(|| rng.usize(..self.visits.len()))]
    }

    /// The turns of any visit that ended in this way, at the prices of the model that is now named.
    pub fn turns(
        &self,
        status: Status,
        now: Option<&Session>,
        catalog: &Catalog,
        rng: &mut Rng,
    ) -> Vec<Spend> {
        let mut draws = std::iter::repeat_with(|| &self.visits[rng.usize(..self.visits.len())]);
        let Some(visit) = draws.find(|visit| visit.outcome.status == status) else {
            unreachable!("the draws never end")
        };
        let is_other = |now: &&Session| {
            visit.written.as_ref().is_some_and(|it| (&it.0, &it.1) != (&now.provider, &now.model))
        };
        let other = now.filter(is_other);
        let repriced = |turn: &Spend| {
            let cost = other.and_then(|it| catalog.cost(&it.provider, &it.model, &usage(turn)));
            Spend { cost_usd: cost.unwrap_or(turn.cost_usd), ..*turn }
        };
        visit.turns.iter().map(repriced).collect()
    }
}

fn usage(spend: &Spend) -> Usage {
    Usage {
        input: spend.input_tokens,
        output: spend.output_tokens,
        cache_read: spend.cache_read_tokens,
        cache_write: spend.cache_write_tokens,
    }
}

//! The two cases in which a stub gives something other than it was told to: to find an edge, and to leave a loop.
//!
//! It tries the node's possible results on copies of the engine, and keeps one that leads where it should.

use std::sync::Arc;

use dip_engine::{Cause, Ending, Event, Move, Plan, Reason, Record, Status, Task};
use dip_ir::{NodeId, NodeKind};
use dip_syntax::quoted;

use super::{Run, Stubbed};
use crate::driver::Driver;
use crate::names;
use crate::results::Lister;
use crate::script::guard_reads;
use crate::stub::{ANSWER, LABEL, OUTCOME, STDOUT, Stub, Values};

/// A result, and what the engine made of it.
struct Trial {
    values: Values,
    status: Status,
    assumptions: Vec<String>,
    driver: Driver,
    records: Vec<Record>,
}

/// The first choice among edges that follows a result.
enum Decision<'t> {
    Took(&'t Move),
    Halted(Cause, &'t str),
}

impl Run<'_> {
    pub(crate) fn assume(&mut self, task: &Task, given: Values) {
        let plain = self.try_out(task, given.clone());
        let mut stubbed = Stubbed { given, ..Stubbed::default() };
        let (trial, reason) = if let Some(other) = self.finding_an_edge(task, &plain) {
            (other, Some("as no edge would match otherwise".to_owned()))
        } else if let Some(other) = self.leaving_a_loop(task, &plain) {
            stubbed.left_loop = true;
            (other, Some(format!("to leave its loop after {} visits", self.visits(task))))
        } else {
            (plain, None)
        };
        if let Some(reason) = reason {
            let is_news = |(key, value): &(&String, &String)| match stubbed.given.get(*key) {
                Some(given) => given != *value,
                None => *key != OUTCOME || *value != "success",
            };
            let news = trial
                .values
                .iter()
                .filter(is_news)
                .map(|(key, it)| format!("{key} = {}", quoted(it)));
            stubbed.assumptions.push(format!("{}, {reason}", news.collect::<Vec<_>>().join(", ")));
            stubbed.given.retain(|key, value| trial.values.get(key) == Some(value));
        }
        stubbed.assumptions.extend(trial.assumptions);
        self.driver = trial.driver;
        self.keep(task, stubbed, trial.records);
    }

    /// What the scenario itself says is never changed, so a result that it scripts can halt the run.
    fn finding_an_edge(&self, task: &Task, plain: &Trial) -> Option<Trial> {
        let Decision::Halted(Cause::NoEdgeMatches, at) = self.decision(plain)? else { return None };
        let is_scripted = self.script.names(&task.node, self.visits(task))
            || [STDOUT, LABEL, ANSWER].iter().any(|key| plain.values.contains_key(*key));
        if is_scripted {
            return None;
        }
        let agrees = |it: &Trial| plain.values.is_empty() || it.status == plain.status;
        let best = |invents| self.best(task, at, plain, invents, |trial, _| agrees(trial));
        let real = best(false).filter(|trial| trial.status == Status::Success);
        real.or_else(|| best(true))
    }

    fn leaving_a_loop(&self, task: &Task, plain: &Trial) -> Option<Trial> {
        let limit = self.simulation.max_node_visits;
        if limit == 0 || self.visits(task) < limit.max(self.script.longest_list()) {
            return None;
        }
        let (at, staying) = match self.decision(plain)? {
            Decision::Took(step) if self.can_return(step) => (&*step.from, Some(&step.to)),
            Decision::Halted(Cause::RestartLimit, at) => (at, None),
            _ => return None,
        };
        let leaves = |trial: &Trial, step: &Move| {
            [Status::Success, plain.status].contains(&trial.status) && Some(&step.to) != staying
        };
        // A gate falls back on its default before any other answer.
        let default = (task.kind == NodeKind::Human).then(|| self.try_out(task, Values::new()));
        let default = default.filter(
            |it| matches!(self.decision(it), Some(Decision::Took(step)) if leaves(it, step)),
        );
        match default.and_then(|it| it.records.iter().find_map(label_of)) {
            Some(label) => Some(self.try_out(task, Values::from([(LABEL.to_owned(), label)]))),
            None => self.best(task, at, plain, false, leaves),
        }
    }

    /// Of the results that will do, the one that takes the earliest guard of the node `at`, a success if it can be.
    fn best(
        &self,
        task: &Task,
        at: &str,
        plain: &Trial,
        invents_keys: bool,
        will_do: impl Fn(&Trial, &Move) -> bool,
    ) -> Option<Trial> {
        let (plan, decider) = self.locate(at)?;
        let reads = guard_reads(plan, decider);
        let frame = &self.driver.state().frames[&task.frame];
        let is_open =
            |key: &&str| invents_keys && ![OUTCOME, LABEL].contains(key) && !self.script.sets(key);
        let keys = reads.iter().map(|read| &*read.key).filter(is_open);
        let mut results = Lister::new(task, frame.current(), &reads).writing(keys).list().all;
        results.retain(|it| it.reply.outcome.status != Status::Retry);

        let kept = plain.values.iter().filter(|(key, _)| ![LABEL, ANSWER].contains(&key.as_str()));
        let kept: Values = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        let is_gate = task.kind == NodeKind::Human;
        let ranked = results.into_iter().filter_map(|possible| {
            let trial =
                self.try_out(task, kept.clone().into_iter().chain(possible.values).collect());
            let Decision::Took(step) = self.decision(&trial)? else { return None };
            let rank = (
                trial.status != Status::Success && !is_gate,
                step.reason != Reason::Condition && !is_gate,
                step.edge.unwrap_or(usize::MAX),
            );
            will_do(&trial, step).then_some(rank).map(|rank| (rank, trial))
        });
        // Each trial costs as much as the node has guards, so the search ends at one that cannot be bettered.
        let is_candidate = |edge: &&usize| is_gate || plan.workflow().edges[**edge].guard.is_some();
        let ideal =
            plan.graph.edges_from(decider).iter().find(is_candidate).map(|&it| (false, false, it));
        let mut best = None;
        for (rank, trial) in ranked {
            if Some(rank) == ideal {
                return Some(trial);
            } else if best.as_ref().is_none_or(|(least, _)| rank < *least) {
                best = Some((rank, trial));
            }
        }
        best.map(|(_, trial)| trial)
    }

    fn try_out(&self, task: &Task, values: Values) -> Trial {
        let node = self.driver.state().frames[&task.frame].current();
        let (reply, assumptions) = Stub::reply(task, node, &values);
        let mut driver = self.driver.clone();
        let records = driver.reply(&reply);
        Trial { values, status: reply.outcome.status, assumptions, driver, records }
    }

    /// It may be that of a `conditional` further on.
    fn decision<'t>(&self, trial: &'t Trial) -> Option<Decision<'t>> {
        let has_choice = |name: &str| {
            self.locate(name).is_some_and(|(plan, id)| {
                let edges = plan.graph.edges_from(id);
                edges.len() > 1 || edges.iter().any(|&it| plan.workflow().edges[it].guard.is_some())
            })
        };
        let halt = trial.records.iter().find_map(|record| match &record.event {
            Event::FrameEnded { ending: Ending::Halt(halt), .. } => Some(halt),
            _ => None,
        });
        let unmatched = halt.filter(|halt| halt.cause == Cause::NoEdgeMatches);
        let took = trial.records.iter().find_map(|record| match &record.event {
            Event::Moved(step) if unmatched.is_none() && has_choice(&step.from) => {
                Some(Decision::Took(step))
            }
            _ => None,
        });
        took.or(halt.map(|halt| Decision::Halted(halt.cause, &halt.node)))
    }

    fn can_return(&self, step: &Move) -> bool {
        let rank = |name| self.locate(name).map(|(plan, id)| plan.graph.rank(id));
        step.reason != Reason::Retry && rank(&step.to) <= rank(&step.from)
    }

    fn locate(&self, scoped: &str) -> Option<(&Plan, NodeId)> {
        names::locate(Arc::as_ref(self.simulation.plan), scoped)
    }
}

fn label_of(record: &Record) -> Option<String> {
    let Event::NodeFinished(finish) = &record.event else { return None };
    finish.outcome.label.as_deref().map(str::to_owned)
}

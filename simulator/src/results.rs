//! Every result that a node can really give, as far as later decisions can tell them apart.

mod output;
mod texts;

use std::collections::BTreeSet;

use dip_engine::{Outcome, Question, Status, Task, Work};
use dip_ir::keys::{
    CHILD_EXIT_STATUS, CHILD_STATUS, EPISODE_SUMMARY, LAST_COST, LAST_TURNS, NODE_COST_EXCEEDED,
    NODE_NO_PROGRESS, TURN_BREACH_CLASS, TURN_LIMIT_MSG, WRITES_ERROR, WRITES_WARNING,
};
use dip_ir::{Action, HumanMode, Node, NodeKind};
use rustc_hash::FxHashSet;

pub use self::output::printouts_of;
pub use self::texts::texts;
use crate::driver::Reply;
use crate::read::{Observer, Read};
use crate::stub::{ANSWER, ANSWERED_BY, LABEL, OUTCOME, RESPONSE, STDERR, Stub, Values};

/// Past this many results of one node, keys are varied one at a time.
const MAX_COMBINATIONS: usize = 4096;

#[derive(Debug, Default)]
pub struct Results {
    /// Successes come first.
    pub all: Vec<Possible>,
    /// There were too many to list, or they depend on texts that cannot be foreseen.
    pub is_partial: bool,
}

#[derive(Debug)]
pub struct Possible {
    pub values: Values,
    pub reply: Reply,
    /// No decision can tell it from what the node's stub gives unasked.
    pub is_default: bool,
}

pub struct Lister<'l> {
    task: &'l Task,
    node: &'l Node,
    reads: Vec<Read>,
    values: Vec<Values>,
    is_partial: bool,
}

impl<'l> Lister<'l> {
    /// `reads` are those of the decisions that may see the node's result.
    pub fn new(task: &'l Task, node: &'l Node, reads: &[Read]) -> Self {
        let response = format!("response.{}", node.name);
        let own = |read: &Read| match read.at(&node.name) {
            read if *read.key != response => read,
            read if node.kind() == NodeKind::Human => Read { key: ANSWER.into(), ..read },
            read => Read { key: RESPONSE.into(), ..read },
        };
        let reads = reads.iter().map(own).collect();
        let mut lister = Self { task, node, reads, values: Vec::new(), is_partial: false };
        match (&task.work, &node.action) {
            (Work::Tool(_), Action::Tool(tool)) => {
                lister.values = output::endings(tool, &mut lister);
                lister.vary(STDERR);
                lister.vary_writes(crate::stub::STDOUT);
            }
            (Work::Agent(_), _) => lister.agent(),
            (Work::Ask(question), _) => lister.gate(question),
            (Work::Merge(_), _) => lister.end_as(&[("success", None), ("fail", None)]),
            (Work::Assumed, Action::Subgraph(_) | Action::ManagerLoop(_)) => lister.call(),
            _ => lister.values.push(Values::new()),
        }
        lister
    }

    /// Lets the node also write keys that are not its own.
    pub fn writing(mut self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for key in keys {
            if !self.values.iter().any(|values| values.contains_key(key.as_ref())) {
                self.vary(key.as_ref());
            }
        }
        self
    }

    pub fn list(self) -> Results {
        let reply = |values: &Values| Stub::reply(self.task, self.node, values).0;
        let observer = Observer::new(&self.reads);
        let signature = |outcome: &Outcome| {
            (
                outcome.status,
                outcome.timed_out(),
                outcome.label.clone(),
                outcome.actor,
                observer.see(outcome),
            )
        };
        let default = signature(&reply(&Values::new()).outcome);
        let (mut known, mut all) = (FxHashSet::default(), Vec::new());
        for values in &self.values {
            let reply = reply(values);
            let signature = signature(&reply.outcome);
            let is_default = signature == default;
            if known.insert(signature) {
                all.push(Possible { values: values.clone(), reply, is_default });
            }
        }
        all.sort_by_key(|it| (it.reply.outcome.status != Status::Success, !it.is_default));
        Results { all, is_partial: self.is_partial }
    }

    /// Any session can fail or ask for a retry, whether or not it ends with a `STATUS:` line.
    fn agent(&mut self) {
        self.end_as(&[
            ("success", None),
            ("fail", None),
            ("retry", None),
            ("success", Some((TURN_BREACH_CLASS, "verified_green"))),
            ("fail", Some((TURN_BREACH_CLASS, "operator_decision"))),
            ("fail", Some((TURN_BREACH_CLASS, "pathological"))),
            ("fail", Some((NODE_COST_EXCEEDED, "true"))),
            ("retry", Some((NODE_COST_EXCEEDED, "true"))),
            ("retry", Some((NODE_NO_PROGRESS, "true"))),
        ]);
        let free = [RESPONSE, LAST_TURNS, LAST_COST, TURN_LIMIT_MSG, EPISODE_SUMMARY];
        free.into_iter().for_each(|key| self.vary(key));
        self.vary_writes(RESPONSE);
    }

    fn gate(&mut self, question: &Question) {
        let one = |key: &str, value: &str| Values::from([(key.to_owned(), value.to_owned())]);
        self.values.extend(question.choices.iter().map(|choice| one(LABEL, &choice.key)));
        if matches!(question.mode, HumanMode::Freeform | HumanMode::Interview) {
            let keys: Vec<&str> =
                question.answers_key.as_deref().into_iter().chain([ANSWER]).collect();
            let answers = self.texts(&keys).into_iter().filter(|text| !text.trim().is_empty());
            self.values.extend(answers.map(|text| one(ANSWER, &text)));
        }
        if question.answers_key.is_some() {
            question.writes.0.iter().for_each(|key| self.vary(key));
            self.values.push(one(OUTCOME, "fail"));
        }
        if self.values.is_empty() {
            self.values.push(one(OUTCOME, "success"));
        }
        self.values.extend(question.timeout.map(|_| one(ANSWERED_BY, "nobody")));
    }

    /// A child that is not entered may have written anything.
    fn call(&mut self) {
        self.end_as(&[("success", None), ("fail", None)]);
        if self.node.kind() == NodeKind::ManagerLoop {
            self.end_as(&[
                ("success", Some((CHILD_STATUS, "stop_condition_met"))),
                ("fail", Some((CHILD_STATUS, "max_cycles_exceeded"))),
            ]);
        }
        let reserved = [OUTCOME, LABEL, CHILD_STATUS, CHILD_EXIT_STATUS];
        let is_free = |key: &&str| {
            !reserved.contains(key) && !key.starts_with("graph.") && !key.starts_with("inputs.")
        };
        let keys = self.reads.iter().map(|it| &*it.key);
        let keys: BTreeSet<String> = keys.filter(is_free).map(str::to_owned).collect();
        for key in keys {
            let untouched = self.values.clone();
            self.vary(&key);
            self.values.splice(0..0, untouched);
        }
    }

    fn end_as(&mut self, endings: &[(&str, Option<(&str, &str)>)]) {
        for &(status, detail) in endings {
            let pairs = [(OUTCOME, status)].into_iter().chain(detail);
            self.values.push(pairs.map(|(key, value)| (key.into(), value.into())).collect());
        }
    }

    /// The promised keys vary apart from the text that carries them.
    fn vary_writes(&mut self, carrier: &str) {
        if !self.node.writes.is_empty() {
            self.vary(WRITES_WARNING);
            for error in self.texts(&[WRITES_ERROR]).iter().filter(|it| !it.is_empty()) {
                self.end_as(&[("fail", Some((WRITES_ERROR, error)))]);
            }
        }
        for key in &self.node.writes {
            self.vary(key);
            let carried = self.values.iter_mut().filter(|values| values.contains_key(carrier));
            carried.for_each(|it| _ = it.entry(key.clone()).or_insert_with(|| format!("<{key}>")));
        }
    }

    fn vary(&mut self, key: &str) {
        if !self.is_read(key) || self.values.iter().any(|values| values.contains_key(key)) {
            return;
        }
        let texts = self.texts(&[key]);
        let is_too_many = self.values.len() * texts.len() > MAX_COMBINATIONS;
        self.is_partial |= is_too_many;
        let mut varied = Vec::new();
        for (index, values) in self.values.iter().enumerate() {
            let count = if is_too_many && index > 0 { 1 } else { texts.len() };
            for text in &texts[..count] {
                let mut values = values.clone();
                values.insert(key.to_owned(), text.clone());
                varied.push(values);
            }
        }
        self.values = varied;
    }

    fn is_read(&self, key: &str) -> bool {
        self.reads.iter().any(|read| &*read.key == key)
    }

    fn texts(&mut self, keys: &[&str]) -> Vec<String> {
        let reads = self.reads.iter().filter(|read| keys.contains(&&*read.key));
        let (texts, is_partial) = texts(&reads.map(|read| &read.test).collect::<Vec<_>>());
        self.is_partial |= is_partial;
        texts
    }
}

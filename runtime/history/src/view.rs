//! What has happened in a run: its visits, what was said in each, and what they cost. Whatever shows a run reads this.

mod failures;
mod lookup;
mod summary;
mod transcript;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Deref;

use dip_engine::visits::{self, VisitLog};
use dip_engine::{
    Cause, Ending, Event, Halt, Id, Millis, Question, ROOT, Record, RunEnd, Setup, Spend,
};
use dip_ir::{NodeKind, Text};
use serde::{Deserialize, Serialize};

pub use dip_engine::visits::Standing;
pub use failures::Failure;
pub use lookup::NoSuchVisit;
pub use summary::Summary;
pub use transcript::{Act, Entry, Said, Transcript};

pub type Visit = visits::Visit<Transcript>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct View {
    pub workflow: String,
    /// As of the last start or resume.
    pub setup: Setup,
    pub resumed_at: Vec<Millis>,
    pub spend: Spend,
    /// By `provider/model`.
    pub spend_by_model: BTreeMap<String, Spend>,
    pub stopping: Option<RunEnd>,
    log: VisitLog<Transcript>,
    finished_steps: usize,
    failures: BTreeMap<Text, Failure>,
    forgets: bool,
    /// For each node, the task of its first visit, and the sum of the visits that are forgotten.
    forgotten: BTreeMap<Text, (Id, NodeTotal)>,
}

/// All the visits to one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeTotal {
    pub node: Text,
    pub kind: NodeKind,
    pub visits: usize,
    pub elapsed_ms: Millis,
    pub spend: Spend,
}

impl Deref for View {
    type Target = VisitLog<Transcript>;

    fn deref(&self) -> &Self::Target {
        &self.log
    }
}

impl View {
    /// One that keeps the totals, but of each node only the latest visit, so it does not grow with the run.
    pub fn recent() -> Self {
        Self { forgets: true, ..Self::default() }
    }

    pub fn of<'r>(records: impl IntoIterator<Item = &'r Record>) -> Self {
        let mut view = Self::default();
        records.into_iter().for_each(|record| view.apply(record));
        view
    }

    /// The visit that the run stopped at. Where that only passes on a child's failure, the child's.
    pub fn culprit(&self) -> Option<&Visit> {
        let halted = self.visits_to(&self.end.as_ref()?.halt.as_ref()?.node).next_back();
        std::iter::successors(halted, |visit| self.failure_behind(visit)).last()
    }

    /// The last visit of a run that reached its exit.
    pub fn exit(&self) -> Option<&Visit> {
        self.end.as_ref().filter(|end| end.halt.is_none()).and(self.visits().next_back())
    }

    /// Why the run stopped. A fork of one branch has nothing to add to why that branch did.
    pub fn halt(&self) -> Option<&Halt> {
        let halt = self.end.as_ref()?.halt.as_ref()?;
        let of_only_branch = || {
            let visit = self.visits_to(&halt.node).next_back()?;
            let fork = self.caller_of(visit).filter(|it| it.kind == NodeKind::Parallel)?;
            let [branch] = fork.children[..] else { return None };
            match &self.frames.get(&branch)?.ending {
                Some(Ending::Halt(own)) if halt.cause == Cause::NodeFailed => Some(own),
                _ => None,
            }
        };
        of_only_branch().or(Some(halt))
    }

    /// The time that a live run has worked. None passes before it has begun or once it has halted, which is where a
    /// fleet's run waits for a worker.
    pub fn elapsed_by(&self, now: Millis) -> Millis {
        let is_idle = self.frames.get(&ROOT).is_none_or(|root| root.ending.is_some())
            || (self.stopping.is_some() && self.running().next().is_none());
        if is_idle { self.elapsed() } else { self.clock.elapsed(now) }
    }

    /// The gates that had nobody to ask, in the order that they were asked.
    pub fn parked_gates(&self) -> impl Iterator<Item = (&Visit, &Question)> {
        let is_parked = |ending: &Option<Ending>| matches!(ending, Some(Ending::Halt(halt)) if halt.cause == Cause::Unanswered);
        let frames = self.frames.iter().filter(move |(_, frame)| is_parked(&frame.ending));
        frames.filter_map(|(&id, _)| self.latest_in(id)).filter_map(with_question)
    }

    /// In the order of each node's first visit.
    pub fn by_node(&self) -> Vec<NodeTotal> {
        let nodes: BTreeMap<_, _> =
            self.forgotten.values().map(|(first, it)| (first, it)).collect();
        nodes.into_values().filter_map(|it| self.total(&it.node)).collect()
    }

    pub fn total(&self, node: &str) -> Option<NodeTotal> {
        let mut total = self.forgotten.get(node)?.1.clone();
        self.visits_to(node).for_each(|visit| total.add(visit, self.clock.at));
        Some(total)
    }

    /// Those of [`Self::by_node`] that are commands or have spent something.
    pub fn by_working_node(&self) -> Vec<NodeTotal> {
        let mut nodes = self.by_node();
        nodes.retain(|total| total.kind == NodeKind::Tool || total.spend != Spend::default());
        nodes
    }

    pub fn finished_steps(&self) -> usize {
        self.finished_steps
    }

    pub fn apply(&mut self, record: &Record) {
        self.log.apply(record);
        self.note_failure(&record.event);
        match &record.event {
            Event::RunStarted { workflow, setup } => {
                (self.workflow, self.setup) = (workflow.clone(), (**setup).clone());
            }
            Event::RunResumed { setup } => {
                (self.setup, self.stopping) = ((**setup).clone(), None);
                self.resumed_at.push(record.at);
            }
            Event::RunStopping(end) => self.stopping = Some(end.clone()),
            Event::NodeStarted { node, kind, .. } => {
                let none = || NodeTotal {
                    node: node.clone(),
                    kind: *kind,
                    visits: 0,
                    elapsed_ms: 0,
                    spend: Spend::default(),
                };
                let (_, total) =
                    self.forgotten.entry(node.clone()).or_insert_with(|| (record.seq, none()));
                if self.forgets {
                    self.log
                        .forget_earlier(node)
                        .iter()
                        .for_each(|visit| total.add(visit, record.at));
                }
            }
            Event::NodeFinished(_) => self.finished_steps += 1,
            Event::SessionStarted { task, session, brief, fingerprint, .. }
                if session.is_empty() =>
            {
                if let Some(transcript) = self.log.transcript_mut(*task) {
                    transcript.prompt = Some(brief.clone());
                    transcript.model =
                        Some(format!("{}/{}", fingerprint.provider, fingerprint.model));
                }
            }
            Event::Worked { task, model, spend, detail, .. } => {
                self.spend += *spend;
                if let Some(model) = model {
                    *self.spend_by_model.entry(model.clone()).or_default() += *spend;
                }
                if let Some(transcript) = self.log.transcript_mut(*task) {
                    transcript::extend(transcript, record, detail);
                }
            }
            Event::Noticed { node, notice } => {
                let task = self.visits_to(node).next_back().map(|visit| visit.task);
                if let Some(transcript) = task.and_then(|task| self.log.transcript_mut(task)) {
                    let act = Act::Notice(notice.clone());
                    transcript.entries.push(Entry { seq: record.seq, by_child: false, act });
                }
            }
            _ => {}
        }
    }

    /// The visit whose children a failed visit answers for: itself, or a join's fork.
    fn caller_of<'v>(&'v self, visit: &'v Visit) -> Option<&'v Visit> {
        match visit.kind {
            _ if !visit.has_failed() => None,
            NodeKind::FanIn => {
                let before = self.frames.get(&visit.frame)?.visits.iter().rev();
                let mut before = before.filter_map(|&task| self.visit(task));
                before.find(|it| it.task < visit.task && it.kind == NodeKind::Parallel)
            }
            _ => Some(visit),
        }
    }

    /// The failed visit in a child or a branch that made this one fail.
    fn failure_behind<'v>(&'v self, visit: &'v Visit) -> Option<&'v Visit> {
        let caller = self.caller_of(visit)?;
        caller.children.iter().find_map(|&child| match &self.frames.get(&child)?.ending {
            // A child can halt after a node that succeeded, as when no edge matches.
            Some(Ending::Halt(halt)) => self.visits_to(&halt.node).rfind(|it| it.frame == child),
            _ => self.latest_in(child).filter(|visit| visit.has_failed()),
        })
    }
}

pub(crate) fn with_question(visit: &Visit) -> Option<(&Visit, &Question)> {
    Some((visit, visit.transcript.question.as_deref()?))
}

impl NodeTotal {
    fn add(&mut self, visit: &Visit, now: Millis) {
        self.visits += 1;
        self.elapsed_ms += visit.elapsed(now);
        self.spend += visit.spend;
    }

    /// A key that sorts the dearest first, and then the slowest.
    pub fn rank(&self) -> Reverse<(u64, u64, Millis)> {
        Reverse((self.spend.cost_usd.to_bits(), self.spend.tokens(), self.elapsed_ms))
    }
}

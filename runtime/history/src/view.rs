//! What has happened in a run, as a fold over its records. Whatever shows a run to a person reads this.
//!
//! It needs no workflow, and takes the records of a damaged journal without complaint.

mod lookup;
mod summary;
mod transcript;
mod visit;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use dip_engine::{
    Clock, Ending, Event, Id, Millis, Opening, ROOT, Record, Role, RunEnd, Setup, Spend,
};
use dip_ir::{NodeKind, Text};
use rustc_hash::FxHashMap;

pub use summary::Summary;
pub use transcript::{Act, Entry};
pub use visit::{Standing, Visit};

#[derive(Clone, Debug, Default)]
pub struct View {
    pub workflow: String,
    /// As of the last start or resume.
    pub setup: Setup,
    pub started_at: Millis,
    pub resumed_at: Vec<Millis>,
    /// The time that counts against the budgets, and that of the last record.
    pub clock: Clock,
    /// In the order that they started. A retry is a visit of its own.
    pub visits: Vec<Visit>,
    /// Parents come first.
    pub frames: BTreeMap<Id, Frame>,
    pub spend: Spend,
    /// By `provider/model`.
    pub spend_by_model: BTreeMap<String, Spend>,
    pub stopping: Option<RunEnd>,
    /// `None` while the run is live, and after a crash.
    pub end: Option<RunEnd>,
    by_node: FxHashMap<Text, Vec<Id>>,
}

/// The top-level workflow, a branch or a child workflow.
#[derive(Clone, Debug)]
pub struct Frame {
    pub role: Role,
    pub parent: Option<Id>,
    /// The task of the parallel, subgraph or manager node that opened it.
    pub caller: Option<Id>,
    pub ending: Option<Ending>,
    /// The tasks of its own visits, in order.
    pub visits: Vec<Id>,
}

/// All the visits to one node.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct NodeTotal {
    pub node: Text,
    pub kind: NodeKind,
    pub visits: usize,
    pub elapsed_ms: Millis,
    pub spend: Spend,
}

impl View {
    pub fn of<'r>(records: impl IntoIterator<Item = &'r Record>) -> Self {
        let mut view = Self::default();
        records.into_iter().for_each(|record| view.apply(record));
        view
    }

    pub fn visit(&self, task: Id) -> Option<&Visit> {
        Some(&self.visits[self.position(task)?])
    }

    /// `node` is scoped, as in `Child/Node`.
    pub fn visits_to(&self, node: &str) -> impl DoubleEndedIterator<Item = &Visit> {
        self.by_node.get(node).into_iter().flatten().filter_map(|&task| self.visit(task))
    }

    /// A frame's latest visit.
    pub fn latest_in(&self, frame: Id) -> Option<&Visit> {
        self.visit(*self.frames.get(&frame)?.visits.last()?)
    }

    /// The visits that have not ended. After a crash, they never will.
    pub fn running(&self) -> impl Iterator<Item = &Visit> {
        let live = self.frames.iter().filter(|(_, frame)| frame.ending.is_none());
        live.filter_map(|(&id, _)| self.latest_in(id)).filter(|visit| visit.is_running())
    }

    /// The visit that the run stopped at. Where that only passes on a child's failure, the child's.
    pub fn culprit(&self) -> Option<&Visit> {
        let halted = self.visits_to(&self.end.as_ref()?.halt.as_ref()?.node).next_back();
        std::iter::successors(halted, |visit| self.failure_behind(visit)).last()
    }

    /// In the order of each node's first visit.
    pub fn by_node(&self) -> Vec<NodeTotal> {
        let total = |first: &Visit| {
            let (node, kind) = (first.node.clone(), first.kind);
            let mut total =
                NodeTotal { node, kind, visits: 0, elapsed_ms: 0, spend: Spend::default() };
            for visit in self.visits_to(&first.node) {
                total.visits += 1;
                total.elapsed_ms += visit.elapsed(self.clock.at);
                total.spend += visit.spend;
            }
            total
        };
        self.visits.iter().filter(|visit| visit.number == 1).map(total).collect()
    }

    /// Those of [`Self::by_node`] that are commands or have spent something.
    pub fn by_working_node(&self) -> Vec<NodeTotal> {
        let mut nodes = self.by_node();
        nodes.retain(|total| total.kind == NodeKind::Tool || total.spend != Spend::default());
        nodes
    }

    pub fn finished_steps(&self) -> usize {
        self.visits.iter().filter(|visit| visit.outcome().is_some()).count()
    }

    /// How long the run has worked, up to its last record.
    pub fn elapsed(&self) -> Millis {
        self.clock.elapsed(self.clock.at)
    }

    pub fn apply(&mut self, record: &Record) {
        let (seq, at, before) = (record.seq, record.at, self.clock.at);
        self.clock.advance(record);
        match &record.event {
            Event::RunStarted { workflow, setup } => {
                (self.workflow, self.setup) = (workflow.clone(), (**setup).clone());
                self.started_at = at;
                self.frames.insert(ROOT, Frame::new(Role::Root));
            }
            Event::RunResumed { setup } => {
                (self.setup, self.stopping, self.end) = ((**setup).clone(), None, None);
                self.resumed_at.push(at);
                self.cut_off(before);
                self.take_up(ROOT, at);
            }
            Event::RunStopping(end) => self.stopping = Some(end.clone()),
            Event::RunEnded(end) => {
                self.end = Some(end.clone());
                self.cut_off(at);
            }
            Event::FrameStarted(opening) => self.open(seq, opening),
            Event::FrameContinued { frame } => self.take_up(*frame, at),
            Event::FrameEnded { frame, ending } => self.close(*frame, at, ending),
            Event::NodeStarted { frame, node, kind, attempt, .. } => {
                // Visits are found by a binary search, which a forged `seq` would mislead.
                if self.visits.last().is_some_and(|last| last.task >= seq) {
                    return;
                }
                let earlier = self.by_node.entry(node.clone()).or_default();
                earlier.push(seq);
                self.visits.push(Visit::new(seq, *frame, node, *kind, earlier.len(), *attempt, at));
                self.frames.entry(*frame).and_modify(|frame| frame.visits.push(seq));
                self.stand(seq, Standing::Running, at);
            }
            Event::NodeFinished(finish) => {
                self.stand(finish.task, Standing::Finished(finish.outcome.clone()), at)
            }
            Event::Moved(step) => {
                let task = self.latest_in(step.frame).map(|visit| visit.task);
                self.change(task, |visit| visit.moves.push((**step).clone()));
            }
            Event::SessionStarted { task, session, brief, fingerprint, .. }
                if session.is_empty() =>
            {
                self.change(Some(*task), |visit| {
                    visit.prompt = Some(brief.clone());
                    visit.model = Some(format!("{}/{}", fingerprint.provider, fingerprint.model));
                });
            }
            Event::Worked { task, model, spend, detail, .. } => {
                self.spend += *spend;
                if let Some(model) = model {
                    *self.spend_by_model.entry(model.clone()).or_default() += *spend;
                }
                self.change(Some(*task), |visit| {
                    visit.spend += *spend;
                    transcript::extend(visit, record, detail);
                });
            }
            Event::Noticed { node, notice } => {
                let task = self.visits_to(node).next_back().map(|visit| visit.task);
                let entry = Entry { seq, by_child: false, act: Act::Notice(notice.clone()) };
                self.change(task, |visit| visit.entries.push(entry));
            }
            _ => {}
        }
    }

    fn position(&self, task: Id) -> Option<usize> {
        self.visits.binary_search_by_key(&task, |visit| visit.task).ok()
    }

    fn change(&mut self, task: Option<Id>, change: impl FnOnce(&mut Visit)) {
        if let Some(position) = task.and_then(|task| self.position(task)) {
            change(&mut self.visits[position]);
        }
    }

    /// Every change of standing passes here, which keeps the clock true.
    fn stand(&mut self, task: Id, standing: Standing, at: Millis) {
        let Some(position) = self.position(task) else { return };
        let visit = &mut self.visits[position];
        let was = visit.is_running().then_some(visit.kind);
        visit.stand(standing, at);
        self.clock.switch(was, visit.is_running().then_some(visit.kind));
    }

    fn open(&mut self, id: Id, opening: &Opening) {
        let Some(parent) = self.frames.get(&opening.parent).filter(|_| opening.parent < id) else {
            return;
        };
        let frame = Frame {
            parent: Some(opening.parent),
            caller: parent.visits.last().copied(),
            ..Frame::new(opening.role.clone())
        };
        self.change(frame.caller, |caller| caller.children.push(id));
        self.frames.insert(id, frame);
    }

    fn close(&mut self, id: Id, at: Millis, ending: &Ending) {
        let Some(frame) = self.frames.get_mut(&id) else { return };
        frame.ending = Some(ending.clone());
        if let Ending::Halt(halt) = ending
            && let Some(visit) = self.latest_in(id).filter(|visit| visit.is_running())
        {
            self.stand(visit.task, Standing::Halted(halt.clone()), at);
        }
    }

    fn cut_off(&mut self, at: Millis) {
        let running = self.visits.iter().filter(|visit| visit.is_running());
        for task in running.map(|visit| visit.task).collect::<Vec<_>>() {
            self.stand(task, Standing::Stopped, at);
        }
    }

    /// A resumed frame goes on with the visit that it did not finish, and its caller waits for it again.
    fn take_up(&mut self, id: Id, at: Millis) {
        let Some(frame) = self.frames.get_mut(&id) else { return };
        frame.ending = None;
        let caller = frame.caller;
        let unfinished = self.latest_in(id).filter(|visit| visit.outcome().is_none());
        for task in unfinished.map(|visit| visit.task).into_iter().chain(caller) {
            self.stand(task, Standing::Running, at);
        }
    }

    /// The failed visit in a child or a branch that made this one fail.
    fn failure_behind(&self, visit: &Visit) -> Option<&Visit> {
        let caller = match visit.kind {
            _ if !visit.has_failed() => return None,
            NodeKind::FanIn => {
                let before = self.frames.get(&visit.frame)?.visits.iter().rev();
                let mut before = before.filter_map(|&task| self.visit(task));
                before.find(|it| it.task < visit.task && it.kind == NodeKind::Parallel)?
            }
            _ => visit,
        };
        caller.children.iter().find_map(|&child| match &self.frames.get(&child)?.ending {
            // A child can halt after a node that succeeded, as when no edge matches.
            Some(Ending::Halt(halt)) => self.visits_to(&halt.node).rfind(|it| it.frame == child),
            _ => self.latest_in(child).filter(|visit| visit.has_failed()),
        })
    }
}

impl NodeTotal {
    /// A key that sorts the dearest first, and then the slowest.
    pub fn rank(&self) -> Reverse<(u64, u64, Millis)> {
        Reverse((self.spend.cost_usd.to_bits(), self.spend.tokens(), self.elapsed_ms))
    }
}

impl Frame {
    fn new(role: Role) -> Self {
        Self { role, parent: None, caller: None, ending: None, visits: Vec::new() }
    }
}

//! Where a run has been: the one fold from records to visits, for real and simulated runs alike.
//!
//! It needs no workflow, and takes the records of a damaged journal without complaint.

mod visit;

use std::collections::{BTreeMap, BTreeSet};

use dip_ir::Text;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use self::visit::{Standing, Visit};
use crate::{
    Clock, Ending, Event, Id, Millis, Opening, ROOT, Record, Role, RunEnd, Spend, Trouble,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VisitLog<T = ()> {
    pub started_at: Millis,
    /// The time that counts against the budgets, and that of the last record.
    pub clock: Clock,
    /// Parents come first.
    pub frames: BTreeMap<Id, FrameLog>,
    /// `None` while the run is live, and after a crash.
    pub end: Option<RunEnd>,
    visits: BTreeMap<Id, Visit<T>>,
    by_node: FxHashMap<Text, Vec<Id>>,
}

/// The top-level workflow, a branch or a child workflow.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameLog {
    pub role: Role,
    pub parent: Option<Id>,
    /// The task of the parallel, subgraph or manager node that opened it.
    pub caller: Option<Id>,
    pub ending: Option<Ending>,
    /// The tasks of its own visits.
    pub visits: BTreeSet<Id>,
    depth: usize,
}

impl<T: Default> VisitLog<T> {
    pub fn apply(&mut self, record: &Record) {
        let (seq, at, before) = (record.seq, record.at, self.clock.at);
        self.clock.advance(record);
        match &record.event {
            Event::RunStarted { .. } => {
                self.started_at = at;
                self.frames.insert(ROOT, FrameLog::new(Role::Root));
            }
            Event::RunResumed { .. } => {
                self.end = None;
                self.cut_off(before);
                self.take_up(ROOT, at);
            }
            Event::RunEnded(end) => {
                self.end = Some(end.clone());
                self.cut_off(at);
            }
            Event::FrameStarted(opening) => self.open(seq, opening),
            Event::FrameContinued { frame } => self.take_up(*frame, at),
            Event::FrameEnded { frame, ending } => self.close(*frame, at, ending),
            // Only a forged `seq` can be there already.
            Event::NodeStarted { frame, node, kind, attempt, reopens }
                if !self.visits.contains_key(&seq) =>
            {
                self.change_latest(*frame, |visit| visit.is_left = true);
                let visit = Visit {
                    task: seq,
                    frame: *frame,
                    node: node.clone(),
                    kind: *kind,
                    number: self.visits_to(node).next_back().map_or(0, |last| last.number) + 1,
                    attempt: *attempt,
                    depth: self.frames.get(frame).map_or(0, |frame| frame.depth),
                    reopens: reopens.is_some(),
                    started_at: at,
                    ended_at: None,
                    standing: Standing::Stopped,
                    spend: Spend::default(),
                    children: Vec::new(),
                    moves: Vec::new(),
                    halt: None,
                    is_left: false,
                    transcript: T::default(),
                    paused: 0,
                };
                self.visits.insert(seq, visit);
                self.by_node.entry(node.clone()).or_default().push(seq);
                self.frames.entry(*frame).and_modify(|frame| _ = frame.visits.insert(seq));
                self.stand(seq, Standing::Running, at);
            }
            Event::NodeFinished(finish) => {
                self.stand(finish.task, Standing::Finished(finish.outcome.clone()), at)
            }
            Event::Moved(step) => {
                self.change_latest(step.frame, |visit| visit.moves.push((**step).clone()))
            }
            Event::Worked { task, spend, .. } => {
                self.visits.entry(*task).and_modify(|visit| visit.spend += *spend);
            }
            _ => {}
        }
    }
}

impl<T> VisitLog<T> {
    /// In the order that they started. A retry is a visit of its own.
    pub fn visits(&self) -> impl DoubleEndedIterator<Item = &Visit<T>> + ExactSizeIterator + Clone {
        self.visits.values()
    }

    pub fn visit(&self, task: Id) -> Option<&Visit<T>> {
        self.visits.get(&task)
    }

    /// `node` is scoped, as in `Child/Node`.
    pub fn visits_to(&self, node: &str) -> impl DoubleEndedIterator<Item = &Visit<T>> {
        self.by_node.get(node).into_iter().flatten().filter_map(|&task| self.visit(task))
    }

    /// A frame's latest visit.
    pub fn latest_in(&self, frame: Id) -> Option<&Visit<T>> {
        self.visit(*self.frames.get(&frame)?.visits.last()?)
    }

    /// The visits that have not ended. After a crash, they never will.
    pub fn running(&self) -> impl Iterator<Item = &Visit<T>> {
        let live = self.frames.iter().filter(|(_, frame)| frame.ending.is_none());
        live.filter_map(|(&id, _)| self.latest_in(id)).filter(|visit| visit.is_running())
    }

    /// How long the run has worked, up to its last record.
    pub fn elapsed(&self) -> Millis {
        self.clock.elapsed(self.clock.at)
    }

    pub fn transcript_mut(&mut self, task: Id) -> Option<&mut T> {
        Some(&mut self.visits.get_mut(&task)?.transcript)
    }

    /// Every visit followed by its branches or its child, however they ran in time.
    pub fn outline(&self) -> Vec<&Visit<T>> {
        // A frame whose start is missing from a damaged journal counts as the top level.
        let is_top =
            |visit: &&Visit<T>| self.frames.get(&visit.frame).is_none_or(|it| it.caller.is_none());
        let mut pending: Vec<_> = self.visits().rev().filter(is_top).collect();
        let mut outline = Vec::new();
        while let Some(visit) = pending.pop() {
            let frames = visit.children.iter().filter_map(|frame| self.frames.get(frame));
            let inside =
                frames.flat_map(|frame| &frame.visits).filter_map(|&task| self.visit(task));
            pending.extend(inside.rev());
            outline.push(visit);
        }
        outline
    }

    /// Takes out the earlier visits to a node, with the frames that they opened. One at which a frame still stands is kept.
    pub fn forget_earlier(&mut self, node: &str) -> Vec<Visit<T>> {
        let stands =
            |visit: &Visit<T>| self.latest_in(visit.frame).is_some_and(|it| it.task == visit.task);
        let earlier = self.visits_to(node).rev().skip(1).filter(|visit| !stands(visit));
        let tasks: Vec<Id> = earlier.map(|visit| visit.task).collect();
        let forgotten: Vec<_> = tasks.iter().filter_map(|task| self.visits.remove(task)).collect();
        for visit in &forgotten {
            self.frames.entry(visit.frame).and_modify(|frame| _ = frame.visits.remove(&visit.task));
            visit.children.iter().for_each(|child| _ = self.frames.remove(child));
        }
        if let Some(kept) = self.by_node.get_mut(node) {
            kept.retain(|task| self.visits.contains_key(task));
        }
        forgotten
    }

    fn change_latest(&mut self, frame: Id, change: impl FnOnce(&mut Visit<T>)) {
        if let Some(&task) = self.frames.get(&frame).and_then(|frame| frame.visits.last()) {
            self.visits.entry(task).and_modify(change);
        }
    }

    /// Every change of standing passes here, which keeps the clock true.
    fn stand(&mut self, task: Id, standing: Standing, at: Millis) {
        let Some(visit) = self.visits.get_mut(&task) else { return };
        let was = visit.is_running().then_some(visit.kind);
        visit.stand(standing, at);
        self.clock.switch(was, visit.is_running().then_some(visit.kind));
    }

    fn open(&mut self, id: Id, opening: &Opening) {
        let Some(parent) = self.frames.get(&opening.parent).filter(|_| opening.parent < id) else {
            return;
        };
        let frame = FrameLog {
            parent: Some(opening.parent),
            caller: parent.visits.last().copied(),
            depth: parent.depth + 1,
            ..FrameLog::new(opening.role.clone())
        };
        self.change_latest(opening.parent, |caller| caller.children.push(id));
        self.frames.insert(id, frame);
    }

    fn close(&mut self, id: Id, at: Millis, ending: &Ending) {
        self.frames.entry(id).and_modify(|frame| frame.ending = Some(ending.clone()));
        let Ending::Halt(halt) = ending else {
            return self.change_latest(id, |visit| visit.is_left = true);
        };
        self.change_latest(id, |visit| visit.halt = Some(halt.clone()));
        if let Some(visit) = self.latest_in(id).filter(|visit| visit.is_running()) {
            let standing = match halt.cause.trouble() {
                Some(Trouble::NotReady) => Standing::Stopped,
                _ => Standing::Halted(halt.clone()),
            };
            self.stand(visit.task, standing, at);
        }
    }

    fn cut_off(&mut self, at: Millis) {
        let running = self.visits().filter(|visit| visit.is_running());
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
}

impl FrameLog {
    fn new(role: Role) -> Self {
        Self { role, parent: None, caller: None, ending: None, visits: BTreeSet::new(), depth: 0 }
    }
}

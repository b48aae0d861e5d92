//! The fold over a run's records.

mod clock;
mod context;
mod frame;
mod laps;
mod marks;
mod revival;

use std::sync::Arc;

use dip_ir::keys::EPISODE_SUMMARIES;
use dip_ir::{Budget, NodeKind, Text};
use rpds::RedBlackTreeMapSync;

pub use clock::{Clock, Meter};
pub(crate) use context::arguments_of;
pub use context::{Context, Fixed, Trust};
pub use frame::{Call, Frame, Last, Phase};
pub use laps::Laps;
pub use marks::{Gate, Marks, Ranked, Tally};
pub use revival::Misfit;

use crate::lineage::Ledger;
use crate::{
    Actor, Event, Finish, Id, Map, Millis, Opening, Outcome, Plan, ROOT, Record, Role, RunEnd,
    Setup, Status, digest,
};

#[derive(Clone, Debug)]
pub struct State {
    /// Of the last record.
    pub seq: u64,
    pub setup: Arc<Setup>,
    /// The live frames, and the ended ones whose parent has not yet moved on. Parents come first.
    pub frames: RedBlackTreeMapSync<Id, Frame>,
    pub ledger: Ledger,
    pub clock: Clock,
    /// For the run, and for each child workflow that has a budget of its own.
    pub(crate) meters: RedBlackTreeMapSync<Id, Meter>,
    pub stopping: Option<RunEnd>,
    pub end: Option<RunEnd>,
    /// An override edge has been taken, in any frame.
    pub overridden: bool,
    pub(crate) memos: Map<String, Outcome>,
    /// Each agent's own `episode_summaries`, by scoped name.
    pub(crate) episodes: Map<Text, Text>,
}

impl State {
    /// `plan` may be an edited one: what the records say of nodes that it lacks is kept, and never consulted.
    pub fn fold<'r>(plan: Arc<Plan>, records: impl IntoIterator<Item = &'r Record>) -> Self {
        let mut state = Self {
            seq: 0,
            setup: Arc::default(),
            frames: RedBlackTreeMapSync::new_sync().insert(ROOT, Frame::root(plan)),
            ledger: Ledger::default(),
            clock: Clock::default(),
            meters: RedBlackTreeMapSync::new_sync().insert(ROOT, Meter::default()),
            stopping: None,
            end: None,
            overridden: false,
            memos: Map::default(),
            episodes: Map::default(),
        };
        records.into_iter().for_each(|record| state.apply(record));
        state
    }

    pub fn root(&self) -> &Frame {
        &self.frames[&ROOT]
    }

    pub fn budget(&self) -> Budget {
        self.budget_of(self.root())
    }

    pub(crate) fn budget_of(&self, frame: &Frame) -> Budget {
        match frame.role {
            Role::Root => self.setup.budget.or(frame.plan.workflow().budget),
            Role::Branch { .. } => Budget::default(),
            Role::Subgraph { .. } | Role::ManagerChild { .. } => frame.plan.workflow().budget,
        }
    }

    /// The frame, then each one around it.
    pub fn outwards(&self, frame: Id) -> impl Iterator<Item = &Frame> {
        std::iter::successors(self.frames.get(&frame), |frame| self.frames.get(&frame.parent?))
    }

    pub fn children<'s>(&'s self, frame: &'s Frame) -> impl Iterator<Item = &'s Frame> {
        frame.call.iter().flat_map(|call| &call.children).filter_map(|id| self.frames.get(id))
    }

    pub fn apply(&mut self, record: &Record) {
        let Record { seq, at, event } = record;
        self.seq = *seq;
        self.clock.advance(record);
        self.ledger.apply(record);
        match event {
            Event::RunStarted { setup, .. } => {
                self.set_up(setup);
                self.change(ROOT, |root| root.context.seed(&setup.context));
            }
            Event::RunResumed { setup } => {
                self.set_up(setup);
                self.take_up(*at);
                let frames: Vec<Id> = self.frames.keys().copied().collect();
                frames.into_iter().for_each(|frame| self.progress(frame));
            }
            Event::RunStopping(end) => self.stopping = Some(end.clone()),
            Event::RunEnded(end) => self.end = Some(end.clone()),
            Event::FrameStarted(opening) => self.open(*seq, *at, opening),
            Event::FrameContinued { frame } => self.change(*frame, |frame| {
                frame.execution = *seq;
                if frame.ending.take().is_some() {
                    frame.stopping = None;
                }
            }),
            Event::FrameStopping { frame, halt } => {
                self.change(*frame, |frame| frame.stopping = Some(halt.clone()));
            }
            Event::FrameEnded { frame, ending } => {
                self.change(*frame, |frame| frame.ending = Some(ending.clone()));
            }
            Event::NodeStarted { frame, node, kind, reopens, .. } => {
                // These only pass a failure on, and a resumed run goes back to the children that had it.
                if *kind != NodeKind::FanIn && !self.frames.get(frame).is_some_and(Frame::is_idle) {
                    self.drop_children(*frame);
                }
                self.change(*frame, |frame| frame.start(*seq, node, *kind, reopens.clone()));
            }
            Event::NodeFinished(finish) => self.finish(*seq, finish),
            Event::Moved(step) => {
                self.overridden |= step.overridden.is_some();
                self.change(step.frame, |frame| frame.follow(*at, step));
            }
            Event::Polled { frame, cycles, steer, .. } => {
                self.change(*frame, |frame| frame.poll(*at, *cycles));
                for child in self.child_ids(*frame) {
                    self.change(child, |child| child.steering.extend(steer.clone()));
                }
            }
            Event::SessionStarted { frame, session, .. } => {
                self.change(*frame, |frame| _ = frame.sessions.insert(session.clone(), *seq));
            }
            Event::Worked { frame, spend, .. } => {
                self.progress(*frame);
                self.change(*frame, |frame| frame.task_cost_usd += spend.cost_usd);
                for id in self.outwards(*frame).map(|frame| frame.id).collect::<Vec<_>>() {
                    self.change(id, |frame| frame.spend += *spend);
                }
            }
            Event::SessionEnded { .. }
            | Event::Noticed { .. }
            | Event::DelegationSpawned(_)
            | Event::DelegationFinished(_) => {}
        }
    }

    /// Every change to a frame passes here, which keeps the counts that depend on it true.
    fn change(&mut self, id: Id, change: impl FnOnce(&mut Frame)) {
        let Some(frame) = self.frames.get_mut(&id) else { return };
        let (was_doing, was_live) = (frame.doing(), frame.ending.is_none());
        change(frame);
        self.clock.switch(was_doing, frame.doing());
        let (is_live, parent) = (frame.ending.is_none(), frame.parent);
        if is_live != was_live
            && let Some(call) = parent.and_then(|id| self.frames.get_mut(&id)?.call.as_mut())
        {
            call.live = if is_live { call.live + 1 } else { call.live.saturating_sub(1) };
        }
    }

    fn set_up(&mut self, setup: &Setup) {
        self.setup = Arc::new(setup.clone());
        let top_level = self.frames.values().filter(|frame| frame.prefix.is_empty());
        let ids: Vec<Id> = top_level.map(|frame| frame.id).collect();
        let fixed = context::fixed(&self.root().plan, context::arguments_of(setup));
        for id in ids {
            self.change(id, |frame| frame.context.fixed = fixed.clone());
        }
    }

    fn open(&mut self, id: Id, at: Millis, opening: &Opening) {
        let Some(parent) = self.frames.get_mut(&opening.parent) else { return };
        let child = parent.open(id, at, opening);
        if self.budget_of(&child) != Budget::default() {
            let began = self.clock.elapsed(at);
            self.meters.insert_mut(id, Meter { began, progressed: began });
        }
        self.frames.insert_mut(id, child);
    }

    fn progress(&mut self, frame: Id) {
        let now = self.clock.elapsed(self.clock.at);
        let mut around = Some(frame);
        while let Some(id) = around {
            if let Some(meter) = self.meters.get_mut(&id) {
                meter.progressed = now;
            }
            around = self.frames.get(&id).and_then(|frame| frame.parent);
        }
    }

    fn finish(&mut self, seq: u64, finish: &Finish) {
        if finish.outcome.status != Status::Retry {
            self.progress(finish.frame);
        }
        if let Some(memo) = &finish.memo {
            self.memos.insert_mut(memo.clone(), finish.outcome.clone());
        }
        if let Some(episodes) = finish.outcome.updates.get(EPISODE_SUMMARIES) {
            self.episodes.insert_mut(finish.node.clone(), episodes.clone());
        }
        let Some(frame) = self.frames.get(&finish.frame) else { return };
        let forked = frame.kind == NodeKind::Parallel;
        let branches = self.children(frame).filter(|_| forked);
        let branch_marks: Vec<Marks> = branches.map(|branch| branch.marks.clone()).collect();
        let mark = (finish.outcome.status == Status::Fail).then(|| {
            let inside = self.children(frame).filter_map(|child| child.laps.latest.as_deref());
            let inside: String = inside.collect();
            laps::mark(&finish.outcome).or((!inside.is_empty()).then(|| digest(inside).into()))
        });
        self.change(finish.frame, |frame| {
            match frame.kind {
                NodeKind::Conditional => {}
                // Whoever sends the run round again has seen the failure.
                _ if finish.outcome.actor == Actor::Human => frame.laps = Laps::default(),
                _ => frame.laps.note(&frame.node, mark.flatten(), frame.spend),
            }
            branch_marks.iter().for_each(|marks| frame.marks.adopt(marks));
            frame.finish(seq, finish);
        });
    }

    fn child_ids(&self, frame: Id) -> Vec<Id> {
        let children = self.frames.get(&frame).into_iter().flat_map(|frame| self.children(frame));
        children.map(|child| child.id).collect()
    }

    fn drop_children(&mut self, frame: Id) {
        for child in self.child_ids(frame) {
            self.drop_children(child);
            self.frames.remove_mut(&child);
            self.meters.remove_mut(&child);
        }
    }
}

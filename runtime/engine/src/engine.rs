//! The engine's door: inputs in, records and effects out.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rpds::RedBlackTreeMapSync;
use serde::{Deserialize, Serialize};

use crate::{
    Cause, Event, Frame, Halt, Id, Millis, Misfit, Plan, Progress, ROOT, Record, Return, RunEnd,
    RunStatus, Setup, State, Tally, Task,
};

/// A step ends after this many records, so that a long run of steering nodes can be stored and interrupted.
const RECORDS_PER_STEP: usize = 4096;

/// Only `state` lasts. The rest is rebuilt from it when a run is resumed.
#[derive(Clone, Debug)]
pub struct Engine {
    pub(crate) state: State,
    pub(crate) now: Millis,
    /// The tasks that a driver holds.
    pub(crate) out: RedBlackTreeMapSync<Id, InFlight>,
    /// The frames that may have something to decide.
    pub(crate) agenda: VecDeque<Id>,
    /// The frames that are at a gate whose turn has not come.
    pub(crate) queued: BTreeSet<Id>,
    pub(crate) timers: BTreeSet<(Millis, Id)>,
    pub(crate) step: Step,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct InFlight {
    pub frame: Id,
    pub cancelled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// Every task returns once, a cancelled one too.
    Returned {
        task: Id,
        result: Return,
    },
    Progress {
        task: Id,
        progress: Progress,
    },
    /// The time in [`Step::wake_at`] has come.
    Tick,
    Interrupt {
        reason: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// To be stored before any effect is carried out.
    pub records: Vec<Record>,
    pub effects: Vec<Effect>,
    /// Send [`Input::Tick`] then, unless another input comes first.
    pub wake_at: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Run(Box<Task>),
    Cancel(Id),
}

impl Engine {
    pub fn start(plan: Arc<Plan>, setup: Setup, now: Millis) -> (Self, Step) {
        let workflow = plan.workflow().name.clone();
        let mut engine = Self::over(State::fold(plan, []), now);
        engine.emit(Event::RunStarted { workflow, setup: Box::new(setup) });
        engine.agenda.push_back(ROOT);
        let step = engine.settle();
        (engine, step)
    }

    /// Continues a run after its last record. What was in flight is asked for again.
    pub fn resume(state: State, setup: Setup, now: Millis) -> Result<(Self, Step), Misfit> {
        if let Some(end) = state.end.as_ref().filter(|end| !end.is_resumable()) {
            return Err(Misfit::Ended(end.status));
        }
        let mut engine = Self::over(state, now);
        engine.emit(Event::RunResumed { setup: Box::new(setup) });
        engine.reconcile(crate::lineage::EdgeStatus::Superseded, "cut off");
        for frame in engine.state.frames.keys().copied().collect::<Vec<_>>() {
            if engine.state.goes_on(frame) {
                engine.continue_frame(frame);
                engine.agenda.push_back(frame);
            }
        }
        engine.state.fits_its_plan()?;
        // The root may have ended without its run.
        engine.agenda.push_back(ROOT);
        let step = engine.settle();
        Ok((engine, step))
    }

    pub fn step(&mut self, now: Millis, input: Input) -> Step {
        self.now = self.now.max(now);
        match input {
            _ if self.state.end.is_some() => {}
            Input::Returned { task, result } => {
                if let Some(&out) = self.out.get(&task) {
                    self.out.remove_mut(&task);
                    self.accept(out, task, result);
                    self.agenda.push_back(out.frame);
                }
            }
            Input::Progress { task, progress } => {
                if let Some(out) = self.out.get(&task) {
                    self.note(out.frame, task, progress);
                }
            }
            Input::Tick => {}
            Input::Interrupt { reason } => {
                self.stop(RunStatus::Fail, Halt::new(Cause::Interrupted, self.busy_node(), reason));
            }
        }
        self.settle()
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// For a search that asks what would follow if a count were this. No record tells of it, so a run must not.
    pub fn suppose(&mut self, frame: Id, tally: Tally, scoped: &dip_ir::Text, count: u32) {
        if let Some(frame) = self.state.frames.get_mut(&frame) {
            let node = frame.local(scoped);
            frame.marks.set_tally(&frame.plan, tally, &node, count);
        }
    }

    fn over(state: State, now: Millis) -> Self {
        let (out, agenda, queued, timers, step) = Default::default();
        Self { state, now, out, agenda, queued, timers, step }
    }

    /// Decides all that can be decided now.
    fn settle(&mut self) -> Step {
        while let Some(&(_, frame)) = self.timers.first().filter(|(due, _)| *due <= self.now) {
            self.timers.pop_first();
            self.agenda.push_back(frame);
        }
        while self.state.end.is_none() && self.step.records.len() < RECORDS_PER_STEP {
            self.check_budgets();
            if let Some(end) = &self.state.stopping {
                if self.out.is_empty() {
                    self.end_run(end.clone());
                }
                break;
            }
            let Some(&frame) = self.agenda.front() else { break };
            let seq = self.state.seq;
            self.advance(frame);
            if self.state.seq == seq {
                self.agenda.pop_front();
            }
        }
        self.step.wake_at = self.next_deadline();
        std::mem::take(&mut self.step)
    }

    fn next_deadline(&self) -> Option<Millis> {
        if self.state.end.is_some() {
            None
        } else if self.step.records.len() >= RECORDS_PER_STEP {
            Some(self.now)
        } else if self.state.stopping.is_some() {
            None
        } else {
            self.timers.first().map(|&(due, _)| due).into_iter().chain(self.budget_deadline()).min()
        }
    }

    /// The one way in which the state changes.
    pub(crate) fn emit(&mut self, event: Event) -> Id {
        let record = Record { seq: self.state.seq + 1, at: self.now, event };
        self.state.apply(&record);
        self.step.records.push(record);
        self.state.seq
    }

    pub(crate) fn frame(&self, id: Id) -> &Frame {
        &self.state.frames[&id]
    }

    /// True once the time has come. Until then, the frame is woken for it.
    pub(crate) fn is_due(&mut self, frame: Id, at: Millis) -> bool {
        if at > self.now {
            self.timers.insert((at, frame));
        }
        at <= self.now
    }

    pub(crate) fn cancel(&mut self, task: Id) {
        if let Some(out) = self.out.get_mut(&task).filter(|out| !out.cancelled) {
            out.cancelled = true;
            self.step.effects.push(Effect::Cancel(task));
        }
    }

    /// The node that a stop is said to have happened at.
    pub(crate) fn busy_node(&self) -> dip_ir::Text {
        let frame = self.frame(self.out.values().next().map_or(ROOT, |out| out.frame));
        frame.scoped(&frame.node)
    }

    pub(crate) fn end_run(&mut self, end: RunEnd) {
        use crate::lineage::EdgeStatus::{Cancelled, Failed};
        let status = if end.status == RunStatus::BudgetExceeded { Failed } else { Cancelled };
        self.reconcile(status, end.halt.as_ref().map_or("", |halt| &halt.message));
        self.emit(Event::RunEnded(end));
    }
}

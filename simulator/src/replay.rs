//! Feeds the results of a real run through the engine, under its own workflow or an edited one.

mod change;
mod pin;
mod recording;

use std::sync::Arc;

use dip_engine::{Event, Id, Millis, Outcome, Plan, Record, Return, Setup, Task, Work};
use dip_ir::{Action, Budget, HumanMode, Node, Program, Text};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::change::{Change, Decision};
use self::recording::{RecordedResult, Recording};
use crate::driver::Driver;
use crate::stub::{LABEL, OUTCOME, Stub, Values};
use crate::{Simulated, Stubbed, Trace, names};

const EDITED: &str = "its result is the recorded one, although the node has been edited";

pub struct Replayed {
    pub recorded: Trace,
    pub run: Simulated,
    /// The first decision that is not the recorded one.
    pub change: Option<Change>,
    /// The nodes at which the replay stopped, as the recording has no result for them.
    pub unrecorded: Vec<Text>,
    /// Where the run first ended, if it was then resumed. No scenario goes further.
    first_life: Option<Trace>,
    setup: Setup,
    /// By task: what a scenario would say of it.
    results: FxHashMap<Id, Values>,
}

struct Replayer<'p> {
    /// What the recording was made with.
    original: &'p Plan,
    recording: Recording,
    driver: Driver,
    records: Vec<Record>,
    stubs: FxHashMap<Id, Stubbed>,
    results: FxHashMap<Id, Values>,
    unrecorded: Vec<Text>,
    /// The frames that wait for an unrecorded result.
    waiting: FxHashSet<Id>,
    is_over: bool,
}

/// `records` are those of a run of `original`.
pub fn replay(records: &[Record], original: &Plan, plan: &Plan) -> Replayed {
    let recording = Recording::of(records);
    let (driver, first) = Driver::start(unbudgeted(plan), setup_for(plan, &recording.setup), 0);
    let (stubs, results, unrecorded, waiting) = Default::default();
    let mut replayer = Replayer {
        original,
        recording,
        driver,
        records: Vec::new(),
        stubs,
        results,
        unrecorded,
        waiting,
        is_over: false,
    };
    replayer.keep(first);

    let mut first_life = None;
    loop {
        while let Some(task) = replayer.driver.task().filter(|_| !replayer.is_over) {
            replayer.answer(&task);
        }
        let halt = replayer.driver.state().end.as_ref().and_then(|end| end.halt.as_ref());
        let resume =
            halt.filter(|_| !replayer.is_over).and_then(|it| replayer.recording.resume_after(it));
        let Some(more) = resume.and_then(|it| replayer.driver.resume(setup_for(plan, &it))) else {
            break;
        };
        first_life.get_or_insert_with(|| Trace::of(&replayer.records));
        replayer.keep(more);
    }

    let (recorded, trace) = (Trace::of(records), Trace::of(&replayer.records));
    Replayed {
        change: change::first(&recorded.visits, &trace.visits),
        recorded,
        run: Simulated { trace, stubs: replayer.stubs, ..Simulated::default() },
        unrecorded: replayer.unrecorded,
        first_life,
        setup: replayer.recording.setup,
        results: replayer.results,
    }
}

impl Replayer<'_> {
    fn answer(&mut self, task: &Task) {
        let state = self.driver.state();
        let around: Vec<Id> = state.outwards(task.frame).map(|frame| frame.id).collect();
        let keeps_limits = state
            .outwards(task.frame)
            .skip(1)
            .all(|caller| self.is_unedited(&caller.scoped(&caller.node), caller.current()));
        let result = match self.recording.next(task.id) {
            Some((RecordedResult::Done(outcome), takes)) => {
                self.reread(task, outcome, takes).map(|it| (Return::Done(it), takes))
            }
            Some((RecordedResult::Fatal(message), takes)) => Some((Return::Fatal(message), takes)),
            // The limit that cut it off in the recording does so again.
            Some((RecordedResult::CutOff, takes)) if keeps_limits => {
                self.results.insert(task.id, pin::outlasting(takes));
                let records = self.driver.leave();
                return self.keep(records);
            }
            Some((RecordedResult::CutOff, _)) | None => None,
        };
        let records = match result {
            Some((result, takes)) => self.driver.give(result, takes),
            None => {
                self.unrecorded.push(task.node.clone());
                self.waiting.extend(around);
                self.driver.leave()
            }
        };
        self.keep(records);
    }

    /// What an edited node makes of the recorded output or answer. `None` if that no longer fits it.
    fn reread(&mut self, task: &Task, recorded: Outcome, takes: Millis) -> Option<Outcome> {
        let node = self.driver.state().frames[&task.frame].current();
        match (&task.work, &recorded.label) {
            (Work::Seal(_), _) => return Some(Outcome::default()),
            (Work::Ask(question), Some(label))
                if question.mode == HumanMode::Choice && question.find(label).is_none() =>
            {
                return None;
            }
            _ => {}
        }
        let is_unedited = self.is_unedited(&task.node, node);
        let said = || Stub::reply(task, node, &pin::said(task, &recorded)).0.outcome;
        let outcome = if is_unedited { recorded.clone() } else { said() };

        let label = outcome.label.as_ref().map(|label| (LABEL, &**label));
        let shown = [label.unwrap_or((OUTCOME, outcome.status.word()))];
        let stubbed = Stubbed {
            given: shown.map(|(key, value)| (key.to_owned(), value.to_owned())).into(),
            assumptions: Vec::from_iter((!is_unedited).then(|| EDITED.to_owned())),
            ..Stubbed::default()
        };
        self.stubs.insert(task.id, stubbed);
        self.results.insert(task.id, pin::values(task, &outcome, takes));
        Some(outcome)
    }

    /// Apart from where it leads.
    fn is_unedited(&self, scoped: &str, node: &Node) -> bool {
        names::node(self.original, scoped).is_some_and(|old| match (&old.action, &node.action) {
            (Action::Parallel(old), Action::Parallel(new)) => {
                old.params.branch_timeout == new.params.branch_timeout
            }
            (Action::FanIn(old), Action::FanIn(new)) => old.policy() == new.policy(),
            (before, after) => before == after && old.writes == node.writes,
        })
    }

    /// Nobody knows how long unrecorded work would take, so the replay ends before a limit cuts it off.
    fn keep(&mut self, records: Vec<Record>) {
        for record in records {
            self.is_over |= matches!(&record.event,
                Event::FrameStopping { frame, .. } if self.waiting.contains(frame));
            if self.is_over {
                return;
            }
            self.recording.follow(&record);
            self.records.push(record);
        }
    }
}

/// A replay spends nothing, so no budget stops it.
fn unbudgeted(plan: &Plan) -> Arc<Plan> {
    let mut program = Program::clone(&plan.program);
    Arc::make_mut(&mut program.workflow).budget = Budget::default();
    Plan::new(program.into())
}

/// An input that is new has its default.
fn setup_for(plan: &Plan, recorded: &Setup) -> Setup {
    let mut setup =
        Setup { budget: Budget::default(), allowance: Default::default(), ..recorded.clone() };
    for input in &plan.workflow().inputs {
        if let Ok(Some(default)) = input.bind(None) {
            setup.inputs.entry(input.name.clone()).or_insert(default);
        }
    }
    setup
}

//! What each visit of a recorded run returned, handed out to the visits of a replay.

use std::collections::VecDeque;

use dip_engine::{Cause, Ending, Event, Halt, Id, Millis, Outcome, ROOT, Record, Role, Setup};
use dip_ir::{NodeKind, Text};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Recording {
    pub setup: Setup,
    /// In the order that they started.
    unplayed: FxHashMap<(Text, NodeKind), VecDeque<RecordedVisit>>,
    /// By the replay's task.
    playing: FxHashMap<Id, RecordedVisit>,
    /// Of the replay's frames.
    roles: FxHashMap<Id, Role>,
    /// Each failure that the run was resumed from, and what it was then given.
    resumes: Vec<(Halt, Setup)>,
}

/// One visit.
struct RecordedVisit {
    role: Option<Role>,
    /// With how long each took. There are several if a resumed run asked again.
    results: VecDeque<(RecordedResult, Millis)>,
}

pub enum RecordedResult {
    Done(Outcome),
    Fatal(String),
    /// By a branch's timeout, or by a manager.
    CutOff,
}

impl Recording {
    pub fn of(records: &[Record]) -> Self {
        let (mut recording, mut roles) = (Self::default(), FxHashMap::default());
        // By frame: its latest visit, and since when that has been working.
        let mut latest = FxHashMap::<Id, ((Text, NodeKind), usize, Millis)>::default();
        let mut failure = None;
        for Record { seq, at, event } in records {
            let result = match event {
                Event::RunStarted { setup, .. } => {
                    recording.setup = Setup::clone(setup);
                    None
                }
                Event::RunResumed { setup } => {
                    recording
                        .resumes
                        .extend(failure.take().map(|halt| (halt, Setup::clone(setup))));
                    latest.values_mut().for_each(|(.., since)| *since = *at);
                    None
                }
                Event::FrameStarted(opening) => {
                    roles.insert(*seq, opening.role.clone());
                    None
                }
                Event::NodeStarted { frame, node, kind, .. } => {
                    let visits = recording.unplayed.entry((node.clone(), *kind)).or_default();
                    latest.insert(*frame, ((node.clone(), *kind), visits.len(), *at));
                    let role = roles.get(frame).cloned();
                    visits.push_back(RecordedVisit { role, results: VecDeque::new() });
                    None
                }
                Event::NodeFinished(it) => {
                    Some((it.frame, RecordedResult::Done(it.outcome.clone())))
                }
                Event::FrameEnded { frame, ending: Ending::Halt(halt) } => {
                    failure = (*frame == ROOT).then(|| halt.clone());
                    RecordedResult::of(halt).map(|given| (*frame, given))
                }
                _ => None,
            };
            if let Some((frame, given)) = result
                && let Some((node, index, since)) = latest.get(&frame)
                && let Some(visits) = recording.unplayed.get_mut(node)
            {
                visits[*index].results.push_back((given, at.saturating_sub(*since)));
            }
        }
        recording
    }

    /// Each visit of the replay is paired with the next one to that node, of the same branch if there is one.
    pub fn follow(&mut self, record: &Record) {
        match &record.event {
            Event::FrameStarted(opening) => _ = self.roles.insert(record.seq, opening.role.clone()),
            Event::NodeStarted { frame, node, kind, .. } => {
                let Some(visits) = self.unplayed.get_mut(&(node.clone(), *kind)) else { return };
                let own = visits.iter().position(|it| it.role.as_ref() == self.roles.get(frame));
                self.playing.extend(visits.remove(own.unwrap_or(0)).map(|it| (record.seq, it)));
            }
            _ => {}
        }
    }

    pub fn next(&mut self, task: Id) -> Option<(RecordedResult, Millis)> {
        self.playing.get_mut(&task)?.results.pop_front()
    }

    pub fn resume_after(&mut self, halt: &Halt) -> Option<Setup> {
        let is_same = |it: &Halt| it.cause == halt.cause && it.node == halt.node;
        let at = self.resumes.iter().position(|(it, _)| is_same(it))?;
        Some(self.resumes.remove(at).1)
    }
}

impl RecordedResult {
    fn of(halt: &Halt) -> Option<Self> {
        match halt.cause {
            Cause::Fatal => {
                let reason = halt.message.split_once("` cannot run: ");
                Some(Self::Fatal(reason.map_or(&*halt.message, |it| it.1).to_owned()))
            }
            Cause::BranchTimeout | Cause::StopCondition | Cause::MaxCycles => Some(Self::CutOff),
            _ => None,
        }
    }
}

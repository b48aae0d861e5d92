//! Stopping a run or a frame that has work in flight.

use crate::{Cause, Ending, Engine, Event, Halt, Id, Phase, RunEnd, RunStatus};

impl Engine {
    pub(crate) fn stop(&mut self, status: RunStatus, halt: Halt) {
        self.begin_stopping(status, halt);
        for task in self.out.keys().copied().collect::<Vec<_>>() {
            self.cancel(task);
        }
    }

    fn begin_stopping(&mut self, status: RunStatus, halt: Halt) {
        if self.state.stopping.is_none() {
            self.emit(Event::RunStopping(RunEnd { status, halt: Some(halt) }));
        }
    }

    pub(super) fn stop_frame(&mut self, id: Id, cause: Cause, message: String) {
        let frame = self.frame(id);
        if frame.stopping.is_none() && frame.ending.is_none() {
            let halt = Halt::new(cause, frame.scoped(&frame.node), message);
            self.emit(Event::FrameStopping { frame: id, halt });
            self.agenda.push_back(id);
        }
    }

    /// Ends a stopping frame, once its task has returned and its children have ended.
    pub(super) fn wind_down(&mut self, id: Id) {
        let frame = self.frame(id);
        let Some(halt) = frame.stopping.clone() else { return };
        let live: Vec<Id> =
            self.state.children(frame).filter(|it| it.ending.is_none()).map(|it| it.id).collect();
        match frame.phase {
            Phase::Running { task } if self.out.contains_key(&task) => self.cancel(task),
            _ if live.is_empty() => {
                self.end_frame(id, Ending::Halt(self.stop_within(id).unwrap_or(halt)))
            }
            _ => live
                .into_iter()
                .for_each(|child| self.stop_frame(child, halt.cause, halt.message.clone())),
        }
    }
}

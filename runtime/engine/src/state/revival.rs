//! Where a resumed run picks up.

use dip_ir::{NodeKind, OnResume, Text};

use super::{Frame, Laps, Phase, State};
use crate::{Cause, Ending, Id, Limit, Millis, ROOT, Role, RunStatus, Status};

/// Why a run cannot go on from its records.
#[derive(Debug, thiserror::Error)]
pub enum Misfit {
    #[error("the run has already ended, as `{0}`")]
    Ended(crate::RunStatus),
    #[error("the run is at `{0}`, which the workflow no longer has")]
    Gone(Text),
    #[error("`{0}` is in flight as a {1} node, and is now another kind")]
    OtherKind(Text, NodeKind),
    #[error("`{0}` is in flight, and no longer has the same branches or child")]
    OtherChildren(Text),
}

impl State {
    pub(super) fn take_up(&mut self, at: Millis) {
        let only_waited = self.end.take().is_some_and(|end| {
            end.status == RunStatus::PausedGate
                || end.halt.is_some_and(|halt| halt.limit == Some(Limit::Allowance))
        });
        self.stopping = None;
        self.revive(ROOT);
        let degrades = !self.setup.rewinds;
        for id in self.frames.keys().copied().collect::<Vec<_>>() {
            self.change(id, |frame| {
                (frame.started_at, frame.laps) = (at, Laps::default());
                // Waiting for an answer or an allowance is part of the work, and loses nothing.
                frame.degraded = degrades
                    && (frame.degraded || !only_waited)
                    && frame.plan.workflow().on_resume == OnResume::Degrade;
            });
        }
    }

    /// After a resume: it is live, or what ended it stopped the run, and its parent still waits for it.
    pub(crate) fn goes_on(&self, id: Id) -> bool {
        let frame = &self.frames[&id];
        let parent = frame.parent.and_then(|parent| self.frames.get(&parent));
        frame.ending.is_none()
            || frame.stop().is_some() && parent.is_some_and(|it| it.ending.is_none() && it.waits())
    }

    /// Gives a halted frame another try at what halted it. What succeeded around and inside it stands.
    fn revive(&mut self, id: Id) {
        let frame = &self.frames[&id];
        let Some(halt) = revivable(frame).cloned() else { return };
        let failed = frame.last.clone().filter(|last| last.status != Status::Success);
        let is_running = matches!(frame.phase, Phase::Running { .. });
        let halted_children: Vec<Id> = self
            .children(frame)
            .filter(|child| revivable(child).is_some())
            .map(|child| child.id)
            .collect();
        // A stop that it only passed on is no reason to run its failed branches again.
        let waits = frame.waits() && self.children(frame).all(|child| child.stop().is_none());
        let in_children = halt.cause != Cause::GateUnmet
            && !halted_children.is_empty()
            && (waits || (!is_running && failed.is_some()));

        self.change(id, |frame| {
            (frame.stopping, frame.ending) = (None, None);
            // Coming back to the node that passed a failure on is no restart.
            if frame.is_idle() && !is_running && failed.is_some() {
                frame.marks.completed.remove(&frame.plan, &frame.node);
            }
            if halt.cause == Cause::GateUnmet {
                frame.marks.reopen_gate(&frame.local(&halt.node));
            } else if let Some(call) = frame.call.as_mut().filter(|_| in_children) {
                call.cycles = 0;
                (frame.node, frame.kind) = (call.node.clone(), call.kind);
                frame.phase = Phase::Running { task: call.task };
            } else if let Some(failed) = failed.filter(|_| !is_running) {
                frame.marks.retries.insert(&frame.plan, &failed.node, 0);
                (frame.node, frame.phase) = (failed.node, Phase::Ready { not_before: 0 });
            }
        });
        if in_children {
            halted_children.into_iter().for_each(|child| self.revive(child));
        }
    }

    /// Says so if the workflow, as it now is, has no place for something that is in flight.
    pub(crate) fn fits_its_plan(&self) -> Result<(), Misfit> {
        for frame in self.frames.values().filter(|frame| frame.ending.is_none()) {
            let name = frame.scoped(&frame.node);
            let Some(node) = frame.plan.graph.find(&frame.node) else {
                return Err(Misfit::Gone(name));
            };
            let node = &frame.plan.workflow()[node];
            if matches!(frame.phase, Phase::Running { .. }) && node.kind() != frame.kind {
                return Err(Misfit::OtherKind(name, frame.kind));
            }
            let fits = |child: &Frame| match &child.role {
                Role::Branch { position, target, .. } => {
                    matches!(&node.action, dip_ir::Action::Parallel(it)
                        if it.branches.get(*position).is_some_and(|it| frame.plan.name(it.target) == target))
                }
                Role::Subgraph { reference } | Role::ManagerChild { reference } => {
                    node.child_reference() == Some(reference)
                }
                Role::Root => false,
            };
            if frame.waits() && !self.children(frame).all(fits) {
                return Err(Misfit::OtherChildren(name));
            }
        }
        Ok(())
    }
}

fn revivable(frame: &Frame) -> Option<&crate::Halt> {
    match &frame.ending {
        Some(Ending::Halt(halt))
            if !matches!(halt.cause, Cause::Abandoned | Cause::StopCondition) =>
        {
            Some(halt)
        }
        _ => None,
    }
}

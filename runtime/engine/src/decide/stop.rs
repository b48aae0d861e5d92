//! Budgets, and stopping a run or a frame that has work in flight.

use std::time::Duration;

use dip_ir::NodeKind;
use jiff::SignedDuration;

use crate::{
    Cause, Ending, Engine, Event, Halt, Id, Limit, Millis, Phase, RunEnd, RunStatus, millis,
};

impl Engine {
    pub(crate) fn check_budget(&mut self) {
        let has_stopped =
            self.state.stopping.as_ref().is_some_and(|end| end.status != RunStatus::PausedBilling);
        if !has_stopped && let Some((limit, message)) = self.breach() {
            let halt = Halt::new(Cause::Budget, self.busy_node(), message);
            self.stop(RunStatus::BudgetExceeded, Halt { limit: Some(limit), ..halt });
        }
    }

    fn breach(&self) -> Option<(Limit, String)> {
        let (budget, spend, clock) =
            (self.state.budget(), self.state.root().spend, &self.state.clock);
        let cents = (spend.cost_usd * 100.0).round() as u64;
        let shown = |limit: Duration| {
            format!("{:#}", SignedDuration::try_from(limit).unwrap_or(SignedDuration::MAX))
        };
        if let Some(limit) = budget.tokens.filter(|&limit| spend.tokens() > limit) {
            let used = spend.tokens();
            Some((
                Limit::Tokens,
                format!("the run has used {used} tokens, over its budget of {limit}"),
            ))
        } else if let Some(limit) = budget.cost_cents.filter(|&limit| cents > limit) {
            let (cost, limit) = (spend.cost_usd, limit as f64 / 100.0);
            Some((
                Limit::Cost,
                format!("the run has cost ${cost:.2}, over its budget of ${limit:.2}"),
            ))
        } else if let Some(limit) =
            budget.wall_time.filter(|&limit| clock.elapsed(self.now) > millis(limit))
        {
            let message = format!("the run has taken more than its budget of {}", shown(limit));
            Some((Limit::WallTime, message))
        } else {
            let limit = budget.stall.filter(|&limit| clock.stalled(self.now) > millis(limit))?;
            let message =
                format!("no node has finished within the `stall_timeout` of {}", shown(limit));
            Some((Limit::Stall, message))
        }
    }

    /// When a time budget will be breached, if nothing else happens.
    pub(crate) fn budget_deadline(&self) -> Option<Millis> {
        let (budget, clock) = (self.state.budget(), &self.state.clock);
        let limits =
            [(budget.wall_time, clock.elapsed(self.now)), (budget.stall, clock.stalled(self.now))];
        let left = limits
            .into_iter()
            .filter_map(|(limit, used)| Some(millis(limit?).saturating_sub(used)))
            .min()?;
        clock.is_running().then(|| self.now.saturating_add(left).saturating_add(1))
    }

    pub(crate) fn stop(&mut self, status: RunStatus, halt: Halt) {
        self.begin_stopping(status, halt);
        for task in self.out.keys().copied().collect::<Vec<_>>() {
            self.cancel(task);
        }
    }

    /// Other work may use another provider, so it is left to finish. Nobody is kept waiting at a question.
    pub(super) fn pause(&mut self, id: Id, message: String) {
        let node = self.frame(id).scoped(&self.frame(id).node);
        self.begin_stopping(RunStatus::PausedBilling, Halt::new(Cause::Billing, node, message));
        let questions =
            self.out.iter().filter(|(_, out)| self.frame(out.frame).kind == NodeKind::Human);
        for task in questions.map(|(&task, _)| task).collect::<Vec<_>>() {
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
            _ if live.is_empty() => self.end_frame(id, Ending::Halt(halt)),
            _ => live
                .into_iter()
                .for_each(|child| self.stop_frame(child, halt.cause, halt.message.clone())),
        }
    }
}

//! Budgets. The run's own stops the run; a child workflow's fails its call.

use std::time::Duration;

use jiff::SignedDuration;

use crate::state::Meter;
use crate::{Cause, Engine, Frame, Halt, Id, Limit, Millis, ROOT, RunStatus, millis};

impl Engine {
    pub(crate) fn check_budgets(&mut self) {
        let breach = |(frame, meter): (&Frame, _)| Some((frame.id, self.breach(frame, meter)?));
        for (id, (limit, message)) in self.metered().filter_map(breach).collect::<Vec<_>>() {
            if id == ROOT {
                let halt = Halt::new(Cause::Budget, self.busy_node(), message);
                self.stop(RunStatus::BudgetExceeded, Halt { limit: Some(limit), ..halt });
            } else {
                self.stop_frame(id, Cause::Budget, message);
                self.cancel_within(id);
            }
        }
    }

    /// When a time budget will be breached, if nothing else happens.
    pub(crate) fn budget_deadline(&self) -> Option<Millis> {
        let elapsed = self.state.clock.elapsed(self.now);
        let limits = self.metered().flat_map(|(frame, meter)| {
            let budget = self.state.budget_of(frame);
            [(budget.wall_time, meter.began), (budget.stall, meter.progressed)]
        });
        let due = limits.filter_map(|(limit, since)| Some(since.saturating_add(millis(limit?))));
        let left = due.min()?.saturating_sub(elapsed);
        self.state.clock.is_running().then(|| self.now.saturating_add(left).saturating_add(1))
    }

    /// Costs are rounded to cents, so a budget is breached half a cent past it.
    pub(super) fn budget_left_usd(&self, id: Id) -> Option<f64> {
        let around = self.state.outwards(id).filter(|it| self.state.meters.contains_key(&it.id));
        let left = around.filter_map(|frame| {
            let cents = self.state.budget_of(frame).cost_cents?;
            Some((cents as f64 + 0.5) / 100.0 - frame.spend.cost_usd)
        });
        let spent = self.frame(ROOT).spend.cost_usd;
        // A little past it, so that a backend which stops itself there has breached it.
        let allowed = self.state.setup.allowance.micro_usd.map(|it| it as f64 / 1e6 + 0.005);
        left.chain(allowed.map(|allowed| allowed - spent)).reduce(f64::min)
    }

    /// The frames whose budget could still stop something.
    fn metered(&self) -> impl Iterator<Item = (&Frame, &Meter)> {
        let has_stopped =
            self.state.stopping.is_some() && self.out.values().all(|out| out.cancelled);
        let meters = self.state.meters.iter().filter(move |_| !has_stopped);
        meters.map(|(&id, meter)| (self.frame(id), meter)).filter(|(frame, _)| {
            frame.id == ROOT || (frame.ending.is_none() && frame.stopping.is_none())
        })
    }

    /// At once, so that a session which has breached the budget takes no further turn.
    fn cancel_within(&mut self, id: Id) {
        let is_within = |frame| self.state.outwards(frame).any(|around| around.id == id);
        let tasks = self.out.iter().filter(|(_, out)| is_within(out.frame));
        for task in tasks.map(|(&task, _)| task).collect::<Vec<_>>() {
            self.cancel(task);
        }
    }

    fn breach(&self, frame: &Frame, meter: &Meter) -> Option<(Limit, String)> {
        let (budget, spend) = (self.state.budget_of(frame), frame.spend);
        let cents = (spend.cost_usd * 100.0).round() as u64;
        let elapsed = self.state.clock.elapsed(self.now);
        let has_passed = |since: Millis, limit| elapsed - since > millis(limit);
        let shown = |limit: Duration| {
            format!("{:#}", SignedDuration::try_from(limit).unwrap_or(SignedDuration::MAX))
        };
        let who = || match frame.prefix.strip_suffix('/') {
            Some(call) => format!("the child of `{call}`"),
            None => "the run".to_owned(),
        };
        Some(if let Some(limit) = budget.tokens.filter(|&limit| spend.tokens() > limit) {
            let used = spend.tokens_shown();
            (Limit::Tokens, format!("{} has used {used} tokens, over its budget of {limit}", who()))
        } else if let Some(limit) = budget.cost_cents.filter(|&limit| cents > limit) {
            let (cost, limit) = (spend.cost_usd, limit as f64 / 100.0);
            let about = if spend.estimated { "about " } else { "" };
            (
                Limit::Cost,
                format!("{} has cost {about}${cost:.2}, over its budget of ${limit:.2}", who()),
            )
        } else if let Some(limit) = budget.wall_time.filter(|&it| has_passed(meter.began, it)) {
            (
                Limit::WallTime,
                format!("{} has taken more than its budget of {}", who(), shown(limit)),
            )
        } else if frame.id == ROOT && self.state.setup.allowance.is_exceeded_by(spend) {
            (Limit::Allowance, "the run has used its share of the batch's budget".to_owned())
        } else {
            let limit = shown(budget.stall.filter(|&it| has_passed(meter.progressed, it))?);
            (
                Limit::Stall,
                format!("no node or turn has finished within the `stall_timeout` of {limit}"),
            )
        })
    }
}

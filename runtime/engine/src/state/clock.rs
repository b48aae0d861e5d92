//! The time that counts against a run's budgets.

use dip_ir::NodeKind;
use serde::{Deserialize, Serialize};

use crate::{Event, Millis, Record};

/// Stands still while the run is not running, and while it only waits for people.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Clock {
    /// Of the last record.
    pub at: Millis,
    active: Millis,
    asking: usize,
    working: usize,
}

/// The moments, by the [`Clock`], from which a frame's time budgets count.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Meter {
    pub began: Millis,
    /// When a node or a piece of an agent's work last finished in it, retries aside.
    pub progressed: Millis,
}

impl Clock {
    pub fn is_running(&self) -> bool {
        self.asking == 0 || self.working > 0
    }

    pub fn elapsed(&self, now: Millis) -> Millis {
        self.active.saturating_add(if self.is_running() { now.saturating_sub(self.at) } else { 0 })
    }

    pub fn advance(&mut self, record: &Record) {
        let was_down = matches!(record.event, Event::RunStarted { .. } | Event::RunResumed { .. });
        if !was_down {
            self.active = self.elapsed(record.at);
        }
        self.at = record.at;
    }

    /// A frame was busy with one kind of node, and now is with another.
    pub fn switch(&mut self, from: Option<NodeKind>, to: Option<NodeKind>) {
        if let Some(count) = self.count_of(from) {
            *count -= 1;
        }
        if let Some(count) = self.count_of(to) {
            *count += 1;
        }
    }

    fn count_of(&mut self, kind: Option<NodeKind>) -> Option<&mut usize> {
        match kind? {
            NodeKind::Human => Some(&mut self.asking),
            NodeKind::Agent | NodeKind::Tool => Some(&mut self.working),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_that_a_damaged_journal_gives_do_not_overflow() {
        assert_eq!(Clock { active: 5, ..Clock::default() }.elapsed(Millis::MAX), Millis::MAX);
    }
}

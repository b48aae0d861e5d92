//! One budget, lent out to the runs that work at the same time.

use dip_engine::{Allowance, Spend};
use serde::{Deserialize, Serialize};

/// A plain value of a fixed size. It never lends more than is neither spent nor lent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Purse {
    micro_usd: Account,
    tokens: Account,
}

/// What one run may spend until it stops.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loan {
    micro_usd: Share,
    tokens: Share,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Account {
    limit: Option<u64>,
    spent: u64,
    lent: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Share {
    /// What the run had spent before.
    from: u64,
    /// `None` is no limit.
    amount: Option<u64>,
}

impl Purse {
    /// `spent` is what all of the batch's runs have spent so far.
    pub fn new(limit: Allowance, spent: Spend) -> Self {
        Self {
            micro_usd: Account { limit: limit.micro_usd, spent: spent.micro_usd(), lent: 0 },
            tokens: Account { limit: limit.tokens, spent: spent.tokens(), lent: 0 },
        }
    }

    /// An equal part of what is free, for one of `sharers` runs that could start now. It has spent `so_far`.
    ///
    /// `None` if nothing is free, which may change when a loan is settled.
    pub fn lend(&mut self, so_far: Spend, sharers: usize) -> Option<Loan> {
        self.can_lend().then(|| Loan {
            micro_usd: self.micro_usd.lend(so_far.micro_usd(), sharers),
            tokens: self.tokens.lend(so_far.tokens(), sharers),
        })
    }

    /// The run has stopped, having spent `so_far` in all. What it did not use is free again.
    pub fn settle(&mut self, loan: Loan, so_far: Spend) {
        self.micro_usd.settle(loan.micro_usd, so_far.micro_usd());
        self.tokens.settle(loan.tokens, so_far.tokens());
    }

    pub fn can_lend(&self) -> bool {
        self.micro_usd.free() != Some(0) && self.tokens.free() != Some(0)
    }
}

impl Loan {
    /// It counts from the run's start, so a leg that is tried again gets no more.
    pub fn allowance(&self) -> Allowance {
        let total = |share: Share| share.amount.map(|amount| share.from.saturating_add(amount));
        Allowance { micro_usd: total(self.micro_usd), tokens: total(self.tokens) }
    }
}

impl Account {
    fn free(&self) -> Option<u64> {
        Some(self.limit?.saturating_sub(self.spent).saturating_sub(self.lent))
    }

    fn lend(&mut self, from: u64, sharers: usize) -> Share {
        let amount = self.free().map(|free| free.div_ceil(sharers.max(1) as u64));
        self.lent += amount.unwrap_or(0);
        Share { from, amount }
    }

    fn settle(&mut self, share: Share, so_far: u64) {
        self.lent = self.lent.saturating_sub(share.amount.unwrap_or(0));
        self.spent = self.spent.saturating_add(so_far).saturating_sub(share.from);
    }
}

//! Token counts and what they cost.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

/// Tokens in four buckets that never overlap, whichever way the provider counts them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    /// Reasoning included.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Usage {
    /// What counts against a token budget: all but the cache reads.
    pub fn billed(&self) -> u64 {
        self.input.saturating_add(self.cache_write).saturating_add(self.output)
    }

    /// How much of the context window the request filled.
    pub fn context(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), Add::add)
    }
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    /// If not published, a tenth of `input`.
    pub cache_read: Option<f64>,
    /// If not published, 1.25 times `input` at Anthropic and `input` elsewhere.
    pub cache_write: Option<f64>,
    pub long_prompt: Option<LongPrompt>,
}

/// The factors on every price of a request whose prompt has more than `above` tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LongPrompt {
    pub above: u64,
    /// Also for cache reads and writes.
    pub input: f64,
    pub output: f64,
}

impl Prices {
    pub(crate) fn cost(&self, provider: &str, usage: &Usage) -> f64 {
        let write_factor = if provider == "anthropic" { 1.25 } else { 1.0 };
        let prompt = [
            (usage.input, self.input),
            (usage.cache_read, self.cache_read.unwrap_or(self.input * 0.1)),
            (usage.cache_write, self.cache_write.unwrap_or(self.input * write_factor)),
        ];
        let prompt: f64 = prompt.iter().map(|&(tokens, price)| tokens as f64 * price).sum();
        let output = usage.output as f64 * self.output;
        match self.long_prompt.filter(|long| usage.context() > long.above) {
            Some(long) => (prompt * long.input + output * long.output) / 1e6,
            None => (prompt + output) / 1e6,
        }
    }
}

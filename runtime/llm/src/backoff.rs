//! Whether to ask one target again after a failure, and when.

use std::time::{Duration, Instant};

use crate::ErrorClass;
use crate::failure::Failure;

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

/// For a failure that costs a reply each time, or that looks like a mistake in the settings.
const FEW_RETRIES: u32 = 3;

#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// How long to keep asking a target that is down or limited.
    pub outage: Duration,
    /// Doubles with each retry, up to a minute.
    pub first_delay: Duration,
    /// How long to wait for the next byte. A reply as a whole may take any time.
    pub idle: Duration,
}

/// The retries of one outage.
#[derive(Debug, Default)]
pub struct Backoff {
    pub(crate) retries: u32,
    limited_retries: u32,
    /// The delays so far, each at no less than its backoff. So a service that always says "at
    /// once" gets as many requests as any other.
    planned: Duration,
    first_failure: Option<Instant>,
}

impl Backoff {
    /// The delay before the next attempt, or `None` to give up. `named` is the service's own wish.
    pub fn delay(&mut self, policy: &RetryPolicy, named: Option<Duration>) -> Option<Duration> {
        let backoff = policy.first_delay.saturating_mul(2u32.saturating_pow(self.retries));
        let backoff = backoff.min(LONGEST_BACKOFF);
        let elapsed = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        let step = backoff.max(named.unwrap_or_default());
        self.planned = self.planned.max(elapsed).saturating_add(step);
        self.retries += 1;
        // Short waits that have not helped would use up every retry in seconds.
        let named = named.filter(|wait| wait.is_zero() || self.retries <= FEW_RETRIES);
        (self.planned <= policy.outage).then(|| jittered(named.unwrap_or(step)))
    }

    /// As [`Self::delay`], if the failure may pass. `few` allows only [`FEW_RETRIES`].
    pub(crate) fn after(
        &mut self,
        policy: &RetryPolicy,
        failure: &Failure,
        few: bool,
    ) -> Option<Duration> {
        let (named, few) = match failure.class {
            ErrorClass::RateLimit | ErrorClass::Transient => (failure.retry_after, few),
            ErrorClass::Garbled => (Some(Duration::ZERO), true),
            _ => return None,
        };
        self.limited_retries += u32::from(few);
        self.delay(policy, named).filter(|_| self.limited_retries <= FEW_RETRIES)
    }
}

/// Up to a quarter longer, so that requests which failed together do not come back together.
pub(crate) fn jittered(delay: Duration) -> Duration {
    delay.mul_f64(1.0 + fastrand::f64() / 4.0)
}

impl Default for RetryPolicy {
    fn default() -> Self {
        let ten_minutes = Duration::from_secs(600);
        Self { outage: ten_minutes, first_delay: Duration::from_secs(2), idle: ten_minutes }
    }
}

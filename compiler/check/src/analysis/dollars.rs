//! A cost that is known only roughly.

use std::iter::Sum;
use std::ops::{Add, Sub};

use serde::Serialize;

/// US dollars: the 10th percentile, the median and the 90th.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Dollars {
    pub min: f64,
    pub expected: f64,
    pub max: f64,
}

impl Dollars {
    pub fn times(self, factor: f64) -> Self {
        Self { min: self.min * factor, expected: self.expected * factor, max: self.max * factor }
    }

    fn zip(self, other: Self, join: fn(f64, f64) -> f64) -> Self {
        Self {
            min: join(self.min, other.min),
            expected: join(self.expected, other.expected),
            max: join(self.max, other.max),
        }
    }
}

impl Add for Dollars {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, f64::add)
    }
}

impl Sub for Dollars {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, f64::sub)
    }
}

impl Sum for Dollars {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}

//! Conditions, where the values of some keys are not known.

use super::{Comparison, Condition};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    False,
    /// It depends on a value that is not known.
    Unknown,
    True,
}

impl Condition {
    /// As [`Self::holds`], where `read` gives `None` for a key whose value is not known.
    pub fn truth<'v>(&self, read: &impl Fn(&str) -> Option<&'v str>) -> Truth {
        let each = |term: &Self| term.truth(read);
        match self {
            Self::Compare(comparison) => comparison.truth(read),
            Self::Not(inner) => match each(inner) {
                Truth::False => Truth::True,
                Truth::Unknown => Truth::Unknown,
                Truth::True => Truth::False,
            },
            Self::All(terms) => terms.iter().map(each).min().unwrap_or(Truth::True),
            Self::Any(terms) => terms.iter().map(each).max().unwrap_or(Truth::False),
        }
    }
}

impl Comparison {
    fn truth<'v>(&self, read: &impl Fn(&str) -> Option<&'v str>) -> Truth {
        let mut is_known = true;
        let holds = self.holds(&mut |key| {
            let value = read(key);
            is_known &= value.is_some();
            value.unwrap_or_default()
        });
        match (is_known, holds) {
            (false, _) => Truth::Unknown,
            (true, true) => Truth::True,
            (true, false) => Truth::False,
        }
    }
}

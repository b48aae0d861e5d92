//! Conditions and their one evaluator.

mod partial;
mod witnesses;

pub use self::partial::Truth;
pub use self::witnesses::{Answers, Comparisons, Witnesses};
use crate::Template;

/// A chain of `and` or `or` is one flat list, so depth comes only from parentheses and `not`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Compare(Comparison),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    /// As written, such as `ctx.outcome`.
    pub variable: String,
    pub operator: Operator,
    /// Without its quotes.
    pub value: Template,
}

dip_words::words! {
    Operator {
        Equals = "=",
        /// It means the same as `=`, but some lint rules tell the two apart.
        DoubleEquals = "==",
        NotEquals = "!=",
        Contains = "contains",
        StartsWith = "startswith",
        EndsWith = "endswith",
        In = "in",
    }
}

impl Condition {
    /// `read` gives a context key's value, empty if it is unset.
    pub fn holds<'v>(&self, read: &mut impl FnMut(&str) -> &'v str) -> bool {
        match self {
            Self::Compare(comparison) => comparison.holds(read),
            Self::Not(inner) => !inner.holds(read),
            Self::All(terms) => terms.iter().all(|term| term.holds(read)),
            Self::Any(terms) => terms.iter().any(|term| term.holds(read)),
        }
    }

    /// The leaves in source order, each with whether it stands under an odd number of `not`.
    pub fn comparisons(&self) -> Vec<(&Comparison, bool)> {
        let mut leaves = Vec::new();
        let mut pending = vec![(self, false)];
        while let Some((condition, negated)) = pending.pop() {
            match condition {
                Self::Compare(comparison) => leaves.push((comparison, negated)),
                Self::Not(inner) => pending.push((inner, !negated)),
                Self::All(terms) | Self::Any(terms) => {
                    pending.extend(terms.iter().rev().map(|term| (term, negated)));
                }
            }
        }
        leaves
    }
}

impl Comparison {
    /// The context key that the variable names.
    pub fn key(&self) -> std::borrow::Cow<'_, str> {
        match self.variable.split_once('.') {
            Some(("ctx" | "context", key)) => key.into(),
            Some(("params", _)) => format!("graph.{}", self.variable).into(),
            _ => self.variable.as_str().into(),
        }
    }

    fn holds<'v>(&self, read: &mut impl FnMut(&str) -> &'v str) -> bool {
        let actual = read(&self.key());
        let value = self.value.expand(|reference| Some(read(&reference.key).into()));
        self.operator.holds(actual, &value)
    }
}

impl Operator {
    pub fn holds(self, actual: &str, value: &str) -> bool {
        match self {
            Self::Equals | Self::DoubleEquals => actual == value,
            Self::NotEquals => actual != value,
            Self::Contains => actual.contains(value),
            Self::StartsWith => actual.starts_with(value),
            Self::EndsWith => actual.ends_with(value),
            Self::In => value.split(',').any(|item| item.trim() == actual),
        }
    }
}

//! What a later decision can learn from a context key.

use dip_ir::{Comparison, Condition, Operator, Text};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    pub key: Text,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Compares(Operator, Text),
    /// A command may not use a key that a node has written.
    IsSet,
    /// It is compared with another key, so every difference may matter.
    Whole,
}

/// All that a [`Read`] tells apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Seen {
    Holds(bool),
    Text(Text),
}

impl Read {
    pub fn of(condition: &Condition) -> Vec<Self> {
        condition.comparisons().into_iter().flat_map(|(it, _)| Self::of_comparison(it)).collect()
    }

    fn of_comparison(comparison: &Comparison) -> Vec<Self> {
        let (key, value) = (Text::from(comparison.key()), &comparison.value);
        if value.references().is_empty() {
            return vec![Self {
                key,
                test: Test::Compares(comparison.operator, value.text().into()),
            }];
        }
        value
            .references()
            .iter()
            .map(|it| it.key.as_str())
            .chain([&*key])
            .map(Self::whole)
            .collect()
    }

    pub fn whole(key: &str) -> Self {
        Self { key: key.into(), test: Test::Whole }
    }

    /// The read as `node` must answer it: its result is stored both as `key` and as `node.<name>.key`.
    pub fn at(&self, node: &str) -> Self {
        let scoped = || self.key.strip_prefix("node.")?.strip_prefix(node)?.strip_prefix('.');
        scoped().map_or_else(|| self.clone(), |key| Self { key: key.into(), ..self.clone() })
    }
}

impl Test {
    pub fn see(&self, value: Option<&str>) -> Seen {
        match self {
            Self::Compares(operator, with) => {
                Seen::Holds(operator.holds(value.unwrap_or(""), with))
            }
            Self::IsSet => Seen::Holds(value.is_some()),
            Self::Whole => Seen::Text(value.unwrap_or("").into()),
        }
    }
}

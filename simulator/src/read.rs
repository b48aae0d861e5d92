//! What a later decision can learn from a context key.

use std::collections::BTreeMap;

use dip_engine::Outcome;
use dip_ir::{Action, Answers, Comparison, Comparisons, Condition, Operator, Text, Workflow};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Read {
    pub key: Text,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Compares(Operator, Text),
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

    /// What the guards of its edges and of its managers read.
    pub fn of_workflow(workflow: &Workflow) -> impl Iterator<Item = Self> {
        let managers = workflow.nodes.iter().filter_map(|node| match &node.action {
            Action::ManagerLoop(manager) => Some(manager),
            _ => None,
        });
        let watching = managers.flat_map(|it| it.stop_condition.iter().chain(&it.steer_condition));
        let guards = workflow.edges.iter().flat_map(|edge| &edge.guard).chain(watching);
        guards.flat_map(|guard| Self::of(&guard.condition))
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
            Self::Whole => Seen::Text(value.unwrap_or("").into()),
        }
    }
}

/// Tells results apart as some reads together do.
pub struct Observer<'r> {
    /// `None` for a key that is read whole.
    keys: Vec<(&'r str, Option<Comparisons<'r>>)>,
}

impl<'r> Observer<'r> {
    pub fn new(reads: &'r [Read]) -> Self {
        let mut by_key = BTreeMap::<&str, Vec<_>>::new();
        for Read { key, test } in reads {
            by_key.entry(&**key).or_default().push(match test {
                Test::Compares(operator, with) => Some((*operator, &**with)),
                Test::Whole => None,
            });
        }
        let together = |tests: Vec<_>| {
            tests.into_iter().collect::<Option<Vec<_>>>().map(|tests| Comparisons::new(&tests))
        };
        Self { keys: by_key.into_iter().map(|(key, tests)| (key, together(tests))).collect() }
    }

    /// For each key that the outcome sets, the answers or else the whole text.
    pub fn see(&self, outcome: &Outcome) -> Vec<Option<Result<Answers, Text>>> {
        let see = |(key, comparisons): &(&str, Option<Comparisons>)| {
            let text = outcome.updates.get(*key)?;
            Some(comparisons.as_ref().map(|it| it.answers(text)).ok_or_else(|| text.clone()))
        };
        self.keys.iter().map(see).collect()
    }
}

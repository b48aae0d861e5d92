//! What the user says will happen, as written in flags and in test files.

use std::collections::{BTreeMap, BTreeSet};

use dip_ir::keys::OUTCOME;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Values;

/// For each key, its value at each visit. The last one repeats, and `None` leaves a visit to the stub.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, Value>", into = "BTreeMap<String, Value>")]
pub struct Scenario(pub BTreeMap<String, Vec<Option<String>>>);

#[derive(Debug, thiserror::Error)]
pub enum ScenarioError {
    #[error("{} is not of the form KEY=VALUE", dip_syntax::quoted(.0))]
    BadFlag(String),
    #[error("{} takes a text or a list of them", dip_syntax::quoted(.0))]
    BadValue(String),
}

/// In a flag, the visit that is left to the stub.
const UNSCRIPTED: &str = "_";

impl Scenario {
    /// Adds a flag such as `Test.outcome=fail,success`.
    pub fn add_flag(&mut self, flag: &str) -> Result<(), ScenarioError> {
        match flag.split_once('=') {
            Some((key, values)) if !key.trim().is_empty() => {
                self.0.insert(key.trim().to_owned(), split(values));
                Ok(())
            }
            _ => Err(ScenarioError::BadFlag(flag.into())),
        }
    }

    /// Adds what a node gives at each of its visits. With no name, the keys are those of the run as a whole.
    pub(crate) fn script(&mut self, node: &str, visits: &[&Values]) {
        for key in visits.iter().flat_map(|it| it.keys()).collect::<BTreeSet<_>>() {
            let mut values: Vec<_> = visits.iter().map(|it| it.get(key).cloned()).collect();
            while matches!(values.as_slice(), [.., a, b] if a == b) {
                values.pop();
            }
            let key = if node.is_empty() { key.clone() } else { format!("{node}.{key}") };
            self.0.insert(key, values);
        }
    }

    /// The flags that give this scenario.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(key, values)| {
            let values: Vec<_> = values.iter().map(|it| escaped(it.as_deref())).collect();
            format!("{key}={}", values.join(","))
        })
    }
}

/// At each comma, unless a backslash stands before it or the whole text is a JSON object.
fn split(text: &str) -> Vec<Option<String>> {
    if serde_json::from_str::<Value>(text).is_ok_and(|it| it.is_object()) {
        return vec![Some(text.to_owned())];
    }
    let mut parts = vec![(String::new(), false)];
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let last = parts.len() - 1;
        let escape = characters.next_if(|next| character == '\\' && ",\\_{n".contains(*next));
        parts[last].1 |= escape.is_some();
        match (character, escape) {
            (',', _) => parts.push(Default::default()),
            (_, Some('n')) => parts[last].0.push('\n'),
            _ => parts[last].0.push(escape.unwrap_or(character)),
        }
    }
    let value =
        |(text, is_escaped): (String, bool)| (is_escaped || text != UNSCRIPTED).then_some(text);
    parts.into_iter().map(value).collect()
}

fn escaped(value: Option<&str>) -> String {
    let Some(value) = value else { return UNSCRIPTED.to_owned() };
    let text = value.replace('\\', "\\\\").replace(',', "\\,").replace('\n', "\\n");
    if text == UNSCRIPTED || text.starts_with('{') { format!("\\{text}") } else { text }
}

impl TryFrom<BTreeMap<String, Value>> for Scenario {
    type Error = ScenarioError;

    fn try_from(written: BTreeMap<String, Value>) -> Result<Self, ScenarioError> {
        let entry = |(key, value): (String, Value)| {
            let values = match value {
                // No status has a comma in it, so this can only be a list.
                Value::String(text) if key.rsplit('.').next() == Some(OUTCOME) => {
                    Some(split(&text))
                }
                Value::Array(values) if !values.is_empty() => values.into_iter().map(one).collect(),
                value => one(value).map(|it| vec![it]),
            };
            let wrong = || ScenarioError::BadValue(key.clone());
            values.ok_or_else(wrong).map(|values| (key, values))
        };
        written.into_iter().map(entry).collect::<Result<_, _>>().map(Self)
    }
}

fn one(value: Value) -> Option<Option<String>> {
    match value {
        Value::Null => Some(None),
        Value::String(text) => Some(Some(text)),
        Value::Bool(_) | Value::Number(_) => Some(Some(value.to_string())),
        Value::Array(_) | Value::Object(_) => None,
    }
}

impl From<Scenario> for BTreeMap<String, Value> {
    fn from(scenario: Scenario) -> Self {
        let written = |values: Vec<Option<String>>| match values.as_slice() {
            [Some(only)] => only.as_str().into(),
            _ => values.into(),
        };
        scenario.0.into_iter().map(|(key, values)| (key, written(values))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_lists_a_value_for_each_visit() {
        let text = |it: &str| Some(it.to_owned());
        assert_eq!(
            split(r"fail,_,,a\,b\n,C:\dir"),
            [text("fail"), None, text(""), text("a,b\n"), text(r"C:\dir")]
        );
        assert_eq!(split(r#"{"a": 1, "b": 2}"#), [text(r#"{"a": 1, "b": 2}"#)]);
    }

    #[test]
    fn any_scenario_survives_being_written_as_flags_or_json() {
        let awkward =
            ["", "_", "a,b", "\\", "\\n", "two\nlines", "{}", r#"{"a":"\n","b":2}"#, "x=y"];
        for value in awkward.map(|it| Some(it.to_owned())) {
            for values in [vec![value.clone()], vec![value.clone(), None, value]] {
                let scenario = Scenario([("Node.key".to_owned(), values)].into());
                let mut read = Scenario::default();
                scenario.flags().for_each(|flag| read.add_flag(&flag).unwrap());
                assert_eq!(read, scenario);
                let json = serde_json::to_string(&scenario).unwrap();
                assert_eq!(serde_json::from_str::<Scenario>(&json).unwrap(), scenario);
            }
        }
    }
}

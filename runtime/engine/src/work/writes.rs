//! The `writes:` contract: the keys that a node promises, read from its output.

use dip_ir::keys::{RESERVED, WRITES_ERROR, WRITES_WARNING};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Outcome;
use crate::text::first_bytes;

const WHOLE_TEXT_BYTES: usize = 8192;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Writes(pub Vec<String>);

impl Writes {
    /// Stores every declared key, or none and fails the node.
    pub fn apply(&self, text: &str, outcome: &mut Outcome) {
        if self.0.is_empty() {
            return;
        }
        match (find_object(text), self.0.as_slice()) {
            _ if self.refuses_reserved(outcome) => {}
            (Some(object), _) => self.store(&object, true, outcome),
            (None, [key]) => {
                let kept = first_bytes(text, WHOLE_TEXT_BYTES);
                let cut = if kept.len() < text.len() {
                    "\n[cut: the output is longer than 8192 bytes]"
                } else {
                    ""
                };
                outcome.set(key.as_str(), format!("{kept}{cut}"));
                outcome.set(
                    WRITES_WARNING,
                    format!("the output has no JSON object, so all of it is in `{key}`"),
                );
            }
            (None, keys) => break_contract(
                outcome,
                format!("the output has no JSON object with {}", listed(keys)),
            ),
        }
    }

    pub(super) fn apply_object(&self, object: &Map<String, Value>, outcome: &mut Outcome) {
        if !self.refuses_reserved(outcome) {
            self.store(object, false, outcome);
        }
    }

    fn refuses_reserved(&self, outcome: &mut Outcome) -> bool {
        let reserved = self
            .0
            .iter()
            .find(|key| RESERVED.contains(&key.as_str()) || key.starts_with("inputs."));
        reserved
            .map(|key| {
                break_contract(outcome, format!("`{key}` is reserved, and cannot be in `writes:`"))
            })
            .is_some()
    }

    fn store(&self, object: &Map<String, Value>, warns_of_extras: bool, outcome: &mut Outcome) {
        let absent: Vec<_> = self.0.iter().filter(|key| !object.contains_key(*key)).collect();
        if !absent.is_empty() {
            return break_contract(
                outcome,
                format!("the output lacks {}, promised in `writes:`", listed(absent)),
            );
        }
        for key in &self.0 {
            match &object[key] {
                Value::String(text) => outcome.set(key.as_str(), text.as_str()),
                Value::Null => outcome.set(key.as_str(), ""),
                other => outcome.set(key.as_str(), other.to_string()),
            }
        }
        let extra: Vec<_> = object.keys().filter(|key| !self.0.contains(key)).collect();
        if warns_of_extras && !extra.is_empty() {
            outcome.set(WRITES_WARNING, format!("`writes:` does not list {}", listed(extra)));
        }
    }
}

/// The whole text, else the first fenced block, else the first value in the prose, that is a JSON object.
pub fn find_object(text: &str) -> Option<Map<String, Value>> {
    let fenced = text
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.trim_start_matches(char::is_alphanumeric));
    [text]
        .into_iter()
        .chain(fenced)
        .find_map(|it| serde_json::from_str(it).ok())
        .or_else(|| embedded_object(text))
}

fn embedded_object(mut rest: &str) -> Option<Map<String, Value>> {
    loop {
        rest = &rest[rest.find(['{', '['])?..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match values.next()? {
            Ok(Value::Object(object)) => return Some(object),
            // An object inside an array is not the answer.
            Ok(_) => rest = &rest[values.byte_offset()..],
            Err(error) if error.is_eof() => return None,
            Err(_) => rest = &rest[1..],
        }
    }
}

fn break_contract(outcome: &mut Outcome, message: String) {
    outcome.set(WRITES_ERROR, message.as_str());
    outcome.fail(message);
}

fn listed<'k>(keys: impl IntoIterator<Item = &'k String>) -> String {
    keys.into_iter().map(|key| format!("`{key}`")).collect::<Vec<_>>().join(", ")
}

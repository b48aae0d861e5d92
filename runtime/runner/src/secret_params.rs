//! Keeps a `--param` that is named like a credential out of the journal. A resume must supply it again.

use std::collections::BTreeMap;

use dip_engine::Record;
use dip_history::journal::each_string;
use dip_policy::names_credential;

/// Anything shorter, or a number such as `max_tokens`, is a setting.
const SHORTEST_CREDENTIAL: usize = 8;

/// Each value, and the mark that stands for it in a stored record.
#[derive(Default)]
pub struct SecretParams(Vec<(String, String)>);

impl SecretParams {
    pub fn of(params: &BTreeMap<String, String>) -> Self {
        let secret = params.iter().filter(|(name, value)| Self::is_secret(name, value));
        Self(secret.map(|(name, value)| (value.clone(), mark(name))).collect())
    }

    pub fn is_secret(name: &str, value: &str) -> bool {
        names_credential(name)
            && value.len() >= SHORTEST_CREDENTIAL
            && value.parse::<f64>().is_err()
    }

    /// The params that were hidden, and have not been supplied again.
    pub fn lacking(params: &BTreeMap<String, String>) -> impl Iterator<Item = &String> {
        params.iter().filter(|(name, value)| **value == mark(name)).map(|(name, _)| name)
    }

    pub fn values(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|(value, _)| value)
    }

    pub fn hide(&self, records: &mut [Record]) {
        self.0.iter().for_each(|(value, mark)| replace(records, value, mark));
    }

    pub fn restore(&self, records: &mut [Record]) {
        self.0.iter().for_each(|(value, mark)| replace(records, mark, value));
    }
}

fn mark(name: &str) -> String {
    format!("[redacted param {name}]")
}

fn replace(records: &mut [Record], from: &str, to: &str) {
    for record in records {
        let mut value = serde_json::json!(record);
        each_string(&mut value, &mut |text| *text = text.replace(from, to));
        if let Ok(replaced) = serde_json::from_value(value) {
            *record = replaced;
        }
    }
}

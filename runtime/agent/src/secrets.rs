//! Keeps secret values out of records and prompts.

use std::fmt;

use crate::process::Environment;

const MARK: &str = "[redacted]";

/// A shorter value under a name like `USE_TOKEN` is a switch, and hiding it would garble output.
const SHORTEST_CREDENTIAL: usize = 8;

/// Values to hide, longest first, so that one that contains another is hidden whole.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// The values of the variables that are named like credentials.
    pub fn of(environment: &Environment) -> Self {
        let named = environment
            .iter()
            .filter(|(name, _)| dip_policy::looks_secret(&name.to_string_lossy()));
        let values = named.filter_map(|(_, value)| value.to_str());
        Self::default().with(values.filter(|value| value.len() >= SHORTEST_CREDENTIAL))
    }

    pub fn with(mut self, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.0.extend(values.into_iter().map(|value| value.as_ref().trim().to_owned()));
        self.0.retain(|value| !value.is_empty());
        self.0.sort_by_key(|value| std::cmp::Reverse(value.len()));
        self
    }

    pub fn redact(&self, text: impl Into<String>) -> String {
        self.0.iter().fold(text.into(), |text, secret| {
            if text.contains(secret) { text.replace(secret, MARK) } else { text }
        })
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Secrets({})", self.0.len())
    }
}

//! Keeps secret values out of records and prompts.

use std::fmt;

use crate::Environment;

const MARK: &str = "[redacted]";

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
        Self::default().with(values.filter(|value| !is_placeholder(value)))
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

    /// Whether `new` looks like `old` written back as it was shown, with marks for its secrets.
    pub fn would_be_lost(&self, old: &str, new: &str) -> bool {
        new.contains(MARK) && self.0.iter().any(|secret| old.contains(secret))
    }
}

/// A switch or a plain word, as in `POSTGRES_PASSWORD=postgres`. Hiding it would garble any text.
fn is_placeholder(value: &str) -> bool {
    value.len() < if value.chars().all(char::is_alphabetic) { 12 } else { 8 }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Secrets({})", self.0.len())
    }
}

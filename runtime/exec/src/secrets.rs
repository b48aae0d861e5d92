//! Keeps secret values out of records and prompts, and their mark out of the user's files.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dip_policy::names_credential;

use crate::{Captured, Environment};

const MARK: &str = "[redacted]";

/// Less of a secret than this, left by a cut, tells nothing.
const SHORTEST_PIECE: usize = 4;

/// Longer than people's user names.
const SHORTEST_TOKEN: usize = 24;

#[derive(Clone, Default)]
pub struct Secrets {
    /// Longest first, so that one that contains another is hidden whole.
    values: Arc<Vec<String>>,
    /// Passwords too short or plain to hide everywhere: the text that gives one away, and that text with the mark.
    phrases: Arc<Vec<(String, String)>>,
    /// Whether a mark has stood for a secret yet. Clones share it.
    has_marked: Arc<AtomicBool>,
}

impl Secrets {
    /// For a model whose call [would lose](Self::would_be_lost) a secret.
    pub const LOST: &str = "Nothing was done: `[redacted]` stands for a secret that you are not shown, and would \
        be written in its place. Edit only the parts around it, or have a command copy the real value without \
        printing it.";

    /// The credentials among these variables.
    pub fn of(environment: &Environment) -> Self {
        let text = environment.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        Self::default().with_variables(text)
    }

    /// Adds the values that are named like credentials, and the password of any URL.
    pub fn with_variables(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let mut values = Vec::new();
        for (name, value) in variables {
            let (name, value) = (name.as_ref(), value.as_ref().trim());
            let mut found: Vec<_> =
                url_passwords(value).map(|it| (it, vec![(":".to_owned(), "@")])).collect();
            values.extend(url_tokens(value).map(String::from));
            found.extend(parameters(value).map(|(name, it)| (it, vec![(format!("{name}="), "")])));
            if names_credential(name) && !is_setting(value) {
                let assigned = ["", "\"", "'"].map(|quote| (format!("{name}={quote}"), quote));
                found.push((value, assigned.into()));
            }
            for (value, places) in found {
                if !is_plain(value) {
                    values.push(value.to_owned());
                    continue;
                }
                Arc::make_mut(&mut self.phrases).extend(places.iter().map(|(before, after)| {
                    (format!("{before}{value}{after}"), format!("{before}{MARK}{after}"))
                }));
            }
        }
        self.with(values)
    }

    /// Adds values that are known to be secret, and each line of one that has several.
    pub fn with(mut self, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let known = Arc::make_mut(&mut self.values);
        for value in values {
            let value = value.as_ref().trim();
            // A key is often kept on one line, with `\n` for each break.
            let lines = value.lines().flat_map(|line| line.split(r"\n")).map(str::trim);
            let lines = lines.filter(|line| !is_plain(line) && !line.starts_with("-----"));
            known.extend(lines.chain([value]).filter(|it| !it.is_empty()).map(String::from));
        }
        known.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        known.dedup();
        self
    }

    /// Takes note of any mark in texts that were redacted before this process began.
    pub fn recall(&self, mut texts: impl Iterator<Item = String>) {
        self.has_marked.fetch_or(texts.any(|text| text.contains(MARK)), Ordering::Relaxed);
    }

    pub fn redact(&self, text: impl Into<String>) -> String {
        let values = self.values.iter().map(|value| (value, MARK));
        let phrases = self.phrases.iter().map(|(phrase, marked)| (phrase, marked.as_str()));
        values.chain(phrases).fold(text.into(), |text, (secret, marked)| {
            if !text.contains(secret) {
                return text;
            }
            self.has_marked.store(true, Ordering::Relaxed);
            text.replace(secret, marked)
        })
    }

    /// Also drops the piece of a secret that a cut has left on either side.
    pub fn redact_captured(&self, captured: Captured) -> Captured {
        let (mut head, mut text) = (self.redact(captured.head), self.redact(captured.text));
        if captured.dropped > 0 {
            let cuts = self
                .values
                .iter()
                .flat_map(|secret| secret.char_indices().map(move |(at, _)| secret.split_at(at)));
            let longest = |length: Option<usize>| length.filter(|&it| it >= SHORTEST_PIECE);
            let starts = cuts.clone().filter(|(start, _)| head.ends_with(start));
            let start = longest(starts.map(|(start, _)| start.len()).max());
            let ends = cuts.filter(|(_, end)| text.starts_with(end));
            let end = longest(ends.map(|(_, end)| end.len()).max());
            head.truncate(head.len() - start.unwrap_or(0));
            text.drain(..end.unwrap_or(0));
        }
        Captured { head, text, ..captured }
    }

    pub fn appear_in(&self, bytes: &[u8]) -> bool {
        self.values.iter().any(|secret| memchr::memmem::find(bytes, secret.as_bytes()).is_some())
    }

    /// Whether text has the mark, which may or may not stand for a secret.
    pub fn is_marked(text: &str) -> bool {
        text.contains(MARK)
    }

    /// Whether `new`, put in the place of `old`, would add a mark that may stand for a secret. The mark is only
    /// text until some secret has been hidden with it.
    pub fn would_be_lost(&self, old: &str, new: &str) -> bool {
        new.matches(MARK).count() > old.matches(MARK).count()
            && (self.has_marked.load(Ordering::Relaxed) || self.appear_in(old.as_bytes()))
    }
}

/// What stands between `:` and `@` in each `scheme://user:password@host`.
fn url_passwords(text: &str) -> impl Iterator<Item = &str> {
    url_logins(text).filter_map(|it| Some(it.split_once(':')?.1)).filter(|it| !is_setting(it))
}

/// Forges and package registries take a token in the place of the user's name.
fn url_tokens(text: &str) -> impl Iterator<Item = &str> {
    let users = url_logins(text).filter_map(|login| login.split(':').next());
    users.filter(|user| user.len() >= SHORTEST_TOKEN && !user.contains(['$', '%', '@']))
}

fn url_logins(text: &str) -> impl Iterator<Item = &str> {
    text.split("://").skip(1).filter_map(|rest| {
        let authority = rest.split(|c: char| c.is_whitespace() || "/?#".contains(c)).next()?;
        Some(authority.rsplit_once('@')?.0)
    })
}

/// The credentials in a URL's query or a connection string, as in `?user=app&password=...`, with their names.
fn parameters(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = text.split(['?', '&', ';']).skip(1).filter_map(|pair| pair.trim().split_once('='));
    pairs.filter(|&(name, value)| names_credential(name) && !is_setting(value))
}

/// A switch, a reference to another variable, or the path of the file that holds the credential.
fn is_setting(value: &str) -> bool {
    value.len() < SHORTEST_PIECE
        || ["true", "false", "none", "null"].contains(&value.to_ascii_lowercase().as_str())
        || value.starts_with("${")
        || (value.starts_with('/') && Path::new(value).exists())
}

/// Short, or a word, as in `POSTGRES_PASSWORD=postgres`. Hiding it everywhere would garble any text.
fn is_plain(value: &str) -> bool {
    value.len() < if value.chars().all(char::is_alphabetic) { 12 } else { 8 }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Secrets({})", self.values.len())
    }
}

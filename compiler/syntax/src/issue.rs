//! What reading a file has to tell its author, and the phrases that messages share.

use rowan::TextRange;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Issue {
    pub kind: IssueKind,
    pub range: TextRange,
    pub message: String,
    pub help: Option<String>,
    /// Text to put in place of a range. It keeps the meaning only when the kind is `Divergent`.
    pub replacement: Option<(TextRange, String)>,
    pub related: Option<(TextRange, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IssueKind {
    /// The file is not Dippin.
    Error,
    /// Read as written, where the Go tools refuse it or read something else.
    Divergent,
    /// Accepted, but without the effect that its author will expect.
    Ineffective,
}

impl Issue {
    fn new(kind: IssueKind, range: TextRange, message: String) -> Self {
        Self { kind, range, message, help: None, replacement: None, related: None }
    }

    pub(crate) fn error(range: TextRange, message: impl Into<String>) -> Self {
        Self::new(IssueKind::Error, range, message.into())
    }

    pub(crate) fn divergent(range: TextRange, message: impl Into<String>) -> Self {
        Self::new(IssueKind::Divergent, range, message.into())
    }

    pub(crate) fn ineffective(range: TextRange, message: impl Into<String>) -> Self {
        Self::new(IssueKind::Ineffective, range, message.into())
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(crate) fn replace(self, range: TextRange, text: impl Into<String>) -> Self {
        Self { replacement: Some((range, text.into())), ..self }
    }

    pub(crate) fn related(self, range: TextRange, message: impl Into<String>) -> Self {
        Self { related: Some((range, message.into())), ..self }
    }

    /// Offers `word` in place of the issue's own range.
    pub(crate) fn suggest(mut self, word: &str) -> Self {
        self.message += &did_you_mean(word);
        let range = self.range;
        self.replace(range, word)
    }

    pub fn is_error(&self) -> bool {
        self.kind == IssueKind::Error
    }
}

/// The candidate that `word` most likely misspells. Longer words may differ more, case is free, and
/// the first of equals wins.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 200;
    if word.len() > LONGEST {
        return None;
    }
    let word = word.to_lowercase();
    let length = word.chars().count();
    let tolerance = (length / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance && distance < length)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// The ending of a message that has a suggestion.
pub fn did_you_mean(word: &str) -> String {
    format!("; did you mean {}?", quoted(word))
}

/// The author's text in backticks: on one line, shortened, and with invisible characters spelt out.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 80;
    let mut shown = String::with_capacity(text.len().min(LONGEST) + 2);
    shown.push('`');
    for (count, c) in text.chars().enumerate() {
        match c {
            _ if count == LONGEST => {
                shown.push('…');
                break;
            }
            ' '..='~' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown + "`"
}

/// "`a`, `b` or `c`".
pub fn one_of<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let words: Vec<_> = words.into_iter().map(quoted).collect();
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

//! A text file as the model sees it, and the way back to how it was saved.

use std::time::{Duration, Instant};

use dip_exec::Secrets;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::ToolError;

/// After this, the lines that are left are paired in order.
const LONGEST_DIFF: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Document {
    /// Without a byte order mark, and with `\n` for each `\r\n`.
    pub text: String,
    /// The same lines with their own endings, if any differs.
    saved: Option<String>,
    marked: Option<&'static Encoding>,
    /// Some bytes were not text, and became U+FFFD.
    is_lossy: bool,
}

impl Document {
    pub fn decode(bytes: &[u8]) -> Self {
        let (text, _, is_lossy) = UTF_8.decode(bytes);
        let (text, saved) = match text.contains("\r\n") {
            true => (text.replace("\r\n", "\n"), Some(text.into_owned())),
            false => (text.into_owned(), None),
        };
        let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        Self { text, saved, marked, is_lossy }
    }

    pub fn is_binary(&self) -> bool {
        self.text.contains('\0')
    }

    /// The file's bytes once its text is this. Refused if the text holds a stand-in for something that
    /// the model was not shown.
    pub fn revised(&self, path: &str, text: &str, secrets: &Secrets) -> Result<Vec<u8>, ToolError> {
        if self.is_lossy && text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(ToolError::NotText(path.into()));
        } else if secrets.would_be_lost(&self.text, text) {
            return Err(ToolError::LosesSecret);
        }
        let mark = if self.marked.is_some() { "\u{feff}" } else { "" };
        let text = text.strip_prefix(mark).unwrap_or(text);
        let text = match &self.saved {
            Some(saved) => mark.to_owned() + &self.with_endings(saved, text),
            None => mark.to_owned() + text,
        };
        Ok(if self.marked == Some(UTF_16LE) {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.marked == Some(UTF_16BE) {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into_bytes()
        })
    }

    /// A line that stays keeps its ending. A new one takes that of the line it replaces or follows.
    fn with_endings(&self, saved: &str, text: &str) -> String {
        let [saved, old, new] =
            [saved, &self.text, text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let last_ended = saved.iter().rposition(|line| line.ends_with('\n')).unwrap_or(0);
        let deadline = Some(Instant::now() + LONGEST_DIFF);
        let mut result = String::with_capacity(text.len() + new.len());
        for change in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline) {
            let (tag, from, to) = change.as_tag_tuple();
            if tag == DiffTag::Equal {
                result.extend(saved[from].iter().copied());
                continue;
            }
            for (at, line) in (from.start..).zip(&new[to]) {
                let like = saved[at.min(from.end.saturating_sub(1)).min(last_ended)];
                match line.strip_suffix('\n') {
                    Some(bare) if like.ends_with("\r\n") && !bare.ends_with('\r') => {
                        result.extend([bare, "\r\n"]);
                    }
                    _ => result.push_str(line),
                }
            }
        }
        result
    }
}

/// The numbered lines of `text` that are most like `wanted`, which is not there.
pub fn nearest(text: &str, wanted: &str, secrets: &Secrets) -> String {
    const AROUND: usize = 3;
    const MOST_LINES: usize = 40;
    const LONGEST_LINE: usize = 400;
    fn words(line: &str) -> impl Iterator<Item = &str> {
        line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
    }

    // A line scores by the words that it shares with the passage, less those that it does not.
    let known: std::collections::HashSet<&str> = words(wanted).collect();
    let score = |line: &&str| {
        let worth = |word: &str| word.len() as isize * if known.contains(word) { 2 } else { -1 };
        words(line).map(worth).sum::<isize>().max(0)
    };
    let lines: Vec<&str> = text.lines().collect();
    let scores: Vec<isize> = lines.iter().map(score).collect();
    let height = wanted.lines().count().clamp(1, MOST_LINES).min(lines.len().max(1));
    let passages = scores.windows(height).map(|passage| passage.iter().sum::<isize>()).enumerate();
    let best = passages.rev().max_by_key(|&(_, score)| score).filter(|&(_, score)| score > 0);
    let (heading, shown) = match best {
        Some((at, _)) => {
            ("The nearest passage is:", at.saturating_sub(AROUND)..at + height + AROUND)
        }
        None => ("The file begins:", 0..10),
    };
    let shown = (1..).zip(lines).take(shown.end).skip(shown.start);
    shown.fold(heading.into(), |all: String, (number, line)| {
        format!("{all}\n{number}: {}", crate::text::head(&secrets.redact(line), LONGEST_LINE))
    })
}

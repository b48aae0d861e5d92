//! From a value as it is written to the text or number that it stands for, and back.

use std::borrow::Cow;
use std::ops::Range;

pub use dip_ir::value::{parse_bool, parse_duration};
use rowan::{TextRange, TextSize};

use crate::text_range;

/// Text with its quotes or indentation removed, and where each part of it was written.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Text {
    pub text: String,
    pub map: TextMap,
}

/// Takes offsets in a [`Text`] back to offsets in its source.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TextMap {
    start: u32,
    /// Where the two stop running side by side: an offset in the text, and its source offset.
    jumps: Vec<(u32, u32)>,
}

impl TextMap {
    pub fn range(&self, range: Range<usize>) -> TextRange {
        let start = self.offset(range.start);
        let end = if range.is_empty() { start } else { self.offset(range.end - 1) + 1 };
        text_range(start..end.max(start))
    }

    /// For a text whose source has moved. It wraps if it is negative.
    pub(crate) fn shift(&mut self, by: u32) {
        let sources = self.jumps.iter_mut().map(|(_, source)| source).chain([&mut self.start]);
        sources.for_each(|source| *source = source.wrapping_add(by));
    }

    fn offset(&self, offset: usize) -> usize {
        self.after_jumps(self.jumps.partition_point(|&(at, _)| at as usize <= offset), offset)
    }

    fn after_jumps(&self, passed: usize, offset: usize) -> usize {
        let (at, source) = self.jumps[..passed].last().copied().unwrap_or((0, self.start));
        source as usize + offset - at as usize
    }
}

impl Text {
    pub(crate) fn empty(at: TextSize) -> Self {
        Self { text: String::new(), map: TextMap { start: at.into(), jumps: Vec::new() } }
    }

    /// Appends `part`, which was written at offset `source`.
    pub(crate) fn push(&mut self, part: &str, source: usize) {
        let at = self.text.len();
        if at == 0 {
            self.map.start = source as u32;
        } else if self.map.after_jumps(self.map.jumps.len(), at) != source {
            self.map.jumps.push((at as u32, source as u32));
        }
        self.text.push_str(part);
    }

    /// A one-line value written at `start`, without its quotes if it has them.
    pub fn unquoted(written: &str, start: TextSize) -> Self {
        let (mut out, start) = (Self::empty(start), usize::from(start));
        let (escape, escaped): (u8, &[u8]) = match written.as_bytes() {
            [b'"', .., b'"'] => (b'\\', b"\"\\"),
            [b'\'', .., b'\''] => (b'\'', b"'"),
            _ => {
                out.push(written, start);
                return out;
            }
        };
        let (bytes, end) = (written.as_bytes(), written.len() - 1);
        let (mut from, mut at) = (1, 1);
        while at + 1 < end {
            if bytes[at] == escape && escaped.contains(&bytes[at + 1]) {
                out.push(&written[from..at], start + from);
                from = at + 1;
                at += 1;
            }
            at += 1;
        }
        out.push(&written[from..end], start + from);
        out
    }

    /// A block written at `start`, without the indentation of its first line.
    pub fn dedented(block: &str, start: TextSize) -> Self {
        Self::lines(block, start, indent(block))
    }

    /// A whole file, with its line ends made line feeds.
    pub fn of_file(content: &str) -> Self {
        Self::lines(content, TextSize::new(0), 0)
    }

    fn lines(written: &str, start: TextSize, baseline: usize) -> Self {
        let (mut out, mut at) = (Self::empty(start), usize::from(start));
        out.text.reserve(written.len());
        out.map.jumps.reserve(memchr::memchr_iter(b'\n', written.as_bytes()).count());
        for line in lines(written) {
            let cut = line.bytes().take(baseline).take_while(is_blank).count();
            if let Some(code) = line.strip_suffix("\r\n") {
                out.push(code[cut..].trim_end_matches('\r'), at + cut);
                out.push("\n", at + line.len() - 1);
            } else {
                out.push(line[cut..].trim_end_matches('\r'), at + cut);
            }
            at += line.len();
        }
        out
    }

    /// Where `part`, which must be a slice of this text, was written.
    pub fn locate(&self, part: &str) -> TextRange {
        self.map.range(offsets(&self.text, part))
    }
}

/// The offsets of `part`, which must be a slice of `whole`.
pub fn offsets(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr() as usize - whole.as_ptr() as usize;
    start..start + part.len()
}

/// One line of text in double quotes, so that it reads back unchanged.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// A name or an edge's value, in quotes only if it needs them.
pub fn word(text: &str) -> Cow<'_, str> {
    if is_identifier(text) { text.into() } else { quote(text).into() }
}

/// Whether every tool reads `text` as one word when it has no quotes.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_./-".contains(&b))
}

/// Whether `text` may follow `on`.
pub fn is_outcome(text: &str) -> bool {
    is_identifier(text) && !text.contains(['.', '/'])
}

/// Each line with its line feed. `split_inclusive` does not use vector instructions.
pub(crate) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = memchr::memchr(b'\n', text.as_bytes()).map_or(text.len(), |at| at + 1);
        let line;
        (line, text) = text.split_at(length);
        (length > 0).then_some(line)
    })
}

/// The number of spaces and tabs that `line` starts with.
pub fn indent(line: &str) -> usize {
    line.bytes().take_while(is_blank).count()
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The length of the quoted string that `text` starts with, if it starts with one that closes.
pub fn quoted_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let quote = *bytes.first().filter(|b| matches!(b, b'"' | b'\''))?;
    let mut at = 1;
    while at < bytes.len() {
        match (quote, &bytes[at..]) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => at += 2,
            (_, [next, ..]) if *next == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
    None
}

/// What first stops a scan of the text after a colon, quoted parts being passed over.
#[derive(PartialEq)]
pub(crate) enum Stop {
    Comment(usize),
    /// A `#` that touches the text before it. The line then has no comment.
    Hash(usize),
    OpenQuote(usize),
    End,
}

pub(crate) fn scan(text: &str) -> Stop {
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        let before = at.checked_sub(1).map_or(b':', |before| bytes[before]);
        match bytes[at] {
            b'#' if matches!(before, b' ' | b'\t') => return Stop::Comment(at),
            b'#' => return Stop::Hash(at),
            b'\'' if !b" \t:=(,>".contains(&before) => at += 1,
            b'"' | b'\'' => match quoted_length(&text[at..]) {
                Some(length) => at += length,
                None => return Stop::OpenQuote(at),
            },
            _ => at += 1,
        }
    }
    Stop::End
}

pub(crate) fn before_comment(text: &str) -> &str {
    match scan(text) {
        Stop::Comment(at) => &text[..at],
        _ => text,
    }
}

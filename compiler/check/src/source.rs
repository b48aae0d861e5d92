//! A file's text, and how it was saved.

use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;

use dip_syntax::{MAX_FILE_BYTES, TextSize};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use line_index::LineIndex;

use crate::ReadError;

/// Up to this many bytes into a line, counting its characters is cheaper than indexing the file's.
const SHORT_LINE: u32 = 1000;

pub struct Source {
    pub path: PathBuf,
    /// Without a byte order mark.
    pub text: String,
    pub encoding: Encoding,
    lines: OnceLock<LineIndex>,
    /// The offsets of the bytes that start no character, so that a column costs little on any line.
    continuations: OnceLock<Vec<u32>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
}

/// Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: String) -> Result<Self, ReadError> {
        if text.len() > MAX_FILE_BYTES {
            return Err(ReadError::TooLarge(MAX_FILE_BYTES));
        }
        Ok(Self { text, ..Self::absent(path) })
    }

    /// Stands for a file that could not be read.
    pub(crate) fn absent(path: impl Into<PathBuf>) -> Self {
        let (text, encoding, lines, continuations) = Default::default();
        Self { path: path.into(), text, encoding, lines, continuations }
    }

    /// Reads UTF-8, or whatever a byte order mark announces.
    pub fn decode(path: impl Into<PathBuf>, bytes: &[u8]) -> Result<Self, ReadError> {
        let (text, found, is_malformed) = UTF_8.decode(bytes);
        if is_malformed {
            let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            let line = before.split('\n').count();
            return Err(ReadError::NotText { encoding: found.name(), line });
        }
        let encoding = match found {
            _ if found == UTF_16LE => Encoding::Utf16Le,
            _ if found == UTF_16BE => Encoding::Utf16Be,
            _ if text.len() < bytes.len() => Encoding::Utf8WithBom,
            _ => Encoding::Utf8,
        };
        Ok(Self { encoding, ..Self::new(path, text.into_owned())? })
    }

    pub fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(&self.text))
    }

    pub fn position(&self, offset: TextSize) -> Position {
        let offset = self.text.floor_char_boundary(offset.into()) as u32;
        let place = self.lines().line_col(offset.into());
        Position { line: place.line + 1, column: self.characters(offset - place.col, offset) + 1 }
    }

    fn characters(&self, start: u32, end: u32) -> u32 {
        if end - start <= SHORT_LINE {
            return self.text[start as usize..end as usize].chars().count() as u32;
        }
        let continuations = self.continuations.get_or_init(|| {
            let end = if self.text.is_ascii() { 0 } else { self.text.len() as u32 };
            (0..end).filter(|&at| !self.text.is_char_boundary(at as usize)).collect()
        });
        let before = |end: u32| continuations.partition_point(|&at| at < end) as u32;
        (end - before(end)) - (start - before(start))
    }
}

impl Encoding {
    pub fn encode(self, text: &str) -> Vec<u8> {
        let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithBom => ["\u{feff}", text].concat().into(),
            Self::Utf16Le => units().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, self.encoding, &self.text) == (&other.path, other.encoding, &other.text)
    }
}

impl Eq for Source {}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_on_short_and_long_lines() {
        let text = format!("é\r\n{}\n\nx", "a€🦀".repeat(SHORT_LINE as usize));
        let source = Source::new("long.dip", text.clone()).unwrap();
        let mut expected = Position { line: 1, column: 1 };
        for (at, c) in text.char_indices() {
            assert_eq!(source.position(TextSize::new(at as u32)), expected);
            expected = match c {
                '\n' => Position { line: expected.line + 1, column: 1 },
                _ => Position { column: expected.column + 1, ..expected },
            };
        }
    }
}

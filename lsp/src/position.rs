//! Byte offsets to the protocol's lines and columns, and back.

use dip_syntax::{TextRange, TextSize};
use tower_lsp_server::ls_types::{Position, PositionEncodingKind, Range};

/// What a column counts.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    /// The first that the client offers, since it lists them by preference.
    pub fn choose(offered: &[PositionEncodingKind]) -> Self {
        let known = |kind: &PositionEncodingKind| {
            [Self::Utf8, Self::Utf16, Self::Utf32].into_iter().find(|it| it.kind() == *kind)
        };
        offered.iter().find_map(known).unwrap_or_default()
    }

    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn width(self, c: char) -> usize {
        match self {
            Self::Utf8 => c.len_utf8(),
            Self::Utf16 => c.len_utf16(),
            Self::Utf32 => 1,
        }
    }
}

/// Where the lines of a text start. In the protocol, unlike Dippin, a lone CR ends a line too.
#[derive(Clone)]
pub struct Lines {
    starts: Vec<usize>,
    encoding: Encoding,
}

impl Lines {
    pub fn new(text: &str, encoding: Encoding) -> Self {
        Self {
            starts: [0].into_iter().chain(starts_after(text, 0..text.len())).collect(),
            encoding,
        }
    }

    /// Edits `text`, and counts only the lines that this touches.
    pub fn replace(&mut self, text: &mut String, old: std::ops::Range<usize>, new: &str) {
        text.replace_range(old.clone(), new);
        // A CR just before may have gained or lost its LF.
        let from = old.start.saturating_sub(1);
        let [first, end] =
            [from, old.end].map(|at| self.starts.partition_point(|&start| start <= at));
        self.starts[end..].iter_mut().for_each(|start| *start = *start - old.len() + new.len());
        self.starts.splice(first..end, starts_after(text, from..old.start + new.len()));
    }

    pub fn position(&self, text: &str, offset: TextSize) -> Position {
        let offset = text.floor_char_boundary(offset.into());
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        let before = &text[self.starts[line]..offset];
        let column = match before.is_ascii() {
            true => before.len(),
            false => before.chars().map(|c| self.encoding.width(c)).sum(),
        };
        Position::new(line as u32, column as u32)
    }

    /// A position past the end of its line, or of the text, stands for that end.
    pub fn offset(&self, text: &str, position: Position) -> TextSize {
        let Some(&start) = self.starts.get(position.line as usize) else {
            return TextSize::of(text);
        };
        let mut column = 0;
        let passed = text[start..].chars().take_while(|&c| {
            column += self.encoding.width(c);
            column <= position.character as usize && !matches!(c, '\r' | '\n')
        });
        TextSize::new((start + passed.map(char::len_utf8).sum::<usize>()) as u32)
    }

    pub fn span(&self, text: &str, range: Range) -> TextRange {
        TextRange::empty(self.offset(text, range.start)).cover_offset(self.offset(text, range.end))
    }
}

/// The start of each line whose predecessor ends among these bytes.
fn starts_after(text: &str, bytes: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
    let (text, from) = (text.as_bytes(), bytes.start);
    let ends = memchr::memchr2_iter(b'\n', b'\r', &text[bytes]).map(move |at| from + at);
    ends.filter(|&at| !text[at..].starts_with(b"\r\n")).map(|at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "é🦀x\r\ny\rz";

    #[test]
    fn columns_count_what_was_agreed() {
        for (encoding, column) in [(Encoding::Utf8, 6), (Encoding::Utf16, 3), (Encoding::Utf32, 2)]
        {
            let lines = Lines::new(TEXT, encoding);
            assert_eq!(lines.position(TEXT, 6.into()), Position::new(0, column));
            assert_eq!(lines.offset(TEXT, Position::new(0, column)), 6.into());
        }
    }

    #[test]
    fn every_kind_of_line_end_counts_once() {
        let lines = Lines::new(TEXT, Encoding::Utf16);
        assert_eq!(lines.position(TEXT, 11.into()), Position::new(2, 0));
    }

    #[test]
    fn an_edit_leaves_the_lines_of_the_new_text() {
        const BEFORE: &str = "a\r\n\rb\n\r";
        for (start, end) in (0..=BEFORE.len()).flat_map(|end| (0..=end).map(move |it| (it, end))) {
            for new in ["", "x", "\n", "\r", "\nx\r"] {
                let (mut text, mut lines) = (BEFORE.to_owned(), Lines::new(BEFORE, Encoding::Utf8));
                lines.replace(&mut text, start..end, new);
                assert_eq!(lines.starts, Lines::new(&text, Encoding::Utf8).starts, "{text:?}");
            }
        }
    }

    #[test]
    fn impossible_positions_move_back_to_a_possible_one() {
        let offset = |line, column| {
            u32::from(Lines::new(TEXT, Encoding::Utf16).offset(TEXT, Position::new(line, column)))
        };
        assert_eq!([offset(0, 2), offset(0, 99), offset(99, 0)], [2, 7, 12]);
    }
}

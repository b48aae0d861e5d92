//! The edits that fixes share.

use dip_syntax::{SyntaxKind, TextRange, TextSize, text_range};

use crate::{Document, Edit};

impl Edit {
    pub fn insert(at: TextSize, text: impl Into<String>) -> Self {
        Self::replace(TextRange::empty(at), text)
    }
}

impl Document<'_> {
    /// Deletes an edge, an attribute or a field, and its line unless a comment is left on it.
    /// `None` for the last field of a body, which may not be empty.
    pub(super) fn delete(&self, range: TextRange) -> Option<Edit> {
        let text = &self.source.text;
        let (start, end) = (usize::from(range.start()), usize::from(range.end()));
        let before = text[..start].trim_end_matches([' ', '\t']);
        if !before.ends_with('\n') {
            return Some(Edit::replace(text_range(before.len()..end), ""));
        } else if self.is_alone(range) {
            return None;
        }
        let after = text[end..].trim_start_matches([' ', '\t', '\r']);
        let gone = match after.strip_prefix('\n') {
            Some(rest) => before.len()..text.len() - rest.len(),
            None => start..text.len() - after.len(),
        };
        Some(Edit::replace(text_range(gone), ""))
    }

    fn is_alone(&self, range: TextRange) -> bool {
        use SyntaxKind::{Branch, Edge, Else, Field};
        let found = self.tree().syntax().covering_element(range);
        let Some(line) = found.into_node() else { return false };
        let is_line =
            |it: dip_syntax::SyntaxNode| matches!(it.kind(), Field | Branch | Edge | Else);
        !line.prev_sibling().is_some_and(is_line) && !line.next_sibling().is_some_and(is_line)
    }
}

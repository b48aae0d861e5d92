//! The edits that fixes share.

use dip_syntax::fields::Key;
use dip_syntax::{SyntaxKind, TextRange, TextSize, text_range};

use crate::{Document, EdgeView, Edit, NodeView};

impl Edit {
    pub fn insert(at: TextSize, text: impl Into<String>) -> Self {
        Self::replace(TextRange::empty(at), text)
    }
}

impl Document<'_> {
    /// Deletes an edge, an attribute or a field, and its line unless a comment is left on it.
    /// `None` for the last field of a body, which may not be empty.
    pub(crate) fn delete(&self, range: TextRange) -> Option<Edit> {
        let text = &self.source.text;
        let (start, end) = (usize::from(range.start()), usize::from(range.end()));
        let before = text[..start].trim_end_matches([' ', '\t']);
        if !before.ends_with('\n') && !before.is_empty() {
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

    /// Adds a field to a node that has a body, as its first.
    pub(crate) fn add_field(&self, node: NodeView, field: &str) -> Option<Edit> {
        let body = &node.spans.body;
        let starts = body.fields.iter().map(|field| field.name.start());
        let at = starts.filter(|&start| body.whole.contains(start)).min()?;
        let before = &self.source.text[..at.into()];
        let line_end = before.rfind('\n')?;
        let gap = &before[line_end - usize::from(before[..line_end].ends_with('\r'))..];
        Some(Edit::insert(at, format!("{field}{gap}")))
    }

    /// Writes `text` in place of an edge's attribute, or after the others if it has none.
    pub(crate) fn set_flag(&self, edge: EdgeView, key: Key, text: &str) -> Edit {
        match edge.spans.body.field(key) {
            Some(denied) => Edit::replace(denied.whole(), text),
            None => Edit::insert(edge.spans.body.whole.end(), format!("  {text}")),
        }
    }

    /// Deletes an entry of a node's `params`, and the field with its last entry.
    pub(crate) fn delete_param(&self, node: NodeView, index: usize) -> Option<Edit> {
        let params = node.spans.body.field(Key::Params)?;
        self.delete(if params.items.len() == 1 {
            params.whole()
        } else {
            params.items[index].whole()
        })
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

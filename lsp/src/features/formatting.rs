//! `dip fmt`, as edits to only the lines that change, so that the cursor and the folds stay put.

use std::time::Duration;

use dip_check::Edit;
use dip_syntax::text_range;
use similar::{DiffTag, TextDiff};
use tower_lsp_server::ls_types::TextEdit;

use crate::document::Source;

/// After this the edits are coarser, and still right.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// `None` for a file with syntax errors.
pub fn format(source: &Source) -> Option<Vec<TextEdit>> {
    let edits = line_edits(&source.text, &dip_syntax::format(&source.text).ok()?);
    Some(edits.iter().map(|edit| source.text_edit(edit)).collect())
}

pub fn line_edits(old: &str, new: &str) -> Vec<Edit> {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
    let (mut edits, mut start) = (Vec::new(), 0);
    for change in diff.ops() {
        let length: usize = diff.old_slices()[change.old_range()].iter().map(|it| it.len()).sum();
        if change.tag() != DiffTag::Equal {
            let text = diff.new_slices()[change.new_range()].concat();
            edits.push(Edit::replace(text_range(start..start + length), text));
        }
        start += length;
    }
    edits
}

//! Reads the `*** Begin Patch` format.

use super::hunks::{Hunk, Line};
use crate::tools::ToolError;

pub struct Change<'a> {
    pub path: &'a str,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    Add(String),
    Delete,
    Update { move_to: Option<&'a str>, hunks: Vec<Hunk<'a>> },
}

pub fn parse(patch: &str) -> Result<Vec<Change<'_>>, ToolError> {
    let body = patch.trim().strip_prefix("*** Begin Patch");
    let body = body.and_then(|body| body.strip_suffix("*** End Patch"));
    let body = body.ok_or(ToolError::NotAPatch)?.trim_end_matches([' ', '\t']);
    let mut changes: Vec<Change> = Vec::new();
    // Empty lines count only between two of a file's lines. Elsewhere they are layout.
    let mut gap = 0;
    for (number, line) in (1..).zip(body.lines()) {
        if line.is_empty() {
            gap += 1;
            continue;
        }
        let gap = std::mem::take(&mut gap);
        let kind = changes.last_mut().map(|change| &mut change.kind);
        // In a hunk, a line that begins with a space is context, whatever follows.
        let in_hunk = matches!(kind, Some(Kind::Update { .. }));
        let marker = if in_hunk { line } else { line.trim_start() };
        let header = |label: &str| marker.strip_prefix("*** ")?.strip_prefix(label).map(str::trim);
        if let Some(path) = header("Add File:") {
            changes.push(Change { path, kind: Kind::Add(String::new()) });
        } else if let Some(path) = header("Delete File:") {
            changes.push(Change { path, kind: Kind::Delete });
        } else if let Some(path) = header("Update File:") {
            changes.push(Change { path, kind: Kind::Update { move_to: None, hunks: Vec::new() } });
        } else {
            let is_read = match (kind, header("Move to:"), line.strip_prefix('+')) {
                (Some(Kind::Update { move_to, .. }), Some(to), _) => move_to.replace(to).is_none(),
                (Some(Kind::Update { hunks, .. }), None, _) => read_hunk_line(hunks, gap, line),
                (Some(Kind::Add(content)), _, Some(text)) => {
                    content.extend([&"\n".repeat(gap), text, "\n"]);
                    true
                }
                _ => line.trim().is_empty(),
            };
            if !is_read {
                return Err(ToolError::PatchLine { number, line: line.into() });
            }
        }
    }
    for change in &mut changes {
        if let Kind::Update { hunks, .. } = &mut change.kind {
            hunks.retain(|hunk| !hunk.lines.is_empty());
        }
    }
    if changes.is_empty() { Err(ToolError::EmptyPatch("any file".into())) } else { Ok(changes) }
}

fn read_hunk_line<'a>(hunks: &mut Vec<Hunk<'a>>, gap: usize, line: &'a str) -> bool {
    let is_header = line.starts_with("@@");
    if hunks.last().is_none_or(|hunk| is_header && !hunk.lines.is_empty()) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return false };
    let read = match line.split_at_checked(1) {
        Some(("-", text)) => Line::Removed(text),
        Some(("+", text)) => Line::Added(text),
        Some((" ", text)) => Line::Kept(text),
        _ if is_header => {
            hunk.anchors.extend(anchor(&line[2..]));
            return true;
        }
        _ if line.trim_end() == "*** End of File" => {
            hunk.at_end = true;
            return true;
        }
        _ => return false,
    };
    hunk.lines.extend(std::iter::repeat_n(Line::Kept(""), gap).chain([read]));
    true
}

/// The line numbers of a unified diff, as in `@@ -1,2 +1,3 @@ fn main`, are seldom right.
fn anchor(header: &str) -> Option<&str> {
    let is_range = |text: &str| text.chars().all(|c| c.is_ascii_digit() || " -+,".contains(c));
    let text = match header.split_once("@@") {
        Some((range, text)) if is_range(range) => text,
        Some((text, "")) => text,
        _ => header,
    };
    Some(text.trim()).filter(|text| !text.is_empty())
}

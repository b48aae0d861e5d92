//! Finds the one place where each hunk belongs.

use dip_exec::Secrets;

use crate::tools::ToolError;
use crate::tools::document::nearest;
use crate::tools::error::HunkFault;

#[derive(Default)]
pub struct Hunk<'a> {
    /// Text of lines above it, outermost first: a class, say, and then a method.
    pub anchors: Vec<&'a str>,
    pub lines: Vec<Line<'a>>,
    pub at_end: bool,
}

#[derive(Clone, Copy)]
pub enum Line<'a> {
    Kept(&'a str),
    Removed(&'a str),
    Added(&'a str),
}

pub fn apply(
    path: &str,
    text: &str,
    hunks: &[Hunk],
    secrets: &Secrets,
) -> Result<String, ToolError> {
    let lines: Vec<&str> = text.split_terminator('\n').collect();
    let starts = place(text, &lines, hunks, secrets).map_err(|(index, fault)| ToolError::Hunk {
        path: path.into(),
        number: index + 1,
        fault,
    })?;
    let mut placed: Vec<_> = starts.into_iter().zip(hunks).collect();
    placed.sort_by_key(|&(start, _)| start);
    let (mut updated, mut done): (Vec<&str>, _) = (Vec::new(), 0);
    for (start, hunk) in placed {
        updated.extend(&lines[done..start]);
        done = start;
        for line in &hunk.lines {
            match line {
                Line::Added(text) => updated.push(text),
                Line::Kept(_) => updated.push(lines[done]),
                Line::Removed(_) => {}
            }
            done += usize::from(line.old().is_some());
        }
    }
    updated.extend(&lines[done..]);
    let ends_in_newline = !updated.is_empty() && (text.is_empty() || text.ends_with('\n'));
    Ok(updated.join("\n") + if ends_in_newline { "\n" } else { "" })
}

/// Where each hunk starts, or which has no place of its own.
fn place(
    text: &str,
    lines: &[&str],
    hunks: &[Hunk],
    secrets: &Secrets,
) -> Result<Vec<usize>, (usize, HunkFault)> {
    let (mut starts, mut from) = (Vec::new(), 0);
    for (index, hunk) in hunks.iter().enumerate() {
        // A second hunk in one function repeats its anchor, which by then lies behind.
        let repeats = index > 0 && hunks[index - 1].anchors == hunk.anchors;
        let anchor = match hunk.anchor(lines, from) {
            Err(_) if repeats && hunk.old().next().is_some() => None,
            anchor => anchor.map_err(|missing| (index, HunkFault::Anchor(missing.into())))?,
        };
        let Some(start) = hunk.find(lines, from, anchor) else {
            let wanted: Vec<_> = hunk.old().collect();
            let nearest = nearest(text, &wanted.join("\n"), secrets);
            return Err((index, HunkFault::Lines { nearest }));
        };
        starts.push(start);
        // Lines that are only appended do not hold back the hunks after them.
        if start < lines.len() || hunk.old().next().is_some() {
            from = start + hunk.old().count();
        }
    }
    for (index, (hunk, &start)) in hunks.iter().zip(&starts).enumerate() {
        let room = &lines[..starts.get(index + 1).copied().unwrap_or(lines.len())];
        let is_free = !hunk.at_end && start < room.len();
        let anchor = hunk.anchor(room, start + 1).ok().filter(|_| is_free);
        let is_held = |anchor: &Option<usize>| anchor.is_some() || hunk.old().next().is_some();
        let other = anchor.filter(is_held).and_then(|anchor| hunk.find(room, start + 1, anchor));
        if let Some(other) = other {
            return Err((index, HunkFault::Ambiguous(start + 1, other + 1)));
        }
    }
    Ok(starts)
}

impl<'a> Hunk<'a> {
    fn old(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter_map(Line::old)
    }

    /// The line of the last anchor. The error is an anchor that is not there.
    fn anchor(&self, lines: &[&str], from: usize) -> Result<Option<usize>, &'a str> {
        self.anchors.iter().try_fold(None, |outer: Option<usize>, &anchor| {
            let mut rest = outer.map_or(from, |at| at + 1)..lines.len();
            let whole = rest.clone().find(|&at| lines[at].trim() == anchor);
            whole.or_else(|| rest.find(|&at| has_words(lines[at], anchor))).map(Some).ok_or(anchor)
        })
    }

    /// Where the old lines begin. Lines with no context go after the anchor, else at the end.
    fn find(&self, lines: &[&str], from: usize, anchor: Option<usize>) -> Option<usize> {
        let old: Vec<&str> = self.old().collect();
        let last = lines.len().checked_sub(old.len())?;
        if old.is_empty() {
            return Some(anchor.filter(|_| !self.at_end).map_or(last, |at| at + 1));
        }
        let first = anchor.unwrap_or(from);
        let mut starts = if self.at_end { last.max(first) } else { first }..=last;
        // Spaces at the end of a line are hard for a model to see.
        let is_alike = |(line, old): (&&str, &&str)| line.trim_end() == old.trim_end();
        starts.find(|&at| lines[at..].iter().zip(&old).all(is_alike))
    }
}

impl<'a> Line<'a> {
    fn old(&self) -> Option<&'a str> {
        match *self {
            Self::Kept(text) | Self::Removed(text) => Some(text),
            Self::Added(_) => None,
        }
    }
}

/// `def save` is in `def save(path):`, and not in `def save_all():`.
fn has_words(line: &str, words: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let joins = |left: &str, right: &str| left.ends_with(is_word) && right.starts_with(is_word);
    let stands = |at: usize| !joins(&line[..at], words) && !joins(words, &line[at + words.len()..]);
    line.match_indices(words).any(|(at, _)| stands(at))
}

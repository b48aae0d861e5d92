//! Cuts a text into runs of items, at lines where the parser starts afresh.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use crate::lexer::is_code;
use crate::{NodeKind, value};

/// About one item in this many starts a run. Its own text decides, so an edit moves no other cut.
const ITEMS_IN_A_RUN: u64 = 32;

/// The start of each run, in order. The first is the head.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cuts(Vec<Cut>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cut {
    pub at: usize,
    pub kind: RunKind,
    /// The indentation of the workflow's items.
    pub(super) item_width: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunKind {
    /// All that comes before the first item.
    Head,
    Nodes,
    /// `defaults` and `stylesheet`.
    Settings,
    Edges,
    /// It starts in the middle of an `edges` section.
    MoreEdges,
    Other,
    /// It starts at a line that is level with nothing above it, so no run can be read alone.
    Stray,
}

impl Cuts {
    pub fn of(text: &str) -> Self {
        let head = Cut { at: 0, kind: RunKind::Head, item_width: 0 };
        Self([head].into_iter().chain(head.later(text)).collect())
    }

    /// Each run's cut, and its place in `text`.
    pub fn runs(&self, text: &str) -> impl Iterator<Item = (Cut, Range<usize>)> + Clone {
        let ends = self.0[1..].iter().map(|cut| cut.at).chain([text.len()]);
        self.0.iter().zip(ends).map(|(cut, end)| (*cut, cut.at..end))
    }

    pub fn has_stray(&self) -> bool {
        self.0.iter().any(|cut| cut.kind == RunKind::Stray)
    }

    /// Cuts again only around an edit. Gives the runs that have gone, and those in their place.
    pub fn follow(&mut self, old: &str, new: &str) -> [Range<usize>; 2] {
        let (start, removed, added) = difference(old.as_bytes(), new.as_bytes());
        // The edit may have changed the line that its own run starts at.
        let first = self.0.partition_point(|cut| cut.at <= start).saturating_sub(2);
        let (mut fresh, mut kept) = (vec![self.0[first]], self.0.len());
        for cut in self.0[first].later(new) {
            if cut.at >= start + added {
                let before = Cut { at: cut.at - added + removed, ..cut };
                let index = self.0.partition_point(|cut| cut.at < before.at);
                if self.0.get(index) == Some(&before) {
                    kept = index;
                    break;
                }
            }
            fresh.push(cut);
        }
        for cut in &mut self.0[kept..] {
            cut.at = cut.at + added - removed;
        }
        let changed = [first..kept, first..first + fresh.len()];
        self.0.splice(first..kept, fresh);
        changed
    }
}

impl Cut {
    /// The cuts after this one. They depend on nothing before it.
    fn later(self, text: &str) -> impl Iterator<Item = Self> {
        let mut lines = code_lines(&text[self.at..]);
        let Self { mut kind, mut item_width, .. } = self;
        let own = if kind == RunKind::Head { None } else { lines.next() };
        // The indentation of the lines that belong to the latest item.
        let mut body_width = own.filter(|_| kind == RunKind::MoreEdges).map(value::indent);
        lines.filter_map(move |line| {
            let (width, before) = (value::indent(line), kind);
            let is_due = || FxBuildHasher.hash_one(line.trim()).is_multiple_of(ITEMS_IN_A_RUN);
            if kind == RunKind::Head {
                item_width = Some(width).filter(|&width| width > 0)?;
            }
            let is_cut = if width == item_width {
                (kind, body_width) = (RunKind::of(&line[width..]), None);
                kind != before || kind == RunKind::Nodes && is_due()
            } else if width < body_width.unwrap_or(item_width) {
                (kind, body_width) = (RunKind::Stray, None);
                true
            } else if body_width == Some(width) {
                let is_cut = matches!(kind, RunKind::Edges | RunKind::MoreEdges) && is_due();
                kind = if is_cut { RunKind::MoreEdges } else { kind };
                is_cut
            } else {
                body_width.get_or_insert(width);
                false
            };
            is_cut.then(|| Self { at: value::offsets(text, line).start, kind, item_width })
        })
    }
}

impl RunKind {
    fn of(item: &str) -> Self {
        match item.split(|c: char| !c.is_ascii_alphabetic() && c != '_').next() {
            Some("defaults" | "stylesheet") => Self::Settings,
            Some("edges") => Self::Edges,
            Some(word) if NodeKind::from_word(word).is_some() => Self::Nodes,
            _ => Self::Other,
        }
    }
}

/// The lines that are not blank, comments or dividers, each with its line feed.
pub fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    value::lines(text).filter(|line| is_code(line.trim_start_matches([' ', '\t', '\r'])))
}

/// Where two texts part, and how many bytes each has before they meet again.
fn difference(mut old: &[u8], mut new: &[u8]) -> (usize, usize, usize) {
    let mut start = 0;
    // Whole pages are compared far faster than bytes.
    for step in [4096, 64, 1] {
        while old.len().min(new.len()) >= step && old[..step] == new[..step] {
            (start, old, new) = (start + step, &old[step..], &new[step..]);
        }
    }
    for step in [4096, 64, 1] {
        while old.len().min(new.len()) >= step && old.ends_with(&new[new.len() - step..]) {
            (old, new) = (&old[..old.len() - step], &new[..new.len() - step]);
        }
    }
    (start, old.len(), new.len())
}

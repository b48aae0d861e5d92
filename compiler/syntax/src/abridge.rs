//! A workflow without the prose of its prompts.
//!
//! All that a rule may read of a prompt is whether there is one, and its `${...}`. So the abridged
//! text has the same findings as the whole, and it stays the same while prose is typed.

use std::ops::Range;

use memchr::memmem::Finder;
use rowan::{TextRange, TextSize};

use crate::value::{self, offsets};

/// Takes places in an abridged text back to the whole.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Omissions {
    /// Where each stretch of prose ends: in the abridged text, and in the whole.
    ends: Vec<(u32, u32)>,
}

impl Omissions {
    pub fn range(&self, abridged: TextRange) -> TextRange {
        let offset = |at: TextSize| {
            let passed = self.ends.partition_point(|&(end, _)| end <= at.into());
            let (short, whole) = self.ends[..passed].last().copied().unwrap_or_default();
            at + TextSize::new(whole - short)
        };
        TextRange::new(offset(abridged.start()), offset(abridged.end()))
    }

    /// Follows an edit that only rewords part of a line of prose, which spares abridging all of `new`.
    /// False, with nothing changed, for any other edit.
    pub fn follow(&mut self, old: &str, new: &str) -> bool {
        let (start, removed, added) = difference(old.as_bytes(), new.as_bytes());
        let index = self.ends.partition_point(|&(_, end)| (end as usize) < start + removed.len());
        let Some(&(end, _)) = self.ends.get(index) else { return false };
        let letter = TextRange::empty((end - 1).into());
        let before =
            old.as_bytes().get(self.range(letter).start().into()..start).unwrap_or_default();
        let line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        // With a word before it on its line, it changes no indentation.
        let is_prose = line.iter().any(u8::is_ascii_graphic)
            && line
                .last()
                .into_iter()
                .chain(removed)
                .chain(added)
                .all(|it| !b"\r\n${}".contains(it));
        for (_, end) in self.ends[index..].iter_mut().filter(|_| is_prose) {
            *end = *end - removed.len() as u32 + added.len() as u32;
        }
        is_prose
    }
}

/// Where two texts part, and what each has before they meet again.
fn difference<'t>(old: &'t [u8], new: &'t [u8]) -> (usize, &'t [u8], &'t [u8]) {
    let (mut start, mut old, mut new) = (0, old, new);
    // Whole pages are compared far faster than bytes.
    for step in [4096, 1] {
        while old.len().min(new.len()) >= step && old[..step] == new[..step] {
            (start, old, new) = (start + step, &old[step..], &new[step..]);
        }
    }
    for step in [4096, 1] {
        while old.len().min(new.len()) >= step && old.ends_with(&new[new.len() - step..]) {
            (old, new) = (&old[..old.len() - step], &new[..new.len() - step]);
        }
    }
    (start, old, new)
}

/// Each stretch of prose in a block that is a node's prompt becomes one letter.
pub fn abridge(text: &str) -> (String, Omissions) {
    let (mut short, mut omissions, mut done) = (String::new(), Omissions::default(), 0);
    let mut omit = |prose: Range<usize>| {
        if !prose.is_empty() {
            short.extend([&text[done..prose.start], "x"]);
            omissions.ends.push((short.len() as u32, prose.end as u32));
            done = prose.end;
        }
    };
    let opening = Finder::new("${");
    for Range { start: mut at, end } in prompts(text) {
        while let Some(start) = opening.find(&text.as_bytes()[at..end]).map(|found| at + found)
            && let Some(length) = text[start..end].find('}')
        {
            omit(at..start);
            at = start + length + 1;
        }
        omit(at..end);
    }
    (short + &text[done..], omissions)
}

/// The blocks that are prompts, each from after the indentation of its first line.
///
/// This is far quicker than the lexer. It takes some lines for the start of a block that are not,
/// but misses none, so it may overlook a prompt and never mistakes anything else for one.
fn prompts(text: &str) -> Vec<Range<usize>> {
    let mut lines = value::lines(text).filter_map(|line| {
        let width = value::indent(line);
        (!line[width..].trim_start().is_empty()).then_some((width, &line[width..]))
    });
    let (mut found, mut node_width, mut next) = (Vec::new(), None, lines.next());
    while let Some((width, code)) = next {
        next = lines.next();
        if code.starts_with('#') {
            continue;
        }
        let is_node = code.starts_with("agent ") || code.starts_with("human ");
        node_width = node_width.filter(|&outer| outer < width).or(is_node.then_some(width));
        let Some((key, rest)) = code.split_once(':') else { continue };
        if !matches!(rest.trim_start().chars().next(), None | Some('#')) {
            continue;
        }
        let mut block = None;
        while let Some((_, line)) = next.filter(|&(inner, _)| inner > width) {
            block = Some((block.map_or(line, |(first, _)| first), line));
            next = lines.next();
        }
        let is_prompt = matches!(key, "prompt" | "system_prompt") && rest.trim().is_empty();
        if let Some((first, last)) = block.filter(|_| is_prompt && node_width.is_some()) {
            let end = offsets(text, last.trim_end_matches(['\r', '\n'])).end;
            found.push(offsets(text, first).start..end);
        }
    }
    found
}

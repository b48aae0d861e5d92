//! A buffer's outline: its text with a stand-in for each value that concerns only its own node.
//!
//! Every line that the parser reads is still there, so the outline has the same graph, the same
//! syntax errors and the same allow comments. It stays equal while such a value is typed.

use std::ops::Range;
use std::sync::Arc;

use dip_syntax::fields::{self, Key, Scope, Type};
use dip_syntax::summary::{Node, Value};
use dip_syntax::{TextRange, TextSize, value};

use crate::Source;
use crate::db::{Content, Db, File, reading};

/// The texts that a rule of the graph may read. Of any other it may know only that it is set.
const KEPT: [Key; 7] = [
    Key::AnswersKey,
    Key::MarkerGrep,
    Key::Mode,
    Key::ToolAccess,
    // The parser refuses a stand-in for these.
    Key::PromptPrefix,
    Key::PromptSuffix,
    Key::TimeoutAction,
];

/// A buffer's text, as it is cut.
#[salsa::input]
pub(crate) struct Runs {
    pub whole: File,
    pub list: Vec<Run>,
}

pub(crate) struct Run {
    pub place: Range<usize>,
    /// For a run of nodes, a workflow that ends with it.
    pub excerpt: Option<File>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Outline {
    pub content: Content,
    pub excerpts: Vec<Excerpt>,
}

/// Where some of an outline's nodes are written in full.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Excerpt {
    pub file: File,
    pub first_node: usize,
}

/// What depends on this, and not on the omissions, is left alone by an edit to an omitted value.
#[salsa::tracked]
pub(crate) fn outline(db: &dyn Db, runs: Runs) -> Outline {
    abridged(db, runs).outline.clone()
}

pub(crate) struct Abridged {
    outline: Outline,
    pub omissions: Omissions,
}

#[salsa::tracked(no_eq)]
pub(crate) fn abridged(db: &dyn Db, runs: Runs) -> Abridged {
    let whole = *runs.whole(db);
    let (mut texts, mut length, mut omissions) = (Vec::new(), 0, Omissions::default());
    let (mut excerpts, mut first_node) = (Vec::new(), 0);
    for Run { place, excerpt } in runs.list(db) {
        let mut text = &whole.text(db)[place.clone()];
        if let Some(file) = *excerpt {
            db.check_interrupt();
            let short = abridged_excerpt(db, file);
            let lead = short.whole_length.saturating_sub(place.len());
            let moved = |&(short, whole): &(usize, usize)| {
                (length + short - lead, place.start + whole - lead)
            };
            omissions.ends.extend(short.omissions.ends.iter().map(moved));
            excerpts.push(Excerpt { file, first_node });
            (text, first_node) = (&short.text[lead..], first_node + short.nodes);
        }
        length += text.len();
        texts.push(text);
    }
    let content = Source::new(whole.path(db), texts.concat()).map(Arc::new);
    Abridged { outline: Outline { content, excerpts }, omissions }
}

struct AbridgedExcerpt {
    text: String,
    omissions: Omissions,
    whole_length: usize,
    nodes: usize,
}

#[salsa::tracked(no_eq)]
fn abridged_excerpt(db: &dyn Db, file: File) -> AbridgedExcerpt {
    let (whole, reading) = (file.text(db), reading(db, file));
    let (mut text, mut omissions, mut done) = (String::new(), Omissions::default(), 0);
    let nodes = reading.summary.nodes.iter().zip(&reading.spans.nodes);
    for (node, spans) in nodes.take_while(|_| !reading.has_errors()) {
        for field in &spans.body.fields {
            let has_issue =
                reading.issues.iter().any(|it| it.range.intersect(field.value).is_some());
            if let Some(stand_in) = stand_in(node, field.key).filter(|_| !has_issue) {
                // A block starts with its indentation.
                let start = usize::from(field.value.start()) + value::indent(&whole[field.value]);
                text.extend([&whole[done..start], stand_in]);
                done = field.value.end().into();
                omissions.ends.push((text.len(), done));
            }
        }
    }
    text += &whole[done..];
    AbridgedExcerpt {
        text,
        omissions,
        whole_length: whole.len(),
        nodes: reading.summary.nodes.len(),
    }
}

/// The quotes end a value as surely as any that it had.
fn stand_in(node: &Node, key: Key) -> Option<&'static str> {
    let field = fields::of(Scope::Node(node.kind)).find(|field| field.key == key)?;
    match (field.ty, node.fields.get(key)?) {
        (Type::Int, Value::Int(1..)) => Some("\"1\""),
        (Type::Duration, Value::Int(1..)) => Some("\"1s\""),
        (Type::Text | Type::Prose | Type::Condition, Value::Text(text))
            if !text.trim().is_empty() && !KEPT.contains(&key) =>
        {
            Some("\"x\"")
        }
        _ => None,
    }
}

/// Takes places from an abridged text to the whole, and back.
#[derive(Default)]
pub(crate) struct Omissions {
    /// Where each stand-in ends, and where the value that it stands for does.
    ends: Vec<(usize, usize)>,
}

impl Omissions {
    pub fn in_whole(&self, abridged: TextRange) -> TextRange {
        at_both_ends(abridged, |at| {
            let passed = self.ends.partition_point(|&(end, _)| end <= at);
            let (short, whole) = self.ends[..passed].last().copied().unwrap_or_default();
            whole + at - short
        })
    }

    /// A place inside an omitted value is inside its stand-in.
    pub fn in_abridged(&self, whole: TextRange) -> TextRange {
        at_both_ends(whole, |at| {
            let passed = self.ends.partition_point(|&(_, end)| end <= at);
            let (short, whole) = self.ends[..passed].last().copied().unwrap_or_default();
            let next = self.ends.get(passed).map_or(usize::MAX, |&(end, _)| end - 1);
            (short + at - whole).min(next)
        })
    }
}

fn at_both_ends(range: TextRange, moved: impl Fn(usize) -> usize) -> TextRange {
    let [start, end] =
        [range.start(), range.end()].map(|at| TextSize::new(moved(at.into()) as u32));
    TextRange::empty(start).cover_offset(end)
}

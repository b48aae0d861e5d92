//! Reads a workflow a few items at a time, so that an edit costs only the items around it.
//!
//! [`split`] cuts the text between nodes and between edges. Each [`Items`] is read as if it were a
//! workflow of its own, with spans relative to it, and [`join`] gives what [`super::read`] would.

use std::hash::BuildHasher;

use rowan::{TextRange, TextSize};
use rustc_hash::FxBuildHasher;

use super::reader::{Part, read_part};
use super::{BodySpans, EntrySpans, Reading};
use crate::{MAX_NODES, NodeKind, value};

/// About one item in this many starts a run. Its own text decides, so an edit moves no other cut.
const ITEMS_IN_A_RUN: u64 = 16;

/// A run of items, behind the lines that it needs to be a workflow.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Items {
    text: String,
}

#[derive(Debug, Clone, Copy)]
pub struct Place {
    /// What to add to an offset in the run's own text. It wraps if it is negative.
    shift: u32,
}

/// There is always a first run, which has the file's version.
pub fn split(text: &str) -> Vec<(Items, Place)> {
    let cuts = cuts(text).unwrap_or_default();
    let ends = cuts.iter().map(|(at, _)| *at).chain([text.len()]);
    let starts = [(0, "")].into_iter().chain(cuts.iter().map(|(at, heading)| (*at, &**heading)));
    let run = |((start, heading), end): ((usize, &str), usize)| {
        let shift = (start as u32).wrapping_sub(heading.len() as u32);
        (Items { text: [heading, &text[start..end]].concat() }, Place { shift })
    };
    starts.zip(ends).map(run).collect()
}

/// The lines at which the parser starts afresh, each with its heading. `None` if a line stands left
/// of the items, since that changes how all later ones are read.
fn cuts(text: &str) -> Option<Vec<(usize, String)>> {
    const WORKFLOW: &str = "workflow W\n";
    let (mut cuts, mut item_width) = (Vec::new(), None);
    // Inside `edges`, the width of its lines once there has been one.
    let mut edges: Option<Option<usize>> = None;
    for line in value::lines(text) {
        let (width, code) = (value::indent(line), line.trim());
        if code.is_empty() || code.starts_with('#') || (width == 0 && item_width.is_none()) {
            continue;
        }
        let is_first = item_width.is_none();
        let item_width = *item_width.get_or_insert(width);
        let is_cut = || !is_first && FxBuildHasher.hash_one(code).is_multiple_of(ITEMS_IN_A_RUN);
        let at = value::offsets(text, line).start;
        if width < item_width {
            return None;
        } else if width == item_width {
            edges = (code == "edges").then_some(None);
            let is_node =
                code.split_once(' ').is_some_and(|it| NodeKind::from_word(it.0).is_some());
            cuts.extend((is_node && is_cut()).then(|| (at, WORKFLOW.to_owned())));
        } else if edges == Some(Some(width)) && is_cut() {
            cuts.push((at, format!("{WORKFLOW}{}edges\n", " ".repeat(item_width))));
        } else {
            edges = edges.map(|known| known.unwrap_or(width)).filter(|&it| it <= width).map(Some);
        }
    }
    Some(cuts)
}

impl Items {
    /// `version` is that of the first run, or 1 for that run itself.
    pub fn read(&self, version: u32) -> Part {
        read_part(&crate::parse(&self.text), version)
    }
}

/// `None` if only the whole text can be read: it has an error, or two runs set the same thing.
pub fn join<'p>(mut parts: impl Iterator<Item = (&'p Part, Place)>, text: &str) -> Option<Reading> {
    let sound = |part: &'p Part| Some(part).filter(|it| !it.reading.has_errors());
    let mut whole = sound(parts.next()?.0)?.clone();
    for (part, place) in parts {
        whole.append(sound(part)?, place)?;
    }
    Some(whole.finish(text)).filter(|it| !it.has_errors() && it.summary.nodes.len() <= MAX_NODES)
}

impl Part {
    pub fn version(&self) -> u32 {
        self.reading.summary.version
    }

    fn append(&mut self, later: &Self, place: Place) -> Option<()> {
        let Self { reading: Reading { summary, spans, issues }, shorthands } =
            place.of(later.clone());
        let (ours, our_spans) = (&mut self.reading.summary, &mut self.reading.spans);
        let known = |key| our_spans.workflow.field(key).is_some();
        if spans.workflow.fields.iter().any(|field| known(field.key))
            || !ours.inputs.is_empty() && !summary.inputs.is_empty()
            || !ours.vars.is_empty() && !summary.vars.is_empty()
            || !our_spans.defaults.whole.is_empty() && !spans.defaults.whole.is_empty()
            || ours.otherwise.is_some() && summary.otherwise.is_some()
        {
            return None;
        }
        if !spans.defaults.whole.is_empty() {
            (ours.defaults, our_spans.defaults) = (summary.defaults, spans.defaults);
        }
        if summary.otherwise.is_some() {
            (ours.otherwise, our_spans.otherwise) = (summary.otherwise, spans.otherwise);
        }
        let edges_before = ours.edges.len();
        self.shorthands.extend(shorthands.into_iter().map(|mut it| {
            it.edge += edges_before;
            it
        }));
        ours.header.0.extend(summary.header.0);
        ours.inputs.extend(summary.inputs);
        ours.vars.extend(summary.vars);
        ours.nodes.extend(summary.nodes);
        ours.edges.extend(summary.edges);
        ours.stylesheet.extend(summary.stylesheet);
        our_spans.workflow.whole =
            our_spans.workflow.whole.cover_offset(spans.workflow.whole.end());
        our_spans.workflow.fields.extend(spans.workflow.fields);
        our_spans.inputs.extend(spans.inputs);
        our_spans.vars.extend(spans.vars);
        our_spans.nodes.extend(spans.nodes);
        our_spans.edges.extend(spans.edges);
        our_spans.stylesheet.extend(spans.stylesheet);
        self.reading.issues.extend(issues);
        Some(())
    }
}

impl Place {
    /// The part, with its spans moved to where it stands in the file.
    fn of(self, mut part: Part) -> Part {
        let Reading { spans, issues, .. } = &mut part.reading;
        // Its start and its name lie in the heading.
        let workflow = &mut spans.workflow;
        workflow.whole = TextRange::empty(workflow.whole.end());
        (workflow.name, workflow.kind) = (workflow.whole, workflow.whole);
        let defaults = Some(&mut spans.defaults).filter(|it| !it.whole.is_empty());
        [workflow]
            .into_iter()
            .chain(defaults)
            .chain(&mut spans.inputs)
            .for_each(|it| self.body(it));
        spans.vars.iter_mut().chain(&mut spans.otherwise).for_each(|it| self.entry(it));
        for node in &mut spans.nodes {
            [&mut node.body].into_iter().chain(&mut node.branches).for_each(|it| self.body(it));
            self.ranges(&mut node.members);
        }
        for edge in &mut spans.edges {
            self.body(&mut edge.body);
            self.ranges([&mut edge.from, &mut edge.to]);
            if let Some(guard) = &mut edge.guard {
                self.ranges([&mut guard.whole]);
                guard.text.shift(self.shift);
            }
        }
        for rule in &mut spans.stylesheet {
            self.ranges([&mut rule.selector]);
            rule.properties.iter_mut().for_each(|it| self.entry(it));
        }
        for issue in issues {
            let others = issue.replacement.iter_mut().chain(&mut issue.related);
            self.ranges(others.map(|(range, _)| range).chain([&mut issue.range]));
        }
        part.shorthands.iter_mut().for_each(|it| self.ranges([&mut it.whole, &mut it.range]));
        part
    }

    fn body(self, body: &mut BodySpans) {
        self.ranges([&mut body.whole, &mut body.name, &mut body.kind]);
        for field in &mut body.fields {
            self.ranges([&mut field.name, &mut field.value]);
            field.text.shift(self.shift);
            field.items.iter_mut().for_each(|it| self.entry(it));
        }
    }

    fn entry(self, entry: &mut EntrySpans) {
        self.ranges([&mut entry.key, &mut entry.value]);
    }

    fn ranges<'r>(self, ranges: impl IntoIterator<Item = &'r mut TextRange>) {
        for range in ranges {
            let start = u32::from(range.start()).wrapping_add(self.shift);
            *range = TextRange::at(TextSize::new(start), range.len());
        }
    }
}

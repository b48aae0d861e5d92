//! Reads a workflow a few items at a time, so that an edit costs only the items around it.
//!
//! [`split`] cuts the text between nodes and between edges. Each [`Items`] is read as if it were a
//! workflow of its own, with spans relative to it, and [`join`] gives what [`super::read`] would.

use rowan::{TextRange, TextSize};

use super::cuts::{Cut, Cuts, RunKind};
use super::reader::{Part, read_part};
use super::{BodySpans, EntrySpans, Reading};
use crate::MAX_NODES;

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
    let cuts = Cuts::of(text);
    // The head is no workflow without the items that follow it.
    let later = cuts.runs(text).skip(if cuts.has_stray() { usize::MAX } else { 2 });
    let later: Vec<_> = later.filter_map(|(cut, _)| Some((cut.at, heading(cut)?))).collect();
    let ends = later.iter().map(|(at, _)| *at).chain([text.len()]);
    let starts = [(0, "")].into_iter().chain(later.iter().map(|(at, heading)| (*at, &**heading)));
    let run = |((start, heading), end): ((usize, &str), usize)| {
        let shift = (start as u32).wrapping_sub(heading.len() as u32);
        (Items { text: [heading, &text[start..end]].concat() }, Place { shift })
    };
    starts.zip(ends).map(run).collect()
}

/// `None` for a run that is read with the one before it.
fn heading(cut: Cut) -> Option<String> {
    match cut.kind {
        RunKind::Nodes | RunKind::Edges => Some("workflow W\n".to_owned()),
        RunKind::MoreEdges => Some(format!("workflow W\n{}edges\n", " ".repeat(cut.item_width))),
        _ => None,
    }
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

//! Prompts and commands, and the `${...}` in them.
//!
//! A rule looks through their names, and asks for the place only of one that it reports. So it does
//! not run again when the text around the others is reworded.

use std::ops::Range;
use std::sync::Arc;

use dip_syntax::NodeKind;
use dip_syntax::fields::Key;

use crate::db::{Db, File};
use crate::{Document, NodeView, Passage};

/// Anything between `${` and the next `}`, whether or not a run would expand it.
#[derive(Clone, Copy)]
pub struct Use<'db> {
    pub node: NodeView<'db>,
    pub name: &'db str,
    number: usize,
}

/// The same, in its place.
pub struct Placeholder<'db> {
    pub passage: Passage<'db>,
    /// The whole of it, in the passage.
    pub range: Range<usize>,
}

impl<'db> Placeholder<'db> {
    pub fn written(&self) -> &'db str {
        &self.passage.text[self.range.clone()]
    }

    pub fn name(&self) -> &'db str {
        &self.passage.text[self.name_range(0)]
    }

    /// Where the name stands, less its first `skip` bytes.
    pub fn name_range(&self, skip: usize) -> Range<usize> {
        self.range.start + "${".len() + skip..self.range.end - 1
    }
}

impl<'db> Document<'db> {
    pub(crate) fn commands(
        &self,
    ) -> impl Iterator<Item = (NodeView<'db>, Passage<'db>)> + use<'db> {
        let document = *self;
        self.nodes_of(NodeKind::Tool).filter_map(move |tool| Some((tool, document.command(tool)?)))
    }

    /// In the order of their nodes.
    pub(crate) fn uses(&self) -> impl Iterator<Item = Use<'db>> + use<'db> {
        let document = *self;
        names(self.db, self.file, self.is_resolved).iter().filter_map(move |it| {
            Some(Use { node: document.node(it.node)?, name: &it.name, number: it.number })
        })
    }

    /// Those in the prompts of agents, which are the only prompts that `dippin` reads.
    pub(crate) fn in_prompts(&self) -> impl Iterator<Item = Use<'db>> + use<'db> {
        self.uses().filter(|used| used.node.kind == NodeKind::Agent)
    }

    pub(crate) fn in_commands(&self) -> impl Iterator<Item = Use<'db>> + use<'db> {
        self.uses().filter(|used| used.node.kind == NodeKind::Tool)
    }

    pub(crate) fn outside_commands(&self) -> impl Iterator<Item = Use<'db>> + use<'db> {
        self.uses().filter(|used| used.node.kind != NodeKind::Tool)
    }

    pub(crate) fn locate(&self, used: Use<'db>) -> Placeholder<'db> {
        let (document, node) = self.in_full(used.node);
        let place = &places(self.db, document.file, document.is_resolved)[used.number];
        Placeholder { passage: document.texts(node)[place.text], range: place.range.clone() }
    }

    /// Those that a run expands: a prompt, a command, what a person is asked, or a child's params.
    fn texts(&self, node: NodeView<'db>) -> Vec<Passage<'db>> {
        match node.kind {
            NodeKind::Agent => self.prompt_parts(node),
            NodeKind::Tool => Vec::from_iter(self.command(node)),
            NodeKind::Human => {
                [Key::Label, Key::Prompt].iter().filter_map(|&key| self.own(node, &[key])).collect()
            }
            NodeKind::Subgraph => Vec::from_iter(self.as_written(node, Key::Params)),
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
struct Name {
    node: usize,
    name: Arc<str>,
    /// Its position among the places of the file that has the node in full.
    number: usize,
}

#[salsa::tracked]
fn names(db: &dyn Db, file: File, is_resolved: bool) -> Vec<Name> {
    let excerpts = file.excerpts(db);
    if excerpts.is_empty() {
        return places(db, file, is_resolved).iter().map(|place| place.name.clone()).collect();
    }
    let joined = excerpts.iter().flat_map(|excerpt| {
        let names = names(db, excerpt.file, is_resolved).iter();
        names.map(|it| Name { node: excerpt.first_node + it.node, ..it.clone() })
    });
    joined.collect()
}

struct Place {
    name: Name,
    /// Which of its node's texts it is in.
    text: usize,
    range: Range<usize>,
}

#[salsa::tracked(no_eq)]
fn places(db: &dyn Db, file: File, is_resolved: bool) -> Vec<Place> {
    let Ok(document) = Document::new(db, file) else { return Vec::new() };
    let document = if is_resolved { document.resolved() } else { document };
    let mut places = Vec::new();
    for node in document.nodes() {
        for (text, passage) in document.texts(node).into_iter().enumerate() {
            for found in placeholders(passage) {
                let name =
                    Name { node: node.index, name: found.name().into(), number: places.len() };
                places.push(Place { name, text, range: found.range });
            }
        }
    }
    places
}

pub fn placeholders(passage: Passage<'_>) -> impl Iterator<Item = Placeholder<'_>> {
    let (text, mut from) = (passage.text, 0);
    std::iter::from_fn(move || {
        loop {
            let start = from + memchr::memchr(b'$', &text.as_bytes()[from..])?;
            from = start + 1;
            if text[from..].starts_with('{') {
                from = start + text[start..].find('}')? + 1;
                if from - start > "${}".len() {
                    return Some(Placeholder { passage, range: start..from });
                }
            }
        }
    })
}

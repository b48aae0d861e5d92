//! Prompts and commands, and the `${...}` in them.

use std::ops::Range;

use dip_syntax::NodeKind;
use dip_syntax::fields::Key;

use crate::{Document, NodeView, Passage};

/// Anything between `${` and the next `}`, whether or not a run would expand it.
pub struct Placeholder<'db> {
    pub node: NodeView<'db>,
    pub passage: Passage<'db>,
    /// The whole of it, in the passage.
    pub range: Range<usize>,
    pub name: &'db str,
}

impl Placeholder<'_> {
    pub fn written(&self) -> &str {
        &self.passage.text[self.range.clone()]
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

    /// Those in the prompts of agents, which are the only prompts that `dippin` reads.
    pub(crate) fn in_prompts(&self) -> impl Iterator<Item = Placeholder<'db>> + use<'db> {
        let document = *self;
        self.nodes_of(NodeKind::Agent).flat_map(move |agent| {
            document.prompt_parts(agent).into_iter().flat_map(move |part| placeholders(agent, part))
        })
    }

    pub(crate) fn in_commands(&self) -> impl Iterator<Item = Placeholder<'db>> + use<'db> {
        self.commands().flat_map(|(tool, command)| placeholders(tool, command))
    }

    /// Those in the other texts that a run expands: what a person is asked, and a child's params.
    pub(crate) fn in_other_texts(&self) -> impl Iterator<Item = Placeholder<'db>> + use<'db> {
        let document = *self;
        self.nodes().flat_map(move |node| {
            let passages = match node.kind {
                NodeKind::Human => [Key::Label, Key::Prompt].map(|key| document.own(node, &[key])),
                NodeKind::Subgraph => [document.as_written(node, Key::Params), None],
                _ => [None, None],
            };
            passages.into_iter().flatten().flat_map(move |passage| placeholders(node, passage))
        })
    }
}

pub fn placeholders<'db>(
    node: NodeView<'db>,
    passage: Passage<'db>,
) -> impl Iterator<Item = Placeholder<'db>> {
    let (text, mut from) = (passage.text, 0);
    std::iter::from_fn(move || {
        loop {
            let start = from + memchr::memchr(b'$', &text.as_bytes()[from..])?;
            from = start + 1;
            if text[from..].starts_with('{') {
                from = start + text[start..].find('}')? + 1;
                let name = &text[start + 2..from - 1];
                if !name.is_empty() {
                    return Some(Placeholder { node, passage, range: start..from, name });
                }
            }
        }
    })
}

//! Who writes each context key.

use dip_ir::keys::{self, Writer};
use dip_syntax::fields::Key;
use dip_syntax::{NodeKind, TextRange};
use rustc_hash::FxHashMap;

use crate::graph::{Questions, comes_before};
use crate::{Document, NodeView};

/// The nodes that write each key, in declared order.
pub type Writers<'a> = FxHashMap<&'a str, Vec<usize>>;

impl<'db> NodeView<'db> {
    /// The items of `reads` or `writes`.
    pub(crate) fn keys(&self, list: Key) -> impl Iterator<Item = (&'db str, TextRange)> + use<'db> {
        let spans = &self.spans.body;
        let items = self.node.fields.list(list).iter().enumerate();
        items
            .filter(|(_, key)| !key.is_empty())
            .map(move |(at, key)| (key.as_str(), spans.item(list, at).key))
    }

    /// Where an interview puts its answers. `None` for any other node.
    pub(crate) fn answers_key(&self) -> Option<&'db str> {
        let fields = &self.node.fields;
        (fields.text(Key::Mode) == "interview")
            .then(|| fields.some(Key::AnswersKey).unwrap_or(keys::INTERVIEW_ANSWERS))
    }

    /// Whether a run heeds this node's `writes`.
    pub fn writes_count(&self) -> bool {
        matches!(self.kind, NodeKind::Agent | NodeKind::Tool) || self.answers_key().is_some()
    }
}

/// By what the nodes declare in `writes`.
pub fn writers<'db>(nodes: impl Iterator<Item = NodeView<'db>>) -> Writers<'db> {
    let mut writers = Writers::default();
    for node in nodes {
        node.keys(Key::Writes)
            .for_each(|(key, _)| writers.entry(key).or_default().push(node.index));
    }
    writers
}

/// The id and the key of `node.<id>.<key>`.
pub fn scoped(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix("node.")?.split_once('.')
}

impl<'db> Document<'db> {
    /// The keys that a node writes without declaring them, besides `outcome`.
    pub fn built_in_keys(&self, node: NodeView<'db>) -> impl Iterator<Item = &'db str> + use<'db> {
        let (fields, has_prompt) = (&node.node.fields, !self.prompt_parts(node).is_empty());
        let mode = fields.text(Key::Mode);
        let writes = move |writer| match (writer, node.kind) {
            (Writer::Agent, NodeKind::Agent) => has_prompt,
            (Writer::ToolWithMarker, NodeKind::Tool) => fields.is_set(Key::MarkerGrep),
            (Writer::Choice, NodeKind::Human) => mode != "interview",
            (Writer::Answer, NodeKind::Human) => {
                fields.is_set(Key::Timeout) || matches!(mode, "freeform" | "interview")
            }
            (Writer::Tool, NodeKind::Tool)
            | (Writer::Parallel, NodeKind::Parallel)
            | (Writer::Manager, NodeKind::ManagerLoop) => true,
            _ => false,
        };
        let own = keys::BUILT_IN.iter().filter(move |key| writes(key.writer));
        own.map(|key| key.name).chain(node.answers_key())
    }

    /// For each (key, node), whether one of the key's `writers` can run before the node.
    pub(crate) fn is_written_before<'a>(
        &self,
        any_way: bool,
        reads: impl Iterator<Item = (&'a str, usize)>,
        writers: impl Fn(&str) -> Vec<usize>,
    ) -> &[bool] {
        let mut questions = Questions { any_way, ..Questions::default() };
        let mut groups = FxHashMap::default();
        for (key, node) in reads {
            let group = *groups.entry(key).or_insert_with(|| {
                questions.groups.push(writers(key));
                questions.groups.len() - 1
            });
            questions.asked.push((group, node));
        }
        if questions.asked.is_empty() { &[] } else { comes_before(self.db, self.file, questions) }
    }
}

//! A workflow as it is written, with each part beside its place.

use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dip_ir::{Comparison, Condition, Workflow};
use dip_syntax::condition;
use dip_syntax::fields::Key;
use dip_syntax::summary::{
    BodySpans, Edge, EdgeSpans, Fields, Input, Node, NodeSpans, Spans, Summary,
};
use dip_syntax::value::TextMap;
use dip_syntax::{Issue, NodeKind, Parse, TextRange, text_range};

use crate::db::{Db, File, reading, tree};
use crate::graph::{self, Shape, Topology};
use crate::includes::{Includes, includes};
use crate::outline::Excerpt;
use crate::{ReadError, Source, Span, link, lower, resolve};

#[derive(Clone, Copy)]
pub struct Document<'db> {
    pub source: &'db Arc<Source>,
    pub summary: &'db Summary,
    pub spans: &'db Spans,
    pub issues: &'db [Issue],
    pub(crate) db: &'db dyn Db,
    pub(crate) file: File,
    pub(crate) includes: &'db Includes,
    pub(crate) shape: &'db Shape,
    pub(crate) topology: &'db Topology,
    /// If this is an outline, the files that have its nodes in full.
    pub(crate) excerpts: &'db [Excerpt],
    pub(crate) is_resolved: bool,
    guards: &'db [Option<Guard>],
}

type Guard = Result<condition::Parsed, condition::Error>;

#[derive(Clone, Copy)]
pub struct NodeView<'db> {
    /// Its position in [`Summary::nodes`], and its `NodeId` in the IR.
    pub index: usize,
    pub node: &'db Node,
    pub spans: &'db NodeSpans,
}

#[derive(Clone, Copy)]
pub struct EdgeView<'db> {
    pub index: usize,
    pub edge: &'db Edge,
    pub spans: &'db EdgeSpans,
    /// `None` if there is no guard, or an empty one.
    pub parsed: Option<&'db Guard>,
}

/// A field's text, from the workflow or from a file that it includes.
#[derive(Clone, Copy)]
pub struct Passage<'db> {
    pub text: &'db str,
    /// The value of the field that holds or names it.
    pub field: TextRange,
    /// The file of that field, and the file of the text.
    holder: &'db Arc<Source>,
    source: &'db Arc<Source>,
    /// `None` if the text is the field's value byte for byte.
    map: Option<&'db TextMap>,
}

/// A comparison in an edge's guard.
pub struct Test<'db> {
    pub comparison: &'db Comparison,
    pub is_negated: bool,
    pub variable: TextRange,
    pub value: TextRange,
}

#[salsa::tracked(no_eq)]
fn guards(db: &dyn Db, file: File) -> Vec<Option<Guard>> {
    let texts = reading(db, file).summary.edges.iter().map(|edge| edge.guard.as_deref());
    texts.map(|text| text.filter(|text| !text.is_empty()).map(condition::parse)).collect()
}

impl<'db> Document<'db> {
    pub(crate) fn new(db: &'db dyn Db, file: File) -> Result<Self, ReadError> {
        let source = file.content(db).as_ref().map_err(Clone::clone)?;
        let reading = reading(db, file);
        Ok(Self {
            source,
            summary: &reading.summary,
            spans: &reading.spans,
            issues: &reading.issues,
            db,
            file,
            includes: includes(db, file),
            shape: graph::shape(db, file),
            topology: graph::topology(db, file),
            excerpts: file.excerpts(db),
            is_resolved: false,
            guards: guards(db, file),
        })
    }

    /// The same workflow, with what the stylesheet and `params` set merged into each node's fields.
    pub fn resolved(self) -> Self {
        match resolve::resolved(self.db, self.file) {
            Some((summary, spans)) => Self { summary, spans, is_resolved: true, ..self },
            None => self,
        }
    }

    /// The node with the values that an outline leaves out, and the document that it is then part of.
    pub(crate) fn in_full(&self, node: NodeView<'db>) -> (Self, NodeView<'db>) {
        let passed = self.excerpts.partition_point(|it| it.first_node <= node.index);
        let found = self.excerpts[..passed].last().and_then(|excerpt| {
            let written = Self::new(self.db, excerpt.file).ok()?;
            let document = if self.is_resolved { written.resolved() } else { written };
            Some((document, document.node(node.index - excerpt.first_node)?))
        });
        found.unwrap_or((*self, node))
    }

    pub fn tree(&self) -> &'db Parse {
        tree(self.db, self.file)
    }

    /// It has no syntax error, and every file that it includes was read.
    pub fn is_readable(&self) -> bool {
        !self.issues.iter().any(Issue::is_error) && self.includes.values().all(Result::is_ok)
    }

    /// The IR, less whatever is broken. `None` without a start and an exit. It is for analyses:
    /// only [`crate::Compiler::compile`] gives one that is fit to run.
    pub fn workflow(&self) -> Option<&'db Arc<Workflow>> {
        lower::workflow(self.db, self.file).as_ref()
    }

    /// The file that a run would load for a `ref` or a `subgraph_ref`.
    pub fn child_path(&self, reference: &str) -> Option<&'db PathBuf> {
        link::locate(self.db, self.file, reference).map(|child| child.path(self.db))
    }

    /// The file that a `*_file` or `prompt_include` value names, if it could be read.
    pub fn included_path(&self, written: &str) -> Option<&'db Path> {
        Some(&self.includes.get(written)?.as_ref().ok()?.source.path)
    }

    pub fn span(&self, range: TextRange) -> Span {
        Span { source: self.source.clone(), range }
    }

    /// `None` if it lies in another file.
    pub(crate) fn place_of(&self, span: &Span) -> Option<TextRange> {
        (span.path() == self.source.path).then_some(span.range)
    }

    pub fn node(&self, index: usize) -> Option<NodeView<'db>> {
        let (node, spans) = (self.summary.nodes.get(index)?, self.spans.nodes.get(index)?);
        Some(NodeView { index, node, spans })
    }

    /// The first node with this id.
    pub fn find(&self, id: &str) -> Option<NodeView<'db>> {
        self.node(self.shape.find(id)?)
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeView<'db>> + use<'db> {
        let pairs = self.summary.nodes.iter().zip(&self.spans.nodes).enumerate();
        pairs.map(|(index, (node, spans))| NodeView { index, node, spans })
    }

    pub fn ids(&self) -> impl Iterator<Item = &'db str> + use<'db> {
        self.summary.nodes.iter().map(|node| node.id.as_str())
    }

    pub fn inputs(&self) -> impl Iterator<Item = (&'db Input, &'db BodySpans)> + use<'db> {
        self.summary.inputs.iter().zip(&self.spans.inputs)
    }

    pub fn nodes_of(&self, kind: NodeKind) -> impl Iterator<Item = NodeView<'db>> + use<'db> {
        self.nodes().filter(move |node| node.kind == kind)
    }

    pub fn edge(&self, index: usize) -> Option<EdgeView<'db>> {
        let (edge, spans) = (self.summary.edges.get(index)?, self.spans.edges.get(index)?);
        Some(EdgeView { index, edge, spans, parsed: self.guards[index].as_ref() })
    }

    pub fn edges(&self) -> impl Iterator<Item = EdgeView<'db>> + use<'db> {
        let document = *self;
        (0..self.summary.edges.len()).filter_map(move |index| document.edge(index))
    }

    /// The written edges that leave `node`.
    pub fn edges_from(&self, node: NodeView) -> impl Iterator<Item = EdgeView<'db>> + use<'db> {
        let document = *self;
        self.topology.out[node.index].iter().filter_map(move |&link| document.edge(link))
    }

    /// The fields of `defaults`, of each node and of each branch.
    pub(crate) fn bodies(&self) -> impl Iterator<Item = (&'db Fields, &'db BodySpans)> + use<'db> {
        let nodes = self.nodes().flat_map(|NodeView { node, spans, .. }| {
            std::iter::once((&node.fields, &spans.body))
                .chain(node.branches.iter().zip(&spans.branches))
        });
        std::iter::once((&self.summary.defaults, &self.spans.defaults)).chain(nodes)
    }

    /// A written edge's ends, or the member of a `parallel` or `fan_in` that implies the edge.
    pub(crate) fn link_range(&self, link: usize) -> TextRange {
        match self.shape.links[link].implied_by {
            Some((node, member)) => self.spans.nodes[node].members[member],
            None => self.spans.edges[link].body.name,
        }
    }

    /// The text of a field, or the content of the file that it names. `None` if that is empty.
    pub fn passage(
        &self,
        fields: &'db Fields,
        spans: &'db BodySpans,
        key: Key,
    ) -> Option<Passage<'db>> {
        let (text, field) = (fields.some(key)?, spans.field(key)?);
        let (text, source, map) = if crate::includes::DIRECTIVES.contains(&key) {
            let included = self.includes.get(text)?.as_ref().ok()?;
            (included.text.text.as_str(), &included.source, &included.text.map)
        } else {
            (text, self.source, &field.text)
        };
        let (field, holder) = (field.value, self.source);
        (!text.is_empty()).then_some(Passage { text, field, holder, source, map: Some(map) })
    }

    /// A field's value as it stands in the file, for a map, which has no single text.
    pub(crate) fn as_written(&self, node: NodeView<'db>, key: Key) -> Option<Passage<'db>> {
        let field = node.spans.body.field(key)?.value;
        let source = self.source;
        Some(Passage { text: &source.text[field], field, holder: source, source, map: None })
    }

    /// The first of these fields that the node has.
    pub fn own(&self, node: NodeView<'db>, keys: &[Key]) -> Option<Passage<'db>> {
        keys.iter().find_map(|&key| self.passage(&node.node.fields, &node.spans.body, key))
    }

    /// The first of these fields that `defaults` has.
    pub fn inherited(&self, keys: &[Key]) -> Option<Passage<'db>> {
        keys.iter().find_map(|&key| self.passage(&self.summary.defaults, &self.spans.defaults, key))
    }

    /// The parts of an agent's prompt: prefix, body, include and suffix.
    pub fn prompt_parts(&self, agent: NodeView<'db>) -> Vec<Passage<'db>> {
        let body = self.own(agent, &[Key::PromptFile, Key::Prompt]);
        let include = self.own(agent, &[Key::PromptInclude]);
        if body.is_none() && include.is_none() {
            return Vec::new();
        }
        let wrap = |key, file| self.inherited(&[key, file]).filter(|_| !agent.fields.is_set(key));
        let prefix = wrap(Key::PromptPrefix, Key::PromptPrefixFile);
        let suffix = wrap(Key::PromptSuffix, Key::PromptSuffixFile);
        [prefix, body, include, suffix].into_iter().flatten().collect()
    }

    pub fn prompt(&self, agent: NodeView<'db>) -> String {
        let parts: Vec<_> = self.prompt_parts(agent).iter().map(|part| part.text).collect();
        parts.join("\n\n")
    }

    pub fn system_prompt(&self, agent: NodeView<'db>) -> Option<Passage<'db>> {
        self.own(agent, &[Key::SystemPromptFile, Key::SystemPrompt])
            .or_else(|| self.inherited(&[Key::SystemPromptFile]))
    }

    pub fn command(&self, tool: NodeView<'db>) -> Option<Passage<'db>> {
        self.own(tool, &[Key::CommandFile, Key::Command])
    }
}

impl<'db> NodeView<'db> {
    pub fn ir_id(&self) -> dip_ir::NodeId {
        dip_ir::NodeId(self.index as u32)
    }

    /// Where its id is declared.
    pub fn name(&self) -> TextRange {
        self.spans.body.name
    }

    /// The field that names a child workflow, if it is of a kind that has one.
    pub fn reference_key(&self) -> Option<Key> {
        match self.kind {
            NodeKind::Subgraph => Some(Key::Ref),
            NodeKind::ManagerLoop => Some(Key::SubgraphRef),
            _ => None,
        }
    }

    pub fn reference(&self) -> Option<&'db str> {
        self.node.fields.some(self.reference_key()?)
    }
}

impl<'db> EdgeView<'db> {
    pub fn condition(&self) -> Option<&'db Condition> {
        Some(&self.parsed?.as_ref().ok()?.condition)
    }

    /// `From -> To`.
    pub fn ends(&self) -> TextRange {
        self.spans.body.name
    }

    /// Where a part of the guard's text was written.
    pub fn in_guard(&self, offsets: Range<usize>) -> TextRange {
        self.spans.guard.as_ref().map_or(self.ends(), |guard| guard.range(offsets))
    }

    pub fn tests(&self) -> Vec<Test<'db>> {
        let Some(Ok(parsed)) = self.parsed else { return Vec::new() };
        let leaves = parsed.condition.comparisons().into_iter().zip(&parsed.leaves);
        leaves
            .map(|((comparison, is_negated), leaf)| Test {
                comparison,
                is_negated,
                variable: self.in_guard(leaf.variable.clone()),
                value: self.in_guard(leaf.value.clone()),
            })
            .collect()
    }
}

impl Test<'_> {
    pub fn whole(&self) -> TextRange {
        self.variable.cover(self.value)
    }
}

impl Passage<'_> {
    /// Where a part of the text was written.
    pub fn span(&self, offsets: Range<usize>) -> Span {
        let range = match self.map {
            Some(map) => map.range(offsets),
            None => text_range(offsets) + self.field.start(),
        };
        Span { source: self.source.clone(), range }
    }

    /// The field that names its file, if that is another.
    pub(crate) fn included_at(&self) -> Option<Span> {
        let is_included = self.source.path != self.holder.path;
        is_included.then(|| Span { source: self.holder.clone(), range: self.field })
    }
}

impl Deref for NodeView<'_> {
    type Target = Node;

    fn deref(&self) -> &Node {
        self.node
    }
}

impl Deref for EdgeView<'_> {
    type Target = Edge;

    fn deref(&self) -> &Edge {
        self.edge
    }
}

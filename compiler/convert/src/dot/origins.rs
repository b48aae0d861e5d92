//! Finds the place in a DOT file that a part of its `.dip` form came from.

use dip_syntax::TextRange;
use dip_syntax::fields::Key;
use dip_syntax::summary::{BodySpans, Spans};

/// Its lists run parallel to those of the summary.
#[derive(Debug, Default)]
pub struct Origins {
    pub graph: Origin,
    pub nodes: Vec<Origin>,
    pub edges: Vec<Origin>,
}

#[derive(Debug, Default)]
pub struct Origin {
    pub statement: TextRange,
    pub fields: Vec<(Key, TextRange)>,
}

impl Origins {
    /// `spans` are those of the `.dip` text that `range` is in.
    pub fn locate(&self, spans: &Spans, range: TextRange) -> TextRange {
        let at = range.start();
        let node = spans.nodes.partition_point(|node| node.body.whole.end() < at);
        let edge = spans.edges.partition_point(|edge| edge.body.whole.end() < at);
        let bodies = [
            spans.nodes.get(node).map(|it| &it.body).zip(self.nodes.get(node)),
            spans.edges.get(edge).map(|it| &it.body).zip(self.edges.get(edge)),
            Some((&spans.defaults, &self.graph)),
        ];
        let holder = bodies.into_iter().flatten().find(|(body, _)| body.whole.contains(at));
        let (body, origin) = holder.unwrap_or((&spans.workflow, &self.graph));
        origin.field(body, range).unwrap_or(origin.statement)
    }
}

impl Origin {
    pub fn new(statement: TextRange) -> Self {
        Self { statement, fields: Vec::new() }
    }

    fn field(&self, body: &BodySpans, range: TextRange) -> Option<TextRange> {
        let field = body.fields.iter().find(|field| field.whole().contains(range.start()))?;
        self.fields.iter().rfind(|(key, _)| *key == field.key).map(|(_, range)| *range)
    }
}

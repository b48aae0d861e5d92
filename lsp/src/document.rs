//! A file as it is at one moment.

use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use dip_syntax::fields::{self, Key, Scope, Type};
use dip_syntax::summary::{Node, NodeSpans, Spans, Summary};
use dip_syntax::{SyntaxNode, SyntaxToken, TextRange, TextSize};
use tower_lsp_server::ls_types::{Location, Position, Range, TextEdit, Uri};

use crate::position::{Encoding, Lines};

/// The text of any file, with the protocol's positions in it.
#[derive(Clone)]
pub struct Source {
    pub uri: Uri,
    file: Arc<dip_check::Source>,
    encoding: Encoding,
    lines: Arc<OnceLock<Arc<Lines>>>,
}

impl Deref for Source {
    type Target = dip_check::Source;

    fn deref(&self) -> &Self::Target {
        &self.file
    }
}

impl Source {
    pub fn new(uri: Uri, file: Arc<dip_check::Source>, encoding: Encoding) -> Self {
        Self { uri, file, encoding, lines: Arc::default() }
    }

    /// Spares counting the lines of a buffer, which keeps them up to date.
    pub fn with_lines(self, lines: Arc<Lines>) -> Self {
        Self { lines: Arc::new(lines.into()), ..self }
    }

    pub fn directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn offset(&self, position: Position) -> TextSize {
        self.lines().offset(&self.text, position)
    }

    pub fn span(&self, range: Range) -> TextRange {
        self.lines().span(&self.text, range)
    }

    pub fn position(&self, offset: TextSize) -> Position {
        self.lines().position(&self.text, offset)
    }

    pub fn range(&self, range: TextRange) -> Range {
        Range::new(self.position(range.start()), self.position(range.end()))
    }

    pub fn location(&self, range: TextRange) -> Location {
        Location::new(self.uri.clone(), self.range(range))
    }

    pub fn text_edit(&self, edit: &dip_check::Edit) -> TextEdit {
        TextEdit::new(self.range(edit.range), edit.text.clone())
    }

    /// From the start of the line to `offset`.
    pub fn line_before(&self, offset: TextSize) -> &str {
        let before = &self.text[..offset.into()];
        &before[before.rfind('\n').map_or(0, |end| end + 1)..]
    }

    /// The end of the line that `offset` is on, before its line ending.
    pub fn line_end(&self, offset: TextSize) -> TextSize {
        offset + TextSize::of(self.text[offset.into()..].lines().next().unwrap_or_default())
    }

    pub fn line_ending(&self) -> &'static str {
        let first = self.text.split('\n').next();
        if first.is_some_and(|line| line.ends_with('\r')) { "\r\n" } else { "\n" }
    }

    fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| Lines::new(&self.text, self.encoding).into())
    }
}

/// A .dip file, which may be broken.
#[derive(Clone)]
pub struct Document<'db> {
    pub source: Source,
    pub checked: dip_check::Document<'db>,
}

impl Deref for Document<'_> {
    type Target = Source;

    fn deref(&self) -> &Source {
        &self.source
    }
}

impl<'db> Document<'db> {
    pub fn summary(&self) -> &'db Summary {
        self.checked.summary
    }

    pub fn spans(&self) -> &'db Spans {
        self.checked.spans
    }

    pub fn syntax(&self) -> SyntaxNode {
        self.checked.tree().syntax()
    }

    pub fn tokens(&self) -> impl Iterator<Item = SyntaxToken> + use<> {
        self.syntax().descendants_with_tokens().filter_map(|element| element.into_token())
    }

    pub fn token_before(&self, offset: TextSize) -> Option<SyntaxToken> {
        self.syntax().token_at_offset(offset).left_biased()
    }

    pub fn nodes(&self) -> impl Iterator<Item = (&Node, &NodeSpans)> {
        self.summary().nodes.iter().zip(&self.spans().nodes)
    }

    pub fn node(&self, id: &str) -> Option<&'db Node> {
        Some(self.checked.find(id)?.node)
    }

    /// Each field that names a file: its key, the path as written, and where.
    pub fn paths(&self) -> impl Iterator<Item = (Key, &str, TextRange)> {
        let defaults = (Scope::Defaults, &self.summary().defaults, &self.spans().defaults);
        let nodes = self.nodes().map(|(node, at)| (Scope::Node(node.kind), &node.fields, &at.body));
        [defaults].into_iter().chain(nodes).flat_map(|(scope, values, spans)| {
            let paths = fields::of(scope).filter(|field| field.ty == Type::Path);
            paths.filter_map(|field| {
                Some((field.key, values.some(field.key)?, spans.value(field.key)))
            })
        })
    }
}

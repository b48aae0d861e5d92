//! Completion. The lines above say whose body the cursor is in, and the text before it says what
//! comes next; the half-typed line's own tree is not trusted.

mod context;
mod edges;
mod names;
mod values;

use dip_syntax::ast::{self, AstNode};
use dip_syntax::fields::Scope;
use dip_syntax::summary::Node;
use dip_syntax::{SyntaxKind, SyntaxNode, TextRange, TextSize, value};
use tower_lsp_server::ls_types::{
    CompletionItem, CompletionItemKind, CompletionList, Documentation, InsertTextFormat,
    MarkupContent, MarkupKind, TextEdit,
};

use crate::document::Document;
use crate::workspace::Workspace;

pub const TRIGGERS: [&str; 5] = [".", "{", "/", ">", " "];

/// `after_space` is set when the editor asks only because a space was typed.
pub fn complete(
    workspace: &Workspace,
    document: &Document,
    at: TextSize,
    after_space: bool,
) -> Option<CompletionList> {
    let line = document.line_before(at).trim_start();
    let in_comment = document.token_before(at).is_some_and(|it| it.kind() == SyntaxKind::Comment);
    if in_comment || (after_space && line.is_empty()) {
        return None;
    }
    let cursor = Cursor { workspace, document, at, line, owner: owner(document, at) };
    let (typed, offers) = cursor.offers()?;
    let range = document.range(TextRange::new(at - TextSize::of(typed), at));
    let item = |(index, offer): (usize, Offer)| {
        let snippet = offer.snippet.filter(|_| workspace.client.snippets);
        let format = snippet.as_ref().map(|_| InsertTextFormat::SNIPPET);
        let text = snippet.or(offer.text).unwrap_or_else(|| offer.label.clone());
        let markdown = |value| MarkupContent { kind: MarkupKind::Markdown, value };
        CompletionItem {
            label: offer.label,
            kind: offer.kind,
            detail: offer.detail,
            documentation: offer.doc.map(|doc| Documentation::MarkupContent(markdown(doc))),
            sort_text: Some(format!("{index:06}")),
            insert_text_format: format,
            text_edit: Some(TextEdit::new(range, text).into()),
            ..CompletionItem::default()
        }
    };
    // A dot or a slash changes what is on offer, so the editor must ask again as the word grows.
    Some(CompletionList {
        is_incomplete: true,
        items: offers.into_iter().enumerate().map(item).collect(),
    })
}

/// The text that an offer replaces, which ends at the cursor, and the offers in the order to show.
type Offers<'a> = Option<(&'a str, Vec<Offer>)>;

struct Cursor<'a> {
    workspace: &'a Workspace,
    document: &'a Document<'a>,
    at: TextSize,
    /// From the line's first word to the cursor.
    line: &'a str,
    owner: Option<SyntaxNode>,
}

impl<'a> Cursor<'a> {
    fn offers(&self) -> Offers<'a> {
        if let Some((_, typed)) = self.line.rsplit_once("${")
            && !typed.contains(['}', ' '])
        {
            return self.references(typed);
        }
        let Some(owner) = &self.owner else { return self.file_starts() };
        match (owner.kind(), self.line.split_once(':')) {
            (SyntaxKind::Edges, _) => self.edge(),
            (SyntaxKind::Field, _) => self.in_block(&ast::Field::cast(owner.clone())?),
            (SyntaxKind::Inputs, Some((_, typed))) => self.input_types(typed.trim_start()),
            (_, Some((key, typed))) => {
                self.value(ast::scope_of(owner)?, key.trim(), typed.trim_start())
            }
            (_, None) => match ast::scope_of(owner)? {
                Scope::Workflow => self.workflow_items(owner),
                scope => self.first_word(self.fields(scope, owner)),
            },
        }
    }

    /// The workflow node whose body the cursor is in.
    fn node(&self) -> Option<&'a Node> {
        let node = self.owner.as_ref()?.ancestors().find_map(ast::Node::cast)?;
        self.document.node(&node.name()?.text())
    }

    fn first_word(&self, offers: Vec<Offer>) -> Offers<'a> {
        (!self.line.contains([' ', '\t', ':'])).then_some((self.line, offers))
    }

    fn node_ids(&self) -> Vec<Offer> {
        let offer = |node: &Node| {
            let offer = Offer::new(&node.id, CompletionItemKind::FUNCTION);
            offer.detail(node.kind.word()).text(value::word(&node.id))
        };
        self.document.summary().nodes.iter().map(offer).collect()
    }
}

/// What the nearest line above that is indented less belongs to.
fn owner(document: &Document, at: TextSize) -> Option<SyntaxNode> {
    let line = document.line_before(at);
    let above = &document.text[..usize::from(at) - line.len()];
    let outer = above.lines().rev().filter(|it| value::indent(it) < value::indent(line));
    outer.filter(|line| !line.trim().is_empty()).find_map(|line| {
        let start = value::offsets(above, line.trim_start_matches([' ', '\t', '\u{feff}'])).start;
        let token = document.token_before(TextSize::new(start as u32 + 1))?;
        token.parent().filter(|_| !token.kind().is_trivia())
    })
}

/// The word that `text` ends with.
fn last_word(text: &str) -> &str {
    text.rsplit(|c: char| c.is_whitespace() || ",()=!<>:".contains(c)).next().unwrap_or(text)
}

#[derive(Default)]
struct Offer {
    label: String,
    kind: Option<CompletionItemKind>,
    detail: Option<String>,
    doc: Option<String>,
    /// What to insert, if not the label.
    text: Option<String>,
    /// What to insert where the editor has snippets.
    snippet: Option<String>,
}

impl Offer {
    fn new(label: impl Into<String>, kind: CompletionItemKind) -> Self {
        Self { label: label.into(), kind: Some(kind), ..Self::default() }
    }

    fn keyword(word: &str) -> Self {
        Self::new(word, CompletionItemKind::KEYWORD)
    }

    fn values<T: Into<String>>(words: impl IntoIterator<Item = T>) -> Vec<Self> {
        words.into_iter().map(|word| Self::new(word, CompletionItemKind::ENUM_MEMBER)).collect()
    }

    /// The key of a `key: value` line.
    fn key(name: &str) -> Self {
        Self::new(name, CompletionItemKind::PROPERTY).text(format!("{name}: "))
    }

    fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()).filter(|it| !it.is_empty()), ..self }
    }

    fn doc(self, doc: impl Into<String>) -> Self {
        Self { doc: Some(doc.into()).filter(|it| !it.is_empty()), ..self }
    }

    fn text(self, text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..self }
    }

    fn snippet(self, snippet: impl Into<String>) -> Self {
        Self { snippet: Some(snippet.into()), ..self }
    }
}

//! The outline of one workflow, and the search for a name in all of them.

use dip_syntax::ast::{self, AstNode, code_range};
use dip_syntax::{SyntaxKind, SyntaxNode};
use tower_lsp_server::ls_types::{DocumentSymbol, OneOf, SymbolKind, WorkspaceSymbol};

use crate::document::Document;
use crate::model::mentions::{self, Kind};
use crate::workspace::Workspace;

/// Editors ask again as the query grows, so a long answer is only slower.
const MOST_MATCHES: usize = 500;

pub fn outline(document: &Document) -> Vec<DocumentSymbol> {
    children(document, &document.syntax())
}

fn children(document: &Document, parent: &SyntaxNode) -> Vec<DocumentSymbol> {
    parent.children().filter_map(|child| symbol(document, &child)).collect()
}

fn symbol(document: &Document, node: &SyntaxNode) -> Option<DocumentSymbol> {
    let first = node.first_token()?;
    let word = || (first.text().to_owned(), first.text_range());
    let named = |name: ast::Name| (name.text(), name.range());
    let (kind, (name, selection), detail) = match node.kind() {
        SyntaxKind::Workflow => {
            let name = ast::Workflow::cast(node.clone())?.name();
            (SymbolKind::MODULE, name.map_or_else(word, named), None)
        }
        SyntaxKind::Inputs | SyntaxKind::Defaults | SyntaxKind::Vars | SyntaxKind::Edges => {
            (SymbolKind::NAMESPACE, word(), None)
        }
        SyntaxKind::Node => {
            let name = ast::Node::cast(node.clone())?.name()?;
            (SymbolKind::FUNCTION, named(name), Some(first.text().to_owned()))
        }
        SyntaxKind::Input => {
            (SymbolKind::FIELD, word(), Some(ast::Field::cast(node.clone())?.text().text))
        }
        SyntaxKind::Field if node.parent()?.kind() == SyntaxKind::Vars => {
            (SymbolKind::CONSTANT, word(), None)
        }
        SyntaxKind::Edge => {
            let edge = ast::Edge::cast(node.clone())?;
            let (from, to) = (edge.from()?, edge.to()?);
            let rest = &document.text[to.range().end().into()..code_range(node).end().into()];
            let name = format!("{} -> {}", from.text(), to.text());
            (SymbolKind::EVENT, (name, from.range()), Some(rest.trim().to_owned()))
        }
        _ => return None,
    };
    #[expect(deprecated, reason = "the protocol's type has no default")]
    (!name.trim().is_empty()).then(|| DocumentSymbol {
        name,
        detail: detail.filter(|detail| !detail.is_empty()),
        kind,
        tags: None,
        deprecated: None,
        range: document.range(node.text_range()),
        selection_range: document.range(selection),
        children: Some(children(document, node)),
    })
}

pub fn search(workspace: &Workspace, query: &str) -> Vec<WorkspaceSymbol> {
    let query = query.to_lowercase();
    let mut found = Vec::new();
    for document in workspace.workflows() {
        let declared = mentions::in_workflow(&document).into_iter().filter(|it| it.declares);
        let workflow = document.summary().name.clone();
        let whole = (SymbolKind::MODULE, workflow.clone(), document.spans().workflow.name);
        let parts = declared.map(|it| (kind(it.kind), it.name, it.range));
        let matching = [whole].into_iter().chain(parts).filter(|it| matches(&query, &it.1));
        found.extend(matching.map(|(kind, name, range)| WorkspaceSymbol {
            name,
            kind,
            tags: None,
            container_name: (kind != SymbolKind::MODULE).then(|| workflow.clone()),
            location: OneOf::Left(document.location(range)),
            data: None,
        }));
        if found.len() >= MOST_MATCHES {
            found.truncate(MOST_MATCHES);
            break;
        }
    }
    found
}

fn kind(kind: Kind) -> SymbolKind {
    match kind {
        Kind::Node => SymbolKind::FUNCTION,
        Kind::Input | Kind::Argument(_) => SymbolKind::FIELD,
        Kind::Var => SymbolKind::CONSTANT,
        Kind::Key => SymbolKind::KEY,
    }
}

/// The query's letters stand in the name, in that order.
fn matches(query: &str, name: &str) -> bool {
    let mut letters = name.chars().flat_map(char::to_lowercase);
    !name.is_empty() && query.chars().all(|wanted| letters.any(|letter| letter == wanted))
}

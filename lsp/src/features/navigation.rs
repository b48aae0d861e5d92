//! Definitions, references, highlights and links.

use dip_syntax::fields::Key;
use dip_syntax::{TextRange, TextSize};
use tower_lsp_server::ls_types::{
    DocumentHighlight, DocumentHighlightKind, DocumentLink, Location, Range, Uri,
};

use crate::document::Document;
use crate::model::mentions::{self, Kind};
use crate::model::{keys, search};
use crate::workspace::Workspace;

pub fn definition(
    workspace: &Workspace,
    document: &Document,
    at: TextSize,
) -> Option<Vec<Location>> {
    if let Some((_, uri)) = linked_files(workspace, document).find(|it| it.0.contains_inclusive(at))
    {
        return Some(vec![Location::new(uri, Range::default())]);
    }
    let (_, symbol) = search::symbol_at(workspace, document, at)?;
    let owner = &symbol.owner;
    if symbol.kind != Kind::Key {
        let mut own = mentions::in_workflow(owner).into_iter();
        let declared = own.find(|it| it.declares && symbol.is(workspace, owner, it))?;
        return Some(vec![owner.location(declared.range)]);
    }
    if keys::doc(&symbol.name).is_some() {
        // Nothing declares a key such as `tool_stdout`, so the nodes that write it stand in.
        let writers = owner.nodes().filter(|(node, _)| {
            keys::written_by(workspace, owner, node).contains(&symbol.name.as_str())
        });
        return Some(writers.map(|(_, spans)| owner.location(spans.body.name)).collect());
    }
    let declared = symbol.find(workspace).mentions.into_iter().filter(|(_, it)| it.declares);
    Some(declared.map(|(source, mention)| source.location(mention.range)).collect())
}

pub fn references(
    workspace: &Workspace,
    document: &Document,
    at: TextSize,
    with_declarations: bool,
) -> Option<Vec<Location>> {
    let (_, symbol) = search::symbol_at(workspace, document, at)?;
    let found = symbol.find(workspace).mentions.into_iter();
    let wanted = found.filter(|(_, mention)| with_declarations || !mention.declares);
    Some(wanted.map(|(source, mention)| source.location(mention.range)).collect())
}

pub fn highlights(
    workspace: &Workspace,
    document: &Document,
    at: TextSize,
) -> Option<Vec<DocumentHighlight>> {
    let (_, symbol) = search::symbol_at(workspace, document, at)?;
    let mentions = mentions::in_workflow(document).into_iter();
    let highlights = mentions.filter(|it| symbol.is(workspace, document, it)).map(|mention| {
        let kind = match mention.declares {
            true => DocumentHighlightKind::WRITE,
            false => DocumentHighlightKind::READ,
        };
        DocumentHighlight { range: document.range(mention.range), kind: Some(kind) }
    });
    Some(highlights.collect())
}

pub fn links(workspace: &Workspace, document: &Document) -> Vec<DocumentLink> {
    let link = |(range, uri)| DocumentLink {
        range: document.range(range),
        target: Some(uri),
        tooltip: None,
        data: None,
    };
    linked_files(workspace, document).map(link).collect()
}

fn linked_files(
    workspace: &Workspace,
    document: &Document,
) -> impl Iterator<Item = (TextRange, Uri)> {
    document.paths().filter_map(|(key, written, range)| {
        let uri = match key {
            Key::Ref | Key::SubgraphRef => workspace.resolve(document, written)?.uri.clone(),
            _ => workspace.included(document, written)?.uri.clone(),
        };
        Some((range, uri))
    })
}

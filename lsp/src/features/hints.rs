//! Inlay hints: the model that an agent inherits, and the one that a family stands for.

use dip_syntax::TextRange;
use dip_syntax::fields::Key;
use tower_lsp_server::ls_types::{InlayHint, InlayHintLabel};

use crate::document::Document;
use crate::model::models::Choice;
use crate::workspace::Workspace;

pub fn hints(workspace: &Workspace, document: &Document, visible: TextRange) -> Vec<InlayHint> {
    let catalog = workspace.catalog(document);
    let hints = document.checked.nodes().filter_map(|node| {
        visible.intersect(node.spans.body.whole)?;
        let choice = Choice::of(&document.checked, node, catalog)?;
        let (after, label) = match node.fields.some(Key::Model) {
            None => (node.name(), format!("model: {}", choice.id)),
            Some(written) if written == choice.id => return None,
            Some(_) => (node.spans.body.value(Key::Model), format!("= {}", choice.id)),
        };
        Some(InlayHint {
            position: document.position(after.end()),
            label: InlayHintLabel::String(label),
            kind: None,
            text_edits: None,
            tooltip: choice.origin.map(|origin| format!("From {origin}").into()),
            padding_left: Some(true),
            padding_right: None,
            data: None,
        })
    });
    hints.collect()
}

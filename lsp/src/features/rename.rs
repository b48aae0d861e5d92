//! Renames a node, an input, a var or a key in every file that mentions it.

use std::collections::HashMap;

use dip_syntax::{TextSize, quoted, value};
use tower_lsp_server::ls_types::{PrepareRenameResponse, TextEdit, WorkspaceEdit};

use crate::document::Document;
use crate::model::keys;
use crate::model::mentions::{Kind, Mention};
use crate::model::search::{self, Symbol};
use crate::workspace::Workspace;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("only a node, an input, a var or a context key can be renamed")]
    NoSymbol,
    #[error("{} is built in, and cannot be renamed", quoted(.0))]
    BuiltIn(String),
    #[error("{} cannot be a name here: use ASCII letters and digits, with `_` or `-` after the first", quoted(.0))]
    BadName(String),
    #[error("the name {} is already taken", quoted(.0))]
    Taken(String),
    #[error("the workflow's tests cannot be read: {0}")]
    UnreadableTests(String),
}

pub fn prepare(
    workspace: &Workspace,
    document: &Document,
    at: TextSize,
) -> Result<PrepareRenameResponse, Refusal> {
    let (mention, _) = renamable(workspace, document, at)?;
    let range = document.range(mention.range);
    Ok(PrepareRenameResponse::RangeWithPlaceholder { range, placeholder: mention.name })
}

pub fn rename(
    workspace: &Workspace,
    document: &Document,
    at: TextSize,
    name: &str,
) -> Result<WorkspaceEdit, Refusal> {
    let (_, symbol) = renamable(workspace, document, at)?;
    // A name that needs no quotes and has no dot reads the same in every place where it can stand.
    if !value::is_outcome(name) || (symbol.kind == Kind::Node && name == "else") {
        return Err(Refusal::BadName(name.into()));
    }
    let renamed = Symbol { name: name.to_owned(), owner: symbol.owner.clone(), kind: symbol.kind };
    let is_declared = renamed.find(workspace).mentions.iter().any(|(_, it)| it.declares);
    if name != symbol.name && (is_declared || is_built_in(&renamed)) {
        return Err(Refusal::Taken(name.into()));
    }

    let found = symbol.find(workspace);
    if let Some(reason) = found.unreadable.first() {
        return Err(Refusal::UnreadableTests(reason.clone()));
    }
    let mut changes: HashMap<_, Vec<_>> = HashMap::new();
    for (source, mention) in found.mentions {
        let edit = TextEdit::new(source.range(mention.range), name.to_owned());
        changes.entry(source.uri.clone()).or_default().push(edit);
    }
    Ok(WorkspaceEdit::new(changes))
}

fn renamable<'db>(
    workspace: &'db Workspace,
    document: &Document<'db>,
    at: TextSize,
) -> Result<(Mention, Symbol<'db>), Refusal> {
    let (mention, symbol) = search::symbol_at(workspace, document, at).ok_or(Refusal::NoSymbol)?;
    if is_built_in(&symbol) {
        return Err(Refusal::BuiltIn(symbol.name));
    }
    Ok((mention, symbol))
}

fn is_built_in(symbol: &Symbol) -> bool {
    symbol.kind == Kind::Key && keys::doc(&symbol.name).is_some()
}

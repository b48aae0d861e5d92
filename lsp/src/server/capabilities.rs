//! What each side can do.

use tower_lsp_server::ls_types::*;

use crate::features::{actions, completion, tokens};
use crate::position::Encoding;
use crate::workspace::ClientFeatures;

pub fn of_client(params: &InitializeParams) -> ClientFeatures {
    let (client, options) = (&params.capabilities, params.initialization_options.as_ref());
    let encodings = || client.general.as_ref()?.position_encodings.as_deref();
    let completion = || client.text_document.as_ref()?.completion.as_ref();
    let snippets = || completion()?.completion_item.as_ref()?.snippet_support;
    let watches = || client.workspace.as_ref()?.did_change_watched_files?.dynamic_registration;
    ClientFeatures {
        encoding: Encoding::choose(encodings().unwrap_or_default()),
        snippets: snippets() == Some(true),
        watches_files: watches() == Some(true),
        explores: options.is_none_or(|it| it["explore"] != false),
        shows_routes: client.experimental.as_ref().is_some_and(|it| it["showRoute"] == true),
    }
}

pub fn of_server(encoding: Encoding) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..Default::default()
    };
    let completion = CompletionOptions {
        trigger_characters: Some(completion::TRIGGERS.map(String::from).into()),
        ..Default::default()
    };
    let tokens = SemanticTokensOptions {
        legend: tokens::legend(),
        full: Some(SemanticTokensFullOptions::Bool(true)),
        ..Default::default()
    };
    let actions =
        CodeActionOptions { code_action_kinds: Some(actions::KINDS.into()), ..Default::default() };
    let work_done_progress_options = WorkDoneProgressOptions::default();
    let rename = RenameOptions { prepare_provider: Some(true), work_done_progress_options };
    let links = DocumentLinkOptions { resolve_provider: None, work_done_progress_options };
    let folders = WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(OneOf::Left(true)),
    };
    ServerCapabilities {
        position_encoding: Some(encoding.kind()),
        text_document_sync: Some(sync.into()),
        completion_provider: Some(completion),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        references_provider: Some(OneOf::Left(true)),
        document_highlight_provider: Some(OneOf::Left(true)),
        document_link_provider: Some(links),
        rename_provider: Some(OneOf::Right(rename)),
        code_action_provider: Some(actions.into()),
        document_formatting_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        folding_range_provider: Some(true.into()),
        semantic_tokens_provider: Some(tokens.into()),
        inlay_hint_provider: Some(OneOf::Left(true)),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            ..Default::default()
        }),
        ..Default::default()
    }
}

/// A workflow may include a file of any name.
pub fn watch() -> Registration {
    let method = "workspace/didChangeWatchedFiles";
    let options = serde_json::json!({ "watchers": [{ "globPattern": "**/*" }] });
    Registration { id: method.into(), method: method.into(), register_options: Some(options) }
}

//! The protocol. Handlers run concurrently, so each one queues its job before it first waits.

mod capabilities;
mod lenient;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use dip_syntax::TextSize;
use tower_lsp_server::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp_server::ls_types::*;
use tower_lsp_server::{Client, LanguageServer, LspService};

use self::lenient::Lenient;
use crate::document::Document;
use crate::features::diagnostics::Publisher;
use crate::features::{
    actions, completion, folding, formatting, graph, hints, hover, navigation, rename, symbols,
    tokens,
};
use crate::output::Output;
use crate::proofs;
use crate::worker::{STACK_BYTES, Worker};
use crate::workspace::{ClientFeatures, Workspace};

/// A cancellation is not read while this many requests are waiting.
const MOST_PENDING: usize = 1024;
const REQUEST_FAILED: i64 = -32803;

/// Serves until the client says `exit` or goes away. True if it asked for a shutdown first.
///
/// Diagnostics link to a page for each rule, which is written under `cache`.
pub fn serve_stdio(cache: Option<PathBuf>) -> std::io::Result<bool> {
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let is_shut_down = Arc::new(AtomicBool::new(false));
    let (output, writer) = Output::spawn();
    runtime.block_on(async {
        let (service, socket) = LspService::build(|client| {
            Server::new(client, output.clone(), cache, is_shut_down.clone())
        })
        .custom_method("dip/graph", Server::graph)
        .finish();
        let transport = tower_lsp_server::Server::new(tokio::io::stdin(), output.clone(), socket);
        transport.concurrency_level(MOST_PENDING).serve(Lenient(service)).await;
    });
    // A read of stdin cannot be interrupted, and the client may keep it open.
    runtime.shutdown_background();
    output.close();
    _ = writer.join();
    Ok(is_shut_down.load(Ordering::Relaxed))
}

struct Server {
    client: Client,
    features: OnceLock<ClientFeatures>,
    worker: Worker<Workspace>,
    is_shut_down: Arc<AtomicBool>,
}

impl Server {
    fn new(
        client: Client,
        output: Output,
        cache: Option<PathBuf>,
        is_shut_down: Arc<AtomicBool>,
    ) -> Self {
        let mut publisher = Publisher::new(output);
        let (changed, changes) = std::sync::mpsc::channel();
        let workspace = || Workspace::new(cache, changed);
        let worker = Worker::spawn(workspace, move |workspace, interrupt| {
            publisher.step(workspace, interrupt)
        });
        let (asker, thread) = (worker.clone(), std::thread::Builder::new().stack_size(STACK_BYTES));
        thread.spawn(|| proofs::seek(asker, changes)).expect("a thread for the explorer");
        Self { client, features: OnceLock::new(), worker, is_shut_down }
    }

    async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Workspace) -> T + Send + 'static,
    ) -> Result<T> {
        self.worker.ask(job).await.map_err(|_| Error::internal_error())
    }

    /// The answer about any file but a workflow is null.
    async fn about<T: Send + 'static, Answer: Into<Option<T>>>(
        &self,
        file: TextDocumentIdentifier,
        job: impl FnOnce(&Workspace, &Document) -> Answer + Send + 'static,
    ) -> Result<Option<T>> {
        self.ask(move |workspace| job(workspace, &workspace.document(&file.uri)?).into()).await
    }

    async fn at<T: Send + 'static>(
        &self,
        place: TextDocumentPositionParams,
        job: impl FnOnce(&Workspace, &Document, TextSize) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let position = place.position;
        self.about(place.text_document, move |w, file| job(w, file, file.offset(position))).await
    }

    async fn graph(&self, asked: graph::Request) -> Result<Option<graph::Graph>> {
        let file = TextDocumentIdentifier::new(asked.uri);
        self.about(file, |workspace, file| graph::graph(workspace, file, asked.route)).await
    }
}

impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let features = *self.features.get_or_init(|| capabilities::of_client(&params));
        #[expect(deprecated, reason = "some clients send no workspace folders")]
        let roots = match params.workspace_folders {
            Some(folders) => folders.into_iter().map(|folder| folder.uri).collect(),
            None => Vec::from_iter(params.root_uri),
        };
        self.worker.tell(move |workspace| {
            workspace.client = features;
            workspace.change_roots(&roots, &[]);
        });
        let version = Some(env!("CARGO_PKG_VERSION").into());
        Ok(InitializeResult {
            capabilities: capabilities::of_server(features.encoding),
            server_info: Some(ServerInfo { name: "dip".into(), version }),
            ..InitializeResult::default()
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        if self.features.get().is_some_and(|features| features.watches_files) {
            let client = self.client.clone();
            tokio::spawn(
                async move { client.register_capability(vec![capabilities::watch()]).await },
            );
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.is_shut_down.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.worker.tell(|workspace| workspace.open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.worker
            .tell(move |workspace| workspace.edit(&params.text_document, params.content_changes));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.worker.tell(move |workspace| workspace.close(&params.text_document.uri));
    }

    async fn did_save(&self, _: DidSaveTextDocumentParams) {
        self.worker.tell(Workspace::reread_disk);
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        let uris: Vec<_> = params.changes.into_iter().map(|change| change.uri).collect();
        self.worker.tell(move |workspace| workspace.reread(&uris));
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let uris =
            |folders: Vec<WorkspaceFolder>| Vec::from_iter(folders.into_iter().map(|it| it.uri));
        let (added, removed) = (uris(params.event.added), uris(params.event.removed));
        self.worker.tell(move |workspace| workspace.change_roots(&added, &removed));
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let after_space =
            params.context.and_then(|it| it.trigger_character).is_some_and(|c| c == " ");
        self.at(params.text_document_position, move |workspace, file, at| {
            completion::complete(workspace, file, at, after_space).map(CompletionResponse::List)
        })
        .await
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.at(params.text_document_position_params, hover::hover).await
    }

    async fn goto_definition(
        &self,
        params: GotoDefinitionParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        let found = self.at(params.text_document_position_params, navigation::definition).await?;
        Ok(found.map(GotoDefinitionResponse::Array))
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        self.at(params.text_document_position, move |workspace, file, at| {
            navigation::references(workspace, file, at, params.context.include_declaration)
        })
        .await
    }

    async fn document_highlight(
        &self,
        params: DocumentHighlightParams,
    ) -> Result<Option<Vec<DocumentHighlight>>> {
        self.at(params.text_document_position_params, navigation::highlights).await
    }

    async fn document_link(&self, params: DocumentLinkParams) -> Result<Option<Vec<DocumentLink>>> {
        self.about(params.text_document, navigation::links).await
    }

    async fn prepare_rename(
        &self,
        params: TextDocumentPositionParams,
    ) -> Result<Option<PrepareRenameResponse>> {
        let answer =
            self.at(params, |workspace, file, at| Some(rename::prepare(workspace, file, at)));
        answer.await?.transpose().map_err(refusal)
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        // Edits to a file that has changed unnoticed would land in the wrong places.
        self.worker.tell(Workspace::reread_disk);
        let answer = self.at(params.text_document_position, move |workspace, file, at| {
            Some(rename::rename(workspace, file, at, &params.new_name))
        });
        answer.await?.transpose().map_err(refusal)
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let found = self.ask(move |workspace| actions::actions(workspace, &params)).await?;
        Ok(found.map(|actions| actions.into_iter().map(CodeActionOrCommand::from).collect()))
    }

    async fn formatting(&self, params: DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        self.about(params.text_document, |_, file| formatting::format(file)).await
    }

    async fn document_symbol(
        &self,
        params: DocumentSymbolParams,
    ) -> Result<Option<DocumentSymbolResponse>> {
        self.about(params.text_document, |_, file| {
            DocumentSymbolResponse::Nested(symbols::outline(file))
        })
        .await
    }

    async fn symbol(
        &self,
        params: WorkspaceSymbolParams,
    ) -> Result<Option<WorkspaceSymbolResponse>> {
        let found = self.ask(move |workspace| symbols::search(workspace, &params.query)).await?;
        Ok(Some(WorkspaceSymbolResponse::Nested(found)))
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        self.about(params.text_document, |_, file| folding::folds(file)).await
    }

    async fn semantic_tokens_full(
        &self,
        params: SemanticTokensParams,
    ) -> Result<Option<SemanticTokensResult>> {
        self.about(params.text_document, |_, file| {
            SemanticTokensResult::Tokens(tokens::tokens(file))
        })
        .await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.about(params.text_document, move |workspace, file| {
            hints::hints(workspace, file, file.span(params.range))
        })
        .await
    }
}

fn refusal(reason: rename::Refusal) -> Error {
    Error {
        code: ErrorCode::ServerError(REQUEST_FAILED),
        message: reason.to_string().into(),
        data: None,
    }
}

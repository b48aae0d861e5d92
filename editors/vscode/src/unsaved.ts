import * as vscode from "vscode";
import {
  DidCloseTextDocumentNotification,
  DidOpenTextDocumentNotification,
  type LanguageClient,
} from "vscode-languageclient/node";

const COMPANIONS: vscode.DocumentSelector = ["**/*.{md,txt,sh}", "**/*.test.json", "**/dip.toml"].map((pattern) => ({
  scheme: "file",
  pattern,
}));

/**
 * Shows the server the unsaved text of prompts, scripts, tests and dip.toml. Listing them in the client's
 * selector would make it their formatter too.
 */
export class UnsavedFiles implements vscode.Disposable {
  private readonly listeners = vscode.Disposable.from(
    // This also fires when a save or a revert makes the document clean.
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      this.share(document);
    }),
    vscode.workspace.onDidCloseTextDocument((document) => {
      this.share(document);
    }),
  );

  constructor(private readonly client: () => LanguageClient | undefined) {}

  shareAll(): void {
    for (const document of vscode.workspace.textDocuments) this.share(document);
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private share(document: vscode.TextDocument): void {
    const client = this.client();
    if (!client?.isRunning() || !vscode.languages.match(COMPANIONS, document)) return;
    const convert = client.code2ProtocolConverter;
    void (document.isDirty && !document.isClosed
      ? client.sendNotification(DidOpenTextDocumentNotification.type, convert.asOpenTextDocumentParams(document))
      : client.sendNotification(DidCloseTextDocumentNotification.type, convert.asCloseTextDocumentParams(document)));
  }
}

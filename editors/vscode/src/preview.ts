import * as path from "node:path";
import * as vscode from "vscode";
import { type LanguageClient, RequestType, type Range } from "vscode-languageclient/node";

interface Graph {
  svg: string;
  nodes: { id: string; range: Range }[];
}

/** The answer is null while the workflow has errors that leave it without a graph. */
const graphRequest = new RequestType<{ uri: string; route?: unknown }, Graph | null, void>("dip/graph");

const TYPING_PAUSE_MS = 200;

/** One panel, which draws the last workflow that had the focus, saved or not. */
export class GraphPreview implements vscode.Disposable {
  private panel: vscode.WebviewPanel | undefined;
  private workflow: vscode.TextDocument | undefined;
  /** What the server needs to mark a route. It is followed through edits, until the graph is asked for afresh. */
  private route: unknown;
  private nodes: Graph["nodes"] = [];
  private timer: NodeJS.Timeout | undefined;
  private readonly listeners = vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (document === this.workflow) this.drawSoon();
    }),
    vscode.window.onDidChangeActiveTextEditor((editor) => {
      if (editor?.document.languageId === "dippin" && editor.document !== this.workflow) this.follow(editor.document);
    }),
  );

  constructor(
    private readonly extension: vscode.Uri,
    private readonly client: () => LanguageClient | undefined,
  ) {}

  show(workflow: vscode.TextDocument, route?: unknown): void {
    this.panel ??= this.createPanel();
    this.panel.reveal(undefined, true);
    this.follow(workflow, route);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.listeners.dispose();
    this.panel?.dispose();
  }

  private createPanel(): vscode.WebviewPanel {
    const media = vscode.Uri.joinPath(this.extension, "media");
    const panel = vscode.window.createWebviewPanel(
      "dip.graph",
      "Graph",
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableScripts: true, localResourceRoots: [media] },
    );
    panel.webview.html = page(panel.webview, media);
    panel.webview.onDidReceiveMessage(async ({ clicked }: { clicked?: string }) => {
      // A hidden page is thrown away, and says so with an empty message when it is back.
      await (clicked === undefined ? this.draw() : this.reveal(clicked));
    });
    panel.onDidDispose(() => (this.panel = undefined));
    return panel;
  }

  private follow(workflow: vscode.TextDocument, route?: unknown): void {
    this.route = route;
    this.workflow = workflow;
    if (this.panel) this.panel.title = `Graph of ${path.basename(workflow.fileName)}`;
    this.drawSoon();
  }

  private drawSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.draw(), TYPING_PAUSE_MS);
  }

  private async draw(): Promise<void> {
    const client = this.client();
    if (!this.panel || !this.workflow || !client?.isRunning()) return;
    const uri = client.code2ProtocolConverter.asUri(this.workflow.uri);
    const graph = await client.sendRequest(graphRequest, { uri, route: this.route });
    this.nodes = graph?.nodes ?? [];
    await this.post({ uri, svg: graph?.svg });
  }

  private async post(message: { uri: string; svg?: string }): Promise<void> {
    await this.panel?.webview.postMessage(message);
  }

  private async reveal(id: string): Promise<void> {
    const range = this.nodes.find((node) => node.id === id)?.range;
    if (!this.workflow || !range) return;
    const editor = vscode.window.visibleTextEditors.find(({ document }) => document === this.workflow);
    await vscode.window.showTextDocument(this.workflow, {
      viewColumn: editor?.viewColumn ?? vscode.ViewColumn.One,
      selection: this.client()?.protocol2CodeConverter.asRange(range),
    });
  }
}

function page(webview: vscode.Webview, media: vscode.Uri): string {
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(media, name)).toString();
  const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource} 'unsafe-inline'`;
  return `<!doctype html>
<html lang="en">
  <meta http-equiv="Content-Security-Policy" content="${policy}">
  <link rel="stylesheet" href="${asset("preview.css")}">
  <p id="stale" role="status" hidden>The graph will follow once the workflow's errors are fixed.</p>
  <main id="graph"></main>
  <script src="${asset("preview.js")}"></script>
</html>`;
}

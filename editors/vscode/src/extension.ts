import * as path from "node:path";
import * as vscode from "vscode";
import { type ClientCapabilities, LanguageClient } from "vscode-languageclient/node";

import { GraphPreview } from "./preview";
import { UnsavedFiles } from "./unsaved";

let client: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const output = vscode.window.createOutputChannel("Dippin", { log: true });
  const preview = new GraphPreview(context.extensionUri, () => client);
  const unsaved = new UnsavedFiles(() => client);
  // One start at a time, or two quick changes of dip.path would leave two servers.
  let started = Promise.resolve();
  const restart = () =>
    (started = started.then(async () => {
      await startServer(output);
      unsaved.shareAll();
    }));
  context.subscriptions.push(
    output,
    preview,
    unsaved,
    vscode.commands.registerCommand("dip.showGraph", withWorkflow(preview.show.bind(preview))),
    vscode.commands.registerCommand("dip.showRoute", async (uri: string, route: unknown) => {
      preview.show(await vscode.workspace.openTextDocument(vscode.Uri.parse(uri)), route);
    }),
    vscode.commands.registerCommand("dip.simulate", withWorkflow((workflow) => runTask("simulate", workflow))),
    vscode.commands.registerCommand("dip.run", withWorkflow((workflow) => runTask("run", workflow))),
    vscode.commands.registerCommand("dip.restartServer", restart),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("dip.path")) await restart();
    }),
  );
  await restart();
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) await client.stop();
}

function program(): string {
  return vscode.workspace.getConfiguration("dip").get("path", "dip");
}

async function startServer(outputChannel: vscode.LogOutputChannel): Promise<void> {
  await deactivate().catch(() => undefined);
  client = new LanguageClient(
    "dip",
    "Dippin",
    { command: program(), args: ["lsp"] },
    { documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "dippin" })), outputChannel },
  );
  client.registerFeature({
    fillClientCapabilities: (capabilities: ClientCapabilities) => (capabilities.experimental = { showRoute: true }),
    initialize: () => undefined,
    getState: () => ({ kind: "static" }),
    clear: () => undefined,
  });
  try {
    await client.start();
  } catch {
    void vscode.window.showErrorMessage(`Cannot start "${program()} lsp". Install dip, or set dip.path.`);
  }
}

/** A title bar's button names its own file; the command palette means the active one. */
function withWorkflow(action: (workflow: vscode.TextDocument) => Promise<void> | void) {
  return async (uri?: vscode.Uri) => {
    const document = uri ? await vscode.workspace.openTextDocument(uri) : vscode.window.activeTextEditor?.document;
    if (document?.languageId === "dippin") await action(document);
  };
}

/** A task has a terminal for the questions of human nodes, and passes the path through no shell. */
async function runTask(command: "simulate" | "run", workflow: vscode.TextDocument): Promise<void> {
  if (workflow.isUntitled) {
    void vscode.window.showInformationMessage("Save the workflow as a .dip file first.");
    return;
  }
  if (workflow.isDirty && !(await workflow.save())) return;
  const file = workflow.uri.fsPath;
  const folder = vscode.workspace.getWorkspaceFolder(workflow.uri);
  const cwd = folder?.uri.fsPath ?? path.dirname(file);
  const name = `${command} ${path.basename(file)}`;
  const execution = new vscode.ProcessExecution(program(), [command, file], { cwd });
  const task = new vscode.Task({ type: "process" }, folder ?? vscode.TaskScope.Workspace, name, "dip", execution);
  task.presentationOptions = { clear: true, focus: command === "run" };
  await vscode.tasks.executeTask(task);
}

//! What an editor can do with the route to one of the explorer's findings: draw it, or save it as a test.

use std::path::PathBuf;

use dip_check::{Edit, ReadError};
use dip_convert::picture::Route;
use dip_engine::Plan;
use dip_simulator::explore::Finding;
use dip_simulator::suite::{self, Case};
use dip_simulator::{Scenario, Simulation, Trace};
use dip_syntax::{TextRange, TextSize, quoted};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower_lsp_server::ls_types::*;

use crate::document::Document;
use crate::workspace::Workspace;

/// The editor's own command. It passes its second argument back as the `route` of `dip/graph`.
const SHOW_ROUTE: &str = "dip.showRoute";

#[derive(Deserialize, Serialize)]
pub struct Script {
    scenario: Scenario,
    deep: bool,
}

pub fn actions(workspace: &Workspace, document: &Document, finding: &Finding) -> Vec<CodeAction> {
    let Some(scenario) = finding.scenario.clone() else { return Vec::new() };
    let script = Script { scenario, deep: finding.deep };
    let action = |title: &str| CodeAction {
        title: title.into(),
        kind: Some(CodeActionKind::QUICKFIX),
        ..CodeAction::default()
    };
    let show = workspace.client.shows_routes.then(|| {
        let (title, arguments) =
            ("Show the route in the graph", vec![json!(document.uri), json!(script)]);
        let command = Command::new(title.into(), SHOW_ROUTE.into(), Some(arguments));
        CodeAction { command: Some(command), ..action(title) }
    });
    // An editor may write a new file without showing it.
    let file = test_file(document);
    let name = quoted(&file.file_name().unwrap_or_default().to_string_lossy());
    let save = saved(workspace, document, finding, script).map(|edit| CodeAction {
        edit: Some(edit),
        ..action(&format!("Save the route as a test in {name}"))
    });
    show.into_iter().chain(save).collect()
}

pub fn drawn(workspace: &Workspace, document: &Document, script: Script) -> Option<Route> {
    simulate(workspace, document, script, |_, trace| trace.drawn())
}

fn simulate<T>(
    workspace: &Workspace,
    document: &Document,
    Script { scenario, deep }: Script,
    then: impl FnOnce(&Simulation, &Trace) -> T,
) -> Option<T> {
    let compiled = workspace.compile(&document.path)?;
    let plan = Plan::new(compiled.program);
    let simulation =
        Simulation { scenario, deep, ..Simulation::new(&plan, compiled.settings.catalog()) };
    Some(then(&simulation, &simulation.run().trace))
}

fn test_file(document: &Document) -> PathBuf {
    document.path.with_extension("test.json")
}

/// Adds a case to the workflow's test file, which is made if need be. `None` if the file has it already.
fn saved(
    workspace: &Workspace,
    document: &Document,
    finding: &Finding,
    script: Script,
) -> Option<WorkspaceEdit> {
    let record = |simulation: &Simulation, trace: &Trace| {
        Case::recording(finding.message.clone(), simulation, trace)
    };
    let case = simulate(workspace, document, script, record)?;
    let path = test_file(document);
    let before = match workspace.source(&path) {
        Err(ReadError::NotFound) => None,
        source => Some(source.ok()?),
    };
    let (text, added) = suite::add(before.as_ref().map(|it| &*it.text), &[case]).ok()?;
    let (uri, edit) = match &before {
        Some(source) => {
            let whole = TextRange::up_to(TextSize::of(&*source.text));
            (source.uri.clone(), source.text_edit(&Edit::replace(whole, text)))
        }
        None => (Uri::from_file_path(&path)?, TextEdit::new(Range::default(), text)),
    };
    let create = before.is_none().then(|| CreateFile {
        uri: uri.clone(),
        options: None,
        annotation_id: None,
    });
    let create = create.map(|file| DocumentChangeOperation::Op(ResourceOp::Create(file)));
    let text_document = OptionalVersionedTextDocumentIdentifier { uri, version: None };
    let edit = DocumentChangeOperation::Edit(TextDocumentEdit {
        text_document,
        edits: vec![OneOf::Left(edit)],
    });
    let changes = DocumentChanges::Operations(create.into_iter().chain([edit]).collect());
    (added > 0)
        .then(|| WorkspaceEdit { document_changes: Some(changes), ..WorkspaceEdit::default() })
}

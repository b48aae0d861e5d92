//! Code actions: the compiler's fixes, declaring a missing node, and allowing a rule.

use std::collections::HashMap;

use dip_check::{Diagnostic, Edit};
use dip_syntax::{NodeKind, TextRange, quoted, value};
use tower_lsp_server::ls_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, TextEdit, WorkspaceEdit,
};

use super::diagnostics::Renderer;
use crate::document::{Document, Source};
use crate::model::mentions::{self, Kind};
use crate::workspace::Workspace;

pub const KINDS: [CodeActionKind; 2] = [CodeActionKind::QUICKFIX, CodeActionKind::SOURCE_FIX_ALL];

pub fn actions(
    workspace: &Workspace,
    document: &Document,
    selection: TextRange,
    only: Option<&[CodeActionKind]>,
) -> Vec<CodeActionOrCommand> {
    let found = workspace.lint(&document.path);
    let mut renderer = Renderer::new(workspace, &document.path);
    let mut actions = Vec::new();
    for found in &found {
        let shown = found.span_in(&document.path).map(|span| span.range).unwrap_or_default();
        if shown.intersect(selection).is_none() {
            continue;
        }
        let diagnostics = Some(vec![renderer.diagnostic(found)]);
        let Some(source) = renderer.source(&found.span) else { continue };
        let fixes = found.fixes.iter().enumerate().map(|(index, fix)| CodeAction {
            is_preferred: Some(index == 0 && fix.is_safe),
            ..action(&fix.title, source, &fix.edits)
        });
        let own = fixes.chain(declarations(document, found));
        actions.extend(own.map(|action| CodeAction { diagnostics: diagnostics.clone(), ..action }));
    }
    actions.extend(fix_all(document, &found));

    let is_wanted = |action: &CodeAction| {
        let kind = action.kind.as_ref().map_or("", CodeActionKind::as_str);
        only.is_none_or(|only| only.iter().any(|wanted| kind.starts_with(wanted.as_str())))
    };
    actions.into_iter().filter(is_wanted).map(CodeActionOrCommand::from).collect()
}

fn action(title: &str, source: &Source, edits: &[Edit]) -> CodeAction {
    let edits = edits.iter().map(|edit| TextEdit::new(source.range(edit.range), edit.text.clone()));
    CodeAction {
        title: title.into(),
        kind: Some(CodeActionKind::QUICKFIX),
        edit: Some(WorkspaceEdit::new(HashMap::from([(source.uri.clone(), edits.collect())]))),
        ..CodeAction::default()
    }
}

/// If the finding points at a node that does not exist, ways to add it after the last one.
fn declarations(document: &Document, found: &Diagnostic) -> Vec<CodeAction> {
    let missing = mentions::in_workflow(document).into_iter().find(|mention| {
        let is_here =
            found.span.path() == document.path && found.span.range.contains_range(mention.range);
        is_here && mention.kind == Kind::Node && document.node(&mention.name).is_none()
    });
    let Some(missing) = missing else { return Vec::new() };
    let spans = document.spans();
    let header = spans.workflow.fields.iter().map(|field| field.whole());
    let Some(last) = header.chain(spans.nodes.iter().map(|node| node.body.whole)).last() else {
        return Vec::new();
    };
    let (indent, end) = (document.line_before(last.start()), document.line_end(last.end()));
    let bodies = [
        (NodeKind::Agent, "prompt: What to do."),
        (NodeKind::Tool, "command: true"),
        (NodeKind::Human, "prompt: What to ask."),
    ];
    let declare = |(kind, body)| {
        let text =
            format!("\n\n{indent}{kind} {}\n{indent}{indent}{body}", value::word(&missing.name));
        let edit = Edit::insert(end, text.replace('\n', document.line_ending()));
        action(&format!("Declare {kind} {}", quoted(&missing.name)), document, &[edit])
    };
    bodies.map(declare).into()
}

/// One round of the safe fixes. Of two that touch, the second waits for the next round.
fn fix_all(document: &Document, found: &[Diagnostic]) -> Option<CodeAction> {
    let here = found.iter().filter(|found| found.span.path() == document.path);
    let mut edits: Vec<Edit> = Vec::new();
    for fix in here.filter_map(|found| found.fixes.iter().find(|fix| fix.is_safe)) {
        let done = edits.last().map(|edit| edit.range.end());
        if done < fix.edits.first().map(|edit| edit.range.start()) {
            edits.extend_from_slice(&fix.edits);
        }
    }
    let all = action("Apply the safe fixes", document, &edits);
    (!edits.is_empty()).then_some(CodeAction { kind: Some(CodeActionKind::SOURCE_FIX_ALL), ..all })
}

//! Code actions: the compiler's fixes, declaring a missing node, and allowing a rule.

use std::collections::HashMap;

use dip_check::rules::{self, Stage};
use dip_check::{Diagnostic, Edit};
use dip_syntax::{NodeKind, SyntaxKind, SyntaxNode, TextRange, quoted, value};
use tower_lsp_server::ls_types::{
    CodeAction, CodeActionKind, CodeActionParams, CodeActionTriggerKind, WorkspaceEdit,
};

use super::diagnostics::Renderer;
use super::{formatting, routes};
use crate::document::{Document, Source};
use crate::model::mentions::{self, Mention};
use crate::workspace::Workspace;

pub const KINDS: [CodeActionKind; 2] = [CodeActionKind::QUICKFIX, CodeActionKind::SOURCE_FIX_ALL];

pub fn actions(workspace: &mut Workspace, request: &CodeActionParams) -> Option<Vec<CodeAction>> {
    let (uri, context) = (&request.text_document.uri, &request.context);
    let is_wanted = |kind: CodeActionKind| {
        context
            .only
            .as_ref()
            .map(|only| only.iter().any(|it| kind.as_str().starts_with(it.as_str())))
    };
    let document = workspace.document(uri)?;
    let mut actions = Vec::new();
    if is_wanted(CodeActionKind::QUICKFIX).unwrap_or(true) {
        actions = quick_fixes(workspace, &document, document.span(request.range));
    }
    // Fixing everything lints several times, which is too much for each move of the cursor.
    let is_invoked = context.trigger_kind != Some(CodeActionTriggerKind::AUTOMATIC);
    if is_wanted(CodeActionKind::SOURCE_FIX_ALL).unwrap_or(is_invoked) {
        let source = document.source;
        actions.extend(fix_all(workspace, &source));
    }
    Some(actions)
}

fn quick_fixes(
    workspace: &Workspace,
    document: &Document,
    selection: TextRange,
) -> Vec<CodeAction> {
    let found = workspace.lint(&document.path);
    let undeclared = mentions::undeclared_nodes(document);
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
        let proof = workspace.proofs(&document.path).iter().filter(|it| it.1 == *found);
        let own = fixes
            .chain(proof.flat_map(|(finding, _)| routes::actions(workspace, document, finding)))
            .chain(declarations(document, &undeclared, found))
            .chain(allowances(document, found));
        actions.extend(own.map(|action| CodeAction { diagnostics: diagnostics.clone(), ..action }));
    }
    actions
}

fn action(title: &str, source: &Source, edits: &[Edit]) -> CodeAction {
    let edits = edits.iter().map(|edit| source.text_edit(edit));
    CodeAction {
        title: title.into(),
        kind: Some(CodeActionKind::QUICKFIX),
        edit: Some(WorkspaceEdit::new(HashMap::from([(source.uri.clone(), edits.collect())]))),
        ..CodeAction::default()
    }
}

/// If the finding points at one of the `undeclared` nodes, ways to add it after the last one.
fn declarations(
    document: &Document,
    undeclared: &[Mention],
    found: &Diagnostic,
) -> Vec<CodeAction> {
    let range = found.span.range;
    let first = undeclared.get(undeclared.partition_point(|it| it.range.start() < range.start()));
    let is_here =
        |it: &&Mention| found.span.path() == document.path && range.contains_range(it.range);
    let Some(missing) = first.filter(is_here) else { return Vec::new() };
    let spans = document.spans();
    let header = spans.workflow.fields.iter().map(|field| field.whole());
    let Some(last) = header.chain(spans.nodes.iter().map(|node| node.body.whole)).next_back()
    else {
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

/// `# dip: allow` comments, each above the part that it covers.
fn allowances(document: &Document, found: &Diagnostic) -> Vec<CodeAction> {
    let is_structural = rules::find(found.code).is_none_or(|rule| rule.stage == Stage::Structure);
    let span = found.span_in(&document.path).filter(|_| !(is_structural && found.is_error()));
    let Some(span) = span else { return Vec::new() };
    let indent = |part: &SyntaxNode| {
        document.line_before(part.text_range().start()).trim_start_matches('\u{feff}')
    };
    let around = document.syntax().covering_element(span.range).ancestors();
    let mut parts: Vec<_> =
        around.filter(|part| part.parent().is_some() && indent(part).trim().is_empty()).collect();
    // The name that starts an edge is not a part of its own.
    parts.retain(|part| part.kind() != SyntaxKind::Name);
    let allow = |(index, part): (usize, &SyntaxNode)| {
        let place = match part.kind() {
            SyntaxKind::Workflow => "in this file",
            SyntaxKind::Node => "in this node",
            _ if index == 0 => "here",
            _ => return None,
        };
        let comment =
            format!("# dip: allow {}{}{}", found.code, document.line_ending(), indent(part));
        let edit = Edit::insert(part.text_range().start(), comment);
        Some(action(&format!("Allow {} {place}", found.code), document, &[edit]))
    };
    parts.iter().enumerate().filter_map(allow).collect()
}

/// As `dip lint --fix`.
fn fix_all(workspace: &mut Workspace, source: &Source) -> Option<CodeAction> {
    let edits = formatting::line_edits(&source.text, &workspace.fixed(&source.path)?);
    let all = action("Apply the safe fixes", source, &edits);
    (!edits.is_empty()).then_some(CodeAction { kind: Some(CodeActionKind::SOURCE_FIX_ALL), ..all })
}

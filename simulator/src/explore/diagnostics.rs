//! Findings as diagnostics: at their spans, with their fixes, and at the levels that the project gives them.

use std::path::Path;

use dip_check::{Compiler, Diagnostic, Document, Edit, Fix, Span};
use dip_engine::Refusal;
use dip_syntax::fields::Key;
use dip_syntax::{TextRange, quoted, value};

use super::dead::Remedy;
use super::findings::{Finding, Kind, Severity};
use crate::names;

/// Leaves out the findings that a comment or `dip.toml` allows.
pub fn diagnose(
    compiler: &Compiler,
    entry: &Path,
    findings: Vec<Finding>,
) -> Vec<(Finding, Diagnostic)> {
    let Ok(document) = compiler.document(entry) else { return Vec::new() };
    let found = findings.iter().map(|it| diagnostic(compiler, document, it)).collect();
    let pair = |(mut finding, found): (Finding, Option<Diagnostic>)| {
        let found = found?;
        finding.severity = match found.severity {
            dip_check::Severity::Error => Severity::Error,
            dip_check::Severity::Warning => Severity::Warning,
            dip_check::Severity::Hint => Severity::Note,
        };
        Some((finding, found))
    };
    findings.into_iter().zip(compiler.sift(entry, found)).filter_map(pair).collect()
}

/// What would stop a run before its start cannot be allowed.
pub fn refusal(compiler: &Compiler, document: Document, refusal: &Refusal) -> Diagnostic {
    let finding =
        Finding::new(Kind::CannotRun, Severity::Error, &refusal.node, refusal.to_string());
    diagnostic(compiler, document, &finding)
}

fn diagnostic(compiler: &Compiler, document: Document, finding: &Finding) -> Diagnostic {
    let (span, call) = match finding.edge.and_then(|index| document.edge(index)) {
        Some(edge) => {
            let guard = edge.guard.as_ref().map(|text| edge.in_guard(0..text.len()));
            (document.span(guard.unwrap_or(edge.ends())), None)
        }
        None => declaration(compiler, document, &finding.node),
    };
    let effects = finding.effects.iter().map(|effect| format!("So {}.", effect.message));
    let lines: Vec<String> = finding.details.iter().map(|it| sentence(it)).chain(effects).collect();
    Diagnostic {
        code: finding.code,
        count: 1,
        severity: match finding.severity {
            Severity::Error => dip_check::Severity::Error,
            Severity::Warning => dip_check::Severity::Warning,
            Severity::Note => dip_check::Severity::Hint,
        },
        message: finding.message.clone(),
        span,
        help: (!lines.is_empty()).then(|| lines.join("\n")),
        related: call
            .map(|call| (call, "in the workflow that this calls".to_owned()))
            .into_iter()
            .collect(),
        fixes: fix(document, finding).into_iter().collect(),
    }
}

/// Where a scoped node is declared and, for one of a child, the top-level node that calls it.
fn declaration(compiler: &Compiler, document: Document, scoped: &str) -> (Span, Option<Span>) {
    if let Some(node) = document.find(scoped) {
        return (document.span(node.name()), None);
    }
    let in_child = names::callers(scoped).find_map(|name| {
        let caller = document.find(name)?;
        let child = compiler.document(document.child_path(caller.reference()?)?).ok()?;
        let (span, _) = declaration(compiler, child, &scoped[name.len() + 1..]);
        Some((span, Some(document.span(caller.name()))))
    });
    in_child.unwrap_or_else(|| (document.span(TextRange::default()), None))
}

/// One fix mends the finding's guard, and those among its effects.
fn fix(document: Document, finding: &Finding) -> Option<Fix> {
    let title = match finding.remedy.as_ref()? {
        Remedy::Operator { operator, .. } => format!("Write `{operator}`"),
        Remedy::Value { value, .. } => format!("Write {}", quoted(value)),
        Remedy::Pattern { .. } => "Make all that `marker_grep` matches the marker".to_owned(),
    };
    let all = std::iter::once(finding).chain(&finding.effects);
    let mut edits: Vec<Edit> = all.filter_map(|it| edit(document, it)).collect();
    edits.sort_by_key(|edit| edit.range.start());
    edits.dedup();
    (!edits.is_empty()).then_some(Fix { title, is_safe: false, edits })
}

fn edit(document: Document, finding: &Finding) -> Option<Edit> {
    let tests = document.edge(finding.edge?)?.tests();
    match finding.remedy.as_ref()? {
        Remedy::Operator { test, operator } => {
            // The short form `on` has no operator to replace.
            let test = tests.get(*test).filter(|it| it.variable.end() < it.value.start())?;
            let between = TextRange::new(test.variable.end(), test.value.start());
            let quote =
                document.source.text[between].trim_start_matches(|c| !matches!(c, '"' | '\''));
            Some(Edit::replace(between, format!(" {operator} {quote}")))
        }
        Remedy::Value { test, value } => {
            value::is_identifier(value).then_some(Edit::replace(tests.get(*test)?.value, value))
        }
        Remedy::Pattern { tool, pattern } => {
            let written = document.node(tool.index())?.spans.body.value(Key::MarkerGrep);
            Some(Edit::replace(written, value::quote(pattern)))
        }
    }
}

fn sentence(clause: &str) -> String {
    let mut characters = clause.chars();
    let first = characters.next().map(|it| it.to_ascii_uppercase());
    let end = if clause.ends_with('?') { "" } else { "." };
    format!("{}{}{end}", String::from_iter(first), characters.as_str())
}

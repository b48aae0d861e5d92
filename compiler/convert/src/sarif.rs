//! SARIF 2.1.0, which code-scanning services read.

use std::collections::BTreeSet;

use dip_check::rules::{self, Rule};
use dip_check::{Diagnostic, Fix, Severity, Span};
use serde_json::{Value, json};

pub fn log(diagnostics: &[Diagnostic]) -> Value {
    let codes: BTreeSet<_> = diagnostics.iter().map(|diagnostic| diagnostic.code).collect();
    let rules: Vec<_> = codes.into_iter().filter_map(rules::find).map(rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "dip", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": diagnostics.iter().map(result).collect::<Value>(),
        }],
    })
}

fn rule(rule: &Rule) -> Value {
    json!({
        "id": rule.code,
        "name": rule.name,
        "shortDescription": text(rule.summary),
        "fullDescription": text(rule.explanation),
        "help": text(rule.remedy),
        "defaultConfiguration": {"level": level(rule.severity)},
    })
}

fn result(diagnostic: &Diagnostic) -> Value {
    let Diagnostic { code, severity, message, span, .. } = diagnostic;
    let related = diagnostic.related.iter().enumerate().map(|(id, (span, note))| {
        json!({"id": id, "physicalLocation": location(span), "message": text(note)})
    });
    let help = diagnostic.help.as_ref().map(|help| format!(". {help}")).unwrap_or_default();
    json!({
        "ruleId": code,
        "level": level(*severity),
        "message": text(&format!("{message}{help}")),
        "locations": [{"physicalLocation": location(span)}],
        "relatedLocations": related.collect::<Value>(),
        "fixes": diagnostic.fixes.iter().map(|each| fix(span, each)).collect::<Value>(),
    })
}

fn fix(span: &Span, fix: &Fix) -> Value {
    let replacements = fix.edits.iter().map(|edit| {
        json!({"deletedRegion": region(&span.with_range(edit.range)), "insertedContent": {"text": edit.text}})
    });
    json!({
        "description": text(&fix.title),
        "artifactChanges": [{"artifactLocation": artifact(span), "replacements": replacements.collect::<Value>()}],
    })
}

/// In a message, a single brace would open or close a placeholder.
fn text(message: &str) -> Value {
    json!({"text": message.replace('{', "{{").replace('}', "}}")})
}

fn location(span: &Span) -> Value {
    json!({"artifactLocation": artifact(span), "region": region(span)})
}

fn artifact(span: &Span) -> Value {
    let mut uri = String::from(if span.path().is_absolute() { "file://" } else { "" });
    for &byte in span.path().as_os_str().as_encoded_bytes() {
        match byte {
            _ if byte.is_ascii_alphanumeric() || b"/._-~".contains(&byte) => uri.push(byte.into()),
            _ => uri += &format!("%{byte:02X}"),
        }
    }
    json!({"uri": uri})
}

fn region(span: &Span) -> Value {
    let (start, end) = (span.start(), span.end());
    json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column})
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Hint => "note",
    }
}

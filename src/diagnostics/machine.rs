//! JSON, in the two shapes that scripts written for `dippin` read, and GitHub's annotations.

use std::collections::HashSet;
use std::path::Path;

use dip_check::{Diagnostic, Severity, Span};
use serde::Serialize;
use serde_json::{Value, json};

use super::tally;

pub fn json(diagnostic: &Diagnostic) -> Value {
    let Diagnostic { code, severity, message, span, .. } = diagnostic;
    let mut value =
        json!({"code": code, "severity": severity, "message": message, "location": location(span)});
    if let Some(help) = &diagnostic.help {
        value["help"] = help.as_str().into();
    }
    if let Some(fix) = diagnostic.fixes.first() {
        let edits = fix.edits.iter().map(
            |edit| json!({"location": location(&span.with_range(edit.range)), "text": edit.text}),
        );
        value["fix"] = fix.title.as_str().into();
        value["fix_is_safe"] = fix.is_safe.into();
        value["edits"] = edits.collect();
    }
    if !diagnostic.related.is_empty() {
        let note =
            |(span, message): &(_, _)| json!({"message": message, "location": location(span)});
        value["related"] = diagnostic.related.iter().map(note).collect();
    }
    value
}

fn location(span: &Span) -> Value {
    let (start, end) = (span.start(), span.end());
    json!({
        "file": span.path().to_string_lossy(),
        "line": start.line,
        "column": start.column,
        "end_line": end.line,
        "end_column": end.column,
    })
}

#[derive(Serialize)]
struct Checked<'a> {
    valid: bool,
    errors: usize,
    warnings: usize,
    diagnostics: Vec<Brief<'a>>,
    suggested_actions: Vec<&'a str>,
    file: &'a str,
}

#[derive(Serialize)]
struct Brief<'a> {
    code: &'a str,
    severity: Severity,
    message: &'a str,
    /// Only if it is not the file that was checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    line: u32,
    column: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<&'a str>,
}

/// What `dip check` prints for one file.
pub fn check_line(file: &Path, diagnostics: &[Diagnostic]) -> serde_json::Result<String> {
    let briefs = diagnostics.iter().map(|diagnostic| {
        let Diagnostic { code, severity, message, span, .. } = diagnostic;
        let start = span.start();
        let fix = diagnostic.fixes.first().map(|fix| &fix.title).or(diagnostic.help.as_ref());
        let file = (span.path() != file).then(|| span.path().display().to_string());
        let (line, column, fix) = (start.line, start.column, fix.map(String::as_str));
        Brief { code, severity: *severity, message, file, line, column, fix }
    });
    let briefs: Vec<_> = briefs.collect();
    let mut seen = HashSet::new();
    let errors = tally(diagnostics, Severity::Error);
    serde_json::to_string(&Checked {
        valid: errors == 0,
        errors,
        warnings: tally(diagnostics, Severity::Warning),
        suggested_actions: briefs
            .iter()
            .filter_map(|it| it.fix)
            .filter(|&it| seen.insert(it))
            .collect(),
        diagnostics: briefs,
        file: &file.to_string_lossy(),
    })
}

pub fn annotation(diagnostic: &Diagnostic) -> String {
    let Diagnostic { code, message, span, .. } = diagnostic;
    let level = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Hint => "notice",
    };
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let file = data(&span.path().to_string_lossy()).replace(':', "%3A").replace(',', "%2C");
    let (start, end) = (span.start(), span.end());
    let mut place = format!("file={file},line={},endLine={}", start.line, end.line);
    // GitHub drops an annotation that has columns and more than one line.
    if start.line == end.line {
        place += &format!(",col={},endColumn={}", start.column, end.column);
    }
    let help = diagnostic.help.as_ref().map(|help| format!("\n{help}")).unwrap_or_default();
    format!("::{level} title={code},{place}::{}", data(&format!("{message}{help}")))
}

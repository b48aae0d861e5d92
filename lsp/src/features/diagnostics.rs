//! The compiler's diagnostics, sent whenever they change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use dip_check::{Interrupt, Severity, Span};
use tower_lsp_server::ls_types::notification::PublishDiagnostics;
use tower_lsp_server::ls_types::{
    CodeDescription, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location,
    NumberOrString, PublishDiagnosticsParams, Range,
};

use crate::document::Source;
use crate::output::Output;
use crate::workspace::{Workspace, path_of};

pub struct Publisher {
    output: Output,
    /// The version and the findings that the editor was last told of.
    sent: HashMap<PathBuf, (i32, Vec<dip_check::Diagnostic>)>,
}

impl Publisher {
    pub fn new(output: Output) -> Self {
        Self { output, sent: HashMap::new() }
    }

    /// Brings one workflow up to date, unless it is interrupted. False if they all were.
    pub fn step(&mut self, workspace: &mut Workspace, interrupt: Interrupt) -> bool {
        let Some(uri) = workspace.take_stale() else { return false };
        let (path, version) = (path_of(&uri), workspace.version(&uri));
        let now = match version.map(|version| (version, workspace.lint_unless(&path, interrupt))) {
            Some((_, None)) => return true,
            now => now.and_then(|(version, found)| Some((version, found?))),
        };
        if now != self.sent.remove(&path) {
            let mut renderer = Renderer::new(workspace, &path);
            let found = now.iter().flat_map(|(_, found)| found);
            let diagnostics = found.map(|found| renderer.diagnostic(found)).collect();
            let report = PublishDiagnosticsParams { uri, diagnostics, version };
            self.output.notify::<PublishDiagnostics>(report);
        }
        self.sent.extend(now.map(|now| (path, now)));
        true
    }
}

/// Shows findings in one workflow, whichever file they lie in.
pub struct Renderer<'a> {
    workspace: &'a Workspace,
    workflow: &'a Path,
    /// So that each file's lines are counted once.
    sources: Vec<Source>,
}

impl<'a> Renderer<'a> {
    pub fn new(workspace: &'a Workspace, workflow: &'a Path) -> Self {
        Self { workspace, workflow, sources: Vec::new() }
    }

    pub fn diagnostic(&mut self, found: &dip_check::Diagnostic) -> Diagnostic {
        let shown = found.span_in(self.workflow);
        let mut message = found.message.clone();
        if shown != Some(&found.span) {
            let file = found.span.path().file_name().unwrap_or_default().display();
            message = format!("{file}:{}: {message}", found.span.start().line);
        }
        message.extend(found.help.iter().map(|help| format!("\n{help}")));

        let related = found.related.iter().map(|(span, note)| (span, note));
        let related: Vec<_> = std::iter::once((&found.span, &found.message))
            .chain(related)
            .filter(|(span, _)| Some(*span) != shown)
            .filter_map(|(span, note)| {
                let location = self.location(span)?;
                Some(DiagnosticRelatedInformation { location, message: note.clone() })
            })
            .collect();
        let page = self.workspace.rule_pages.link(found.code);
        Diagnostic {
            range: shown
                .and_then(|span| self.location(span))
                .map_or(Range::default(), |it| it.range),
            severity: Some(match found.severity {
                Severity::Error => DiagnosticSeverity::ERROR,
                Severity::Warning => DiagnosticSeverity::WARNING,
                Severity::Hint => DiagnosticSeverity::HINT,
            }),
            code: Some(NumberOrString::String(found.code.into())),
            code_description: page.map(|href| CodeDescription { href }),
            source: Some("dip".into()),
            message,
            related_information: (!related.is_empty()).then_some(related),
            ..Diagnostic::default()
        }
    }

    fn location(&mut self, span: &Span) -> Option<Location> {
        Some(self.source(span)?.location(span.range))
    }

    pub fn source(&mut self, span: &Span) -> Option<&Source> {
        let is_it = |source: &Source| source.path.as_os_str() == span.path().as_os_str();
        if !self.sources.iter().any(is_it) {
            self.sources.push(self.workspace.located(&span.source)?);
        }
        self.sources.iter().find(|source| is_it(source))
    }
}

//! The one type for everything that the compiler has to say.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use dip_syntax::TextRange;

use crate::{Position, Source};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: &'static str,
    pub severity: Severity,
    pub message: String,
    /// It may lie in an included file or a child workflow; see [`Diagnostic::span_in`].
    pub span: Span,
    /// What a run would do, or what to write instead.
    pub help: Option<String>,
    pub related: Vec<(Span, String)>,
    /// The best comes first. Each edits the file of `span`.
    pub fixes: Vec<Fix>,
    /// How many findings it stands for: 1, unless it tells of those that are too many to list.
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Hint,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub source: Arc<Source>,
    pub range: TextRange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// An imperative, such as "Delete the edge".
    pub title: String,
    /// It cannot change what a run does.
    pub is_safe: bool,
    /// In order, and apart from each other.
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: TextRange,
    pub text: String,
}

impl Diagnostic {
    pub fn new(code: &'static str, severity: Severity, span: Span, message: String) -> Self {
        let (help, related, fixes) = Default::default();
        Self { code, severity, message, span, help, related, fixes, count: 1 }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Where to show this in `path`: its own span, or else the place there that leads to it.
    pub fn span_in(&self, path: &Path) -> Option<&Span> {
        let related = self.related.iter().map(|(span, _)| span);
        std::iter::once(&self.span).chain(related).find(|span| span.path() == path)
    }
}

impl Span {
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// Another place in the same file.
    pub fn with_range(&self, range: TextRange) -> Self {
        Self { source: self.source.clone(), range }
    }

    pub fn start(&self) -> Position {
        self.source.position(self.range.start())
    }

    pub fn end(&self) -> Position {
        self.source.position(self.range.end())
    }
}

impl Edit {
    pub fn replace(range: TextRange, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }
}

/// `flow.dip:12:3: warning[DIP111]: message`
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}[{}]: {}", self.span, self.severity, self.code, self.message)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Position { line, column } = self.start();
        write!(f, "{}:{line}:{column}", self.path().display())
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hint => "hint",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

//! Folds: whatever has a body, and runs of comment lines.

use dip_syntax::SyntaxKind;
use tower_lsp_server::ls_types::{FoldingRange, FoldingRangeKind};

use crate::document::Document;

pub fn folds(document: &Document) -> Vec<FoldingRange> {
    let fold = |range, kind| {
        let range = document.range(range);
        let (start_line, end_line) = (range.start.line, range.end.line);
        FoldingRange { start_line, end_line, kind, ..FoldingRange::default() }
    };
    let mut folds: Vec<FoldingRange> = Vec::new();
    for comment in document.tokens().filter(|token| token.kind() == SyntaxKind::Comment) {
        if !document.line_before(comment.text_range().start()).trim().is_empty() {
            continue;
        }
        let line = fold(comment.text_range(), Some(FoldingRangeKind::Comment));
        match folds.last_mut() {
            Some(run) if run.end_line + 1 == line.start_line => run.end_line = line.end_line,
            _ => folds.push(line),
        }
    }
    let bodies = document.syntax().descendants().skip(1);
    folds.extend(bodies.map(|body| fold(body.text_range(), None)));
    folds.retain(|fold| fold.start_line < fold.end_line);
    folds.sort_by_key(|fold| fold.start_line);
    folds
}

//! Runs the rules over a file.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use dip_syntax::TextRange;

use super::allow::Allowances;
use super::findings::Findings;
use super::report::{Listing, MOST_LISTED, Report, at_level};
use super::{ALL, Unit, dip000_syntax};
use crate::db::{Db, File};
use crate::{Diagnostic, Document, Level, ReadError, Source, Span, settings};

/// Of one rule in one file, for what needs more than are listed.
const MOST_KEPT: usize = 50 * MOST_LISTED;

#[salsa::tracked(no_eq)]
pub(crate) fn lint(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    run(Report::for_lint(db, file))
}

/// What stops a run, as errors, and what a person should see before one.
#[salsa::tracked(no_eq)]
pub(crate) fn before_a_run(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    run(Report::new(db, file, true, MOST_LISTED))
}

/// Enough for a round of fixes to get far.
pub(crate) fn to_fix(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    run(Report::new(db, file, false, MOST_KEPT))
}

fn run(report: Result<Report, Box<Diagnostic>>) -> Vec<Diagnostic> {
    let mut report = match report {
        Ok(report) => report,
        Err(fault) => return vec![*fault],
    };
    let (document, wanted) = (report.document, report.wanted());
    check(
        document,
        |number| wanted[number],
        |number, found| report.add(number, Cow::Owned(found), |span| document.place_of(span)),
    );
    report.finish(|_| {})
}

/// What the rules of one unit find, before any level or allow comment, each with its rule's
/// position in [`ALL`].
#[salsa::tracked(no_eq)]
pub(crate) fn found_by(db: &dyn Db, file: File, unit: Unit) -> Vec<(usize, Diagnostic)> {
    let mut listing = Listing::new(MOST_KEPT);
    if let Ok(document) = Document::new(db, file) {
        let add =
            |number, found: Diagnostic| listing.add(number, found.severity, Cow::Owned(found));
        check(document, |number| ALL[number].unit == unit, add);
    }
    listing.finish().collect()
}

fn check(
    document: Document,
    is_wanted: impl Fn(usize) -> bool,
    mut sink: impl FnMut(usize, Diagnostic),
) {
    // What is missing from a broken file would be reported as more mistakes.
    let rules = if document.is_readable() { ALL } else { &ALL[..1] };
    let resolved = document.resolved();
    for (number, &rule) in rules.iter().enumerate().filter(|&(number, _)| is_wanted(number)) {
        document.db.check_interrupt();
        let mut sink = |found| sink(number, found);
        let mut findings = Findings::new(rule, document.source, &mut sink);
        let document = if rule.reads_resolved_settings() { &resolved } else { &document };
        (rule.check)(document, &mut findings);
        findings.flush();
    }
}

/// Gives what another tool has found the levels of `dip.toml`. `None` is for a finding that is allowed, in the
/// workflow or in the child where it lies.
pub(crate) fn sift(db: &dyn Db, file: File, found: Vec<Diagnostic>) -> Vec<Option<Diagnostic>> {
    let levels = settings::of(db, file).as_ref().map(|settings| &settings.levels).ok();
    let mut allowances = rustc_hash::FxHashMap::default();
    let keep = |found: Diagnostic| {
        let level = levels.and_then(|levels| levels.get(found.code).copied());
        let is_allowed = [file, db.file(found.span.path())].into_iter().any(|file| {
            let Ok(document) = Document::new(db, file) else { return false };
            let comments = allowances.entry(file).or_insert_with(|| Allowances::of(&document));
            comments.silence(&document, &found, |span| document.place_of(span))
        });
        let rule =
            super::find(found.code).filter(|_| !is_allowed && level != Some(Level::Allow))?;
        Some(Diagnostic { severity: at_level(found.severity, rule, level, false), ..found })
    };
    found.into_iter().map(keep).collect()
}

/// A file that cannot be read at all.
pub(crate) fn not_read(path: &Path, error: &ReadError) -> Diagnostic {
    let message = format!("`{}` {error}", path.display());
    unreadable(&Arc::new(Source::absent(path)), TextRange::default(), message)
}

pub(crate) fn unreadable(source: &Arc<Source>, range: TextRange, message: String) -> Diagnostic {
    dip000_syntax::RULE.diagnostic(Span { source: source.clone(), range }, message)
}

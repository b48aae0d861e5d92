//! Runs the rules over a file.

use std::path::Path;
use std::sync::Arc;

use dip_syntax::TextRange;

use super::allow::Allowances;
use super::findings::Findings;
use super::{ALL, Rule, Stage, dip000_syntax, dpx099_unused_allow as unused_allow};
use crate::db::{Db, File};
use crate::{Diagnostic, Document, Level, ReadError, Severity, Source, Span, settings};

/// Of one rule in one file. The rest are counted.
const MOST_LISTED: usize = 1000;

#[salsa::tracked(no_eq)]
pub(crate) fn lint(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    run(db, file, false, MOST_LISTED)
}

/// What stops a run, as errors, and what a person should see before one.
#[salsa::tracked(no_eq)]
pub(crate) fn before_a_run(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    run(db, file, true, MOST_LISTED)
}

/// Enough for a round of fixes to get far.
pub(crate) fn to_fix(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    run(db, file, false, 50 * MOST_LISTED)
}

fn run(db: &dyn Db, file: File, is_for_run: bool, most: usize) -> Vec<Diagnostic> {
    let document = match Document::new(db, file) {
        Ok(document) => document,
        Err(error) => return vec![not_read(file.path(db), &error)],
    };
    let settings = match settings::of(db, file) {
        Ok(settings) => settings,
        Err(fault) => return vec![Diagnostic::clone(fault)],
    };
    // What is missing from a broken file would be reported as more mistakes.
    let rules = if document.is_readable() { ALL } else { &ALL[..1] };
    let level = |rule: &Rule| match rule.stage {
        Stage::Load if is_for_run => Some(Level::Error),
        _ => settings.levels.get(rule.code).copied(),
    };
    let mut allowances = Allowances::of(&document);
    let mut diagnostics = Vec::new();
    let resolved = document.resolved();
    for &rule in rules.iter().filter(|rule| !is_for_run || rule.stage != Stage::Lint) {
        db.check_interrupt();
        if level(rule) == Some(Level::Allow) {
            continue;
        }
        let unused = (rule.code == unused_allow::RULE.code).then(|| allowances.unused());
        let mut listing = Listing { most, found: Vec::new() };
        let mut sink = |found: Diagnostic| {
            let stops_run = match rule.stage {
                Stage::Structure => found.is_error(),
                stage => stage == Stage::Load && is_for_run,
            };
            if stops_run || !allowances.silence(&document, &found) {
                listing.add(at_level(found, rule, level(rule), is_for_run));
            }
        };
        let mut findings = Findings::new(rule, document.source, &mut sink);
        let is_off = |rule: &Rule| level(rule) == Some(Level::Allow);
        match unused {
            Some(unused) => unused_allow::report(&document, &unused, is_off, &mut findings),
            None if rule.reads_resolved_settings() => (rule.check)(&resolved, &mut findings),
            None => (rule.check)(&document, &mut findings),
        }
        findings.flush();
        diagnostics.extend(listing.finish());
    }
    let path = &document.source.path;
    diagnostics.sort_by_cached_key(|it| it.span_in(path).map(|span| span.range.start()));
    diagnostics
}

/// A rule's first findings, and then for each severity one that stands for the rest.
struct Listing {
    most: usize,
    found: Vec<Diagnostic>,
}

impl Listing {
    fn add(&mut self, found: Diagnostic) {
        let mut rest = self.found.iter_mut().skip(self.most);
        match rest.find(|rest| rest.severity == found.severity) {
            Some(rest) => rest.count += 1,
            None => self.found.push(found),
        }
    }

    fn finish(mut self) -> Vec<Diagnostic> {
        for rest in self.found.iter_mut().skip(self.most).filter(|rest| rest.count > 1) {
            rest.message += &format!(" (and {} more of this rule, not listed)", rest.count - 1);
        }
        self.found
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
            comments.silence(&document, &found)
        });
        let rule =
            super::find(found.code).filter(|_| !is_allowed && level != Some(Level::Allow))?;
        Some(at_level(found, rule, level, false))
    };
    found.into_iter().map(keep).collect()
}

fn at_level(found: Diagnostic, rule: &Rule, level: Option<Level>, is_for_run: bool) -> Diagnostic {
    let severity = match level {
        Some(Level::Hint) => Severity::Hint,
        Some(Level::Warning) => Severity::Warning,
        Some(Level::Error) => Severity::Error,
        Some(Level::Allow) | None => found.severity,
    };
    let most = match rule.stage {
        Stage::Structure if is_for_run => found.severity,
        Stage::Notice if is_for_run => Severity::Warning,
        _ => Severity::Error,
    };
    Diagnostic { severity: severity.min(most), ..found }
}

/// A file that cannot be read at all.
pub(crate) fn not_read(path: &Path, error: &ReadError) -> Diagnostic {
    let message = format!("`{}` {error}", path.display());
    unreadable(&Arc::new(Source::absent(path)), TextRange::default(), message)
}

pub(crate) fn unreadable(source: &Arc<Source>, range: TextRange, message: String) -> Diagnostic {
    dip000_syntax::RULE.diagnostic(Span { source: source.clone(), range }, message)
}

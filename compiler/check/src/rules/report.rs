//! From what the rules find to what is shown: levels, allow comments, and a limit for each rule.

use std::borrow::Cow;

use dip_syntax::TextRange;

use super::allow::Allowances;
use super::findings::Findings;
use super::{ALL, Rule, Stage, dpx099_unused_allow as unused_allow, not_read};
use crate::db::{Db, File};
use crate::{Diagnostic, Document, Level, Severity, Span, settings};

/// Of one rule in one file. The rest are counted.
pub(super) const MOST_LISTED: usize = 1000;

pub(crate) struct Report<'db> {
    pub document: Document<'db>,
    is_for_run: bool,
    /// Of each rule in [`ALL`].
    levels: Vec<Option<Level>>,
    allowances: Allowances,
    listing: Listing,
}

impl<'db> Report<'db> {
    pub fn for_lint(db: &'db dyn Db, file: File) -> Result<Self, Box<Diagnostic>> {
        Self::new(db, file, false, MOST_LISTED)
    }

    /// The error says why the file or its `dip.toml` cannot be read.
    pub(super) fn new(
        db: &'db dyn Db,
        file: File,
        is_for_run: bool,
        most: usize,
    ) -> Result<Self, Box<Diagnostic>> {
        let document = Document::new(db, file).map_err(|error| not_read(file.path(db), &error))?;
        let settings = settings::of(db, file).as_ref().map_err(Box::clone)?;
        let level = |rule: &&Rule| match rule.stage {
            Stage::Load if is_for_run => Some(Level::Error),
            _ => settings.levels.get(rule.code).copied(),
        };
        Ok(Self {
            document,
            is_for_run,
            levels: ALL.iter().map(level).collect(),
            allowances: Allowances::of(&document),
            listing: Listing::new(most),
        })
    }

    /// Whether each rule in [`ALL`] is worth running.
    pub(super) fn wanted(&self) -> Vec<bool> {
        let is_wanted = |(rule, level): (&&Rule, &Option<Level>)| {
            *level != Some(Level::Allow) && !(self.is_for_run && rule.stage == Stage::Lint)
        };
        ALL.iter().zip(&self.levels).map(is_wanted).collect()
    }

    /// `number` is the rule's position in [`ALL`], and `place` says where in the document a span is.
    pub fn add(
        &mut self,
        number: usize,
        found: Cow<Diagnostic>,
        place: impl Fn(&Span) -> Option<TextRange>,
    ) {
        let (rule, level) = (ALL[number], self.levels[number]);
        let stops_run = match rule.stage {
            Stage::Structure => found.is_error(),
            stage => stage == Stage::Load && self.is_for_run,
        };
        if level != Some(Level::Allow)
            && (stops_run || !self.allowances.silence(&self.document, &found, place))
        {
            self.listing.add(number, at_level(found.severity, rule, level, self.is_for_run), found);
        }
    }

    /// In source order, once `relocate` has put each in its place.
    pub fn finish(mut self, relocate: impl FnMut(&mut Diagnostic)) -> Vec<Diagnostic> {
        if !self.is_for_run && self.document.is_readable() {
            self.add_unused_allowances();
        }
        let mut all: Vec<_> = self.listing.finish().map(|(_, found)| found).collect();
        all.iter_mut().for_each(relocate);
        for rest in all.iter_mut().filter(|rest| rest.count > 1) {
            rest.message += &format!(" (and {} more of this rule, not listed)", rest.count - 1);
        }
        let path = &self.document.source.path;
        all.sort_by_cached_key(|it| it.span_in(path).map(|span| span.range.start()));
        all
    }

    fn add_unused_allowances(&mut self) {
        let (document, unused) = (self.document, self.allowances.unused());
        let rules = ALL.iter().zip(self.wanted());
        let off: Vec<_> = rules.filter_map(|(rule, is_on)| (!is_on).then_some(rule.code)).collect();
        // Its rule is the last.
        let mut sink = |found| self.add(ALL.len() - 1, Cow::Owned(found), |span| Some(span.range));
        let mut findings = Findings::new(&unused_allow::RULE, document.source, &mut sink);
        unused_allow::report(&document, &unused, |rule| off.contains(&rule.code), &mut findings);
        findings.flush();
    }
}

pub(super) fn at_level(
    found: Severity,
    rule: &Rule,
    level: Option<Level>,
    is_for_run: bool,
) -> Severity {
    let severity = match level {
        Some(Level::Hint) => Severity::Hint,
        Some(Level::Warning) => Severity::Warning,
        Some(Level::Error) => Severity::Error,
        Some(Level::Allow) | None => found,
    };
    let most = match rule.stage {
        Stage::Structure if is_for_run => found,
        Stage::Notice if is_for_run => Severity::Warning,
        _ => Severity::Error,
    };
    severity.min(most)
}

/// Each rule's first findings, and then for each severity one that stands for the rest.
pub(super) struct Listing {
    most: usize,
    by_rule: Vec<Vec<Diagnostic>>,
}

impl Listing {
    pub fn new(most: usize) -> Self {
        Self { most, by_rule: vec![Vec::new(); ALL.len()] }
    }

    pub fn add(&mut self, number: usize, severity: Severity, found: Cow<Diagnostic>) {
        let listed = &mut self.by_rule[number];
        match listed.iter_mut().skip(self.most).find(|rest| rest.severity == severity) {
            Some(rest) => rest.count += found.count,
            None => listed.push(Diagnostic { severity, ..found.into_owned() }),
        }
    }

    pub fn finish(self) -> impl Iterator<Item = (usize, Diagnostic)> {
        let rules = self.by_rule.into_iter().enumerate();
        rules.flat_map(|(number, listed)| listed.into_iter().map(move |found| (number, found)))
    }
}

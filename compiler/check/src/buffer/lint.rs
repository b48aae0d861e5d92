//! Gathers the findings of a buffer's outline and excerpts, and moves them to the buffer's text.

use std::borrow::Cow;
use std::sync::Arc;

use dip_syntax::{TextRange, TextSize};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Buffer;
use crate::db::{Database, Db};
use crate::outline::{Omissions, abridged};
use crate::rules::{ALL, Report, Unit, found_by};
use crate::{Diagnostic, Source, Span};

impl Buffer {
    /// `None` if it has no outline, or no settings to be linted by.
    pub fn lint(&self, db: &Database) -> Option<Vec<Diagnostic>> {
        let places = self.places(db)?;
        let mut report = Report::for_lint(db, self.outline).ok()?;
        let document = report.document;
        let excerpts = document.excerpts.iter().filter(|_| document.is_readable());
        let of_nodes = excerpts.map(|excerpt| excerpt.file);
        let of_nodes = of_nodes.chain(document.excerpts.is_empty().then_some(self.outline));
        let of_outline = [Unit::Graph, Unit::File].map(|unit| (self.outline, unit));

        let mut seen = FxHashSet::default();
        for (file, unit) in of_outline.into_iter().chain(of_nodes.map(|it| (it, Unit::Node))) {
            db.check_interrupt();
            for (number, found) in found_by(db, file, unit) {
                // Several excerpts may find the same thing in their lead, or in an included file.
                let is_once = ALL[*number].reads_resolved_settings();
                let key = || {
                    let node = found.related.first().filter(|_| !is_once);
                    let range = |span: &Span| places.in_whole(span).unwrap_or(span.range);
                    let node = node.map(|(span, _)| range(span));
                    (number, found.span.path(), range(&found.span), &found.message, node)
                };
                let may_repeat = unit == Unit::Node || unit == Unit::File && is_once;
                if !may_repeat || places.is_in_a_run(&found.span) || seen.insert(key()) {
                    report.add(*number, Cow::Borrowed(found), |span| places.in_outline(span));
                }
            }
        }
        Some(report.finish(|found| places.move_to_whole(found)))
    }

    fn places<'b>(&'b self, db: &'b Database) -> Option<Places<'b>> {
        let whole = self.whole.as_ref().ok()?;
        let lead = self.lead.as_ref().map_or(0, String::len);
        let settings: Vec<_> = self.settings(&whole.text).collect();
        let mut at = lead;
        let settings = settings.iter().rev().map(|place| {
            at = at.saturating_sub(place.len() + 1);
            (at, place.start)
        });
        let runs = self.runs.list(db).iter().filter_map(|run| {
            Some((Arc::as_ptr(run.excerpt?.content(db).as_ref().ok()?), run.place.start))
        });
        Some(Places {
            whole,
            omissions: &abridged(db, self.runs).omissions,
            lead,
            settings: settings.collect(),
            runs: runs.collect(),
        })
    }
}

/// Where the text of the outline and of each excerpt comes from.
struct Places<'b> {
    whole: &'b Arc<Source>,
    omissions: &'b Omissions,
    /// The length of the lead.
    lead: usize,
    /// Where each of its sections starts, there and in the whole. The last comes first.
    settings: Vec<(usize, usize)>,
    /// Where the run of each excerpt starts in the whole.
    runs: FxHashMap<*const Source, usize>,
}

impl Places<'_> {
    fn is_in_a_run(&self, span: &Span) -> bool {
        usize::from(span.range.start()) >= self.lead
            && self.runs.contains_key(&Arc::as_ptr(&span.source))
    }

    /// `None` if it lies in another file.
    fn in_whole(&self, span: &Span) -> Option<TextRange> {
        self.moved(&span.source, span.range)
    }

    fn in_outline(&self, span: &Span) -> Option<TextRange> {
        Some(self.omissions.in_abridged(self.in_whole(span)?))
    }

    fn moved(&self, source: &Arc<Source>, range: TextRange) -> Option<TextRange> {
        if let Some(&run) = self.runs.get(&Arc::as_ptr(source)) {
            let at = usize::from(range.start());
            let mut stretches = [(self.lead, run)].into_iter().chain(self.settings.iter().copied());
            let (here, there) = stretches.find(|&(here, _)| here <= at)?;
            Some(TextRange::at(TextSize::new((there + at - here) as u32), range.len()))
        } else if Arc::ptr_eq(source, self.whole) {
            Some(range)
        } else {
            (source.path == self.whole.path).then(|| self.omissions.in_whole(range))
        }
    }

    fn move_to_whole(&self, Diagnostic { span, related, fixes, .. }: &mut Diagnostic) {
        for edit in fixes.iter_mut().flat_map(|fix| &mut fix.edits) {
            edit.range = self.moved(&span.source, edit.range).unwrap_or(edit.range);
        }
        for span in related.iter_mut().map(|(span, _)| span).chain([span]) {
            if let Some(range) = self.in_whole(span) {
                *span = Span { source: self.whole.clone(), range };
            }
        }
    }
}

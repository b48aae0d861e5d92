//! A file that is being edited. It is linted through an abridged copy, which typing in a prompt
//! leaves as it is, and which is read a few items at a time when it does change.

use std::path::Path;
use std::sync::Arc;

use dip_syntax::{Omissions, abridge};
use salsa::Setter;

use crate::db::{Content, Database, File};
use crate::{Diagnostic, Source, rules};

pub(crate) struct Buffer {
    whole: Content,
    abridged: File,
    omissions: Omissions,
}

impl Buffer {
    /// `earlier` is the same file's buffer before the edit.
    pub fn new(db: &mut Database, path: &Path, whole: Content, mut earlier: Option<Self>) -> Self {
        let follows = |it: &mut Self| match (&it.whole, &whole) {
            (Ok(old), Ok(new)) => it.omissions.follow(&old.text, &new.text),
            _ => false,
        };
        if let Some(reworded) = earlier.take_if(follows) {
            return Self { whole, ..reworded };
        }
        let (text, omissions) = abridge(whole.as_ref().map_or("", |source| &source.text));
        let content = whole.clone().and_then(|_| Source::new(path, text).map(Arc::new));
        let abridged = match earlier {
            Some(earlier) => earlier.abridged,
            None => File::builder(path.to_owned(), content.clone()).is_abridged(true).new(db),
        };
        if *abridged.content(db) != content {
            _ = abridged.set_content(db).to(content);
        }
        Self { whole, abridged, omissions }
    }

    pub fn lint(&self, db: &Database) -> Vec<Diagnostic> {
        let mut found = rules::lint(db, self.abridged).clone();
        let (Ok(whole), Ok(abridged)) = (&self.whole, self.abridged.content(db)) else {
            return found;
        };
        for Diagnostic { span, related, fixes, .. } in &mut found {
            if Arc::ptr_eq(&span.source, abridged) {
                let edits = fixes.iter_mut().flat_map(|fix| &mut fix.edits);
                edits.for_each(|edit| edit.range = self.omissions.range(edit.range));
            }
            let spans = related.iter_mut().map(|(span, _)| span).chain([span]);
            for span in spans.filter(|span| Arc::ptr_eq(&span.source, abridged)) {
                (span.source, span.range) = (whole.clone(), self.omissions.range(span.range));
            }
        }
        found
    }
}

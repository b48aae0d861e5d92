//! A long run's recent view, saved beside its journal, so that a small question reads only the lines after it.
//!
//! It is a cache. One that is missing, stale or of another release is passed over.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::reader::Position;
use super::{Journal, Reader, line};
use crate::disk::{read_json, write_private};
use crate::view::View;

/// Less than this of a journal is read about as quickly as a bookmark.
const LEAST_BYTES: u64 = 256 << 10;
const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Bookmark<'v> {
    release: String,
    position: Position,
    view: Cow<'v, View>,
}

impl Journal {
    /// Saves one if it is due. `view` has taken in every record.
    pub fn bookmark(&mut self, view: &View) {
        let (position, release) = (&self.position, RELEASE.to_owned());
        if position.bytes < LEAST_BYTES || position.bytes < self.bookmark_due && view.end.is_none()
        {
            return;
        }
        let bookmark = Bookmark { release, position: position.clone(), view: Cow::Borrowed(view) };
        let json = serde_json::to_vec(&bookmark).unwrap_or_default();
        if let Err(error) = write_private(&beside(&self.path), &json) {
            tracing::warn!("{error}");
        }
        // So the bookmarks cost at most a quarter of what the journal does.
        self.bookmark_due = position.bytes + LEAST_BYTES.max(4 * json.len() as u64);
        // Whoever starts here has met no earlier text.
        self.large = Default::default();
    }
}

/// The saved view, and a reader for what follows it.
pub fn find(journal: &Path) -> Option<(View, Reader)> {
    let Bookmark { release, position, view } = read_json(&beside(journal)).ok()?;
    let fits = release == RELEASE && line::ends_at(journal, position.bytes, &position.hash);
    let mut reader = Reader::default();
    reader.position = position;
    fits.then(|| (view.into_owned(), reader))
}

fn beside(journal: &Path) -> PathBuf {
    journal.with_file_name("bookmark.json")
}

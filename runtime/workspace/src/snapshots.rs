//! A run's files at each step, kept with the run: the repository gains no ref and no object.
//!
//! A snapshot of a directory is the commit that it rests on, and an entry for each path that may differ from it.
//! Each line of the log holds only the entries that have changed since the line before.

mod commits;
mod contents;
mod files;
mod format_1;
mod log;
mod moment;
mod recorder;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use files::{Unsaved, Why};
pub use moment::{Missing, Moment};
pub use recorder::{Recorder, Source};

use self::contents::Contents;
use self::files::{Base, Change, Files};
use self::log::{Line, Log};
use crate::disk;
use crate::error::Result;
use crate::survey::Made;

/// The keys of the run's own two directories. A worktree goes by its name.
pub const MAIN: &str = ".";
pub const NOTES: &str = "notes";

const OBJECTS: &str = "objects";
const UNWRITTEN: &str = "the snapshot could not be written";

/// Takes the snapshots of a live run.
pub struct Snapshots {
    log: Log,
    contents: Contents,
    recorders: BTreeMap<String, Recorder>,
    /// As the run's former life left them.
    former: BTreeMap<String, Files>,
    /// What the log last said of the main directory, if that was why it has no snapshot.
    unsaved: Option<Unsaved>,
    line: Line,
    /// The last snapshot could not be written.
    has_gap: bool,
}

impl Snapshots {
    pub fn open(store: &Path) -> Result<Self> {
        disk::make_private_directory(&store.join(OBJECTS))?;
        Ok(Self {
            log: Log::new(store),
            contents: Contents::new(store),
            recorders: BTreeMap::new(),
            former: log::fold(&log::read(store)),
            unsaved: None,
            line: Line::default(),
            has_gap: false,
        })
    }

    /// The paths that are known to be the run's in one of its directories.
    pub fn known(&self, place: &str) -> impl Iterator<Item = PathBuf> {
        let files = self.recorders.get(place).map(Recorder::files).or(self.former.get(place));
        files.into_iter().flat_map(Files::known)
    }

    /// Whether a snapshot has been taken since the record `seq`.
    pub fn covers(&self, seq: u64) -> bool {
        self.line.seq >= seq && !self.has_gap
    }

    pub fn root_of(&self, place: &str) -> Option<&Path> {
        self.recorders.get(place).map(Recorder::root)
    }

    /// Whether a directory has been saved, and is no longer followed.
    pub fn has_left(&self, place: &str) -> bool {
        self.former.contains_key(place)
    }

    /// Why the last snapshot is not whole.
    pub fn flaw(&self) -> Option<Unsaved> {
        let gap = self.has_gap.then(|| Unsaved::Failed(UNWRITTEN.to_owned()));
        let failed = self.recorders.values().find_map(|it| it.files().base.unsaved.clone());
        gap.or(self.unsaved.clone()).or(failed)
    }

    /// From now on, [`Self::record`] saves this directory.
    pub fn follow(&mut self, place: &str, source: Source, mut made: Made) {
        made.paths.extend(self.known(place));
        let former = self.former.remove(place).unwrap_or_default();
        self.recorders.insert(place.to_owned(), Recorder::new(place, source, made, &former));
    }

    pub fn stop_following(&mut self, place: &str) {
        if let Some(recorder) = self.recorders.remove(place) {
            self.former.insert(place.to_owned(), recorder.files().clone());
        }
    }

    /// Adds a directory to the snapshot in the making. After the last one, nothing needs watching.
    pub fn record(&mut self, place: &str, is_last: bool) {
        let Some(recorder) = self.recorders.get_mut(place) else { return };
        let change = recorder.update(&mut self.contents, is_last);
        if !change.is_empty() {
            self.line.places.insert(place.to_owned(), change);
        }
        self.unsaved.take_if(|_| place == MAIN);
    }

    pub fn record_none(&mut self, why: Unsaved) {
        if self.unsaved.replace(why.clone()).as_ref() != Some(&why) {
            self.stop_following(MAIN);
            self.line.places.insert(MAIN.to_owned(), Change::whole(Base::unsaved(why)));
        }
    }

    /// A run is worth more than its snapshots, so a failure here only leaves a gap, which a rewind reports.
    pub fn finish(&mut self, seq: u64) {
        // Snapshots that were asked for together may be taken in any order.
        self.line.seq = self.line.seq.max(seq);
        let gap = self.has_gap.then(|| {
            let why = Unsaved::Failed(UNWRITTEN.to_owned());
            let places = [(MAIN.to_owned(), Change::whole(Base::unsaved(why)))].into();
            Line { seq: self.line.seq.saturating_sub(1), places }
        });
        let written = gap.iter().chain([&self.line]).try_for_each(|line| self.log.append(line));
        match written {
            Ok(()) => self.has_gap = false,
            Err(error) => {
                tracing::warn!(%error, "no snapshot");
                self.has_gap = true;
                self.unsaved = None;
                let places: Vec<_> = self.recorders.keys().cloned().collect();
                places.iter().for_each(|place| self.stop_following(place));
            }
        }
        self.line.places.clear();
    }
}

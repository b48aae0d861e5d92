//! The salsa database, and the first queries: from a file to its tree and its summary.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dip_models::ModelEntry;
use dip_syntax::Parse;
use dip_syntax::summary::items::{self, Items};
use dip_syntax::summary::{self, Part, Reading};
use rustc_hash::FxHashMap;
use salsa::Setter;

use crate::outline::{Excerpt, Runs, outline};
use crate::{Files, ReadError, Source};

pub(crate) type Content = Result<Arc<Source>, ReadError>;

/// A path that some query has asked for. It need not exist.
#[salsa::input]
pub(crate) struct File {
    pub path: PathBuf,
    pub written: Content,
    /// It is the outline of this buffer, and has no text of its own.
    #[default]
    pub outline_of: Option<Runs>,
}

/// A program that some command starts.
#[salsa::input]
struct Program {
    is_installed: bool,
}

/// Says that the caller has something more urgent to do.
pub type Interrupt = Arc<dyn Fn() -> bool + Send + Sync>;

/// What unwinds a query that gives way. Those that it had finished are kept.
pub(crate) struct Interrupted;

#[salsa::db]
pub(crate) trait Db: salsa::Database {
    /// Reads the file when it is first asked for.
    fn file(&self, path: &Path) -> File;
    fn files(&self) -> &dyn Files;
    /// Looks for the program when it is first asked for.
    fn has_program(&self, name: &str) -> bool;
    fn extra_models(&self) -> &[ModelEntry];
    /// Unwinds with [`Interrupted`] if the work is to give way.
    fn check_interrupt(&self);
}

#[salsa::db]
pub(crate) struct Database {
    storage: salsa::Storage<Self>,
    files: Arc<dyn Files>,
    pub extra_models: Vec<ModelEntry>,
    pub interrupt: Option<Interrupt>,
    known: Mutex<FxHashMap<PathBuf, File>>,
    programs: Mutex<FxHashMap<String, Program>>,
}

impl Database {
    pub fn new(files: Arc<dyn Files>, storage: salsa::Storage<Self>) -> Self {
        let (extra_models, interrupt, known, programs) = Default::default();
        Self { storage, files, extra_models, interrupt, known, programs }
    }

    pub fn known(&self) -> MutexGuard<'_, FxHashMap<PathBuf, File>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn read(&self, path: &Path) -> Content {
        Source::decode(path, &self.files.read(path)?).map(Arc::new)
    }

    pub fn file_or(&self, path: &Path, content: impl FnOnce() -> Content) -> File {
        let mut known = self.known();
        *known.entry(path.to_owned()).or_insert_with(|| File::new(self, path.to_owned(), content()))
    }

    /// True if the file has changed.
    pub fn set(&mut self, file: File, content: Content) -> bool {
        let has_changed = *file.written(self) != content;
        if has_changed {
            _ = file.set_written(self).to(content);
        }
        has_changed
    }

    /// Looks for each program again. True if one has come or gone.
    pub fn refresh_programs(&mut self) -> bool {
        let mut changed = self.programs().clone();
        changed.retain(|name, it| *it.is_installed(self) != self.files.has_program(name));
        for program in changed.values() {
            let was_installed = *program.is_installed(self);
            program.set_is_installed(self).to(!was_installed);
        }
        !changed.is_empty()
    }

    fn programs(&self) -> MutexGuard<'_, FxHashMap<String, Program>> {
        self.programs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn file(&self, path: &Path) -> File {
        self.file_or(path, || self.read(path))
    }

    fn files(&self) -> &dyn Files {
        &*self.files
    }

    fn has_program(&self, name: &str) -> bool {
        let look = || Program::new(self, self.files.has_program(name));
        let program = *self.programs().entry(name.to_owned()).or_insert_with(look);
        *program.is_installed(self)
    }

    fn extra_models(&self) -> &[ModelEntry] {
        &self.extra_models
    }

    fn check_interrupt(&self) {
        if self.interrupt.as_ref().is_some_and(|is_urgent| is_urgent()) {
            std::panic::resume_unwind(Box::new(Interrupted));
        }
    }
}

impl File {
    pub fn content(self, db: &dyn Db) -> &Content {
        match self.outline_of(db) {
            Some(runs) => &outline(db, *runs).content,
            None => self.written(db),
        }
    }

    /// Empty unless it is an outline that leaves something out.
    pub fn excerpts(self, db: &dyn Db) -> &[Excerpt] {
        self.outline_of(db).map_or(&[], |runs| &outline(db, runs).excerpts)
    }

    /// Empty if the file cannot be read.
    pub fn text(self, db: &dyn Db) -> &str {
        self.content(db).as_ref().map_or("", |source| &source.text)
    }
}

/// Unlike the content, this stays the same when the file is edited.
#[salsa::tracked]
pub(crate) fn read_error(db: &dyn Db, file: File) -> Option<ReadError> {
    file.content(db).as_ref().err().cloned()
}

#[salsa::tracked(no_eq)]
pub(crate) fn tree(db: &dyn Db, file: File) -> Parse {
    dip_syntax::parse(file.text(db))
}

#[salsa::tracked(no_eq)]
pub(crate) fn reading(db: &dyn Db, file: File) -> Reading {
    // A file that is read only once is quicker read whole.
    let joined = file.outline_of(db).and_then(|_| read_by_items(db, file));
    joined.unwrap_or_else(|| {
        let tree = tree(db, file);
        db.check_interrupt();
        summary::read(tree, file.text(db))
    })
}

fn read_by_items(db: &dyn Db, file: File) -> Option<Reading> {
    let mut version = None;
    let parts = items::split(file.text(db)).into_iter().map(|(items, place)| {
        db.check_interrupt();
        let part = part(db, items, version.unwrap_or(1));
        version.get_or_insert(part.version());
        (part, place)
    });
    items::join(parts, file.text(db))
}

#[salsa::tracked(no_eq)]
fn part(_db: &dyn Db, items: Items, version: u32) -> Part {
    items.read(version)
}

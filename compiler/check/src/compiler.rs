//! The door to the queries.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::buffer::Buffer;
use crate::db::{Content, Database, Db, Interrupt, Interrupted};
use crate::{
    Compiled, Diagnostic, Document, Files, ReadError, Rejected, Settings, Source, Sources,
};
use crate::{link, rules, settings};

/// Compiles the workflow at `path` and its children.
pub fn compile(files: impl Files + 'static, path: impl AsRef<Path>) -> Result<Compiled, Rejected> {
    Compiler::new(files).compile(path.as_ref())
}

/// Compiles (path, text) pairs, of which the first is the entry.
pub fn compile_texts(texts: &[(&str, &str)]) -> Result<Compiled, Rejected> {
    Sources::of(texts).compile()
}

impl Sources {
    pub fn compile(self) -> Result<Compiled, Rejected> {
        let entry = self.entry.clone();
        compile(self, entry)
    }
}

/// Reads each file once, and after an edit redoes only the work that the edit touches.
pub struct Compiler {
    db: Database,
    buffers: FxHashMap<PathBuf, Buffer>,
}

impl Compiler {
    pub fn new(files: impl Files + 'static) -> Self {
        Self::with_storage(files, salsa::Storage::new(None))
    }

    /// Calls `observer` with the name of each query that is about to run.
    pub fn observed(
        files: impl Files + 'static,
        observer: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        let listener = move |event: salsa::Event| {
            if let salsa::EventKind::WillExecute { database_key } = event.kind {
                observer(format!("{database_key:?}").split('(').next().unwrap_or_default());
            }
        };
        Self::with_storage(files, salsa::Storage::new(Some(Box::new(listener))))
    }

    fn with_storage(files: impl Files + 'static, storage: salsa::Storage<Database>) -> Self {
        Self { db: Database::new(Arc::new(files), storage), buffers: FxHashMap::default() }
    }

    /// Adds models to the catalog, after those of `dip.toml`. It must come before any query.
    pub fn with_models(mut self, models: Vec<dip_models::ModelEntry>) -> Self {
        self.db.extra_models = models;
        self
    }

    /// The workflow as it is written, whether or not it is valid.
    pub fn document(&self, path: &Path) -> Result<Document<'_>, ReadError> {
        Document::new(&self.db, self.db.file(path))
    }

    /// The text of any file, as the queries see it.
    pub fn source(&self, path: &Path) -> Result<&Arc<Source>, &ReadError> {
        self.db.file(path).content(&self.db).as_ref()
    }

    /// Every rule's findings in source order, at the levels that `dip.toml` gives them.
    pub fn lint(&self, path: &Path) -> Vec<Diagnostic> {
        let found = self.buffer(path).and_then(|buffer| buffer.lint(&self.db));
        let mut found = found.unwrap_or_else(|| rules::lint(&self.db, self.db.file(path)).clone());
        self.db.files().explain(path, &mut found);
        found
    }

    /// Does `work`, unless `interrupt` says yes first. What it had finished is kept for the next time.
    pub fn unless<T>(&mut self, interrupt: Interrupt, work: impl FnOnce(&Self) -> T) -> Option<T> {
        self.db.interrupt = Some(interrupt);
        let found = panic::catch_unwind(AssertUnwindSafe(|| work(self)));
        self.db.interrupt = None;
        match found {
            Err(cause) if !cause.is::<Interrupted>() => panic::resume_unwind(cause),
            found => found.ok(),
        }
    }

    pub(crate) fn lint_to_fix(&self, path: &Path) -> Vec<Diagnostic> {
        rules::to_fix(&self.db, self.db.file(path))
    }

    /// Applies `dip.toml`'s levels and the allow comments to what the explorer has found in this workflow.
    pub fn sift(&self, path: &Path, found: Vec<Diagnostic>) -> Vec<Option<Diagnostic>> {
        rules::sift(&self.db, self.db.file(path), found)
    }

    pub fn compile(&self, path: &Path) -> Result<Compiled, Rejected> {
        let mut linked = link::link(&self.db, self.db.file(path));
        let found = linked.as_mut().map_or_else(|it| &mut it.diagnostics, |it| &mut it.warnings);
        self.db.files().explain(path, found);
        linked
    }

    /// From the nearest `dip.toml` at or above the directory of `path`.
    pub fn settings(&self, path: &Path) -> Result<&Arc<Settings>, &Diagnostic> {
        settings::of(&self.db, self.db.file(path)).as_ref().map_err(Box::as_ref)
    }

    /// Puts `text` in place of the file, to be linted once.
    pub fn set_text(&mut self, path: &Path, text: String) {
        self.set(path, Source::new(path, text).map(Arc::new));
    }

    /// Puts `text` in place of the file until [`Compiler::close_buffer`]. The first lint costs more,
    /// and each later one only what its edit touches.
    pub fn set_buffer(&mut self, path: &Path, text: String) {
        let (db, file) = (&self.db, self.db.file_or(path, || Err(ReadError::NotFound)));
        self.buffers.entry(path.to_owned()).or_insert_with(|| Buffer::new(db, file)).is_open = true;
        self.set_text(path, text);
    }

    pub fn close_buffer(&mut self, path: &Path) {
        if let Some(buffer) = self.buffers.get_mut(path) {
            buffer.is_open = false;
        }
        self.refresh(path);
    }

    fn buffer(&self, path: &Path) -> Option<&Buffer> {
        self.buffers.get(path).filter(|buffer| buffer.is_open)
    }

    /// Reads the file again, unless a buffer stands in for it. True if it has changed.
    pub fn refresh(&mut self, path: &Path) -> bool {
        self.buffer(path).is_none() && self.set(path, self.db.read(path))
    }

    /// Refreshes every path and program that has been asked for, found or not.
    pub fn refresh_all(&mut self) -> bool {
        self.refresh_where(|_| true) | self.db.refresh_programs()
    }

    pub fn refresh_where(&mut self, is_stale: impl Fn(&Path) -> bool) -> bool {
        let paths: Vec<_> = self.db.known().keys().filter(|path| is_stale(path)).cloned().collect();
        paths.iter().filter(|path| self.refresh(path)).count() > 0
    }

    fn set(&mut self, path: &Path, content: Content) -> bool {
        let file = self.db.file_or(path, || content.clone());
        let has_changed = self.db.set(file, content);
        if let Some(buffer) = self.buffers.get_mut(path).filter(|buffer| buffer.is_open) {
            buffer.follow(&mut self.db, file);
        }
        has_changed
    }
}

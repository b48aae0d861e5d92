//! Joins a workflow and its children into a program.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dip_ir::{Child, Program};
use dip_syntax::quoted;
use rustc_hash::FxHashMap;

use crate::db::{Db, File, read_error};
use crate::files::directory_of;
use crate::{
    Diagnostic, Document, ReadError, Settings, Source, Sources, normalize, rules, settings,
};

/// How deep child workflows may nest.
pub const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub struct Compiled {
    /// A child that is missing or broken is [`Child::Unresolved`]; its caller decides what that means.
    pub program: Arc<Program>,
    /// What a person should see before a run, from the children too. `lint` has more.
    pub warnings: Vec<Diagnostic>,
    /// Every file that was read. [`Sources::compile`] gives the same program again.
    pub sources: Sources,
    pub settings: Arc<Settings>,
}

/// At least one of these is an error.
#[derive(Clone)]
pub struct Rejected {
    pub diagnostics: Vec<Diagnostic>,
}

pub(crate) fn link(db: &dyn Db, entry: File) -> Result<Compiled, Rejected> {
    let settings = settings::of(db, entry).clone();
    let settings = settings.map_err(|fault| Rejected { diagnostics: vec![*fault] })?;
    let root = db.files().root().map(Path::to_owned);
    let mut linker = Linker {
        db,
        callers: Vec::new(),
        linked: FxHashMap::default(),
        heights: FxHashMap::default(),
        warnings: Vec::new(),
        sources: Sources { entry: entry.path(db).clone(), root, ..Sources::default() },
    };
    settings.source.iter().for_each(|source| linker.keep(source));
    let program = linker.program(entry)?;
    Ok(Compiled { program, warnings: linker.warnings, sources: linker.sources, settings })
}

/// Looks beside the caller and then in the current directory, each without and with `.dip`.
pub(crate) fn locate(db: &dyn Db, caller: File, reference: &str) -> Option<File> {
    let names = [reference.to_owned(), format!("{reference}.dip")];
    // Spelt as the caller is, so that an editor's buffer for it is found.
    let current = db.files().root().filter(|_| caller.path(db).is_absolute());
    let directories = [directory_of(caller.path(db)), current.unwrap_or(Path::new(""))];
    let paths =
        directories.iter().flat_map(|it| names.iter().map(|name| normalize(&it.join(name))));
    paths.map(|path| db.file(&path)).find(|&file| {
        !matches!(read_error(db, file), Some(ReadError::NotFound | ReadError::NotAFile))
    })
}

struct Linker<'db> {
    db: &'db dyn Db,
    /// The real paths of the workflows that are being linked, outermost first.
    callers: Vec<PathBuf>,
    linked: FxHashMap<PathBuf, Child>,
    /// How many levels of children each linked program has, by its `path`.
    heights: FxHashMap<String, usize>,
    warnings: Vec<Diagnostic>,
    sources: Sources,
}

impl Linker<'_> {
    fn program(&mut self, file: File) -> Result<Arc<Program>, Rejected> {
        let (db, path) = (self.db, file.path(self.db));
        let diagnostics = rules::before_a_run(db, file).clone();
        let Ok(document) = Document::new(db, file) else { return Err(Rejected { diagnostics }) };
        self.keep(document.source);
        document.includes.values().flatten().for_each(|included| self.keep(&included.source));
        let is_valid = !diagnostics.iter().any(Diagnostic::is_error);
        let Some(workflow) = is_valid.then(|| document.workflow()).flatten() else {
            return Err(Rejected { diagnostics });
        };
        self.warnings.extend(diagnostics);

        let directory = db.files().root().map(|root| normalize(&root.join(directory_of(path))));
        let mut program = Program {
            workflow: workflow.clone(),
            path: path.display().to_string(),
            directory: directory.map(|directory| directory.display().to_string()),
            ..Program::default()
        };
        self.callers.push(db.files().real_path(path));
        for reference in workflow.nodes.iter().filter_map(dip_ir::Node::child_reference) {
            if !program.children.contains_key(reference) {
                program.children.insert(reference.to_owned(), self.child(file, reference));
            }
        }
        self.callers.pop();
        let children = program.children.keys().filter_map(|reference| program.child(reference));
        let height = children.map(|child| self.heights[&child.path] + 1).max().unwrap_or(0);
        self.heights.insert(program.path.clone(), height);
        Ok(Arc::new(program))
    }

    fn child(&mut self, caller: File, reference: &str) -> Child {
        let unresolved =
            |why: &str| Child::Unresolved { reason: format!("{} {why}", quoted(reference)) };
        if reference.is_empty() {
            return Child::Unresolved { reason: "no file is named".to_owned() };
        }
        let Some(file) = locate(self.db, caller, reference) else {
            return unresolved(&ReadError::NotFound.to_string());
        };
        let path = file.path(self.db);
        let height = self.heights.get(&path.display().to_string()).unwrap_or(&0);
        if self.callers.len() + height > MAX_DEPTH {
            return unresolved(&format!("nests deeper than the limit of {MAX_DEPTH} workflows"));
        } else if let Some(child) = self.linked.get(path) {
            return child.clone();
        } else if self.callers.contains(&self.db.files().real_path(path)) {
            return unresolved("is part of a cycle of calls");
        }
        let child = match self.program(file) {
            Ok(program) => Child::Resolved(program),
            Err(rejected) => {
                let first = rejected.errors().next().map(Diagnostic::to_string);
                unresolved(&format!("does not compile: {}", first.unwrap_or_default()))
            }
        };
        self.linked.insert(path.clone(), child.clone());
        child
    }

    fn keep(&mut self, source: &Source) {
        self.sources.texts.entry(source.path.clone()).or_insert_with(|| source.text.clone());
    }
}

impl Rejected {
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error())
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.errors().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

/// As `Display`, so that an `unwrap` in a test is readable.
impl fmt::Debug for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Rejected {}

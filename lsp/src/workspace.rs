//! The editor's buffers and folders, laid over the compiler.

mod calls;

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use dip_check::{Compiled, Compiler, Diagnostic, Disk, Interrupt, ReadError, Rejected, normalize};
use dip_models::Catalog;
use dip_simulator::explore::{self, Finding, Severity};
use tower_lsp_server::ls_types::{
    TextDocumentContentChangeEvent, TextDocumentItem, Uri, VersionedTextDocumentIdentifier,
};

use crate::document::{Document, Source};
use crate::position::{Encoding, Lines};
use crate::rule_pages::RulePages;

pub struct Workspace {
    pub client: ClientFeatures,
    pub rule_pages: RulePages,
    compiler: Compiler,
    roots: Vec<PathBuf>,
    buffers: BTreeMap<PathBuf, Buffer>,
    /// The workflows whose diagnostics may have changed, most urgent first.
    stale: VecDeque<Uri>,
    /// Rises with each change to any file, which is also announced on `changes`.
    pub revision: u64,
    changes: mpsc::Sender<()>,
    /// The explorer's errors and warnings, for the open workflows that it has seen since the last change.
    proofs: BTreeMap<PathBuf, Vec<(Finding, Diagnostic)>>,
}

#[derive(Clone, Copy, Default)]
pub struct ClientFeatures {
    pub encoding: Encoding,
    pub snippets: bool,
    pub watches_files: bool,
    /// It has a graph preview, and the command that draws a route there.
    pub shows_routes: bool,
    /// It has not turned the explorer off.
    pub explores: bool,
}

struct Buffer {
    /// As the editor spells it.
    uri: Uri,
    version: i32,
    text: String,
    lines: Arc<Lines>,
    is_workflow: bool,
}

impl Workspace {
    pub fn new(cache: Option<PathBuf>, changes: mpsc::Sender<()>) -> Self {
        Self {
            client: ClientFeatures::default(),
            rule_pages: RulePages::new(cache),
            compiler: Compiler::new(Disk::default()),
            roots: Vec::new(),
            buffers: BTreeMap::new(),
            stale: VecDeque::new(),
            revision: 0,
            changes,
            proofs: BTreeMap::new(),
        }
    }

    pub fn change_roots(&mut self, added: &[Uri], removed: &[Uri]) {
        self.roots.retain(|root| !removed.iter().any(|uri| path_of(uri) == *root));
        self.roots.extend(added.iter().map(path_of));
    }

    pub fn open(&mut self, TextDocumentItem { uri, language_id, version, text }: TextDocumentItem) {
        let path = path_of(&uri);
        let is_workflow = language_id.eq_ignore_ascii_case("dippin") || has_dip_extension(&path);
        self.compiler.set_buffer(&path, text.clone());
        if is_workflow && !self.client.watches_files {
            self.compiler.refresh_all();
        }
        let lines = Arc::new(Lines::new(&text, self.client.encoding));
        self.buffers.insert(path.clone(), Buffer { uri, version, text, lines, is_workflow });
        self.changed(&path);
    }

    pub fn edit(
        &mut self,
        file: &VersionedTextDocumentIdentifier,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) {
        let path = path_of(&file.uri);
        let Some(Buffer { text, lines, version, .. }) = self.buffers.get_mut(&path) else { return };
        for change in changes {
            let span = change.range.map_or(0..text.len(), |range| lines.span(text, range).into());
            Arc::make_mut(lines).replace(text, span, &change.text);
        }
        *version = file.version;
        self.compiler.set_buffer(&path, text.clone());
        self.changed(&path);
    }

    pub fn close(&mut self, uri: &Uri) {
        let path = path_of(uri);
        if let Some(buffer) = self.buffers.remove(&path) {
            self.compiler.close_buffer(&path);
            self.changed(&path);
            self.stale.extend(buffer.is_workflow.then_some(buffer.uri));
        } else {
            self.reread(std::slice::from_ref(uri));
        }
    }

    /// Each may be a file or a whole directory.
    pub fn reread(&mut self, uris: &[Uri]) {
        let changed: rustc_hash::FxHashSet<_> = uris.iter().map(path_of).collect();
        if self.compiler.refresh_where(|path| path.ancestors().any(|it| changed.contains(it))) {
            self.changed(Path::new(""));
        }
    }

    pub fn reread_disk(&mut self) {
        if self.compiler.refresh_all() {
            self.changed(Path::new(""));
        }
    }

    /// Any open workflow may depend on `path`. Asking the compiler about one that does not is cheap.
    fn changed(&mut self, path: &Path) {
        self.revision += 1;
        self.proofs.clear();
        _ = self.changes.send(());
        for (open, buffer) in self.buffers.iter().filter(|(_, buffer)| buffer.is_workflow) {
            if open == path {
                self.stale.retain(|uri| *uri != buffer.uri);
                self.stale.push_front(buffer.uri.clone());
            } else if !self.stale.contains(&buffer.uri) {
                self.stale.push_back(buffer.uri.clone());
            }
        }
    }

    pub fn take_stale(&mut self) -> Option<Uri> {
        self.stale.pop_front()
    }

    /// `None` once the file is closed.
    pub fn version(&self, uri: &Uri) -> Option<i32> {
        Some(self.buffers.get(&path_of(uri))?.version)
    }

    pub fn lint(&self, path: &Path) -> Vec<Diagnostic> {
        self.with_proofs(path, self.compiler.lint(path))
    }

    fn with_proofs(&self, path: &Path, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
        found.extend(self.proofs(path).iter().map(|(_, diagnostic)| diagnostic.clone()));
        found
    }

    pub fn compile(&self, path: &Path) -> Option<Compiled> {
        self.compiler.compile(path).ok()
    }

    /// `None` if it was interrupted.
    pub fn compile_unless(
        &mut self,
        path: &Path,
        interrupt: Interrupt,
    ) -> Option<Result<Compiled, Rejected>> {
        self.compiler.unless(interrupt, |compiler| compiler.compile(path))
    }

    pub fn unproved(&self) -> Vec<PathBuf> {
        let open = self.buffers.iter().filter(|(_, it)| it.is_workflow && self.client.explores);
        open.map(|(path, _)| path.clone()).filter(|path| !self.proofs.contains_key(path)).collect()
    }

    /// Findings about an earlier `revision` are dropped, as their places may have moved.
    pub fn proved(&mut self, path: &Path, revision: u64, findings: Vec<Finding>) {
        let Some(buffer) = self.buffers.get(path).filter(|_| revision == self.revision) else {
            return;
        };
        let mut found = explore::diagnose(&self.compiler, path, findings);
        found.retain(|(finding, _)| finding.severity != Severity::Note);
        self.stale.push_back(buffer.uri.clone());
        self.proofs.insert(path.to_owned(), found);
    }

    pub fn proofs(&self, path: &Path) -> &[(Finding, Diagnostic)] {
        self.proofs.get(path).map_or(&[], Vec::as_slice)
    }

    /// An open workflow whose lint is interrupted stays stale.
    pub fn lint_unless(&mut self, path: &Path, interrupt: Interrupt) -> Option<Vec<Diagnostic>> {
        let found = self.compiler.unless(interrupt, |compiler| compiler.lint(path));
        if let Some(buffer) = self.buffers.get(path).filter(|_| found.is_none()) {
            self.stale.push_front(buffer.uri.clone());
        }
        Some(self.with_proofs(path, found?))
    }

    /// What an open workflow would be after its safe fixes.
    pub fn fixed(&mut self, path: &Path) -> Option<String> {
        let text = self.buffers.get(path)?.text.clone();
        let fixed = self.compiler.fix(path, false);
        self.compiler.set_buffer(path, text);
        Some(fixed.text)
    }

    pub fn document(&self, uri: &Uri) -> Option<Document<'_>> {
        let path = path_of(uri);
        let is_workflow =
            self.buffers.get(&path).map_or(has_dip_extension(&path), |it| it.is_workflow);
        is_workflow.then(|| self.workflow(&path))?
    }

    fn workflow(&self, path: &Path) -> Option<Document<'_>> {
        let checked = self.compiler.document(path).ok()?;
        Some(Document { source: self.located(checked.source)?, checked })
    }

    pub fn source(&self, path: &Path) -> Result<Source, ReadError> {
        self.located(self.compiler.source(path).map_err(Clone::clone)?).ok_or(ReadError::NotFound)
    }

    pub fn located(&self, file: &Arc<dip_check::Source>) -> Option<Source> {
        let open = self.buffers.get(&file.path);
        let uri = open.map(|it| it.uri.clone()).or_else(|| Uri::from_file_path(&file.path))?;
        let source = Source::new(uri, file.clone(), self.client.encoding);
        let is_current = self.compiler.source(&file.path).is_ok_and(|now| now == file);
        Some(match open.filter(|_| is_current) {
            Some(buffer) => source.with_lines(buffer.lines.clone()),
            None => source,
        })
    }

    /// The file that a `*_file` or `prompt_include` value names.
    pub fn included(&self, document: &Document, written: &str) -> Option<Source> {
        self.source(document.checked.included_path(written)?).ok()
    }

    pub fn catalog(&self, document: &Document) -> &Catalog {
        self.compiler.settings(&document.path).map_or(Catalog::builtin(), |it| it.catalog())
    }
}

/// A buffer that is not a file, such as a new one, counts as lying in the current directory.
pub fn path_of(uri: &Uri) -> PathBuf {
    match uri.to_file_path().filter(|_| uri.scheme().as_str() == "file") {
        Some(path) => normalize(&path),
        None => std::env::current_dir().unwrap_or_default().join(uri.as_str().replace('/', "%2F")),
    }
}

fn has_dip_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "dip")
}

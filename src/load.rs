//! Finds and reads workflows, in every form that the command line takes. Nothing here prints.

use std::path::{Path, PathBuf};
use std::{fs, io};

use dip_check::analysis::Subject;
use dip_check::{Compiled, Compiler, Disk, Document, Files, Source, read_limited};
use dip_convert::bundle::Bundle;
use dip_convert::dot::Translating;

use crate::starters::{BUILTIN, Starter};
use crate::{Error, Result};

/// What messages call the workflow that `-` names.
pub const STDIN: &str = "<stdin>";

pub const SUITE_SUFFIX: &str = ".test.json";

/// Compiles the workflow at `path` and its children.
pub fn compile(path: &Path) -> Result<Compiled> {
    let opened = open(path)?;
    opened.document()?;
    opened.compile()
}

/// A compiler that can see a workflow and the files that it names.
pub struct Opened {
    pub compiler: Compiler,
    /// The workflow's path, as the compiler knows it.
    pub entry: PathBuf,
    /// It came from stdin, a pipe or the binary, so it cannot be written back.
    pub is_stream: bool,
}

/// A `.dipx` bundle is verified first, and a DOT file is read as the `.dip` file it would become.
pub fn open(path: &Path) -> Result<Opened> {
    let path = &locate(path);
    if is_bundle(path) {
        return Ok(Opened::in_bundle(&bundle(path)?, path));
    }
    let mut compiler = Compiler::new(Translating(Disk::default()));
    if !is_stream(path) && builtin(path).is_none() {
        let entry = path.strip_prefix(".").ok().filter(|rest| rest.file_name().is_some());
        return Ok(Opened { compiler, entry: entry.unwrap_or(path).into(), is_stream: false });
    }
    let Source { path: entry, text, .. } = source(path)?;
    compiler.set_text(&entry, text);
    Ok(Opened { compiler, entry, is_stream: true })
}

/// A bare name that is no file stands for `NAME.dip`, if there is one.
pub fn locate(path: &Path) -> PathBuf {
    let longer = path.with_added_extension("dip");
    if is_bare(path) && !path.is_file() && longer.is_file() { longer } else { path.to_owned() }
}

/// The built-in workflow of this name, unless a file has the name.
pub fn builtin(path: &Path) -> Option<&'static Starter> {
    BUILTIN.find(path.to_str()?).ok().filter(|_| !locate(path).is_file())
}

fn is_bare(path: &Path) -> bool {
    path.file_name() == Some(path.as_os_str()) && path.extension().is_none() && !is_stream(path)
}

/// Where a workflow's tests are kept.
pub fn suite_of(workflow: &Path) -> PathBuf {
    workflow.with_extension(&SUITE_SUFFIX[1..])
}

/// The text of a file, a pipe, `-` or a built-in workflow, and how it was saved.
pub fn source(path: &Path) -> Result<Source> {
    let (name, bytes) = match path.to_str() {
        Some("-") => (Path::new(STDIN), read_limited(io::stdin())),
        _ if is_stream(path) => {
            (path, fs::File::open(path).map_err(Into::into).and_then(read_limited))
        }
        _ if let Some(builtin) = builtin(path) => (path, Ok(builtin.text.into())),
        _ => (path, Disk::default().read(path)),
    };
    let source = bytes.and_then(|bytes| Source::decode(name, &bytes));
    source.map_err(|error| Error::Unreadable { path: name.to_owned(), error })
}

/// `-` or a pipe, which can be read only once and cannot be written back.
pub fn is_stream(path: &Path) -> bool {
    path == Path::new("-") || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

pub fn is_bundle(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("dipx"))
}

pub fn bundle(path: &Path) -> Result<Bundle> {
    Bundle::open(path).map_err(|source| Error::Bundle { path: path.to_owned(), source })
}

impl Opened {
    pub fn in_bundle(bundle: &Bundle, path: &Path) -> Self {
        let sources = bundle.sources(&dip_check::normalize(path));
        Self { entry: sources.entry.clone(), compiler: Compiler::new(sources), is_stream: false }
    }

    /// The program, unless it has errors.
    pub fn compile(&self) -> Result<Compiled> {
        self.compiler
            .compile(&self.entry)
            .map_err(|rejected| Error::rejected(&self.entry, rejected.diagnostics))
    }

    pub fn document(&self) -> Result<Document<'_>> {
        let document = self.compiler.document(&self.entry);
        document.map_err(|error| Error::Unreadable { path: self.entry.clone(), error })
    }

    /// What the analyses work on, unless it has errors.
    pub fn subject(&self) -> Result<Subject<'_>> {
        self.document()?;
        Subject::new(&self.compiler, &self.entry)
            .map_err(|why| Error::rejected(&self.entry, why.diagnostics))
    }

    /// The document, unless it has syntax errors.
    pub fn readable(&self) -> Result<Document<'_>> {
        let document = self.document()?;
        if document.is_readable() {
            return Ok(document);
        }
        Err(Error::rejected(&self.entry, self.compiler.lint(&self.entry)))
    }
}

/// The arguments, with each directory replaced by its `.dip` files in sorted order, less those that
/// are hidden, ignored by git or excluded in `dip.toml`. No argument means the current directory.
pub fn workflows(arguments: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let here = [PathBuf::from(".")];
    let compiler = Compiler::new(Disk::default());
    let root = std::env::current_dir().unwrap_or_default();
    let mut found = Vec::new();
    for argument in if arguments.is_empty() { &here } else { arguments } {
        if !argument.is_dir() {
            found.push(locate(argument));
            continue;
        }
        let mut walk = ignore::WalkBuilder::new(argument);
        for entry in walk.require_git(false).sort_by_file_name(Ord::cmp).build() {
            let entry = entry?;
            let path = entry.path().strip_prefix(".").unwrap_or(entry.path());
            let is_excluded = || compiler.settings(path).is_ok_and(|it| it.excludes(&root, path));
            if path.extension().is_some_and(|it| it == "dip") && path.is_file() && !is_excluded() {
                found.push(path.to_owned());
            }
        }
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|path| seen.insert(dip_check::normalize(path)));
    Ok(found)
}

/// Checking nothing must not pass for a clean result.
pub fn some_workflows(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let found = workflows(paths)?;
    if found.is_empty() { Err(Error::NoWorkflows) } else { Ok(found) }
}

//! How every command finds and reads workflows.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use dip_check::analysis::Subject;
use dip_check::{Compiled, Compiler, Disk, Document, Files, Rejected, Source, read_limited};
use dip_convert::bundle::Bundle;
use dip_convert::dot::{self, Translating};

use crate::diagnostics;
use crate::output::{Usage, count};
use crate::starters::{BUILTIN, Starter};

/// What messages call the workflow that `-` names.
pub const STDIN: &str = "<stdin>";

pub const SUITE_SUFFIX: &str = ".test.json";

/// Compiles the workflow at `path`, or `-`, and prints its diagnostics on stderr.
pub fn program(path: &Path) -> anyhow::Result<Compiled> {
    let compiled = quietly(path)?;
    diagnostics::eprint(&compiled.warnings)?;
    Ok(compiled)
}

/// As [`program`], but prints nothing unless there are errors.
pub fn quietly(path: &Path) -> anyhow::Result<Compiled> {
    let opened = open(path)?;
    opened.document()?;
    opened.compile()
}

/// Prints why a workflow does not compile, and gives the error that ends the command.
pub fn refuse<T>(path: &Path, rejected: &Rejected) -> anyhow::Result<T> {
    diagnostics::eprint(&rejected.diagnostics)?;
    bail!("`{}` has {}", path.display(), count(rejected.errors().count(), "error"))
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
pub fn open(path: &Path) -> anyhow::Result<Opened> {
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
    compiler.set_buffer(&entry, text);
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
pub fn source(path: &Path) -> anyhow::Result<Source> {
    let (name, bytes) = match path.to_str() {
        Some("-") => (Path::new(STDIN), read_limited(io::stdin())),
        _ if is_stream(path) => {
            (path, fs::File::open(path).map_err(Into::into).and_then(read_limited))
        }
        _ if let Some(builtin) = builtin(path) => (path, Ok(builtin.text.into())),
        _ => (path, Disk::default().read(path)),
    };
    let source = bytes.and_then(|bytes| Source::decode(name, &bytes));
    source.map_err(|error| anyhow!("`{}` {error}", name.display()))
}

/// `-` or a pipe, which can be read only once and cannot be written back.
pub fn is_stream(path: &Path) -> bool {
    path == Path::new("-") || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// For the commands that rewrite a workflow, which cannot write the other forms back.
pub fn ensure_editable(path: &Path) -> Result<(), Usage> {
    let remedy = match () {
        () if is_bundle(path) => "unpack",
        () if dot::is_dot(path) => "migrate",
        () if builtin(path).is_some() && !path.is_dir() => "init",
        () => return Ok(()),
    };
    Err(Usage(format!("`{}` is not a .dip file; `dip {remedy}` makes one of it", path.display())))
}

pub fn is_bundle(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("dipx"))
}

pub fn bundle(path: &Path) -> anyhow::Result<Bundle> {
    Bundle::open(path).with_context(|| format!("cannot use `{}`", path.display()))
}

impl Opened {
    pub fn in_bundle(bundle: &Bundle, path: &Path) -> Self {
        let sources = bundle.sources(&dip_check::normalize(path));
        Self { entry: sources.entry.clone(), compiler: Compiler::new(sources), is_stream: false }
    }

    /// The program, unless it has errors, which are printed.
    pub fn compile(&self) -> anyhow::Result<Compiled> {
        self.compiler.compile(&self.entry).or_else(|rejected| refuse(&self.entry, &rejected))
    }

    pub fn document(&self) -> anyhow::Result<Document<'_>> {
        let document = self.compiler.document(&self.entry);
        document.map_err(|error| anyhow!("`{}` {error}", self.entry.display()))
    }

    /// What the analyses work on, unless it has errors, which are printed.
    pub fn subject(&self) -> anyhow::Result<Subject<'_>> {
        self.document()?;
        Subject::new(&self.compiler, &self.entry).or_else(|why| refuse(&self.entry, &why))
    }

    /// The document, unless it has syntax errors, which are printed.
    pub fn readable(&self) -> anyhow::Result<Document<'_>> {
        let document = self.document()?;
        if document.is_readable() {
            return Ok(document);
        }
        refuse(&self.entry, &Rejected { diagnostics: self.compiler.lint(&self.entry) })
    }
}

/// The arguments, with each directory replaced by its `.dip` files in sorted order, less those that
/// are hidden, ignored by git or excluded in `dip.toml`. No argument means the current directory.
pub fn workflows(arguments: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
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
pub fn some_workflows(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let found = workflows(paths)?;
    ensure!(!found.is_empty(), "found no .dip file");
    Ok(found)
}

//! How every command writes a user's files.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;

use crate::output::plain;

/// What an output flag writes, and so what it may replace.
#[derive(Clone, Copy)]
pub enum Kind<'k> {
    Junit,
    Page,
    Bundle,
    GitBundle,
    /// A file that people go on to edit.
    Exactly(&'k [u8]),
}

/// Writes the file that an output flag names.
pub fn output(path: &Path, kind: Kind, content: &[u8]) -> anyhow::Result<()> {
    ensure_free_for(path, kind)?;
    write(path, content)
}

/// A flag that takes the next argument by mistake must destroy nothing, so it replaces only an earlier output.
pub fn ensure_free_for(path: &Path, kind: Kind) -> anyhow::Result<()> {
    let cannot = || format!("cannot write `{}`", path.display());
    let real = path.canonicalize().or_else(|_| path.with_file_name(".").canonicalize());
    let is_gits = real.is_ok_and(|real| real.iter().any(|part| part == ".git"));
    anyhow::ensure!(!is_gits, "{}: it is among git's own files", cannot());
    if !path.is_file() {
        return Ok(());
    }
    let (noun, starts): (_, &[&[u8]]) = match kind {
        Kind::Junit => ("a JUnit report", &[b"<?xml", b"<testsuite"]),
        Kind::Page => ("a report", &[b"<!DOCTYPE html>"]),
        Kind::Bundle => ("a bundle", &[b"PK"]),
        Kind::GitBundle => ("a git bundle", &[b"# v2 git bundle", b"# v3 git bundle"]),
        Kind::Exactly(_) => ("what would be written", &[]),
    };
    let enough = if let Kind::Exactly(content) = kind { content.len() as u64 + 1 } else { 16 };
    let mut found = Vec::new();
    fs::File::open(path)
        .and_then(|it| it.take(enough).read_to_end(&mut found))
        .with_context(cannot)?;
    anyhow::ensure!(
        found.is_empty()
            || starts.iter().any(|start| found.starts_with(start))
            || matches!(kind, Kind::Exactly(content) if content == found),
        "{}: it exists, and is not {noun}; remove it first, or name another file",
        cannot()
    );
    Ok(())
}

/// Creates or replaces a file, all at once.
pub fn write(path: &Path, content: &[u8]) -> anyhow::Result<()> {
    let create = || {
        let mut builder = tempfile::Builder::new();
        builder.permissions(fs::Permissions::from_mode(0o666));
        let mut draft = builder.tempfile_in(path.with_file_name("."))?;
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    let written = match fs::metadata(path) {
        Ok(found) if found.is_file() => return overwrite(path, content),
        // A device or a pipe, such as /dev/stdout, must not be replaced.
        Ok(_) => fs::write(path, content),
        Err(_) => create(),
    };
    written.with_context(|| format!("cannot write `{}`", path.display()))
}

/// Replaces a file's content all at once, keeping its permissions and any link to it.
pub fn overwrite(path: &Path, content: &[u8]) -> anyhow::Result<()> {
    let replace = || {
        let real = path.canonicalize()?;
        let permissions = fs::metadata(&real)?.permissions();
        if permissions.readonly() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let mut draft = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        draft.write_all(content)?;
        draft.as_file().set_permissions(permissions)?;
        draft.as_file().sync_all()?;
        draft.persist(&real).map(drop).map_err(|failure| failure.error)
    };
    replace().with_context(|| format!("cannot write `{}`", path.display()))
}

/// Never replaces a file.
pub fn create(path: &Path, text: &str) -> anyhow::Result<()> {
    fs::File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot create `{}`", path.display()))?;
    Ok(writeln!(io::stderr(), "Wrote {}", plain(&path.to_string_lossy()))?)
}

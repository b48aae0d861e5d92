//! How every command writes a user's files.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;

use crate::output::plain;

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

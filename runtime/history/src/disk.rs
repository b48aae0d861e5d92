//! A run's own files: private, and never half written.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// Replaces a file all at once, with one that only its owner can read.
pub fn write_private(path: &Path, content: &[u8]) -> Result<(), Error> {
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.write_all(content)?;
        draft.as_file().sync_data()?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(Error::at("write", path))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    write_private(path, &serde_json::to_vec(value).map_err(Error::at("write", path))?)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_slice(&fs::read(path).map_err(Error::at("read", path))?)
        .map_err(Error::at("read", path))
}

pub fn sync_directory(path: &Path) -> Result<(), Error> {
    File::open(path).and_then(|directory| directory.sync_all()).map_err(Error::at("write", path))
}

/// Makes a directory of the run's own that git does not see. A link on the way could lead a secret elsewhere.
pub fn make_ignored(directory: &Path, relative: &str) -> Result<(), Error> {
    let path = directory.join(relative);
    if let Some(link) =
        path.ancestors().take_while(|it| *it != directory).find(|it| it.is_symlink())
    {
        return Err(Error::Link(link.to_owned()));
    }
    fs::create_dir_all(&path).map_err(Error::at("create", &path))?;
    let ignore = path.join(".gitignore");
    if ignore.symlink_metadata().is_ok() {
        Ok(())
    } else {
        fs::write(&ignore, "*\n").map_err(Error::at("write", &ignore))
    }
}

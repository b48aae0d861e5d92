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

//! `.dipx` bundles: a workflow and what it calls, in one ZIP file with a manifest of hashes.
//!
//! A [`Bundle`] exists only once every rule has been checked, whether it was read or packed.

mod manifest;
mod pack;
mod path;
mod references;
mod unpack;
mod zip;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dip_check::{Source, Sources};
use dip_syntax::quoted;
use sha2::{Digest, Sha256};

pub use self::manifest::{ListedFile, Manifest};
pub use self::pack::{PackOptions, pack};
use self::zip::Archive;
#[cfg(fuzzing)]
pub use self::zip::write as write_zip;

const MAX_FILES: usize = 10_000;
const MAX_FILE_BYTES: u64 = 50 << 20;
const MAX_TOTAL_BYTES: u64 = 100 << 20;
/// Room for the most content, its manifest, and two copies of every name.
const MAX_ARCHIVE_BYTES: u64 = 128 << 20;

#[derive(Debug)]
pub struct Bundle {
    manifest: Manifest,
    files: BTreeMap<String, Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Not a bundle at all, or not a workflow.
    #[error("{0}")]
    Invalid(String),
    /// Against a rule of the format.
    #[error("{0}")]
    Integrity(String),
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("interrupted; nothing was written")]
    Cancelled,
}

macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::bundle::Error::Integrity(format!($($message)+)));
        }
    };
}
use ensure;

impl Bundle {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let zip = zip::locate(read_capped(path, MAX_ARCHIVE_BYTES)?)?;
        let archive = Archive::new(&zip)?;
        let manifest = manifest_of(&archive)?;
        let mut listed: Vec<_> = manifest.files.iter().map(|file| &*file.path).collect();
        listed.sort_unstable();
        let mut total: u64 = 0;
        for (path, size) in archive.sizes().filter(|(path, _)| *path != manifest::NAME) {
            let is_listed = listed.binary_search(&path).is_ok();
            ensure!(is_listed, "it holds {}, which its manifest does not list", quoted(path));
            total = total.saturating_add(size);
            check_size(path, size, total)?;
        }

        let mut files = BTreeMap::new();
        for ListedFile { path, sha256: hash } in &manifest.files {
            let Some(content) = archive.read(path, MAX_FILE_BYTES)? else {
                return Err(Error::Integrity(format!("{} is listed, but missing", quoted(path))));
            };
            ensure!(sha256(&content) == *hash, "{} does not match its hash", quoted(path));
            files.insert(path.clone(), content);
        }
        Self::checked(manifest, files)
    }

    fn checked(manifest: Manifest, files: BTreeMap<String, Vec<u8>>) -> Result<Self, Error> {
        references::check(&files)?;
        Ok(Self { manifest, files })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Each path and its content, in order of path.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, content)| (path.as_str(), content.as_slice()))
    }

    /// Its texts, as if the bundle were a directory named `place`.
    pub fn sources(&self, place: &Path) -> Sources {
        let text = |(path, content)| {
            let source = Source::decode(place.join(path::shown(path)), content).ok()?;
            Some((source.path, source.text))
        };
        let entry = place.join(path::shown(&self.manifest.entry));
        Sources { entry, root: None, texts: self.files().filter_map(text).collect() }
    }

    pub fn to_zip(&self) -> io::Result<Vec<u8>> {
        zip::write(self.entries())
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &[u8])> {
        [(manifest::NAME, self.manifest.stored.as_slice())].into_iter().chain(self.files())
    }
}

/// Reads a bundle's manifest, and checks nothing against it.
pub fn unverified_manifest(path: &Path) -> Result<Manifest, Error> {
    manifest_of(&Archive::new(&zip::locate(read_capped(path, MAX_ARCHIVE_BYTES)?)?)?)
}

fn manifest_of(archive: &Archive) -> Result<Manifest, Error> {
    let missing =
        || Error::Invalid(format!("it has no `{}`, so it is not a bundle", manifest::NAME));
    Manifest::read(archive.read(manifest::NAME, manifest::MAX_BYTES)?.ok_or_else(missing)?)
}

fn check_size(path: &str, size: u64, total: u64) -> Result<(), Error> {
    ensure!(size <= MAX_FILE_BYTES, "{} is larger than 50 MiB", quoted(path));
    ensure!(total <= MAX_TOTAL_BYTES, "with {}, the files come to more than 100 MiB", quoted(path));
    Ok(())
}

fn read_capped(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    let size = read.map_err(failed("read", path))? as u64;
    ensure!(size <= limit, "{} is larger than {} MiB", path.display(), limit >> 20);
    Ok(bytes)
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Io { action, path: path.to_owned(), source }
}

fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

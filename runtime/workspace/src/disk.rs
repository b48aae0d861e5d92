//! Reads and places single files, never through a symbolic link.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{Mode, OFlags};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

/// Changes whenever the file does, unless that is within one tick of the file system's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub fn of(found: &Metadata) -> Self {
        Self(found.ino(), found.len(), found.ctime(), found.ctime_nsec())
    }

    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().as_ref().map(Self::of)
    }
}

/// By the time of the last change, which no program can set back.
pub fn changed_since(found: &Metadata, time: SystemTime) -> bool {
    let seconds = found.ctime().try_into().unwrap_or_default();
    let nanos = found.ctime_nsec().try_into().unwrap_or_default();
    SystemTime::UNIX_EPOCH + Duration::new(seconds, nanos) >= time
}

/// No file that changes from now on gets an earlier time, though the kernel stamps files by a clock that lags.
pub fn now() -> SystemTime {
    SystemTime::now() - Duration::from_millis(10)
}

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn is_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// The first directory on the way to `name` that is missing, or is something else.
pub fn broken_ancestor<'n>(root: &Path, name: &'n Path) -> Option<&'n Path> {
    let ancestors: Vec<_> = name.ancestors().skip(1).collect();
    ancestors.into_iter().rev().skip(1).find(|ancestor| !is_directory(&root.join(ancestor)))
}

/// Neither follows a link nor waits on a pipe that has just taken the file's place.
pub fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Of a file's content or a link's target. `None` for anything else.
pub fn digest_of(root: &Path, name: &Path) -> Option<String> {
    let path = root.join(name);
    let found = path.symlink_metadata().ok().filter(|_| broken_ancestor(root, name).is_none())?;
    let mut hasher = Sha256::new();
    if found.is_symlink() {
        hasher.update(b"\0link\0");
        hasher.update(path.read_link().ok()?.as_os_str().as_bytes());
    } else if !found.is_file() {
        return None;
    } else if open(&path).and_then(|mut file| io::copy(&mut file, &mut hasher)).is_err() {
        hasher.update(format!("\0unreadable\0{:?}", Stamp::of(&found)));
    }
    Some(format!("{:x}", hasher.finalize()))
}

/// Whatever is there, if anything.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
    .map_err(Error::at("delete", path))
}

/// Makes room for `name` under `root`: real directories lead to it, and nothing is there.
pub fn clear(root: &Path, name: &Path) -> Result<PathBuf> {
    let path = root.join(name);
    if let Some(ancestor) = broken_ancestor(root, name) {
        remove(&root.join(ancestor))?;
        make_directory(path.parent().unwrap_or(root))?;
    }
    remove(&path)?;
    Ok(path)
}

pub fn make_directory(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(Error::at("create", path))
}

pub fn make_private_directory(path: &Path) -> Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .map_err(Error::at("create", path))
}

/// Gives a free path what is at `from`, with its mode and time. A directory comes empty.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let copy = || match from.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::create_dir(to),
        Ok(found) if found.is_symlink() => symlink(from.read_link()?, to),
        Ok(found) if found.is_file() => {
            fs::copy(from, to)?;
            open(to)?.set_modified(found.modified()?)
        }
        _ => Ok(()),
    };
    copy().map_err(Error::at("copy", from))
}

/// Replaces a file all at once, with one that only its owner can read.
pub fn write_private(path: &Path, content: &[u8]) -> Result<()> {
    let directory = path.parent().unwrap_or(path);
    make_private_directory(directory)?;
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(directory)?;
        draft.write_all(content)?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(Error::at("write", path))
}

/// Unlike a snapshot, this must outlast a power cut: a resume goes by it.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let draft = path.with_extension("draft");
    write_private(&draft, &serde_json::to_vec(value).map_err(Error::at("write", path))?)?;
    let replace = || open(&draft)?.sync_data().and_then(|()| fs::rename(&draft, path));
    replace().map_err(Error::at("write", path))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(Error::at("read", path)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::at("read", path)(error)),
    }
}

/// Waits for the lock on a directory, or on a file that it makes if need be. Closing lets go of it.
pub fn lock(path: &Path) -> Result<File> {
    let file = if path.is_dir() { File::open(path) } else { File::create(path) };
    file.and_then(|file| file.lock().map(|()| file)).map_err(Error::at("lock", path))
}

/// Makes a directory of dip's own that git does not see. A link on the way could lead a secret elsewhere.
pub fn make_ignored(directory: &Path, relative: &str) -> Result<PathBuf> {
    let path = directory.join(relative);
    let mut on_the_way = path.ancestors().take_while(|it| *it != directory);
    if let Some(link) = on_the_way.find(|it| it.is_symlink()) {
        return Err(Error::Link(link.to_owned()));
    }
    make_directory(&path)?;
    let ignore = path.join(".gitignore");
    if !exists(&ignore) {
        write_private(&ignore, b"*\n")?;
    }
    Ok(path)
}

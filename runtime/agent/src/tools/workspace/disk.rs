//! Reads and changes the files at places that have been allowed.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};
use rustix::fs::{fchmod, mkdirat, openat, renameat, statat, unlinkat};
use rustix::io::Errno;

use super::{Place, Workspace};
use crate::tools::ToolError;

const LARGEST_FILE: u64 = 64 << 20;
const NOT_A_FILE: &str = "it is not a regular file";

/// Opening a FIFO must not wait for its other end.
const SAFELY: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

impl Workspace {
    /// `None` if there is no such file.
    pub fn read(&self, place: &Place) -> Result<Option<Vec<u8>>, ToolError> {
        let read = || {
            let (parent, name) = self.parent(place, false)?;
            let mut file = File::from(openat(parent, name, SAFELY, Mode::empty())?);
            let metadata = file.metadata()?;
            if !metadata.is_file() {
                return Err(io::Error::other(NOT_A_FILE));
            } else if metadata.len() > LARGEST_FILE {
                return Err(io::Error::other("it is larger than 64 MiB; use a command"));
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).map(|_| bytes)
        };
        if_found(read()).map_err(failed("read", place))
    }

    /// Whether a file or a link is there. A directory is an error.
    pub fn exists(&self, place: &Place) -> Result<bool, ToolError> {
        let exists = || match self.stat(place)? {
            Some(stat) if FileType::from_raw_mode(stat.st_mode).is_dir() => {
                Err(io::Error::other("it is a directory"))
            }
            stat => Ok(stat.is_some()),
        };
        exists().map_err(failed("change", place))
    }

    /// The file keeps its mode, its owner and its other names. Where that allows, it is replaced in one
    /// step, so that a crash leaves the old or the new.
    pub fn write(&self, place: &Place, bytes: &[u8]) -> Result<(), ToolError> {
        let write = || match self.stat(place)? {
            None => self.replace(place, bytes, None),
            Some(old) if !FileType::from_raw_mode(old.st_mode).is_file() => {
                Err(io::Error::other(NOT_A_FILE))
            }
            Some(old) if old.st_nlink > 1 && self.writable.is_some() => Err(io::Error::other(
                "it has hard links, which may lie outside your writable paths",
            )),
            Some(old) if old.st_nlink > 1 => self.overwrite(place, bytes),
            Some(old) => match self.replace(place, bytes, Some(old)) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.overwrite(place, bytes)
                }
                result => result,
            },
        };
        write().map_err(failed("write", place))
    }

    pub fn rename(&self, from: &Place, to: &Place) -> Result<(), ToolError> {
        let rename = || {
            let (from, to) = (self.parent(from, false)?, self.parent(to, true)?);
            io::Result::Ok(renameat(from.0, from.1, to.0, to.1)?)
        };
        rename().map_err(failed("move", from))
    }

    pub fn remove(&self, place: &Place) -> Result<(), ToolError> {
        let remove = || {
            let (parent, name) = self.parent(place, false)?;
            io::Result::Ok(unlinkat(parent, name, AtFlags::empty())?)
        };
        remove().map_err(failed("delete", place))
    }

    fn replace(&self, place: &Place, bytes: &[u8], old: Option<Stat>) -> io::Result<()> {
        let (parent, name) = self.parent(place, true)?;
        let draft = place.beside();
        let draft = draft.0.file_name().unwrap_or_default();
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | SAFELY;
        let mut file = File::from(openat(&parent, draft, flags, Mode::from_raw_mode(0o666))?);
        let mut finish = || {
            if let Some(old) = old {
                std::os::unix::fs::fchown(&file, Some(old.st_uid), Some(old.st_gid))?;
                fchmod(&file, Mode::from_raw_mode(old.st_mode))?;
            }
            file.write_all(bytes)?;
            io::Result::Ok(renameat(&parent, draft, &parent, name)?)
        };
        finish().inspect_err(|_| _ = unlinkat(&parent, draft, AtFlags::empty()))
    }

    fn overwrite(&self, place: &Place, bytes: &[u8]) -> io::Result<()> {
        let (parent, name) = self.parent(place, false)?;
        let mut file = File::from(openat(parent, name, OFlags::WRONLY | SAFELY, Mode::empty())?);
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)
    }

    fn stat(&self, place: &Place) -> io::Result<Option<Stat>> {
        let stat = |(parent, name)| Ok(statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?);
        if_found(self.parent(place, false).and_then(stat))
    }

    fn parent<'a>(&self, place: &'a Place, create: bool) -> io::Result<(OwnedFd, &'a OsStr)> {
        let outside = |base| Some((base, place.0.strip_prefix(base).ok()?));
        let (base, path) = self.readable.iter().find_map(outside).unwrap_or((&self.root, &place.0));
        let split = path.parent().zip(path.file_name());
        let (parent, name) = split.ok_or_else(|| io::Error::other(NOT_A_FILE))?;
        let flags = OFlags::DIRECTORY | SAFELY;
        let mut directory = rustix::fs::open(base, flags, Mode::empty())?;
        for segment in parent {
            if create {
                match mkdirat(&directory, segment, Mode::from_raw_mode(0o777)) {
                    Ok(()) | Err(Errno::EXIST) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            directory = openat(&directory, segment, flags, Mode::empty())?;
        }
        Ok((directory, name))
    }
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

fn failed(action: &'static str, place: &Place) -> impl FnOnce(io::Error) -> ToolError {
    move |error| ToolError::Io { action, path: place.to_string(), error }
}

//! The one door to files: nothing outside the working directory, and in a jail no write outside its
//! globs.
//!
//! A path is first judged, and becomes a [`Place`]. That is then opened a segment at a time,
//! following no symlink, so that one planted after the judgement leads nowhere.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};
use std::{ffi::OsStr, fmt};

use dip_policy::jail::WritablePaths;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, mkdirat, openat, renameat, statat, unlinkat};
use rustix::io::Errno;

use crate::Jail;

const LARGEST_FILE: u64 = 64 << 20;

pub struct Workspace {
    root: PathBuf,
    writable: Option<WritablePaths>,
}

/// A path that has been allowed, relative to the root.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(PathBuf);

impl Workspace {
    pub fn open(directory: &Path, jail: Option<&Jail>) -> Result<Self, String> {
        let real =
            |path: &Path| path.canonicalize().map_err(|e| format!("{}: {e}", path.display()));
        let root = real(directory)?;
        let Some(jail) = jail else { return Ok(Self { root, writable: None }) };
        if !root.starts_with(real(&jail.within)?) {
            let root = root.display();
            return Err(format!(
                "a jailed agent cannot work in {root}, outside the run's directory"
            ));
        }
        let writable = WritablePaths::new(&jail.globs).map_err(|error| error.to_string())?;
        Ok(Self { root, writable: Some(writable) })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn writable(&self) -> Option<&WritablePaths> {
        self.writable.as_ref()
    }

    /// Symlinks are followed, as long as they end inside the working directory.
    pub fn for_reading(&self, path: &str) -> Result<Place, String> {
        let whole = self.root.join(normalise(path)?);
        let real = whole.ancestors().find_map(|known| {
            let rest = whole.strip_prefix(known).ok()?;
            Some(known.canonicalize().ok()?.iter().chain(rest).collect::<PathBuf>())
        });
        let inside = real.as_deref().and_then(|real| real.strip_prefix(&self.root).ok());
        inside.map(|inside| Place(inside.into())).ok_or_else(|| outside(path))
    }

    pub fn for_writing(&self, path: &str) -> Result<Place, String> {
        let place = self.for_reading(path)?;
        let Some(writable) = &self.writable else { return Ok(place) };
        if place.0 != normalise(path)? {
            return Err(format!(
                "{path} leads through a symlink, which a jailed agent may not write."
            ));
        }
        if !writable.allows(&place.to_string()) {
            let globs: Vec<_> = writable.globs().iter().map(|glob| glob.as_str()).collect();
            return Err(format!("You may not write {path}, only: {}", globs.join(", ")));
        }
        Ok(place)
    }

    /// `None` if there is no such file.
    pub fn read(&self, place: &Place) -> Result<Option<Vec<u8>>, String> {
        let read = || {
            let (parent, name) = self.parent(place, false)?;
            // Opening a FIFO must not wait for a writer.
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK;
            let mut file = File::from(openat(parent, name, flags, Mode::empty())?);
            let metadata = file.metadata()?;
            if !metadata.is_file() {
                return Err(io::Error::other(NOT_A_FILE));
            } else if metadata.len() > LARGEST_FILE {
                return Err(io::Error::other("it is larger than 64 MiB; use a command"));
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).map(|_| bytes)
        };
        match read() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            result => result.map(Some).map_err(|error| format!("Cannot read {place}: {error}")),
        }
    }

    /// Replaces the file in one step. It keeps its mode, or takes that of the file it is `like`.
    pub fn write(&self, place: &Place, bytes: &[u8], like: Option<&Place>) -> Result<(), String> {
        let write = || {
            let (parent, name) = self.parent(place, true)?;
            let mode = self.mode(place)?;
            let mode = like.map_or(Ok(mode), |like| self.mode(like))?;
            let draft = format!(".dip-{:016x}", fastrand::u64(..));
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let mut file = File::from(openat(&parent, &draft, flags, Mode::from_raw_mode(0o666))?);
            let mut finish = || {
                mode.map(|mode| rustix::fs::fchmod(&file, mode)).transpose()?;
                file.write_all(bytes)?;
                io::Result::Ok(renameat(&parent, &draft, &parent, name)?)
            };
            finish().inspect_err(|_| _ = unlinkat(&parent, &draft, AtFlags::empty()))
        };
        write().map_err(|error| format!("Cannot write {place}: {error}"))
    }

    pub fn remove(&self, place: &Place) -> Result<(), String> {
        let remove = || {
            let (parent, name) = self.parent(place, false)?;
            io::Result::Ok(unlinkat(parent, name, AtFlags::empty())?)
        };
        match remove() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result.map_err(|error| format!("Cannot delete {place}: {error}")),
        }
    }

    /// Opens a directory under the root.
    pub fn directory(&self, path: &Path, create: bool) -> io::Result<OwnedFd> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let root = rustix::fs::open(&self.root, flags, Mode::empty())?;
        path.iter().try_fold(root, |parent, name| {
            if create {
                match mkdirat(&parent, name, Mode::from_raw_mode(0o777)) {
                    Ok(()) | Err(Errno::EXIST) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            Ok(openat(&parent, name, flags, Mode::empty())?)
        })
    }

    fn parent<'a>(&self, place: &'a Place, create: bool) -> io::Result<(OwnedFd, &'a OsStr)> {
        let split = place.0.parent().zip(place.0.file_name());
        let (parent, name) = split.ok_or_else(|| io::Error::other(NOT_A_FILE))?;
        Ok((self.directory(parent, create)?, name))
    }

    /// `None` if there is no such file.
    fn mode(&self, place: &Place) -> io::Result<Option<Mode>> {
        let (parent, name) = self.parent(place, false)?;
        match statat(parent, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) if FileType::from_raw_mode(stat.st_mode) == FileType::RegularFile => {
                Ok(Some(Mode::from_raw_mode(stat.st_mode)))
            }
            Ok(_) => Err(io::Error::other(NOT_A_FILE)),
            Err(Errno::NOENT) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

const NOT_A_FILE: &str = "it is not a regular file";

impl Place {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.as_os_str().is_empty() {
            ".".fmt(formatter)
        } else {
            self.0.display().fmt(formatter)
        }
    }
}

/// The path without `.` and `..`.
pub fn normalise(path: &str) -> Result<PathBuf, String> {
    let mut normal = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::CurDir => {}
            Component::ParentDir if normal.pop() => {}
            Component::ParentDir => return Err(outside(path)),
            Component::RootDir | Component::Prefix(_) => {
                return Err(format!(
                    "{path} is absolute; give it relative to the working directory."
                ));
            }
        }
    }
    Ok(normal)
}

fn outside(path: &str) -> String {
    format!("{path} is outside the working directory.")
}

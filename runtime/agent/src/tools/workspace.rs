//! The one door to files: nothing outside the working directory, and in a jail no write outside its
//! globs.
//!
//! A path is first judged here, and becomes a [`Place`]. [`disk`] then opens that a segment at a time,
//! following no symlink, so that one planted after the judgement leads nowhere.

mod disk;

use std::path::{Component, Path, PathBuf};
use std::{fmt, io};

use dip_exec::{Sandbox, Secrets};
use dip_policy::jail::WritablePaths;

use super::ToolError;
use crate::Config;

#[derive(Clone)]
pub struct Workspace {
    /// The working directory as the prompt names it, and with its symlinks followed.
    named: PathBuf,
    root: PathBuf,
    /// Directories outside the root that may be read.
    readable: Vec<PathBuf>,
    writable: Option<WritablePaths>,
    hidden: Vec<PathBuf>,
    pub secrets: Secrets,
}

/// A path that has been allowed: relative to the root or, outside it, absolute.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(PathBuf);

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("{}: {}", .0.display(), .1)]
    Directory(PathBuf, io::Error),
    #[error("a jailed agent cannot work in {}, outside the run's directory", .0.display())]
    OutsideRun(PathBuf),
    #[error(transparent)]
    Globs(#[from] dip_policy::jail::GlobError),
}

impl Workspace {
    pub fn open(config: &Config) -> Result<Self, Unusable> {
        let real = |path: &Path| {
            path.canonicalize().map_err(|error| Unusable::Directory(path.into(), error))
        };
        let root = real(&config.shell.directory)?;
        let writable = match &config.jail {
            Some(jail) if !root.starts_with(real(&jail.within)?) => {
                return Err(Unusable::OutsideRun(root));
            }
            Some(jail) => Some(WritablePaths::new(&jail.globs)?),
            None => None,
        };
        Ok(Self {
            named: config.shell.directory.clone(),
            root,
            readable: Vec::new(),
            writable,
            hidden: config.shell.sandbox.iter().flat_map(Sandbox::hidden).cloned().collect(),
            secrets: config.secrets.clone(),
        })
    }

    pub fn also_read<'a>(&mut self, directories: impl IntoIterator<Item = &'a Path>) {
        self.readable.extend(directories.into_iter().filter_map(|path| path.canonicalize().ok()));
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The top of the git repository that the root lies in.
    pub fn repository(&self) -> Option<&Path> {
        self.root.ancestors().find(|directory| directory.join(".git").exists())
    }

    pub fn absolute(&self, place: &Place) -> PathBuf {
        self.root.join(&place.0).components().collect()
    }

    /// The path without `.` and `..`, and without the root if it lies inside.
    pub fn shorten(&self, path: impl AsRef<Path>) -> PathBuf {
        let mut whole = PathBuf::new();
        for component in self.root.join(path).components() {
            match component {
                Component::ParentDir => _ = whole.pop(),
                component => whole.push(component),
            }
        }
        let inside = whole.strip_prefix(&self.root).or_else(|_| whole.strip_prefix(&self.named));
        inside.unwrap_or(&whole).into()
    }

    pub fn hides(&self, real: &Path) -> bool {
        self.hidden.iter().any(|hidden| real.starts_with(hidden))
    }

    /// Symlinks are followed, as long as they end where the agent may read.
    pub fn for_reading(&self, path: impl AsRef<Path>) -> Result<Place, ToolError> {
        let path = path.as_ref();
        self.judge(path, &follow(&self.root.join(self.shorten(path))))
    }

    pub fn for_writing(&self, path: impl AsRef<Path>) -> Result<Place, ToolError> {
        let path = path.as_ref();
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(ToolError::NamesDirectory(path.display().to_string()));
        }
        self.writable(path, self.for_reading(path)?)
    }

    /// For deleting or moving: if the path names a link, this is the link itself.
    pub fn entry(&self, path: impl AsRef<Path>) -> Result<Place, ToolError> {
        let path = path.as_ref();
        let mut real = self.root.join(self.shorten(path));
        if let Some((parent, name)) = real.parent().zip(real.file_name()) {
            real = follow(parent).join(name);
        }
        self.writable(path, self.judge(path, &real)?)
    }

    fn judge(&self, path: &Path, real: &Path) -> Result<Place, ToolError> {
        let place = match real.strip_prefix(&self.root) {
            Ok(inside) => inside,
            Err(_) if self.readable.iter().any(|directory| real.starts_with(directory)) => real,
            Err(_) => return Err(ToolError::Outside(path.display().to_string())),
        };
        if self.hides(real) {
            return Err(ToolError::Hidden(path.display().to_string()));
        }
        Ok(Place(place.into()))
    }

    fn writable(&self, given: &Path, place: Place) -> Result<Place, ToolError> {
        let path = given.display().to_string();
        match &self.writable {
            _ if place.0.is_absolute() => Err(ToolError::Outside(path)),
            Some(_) if place.0 != self.shorten(given) => Err(ToolError::JailedLink(path)),
            Some(writable) if !writable.allows(&place.to_string()) => {
                let globs: Vec<_> = writable.globs().iter().map(|glob| glob.as_str()).collect();
                Err(ToolError::NotWritable { path, globs: globs.join(", ") })
            }
            _ => Ok(place),
        }
    }
}

/// Follows the symlinks in as much of a path as exists.
fn follow(path: &Path) -> PathBuf {
    let real = path.ancestors().find_map(|known| {
        let rest = path.strip_prefix(known).ok()?;
        Some(known.canonicalize().ok()?.iter().chain(rest).collect())
    });
    real.unwrap_or_else(|| path.into())
}

impl Place {
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// An unused, hidden name in the same directory.
    pub fn beside(&self) -> Self {
        Self(self.0.with_file_name(format!(".dip-{:016x}", fastrand::u64(..))))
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

//! The one way in for files, wherever they are kept.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use dip_syntax::MAX_FILE_BYTES;
use serde::{Deserialize, Serialize};

pub trait Files: Send + Sync {
    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError>;

    /// The absolute directory that relative paths start from. A bundle has none.
    fn root(&self) -> Option<&Path>;

    /// The path with its symbolic links followed.
    fn real_path(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    /// Whether a shell would find this program. True where that cannot be known.
    fn has_program(&self, _name: &str) -> bool {
        true
    }

    /// For files that are translated as they are read: moves what was found while compiling
    /// `entry` to the text that its author wrote.
    fn explain(&self, _entry: &Path, _found: &mut Vec<crate::Diagnostic>) {}
}

/// Reads as the end of a sentence that starts with the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("does not exist")]
    NotFound,
    #[error("is not a regular file")]
    NotAFile,
    #[error("is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("is not {encoding} text: line {line} has a stray byte; save it as UTF-8")]
    NotText { encoding: &'static str, line: usize },
    #[error("cannot be read: {0}")]
    Other(String),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::NotFound,
            kind => Self::Other(kind.to_string()),
        }
    }
}

/// Everything that `reader` has, unless that is more than a workflow may hold.
pub fn read_limited(reader: impl Read) -> Result<Vec<u8>, ReadError> {
    let mut bytes = Vec::new();
    reader.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FILE_BYTES { Err(ReadError::TooLarge(MAX_FILE_BYTES)) } else { Ok(bytes) }
}

/// The machine's files, from the current directory.
#[derive(Clone, Debug)]
pub struct Disk {
    root: Option<PathBuf>,
}

impl Default for Disk {
    fn default() -> Self {
        Self { root: env::current_dir().ok() }
    }
}

impl Files for Disk {
    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        // Opening a pipe could wait for ever.
        match fs::metadata(path)? {
            found if !found.is_file() => Err(ReadError::NotAFile),
            found if found.len() > MAX_FILE_BYTES as u64 => {
                Err(ReadError::TooLarge(MAX_FILE_BYTES))
            }
            _ => Ok(fs::read(path)?),
        }
    }

    fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        let path = self.root().unwrap_or(Path::new(".")).join(path);
        path.canonicalize().unwrap_or(path)
    }

    fn has_program(&self, name: &str) -> bool {
        which::which(name).is_ok()
    }
}

/// Files held in memory: a test's, or those that a program was compiled from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sources {
    /// The workflow that names the others.
    pub entry: PathBuf,
    pub root: Option<PathBuf>,
    pub texts: BTreeMap<PathBuf, String>,
}

impl Sources {
    /// From (path, text) pairs. The first is the entry.
    pub fn of(texts: &[(&str, &str)]) -> Self {
        Self {
            entry: texts.first().map(|(path, _)| path.into()).unwrap_or_default(),
            root: None,
            texts: texts.iter().map(|&(path, text)| (path.into(), text.into())).collect(),
        }
    }
}

impl Files for Sources {
    fn read(&self, path: &Path) -> Result<Vec<u8>, ReadError> {
        self.texts.get(path).map(|text| text.clone().into_bytes()).ok_or(ReadError::NotFound)
    }

    fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }
}

/// The path without `.`, and with each `..` cancelling the name before it.
pub fn normalize(path: &Path) -> PathBuf {
    let mut kept = PathBuf::new();
    for component in path.components() {
        match (component, kept.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = kept.pop(),
            _ => kept.push(component),
        }
    }
    kept
}

pub(crate) fn directory_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

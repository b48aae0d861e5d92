//! What a snapshot says of one directory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::disk::Stamp;
use crate::name::Name;

#[derive(Clone, Debug, Default)]
pub struct Files {
    pub base: Base,
    /// Applied in order, each in place of whatever is there.
    pub entries: BTreeMap<Name, Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Base {
    /// The commit of each repository. The outermost has the empty name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub heads: BTreeMap<Name, Option<String>>,
    /// In format 1, the git tree of all the files.
    #[serde(skip)]
    pub tree: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsaved: Option<Unsaved>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    File {
        digest: String,
        mode: u32,
    },
    Link(Name),
    /// It has only what later entries put in it.
    Directory,
    Gone,
    LeftOut {
        why: Why,
        /// By the run.
        written: bool,
        /// While a file still has this, a rewind can copy it from where it is.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stamp: Option<Stamp>,
    },
}

/// What a line of the log says of one directory.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    /// Nothing that earlier lines said still holds.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub anew: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Base>,
    /// `None` withdraws an entry.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub entries: BTreeMap<Name, Option<Entry>>,
}

/// Why a path cannot be restored.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    #[error("it holds a secret")]
    Secret,
    #[error("it was larger than 10 MiB")]
    Large,
    #[error("it was too much to save")]
    Bulk,
    #[error("it is a cache")]
    Cache,
    #[error("it is a repository of its own")]
    Repository,
    #[error("it could not be read")]
    Unreadable,
    #[error("later versions of it have taken its room")]
    Dropped,
    #[error("git ignores it")]
    Ignored,
    /// As format 1 worded it.
    #[error("{0}")]
    Other(String),
}

/// Why there is no snapshot of a directory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Unsaved {
    #[error("the run was given `--no-snapshots`")]
    Off,
    #[error("it was not in a git work tree")]
    NotInGit,
    #[error("git ignores it")]
    Ignored,
    #[error("the run has no snapshot of it")]
    NotTaken,
    #[error("{0}")]
    Failed(String),
}

impl Files {
    pub fn head(&self) -> Option<&str> {
        self.base.heads.get(Path::new(""))?.as_deref()
    }

    pub fn known(&self) -> impl Iterator<Item = PathBuf> {
        let is_known =
            |entry: &Entry| !matches!(entry, Entry::Gone | Entry::LeftOut { written: false, .. });
        self.entries
            .iter()
            .filter(move |(_, entry)| is_known(entry))
            .map(|(name, _)| name.0.clone())
    }

    pub fn apply(&mut self, change: Change) {
        if change.anew {
            *self = Self::default();
        }
        if let Some(base) = change.base {
            self.base = base;
        }
        for (name, entry) in change.entries {
            match entry {
                Some(entry) => self.entries.insert(name, entry),
                None => self.entries.remove(&name),
            };
        }
    }
}

impl Base {
    pub fn unsaved(why: Unsaved) -> Self {
        Self { unsaved: Some(why), ..Self::default() }
    }
}

impl Change {
    pub fn whole(base: Base) -> Self {
        Self { anew: true, base: Some(base), entries: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        !self.anew && self.base.is_none() && self.entries.is_empty()
    }
}

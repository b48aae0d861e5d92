//! A run's `file` and `secret` inputs.
//!
//! Each run has its own copies in its store, and puts them where commands read them whenever it starts. While it
//! lives it holds a shared lock on each name, so another run in that directory can share an input but not change it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::disk;
use crate::error::{Error, Result};

/// Where commands read them, from the directory that they work in.
pub const INPUTS: &str = ".tracker/inputs";

/// The copies in a run's store.
pub struct Inputs(PathBuf);

/// The inputs of a live run, in its directory.
#[derive(Default)]
pub struct StagedInputs {
    _locks: Vec<File>,
}

impl Inputs {
    pub fn of(store: &Path) -> Self {
        Self(store.join("inputs"))
    }

    /// The file that has this input of a run that worked in `directory`.
    pub fn find(&self, name: &str, directory: &Path) -> Option<PathBuf> {
        // The first release kept only the one that commands read.
        let place = if self.0.exists() { self.0.clone() } else { directory.join(INPUTS) };
        Some(place.join(name)).filter(|path| path.is_file())
    }

    /// `None` stands for an input that is not given.
    pub fn save(&self, inputs: &BTreeMap<String, Option<Vec<u8>>>) -> Result<()> {
        inputs.iter().try_for_each(|(name, content)| put(&self.0, name, content.as_deref()))
    }

    /// Deletes an input everywhere, unless what commands read is another run's. The caller has let go of its own hold.
    pub fn delete(&self, name: &str, directory: &Path) -> Result<()> {
        let (staging, own) = (directory.join(INPUTS), self.find(name, directory));
        let content = |path: &Path| disk::read(path).ok();
        let is_ours = own.and_then(|own| content(&own)).is_some_and(|own| {
            disk::broken_ancestor(directory, &Path::new(INPUTS).join(name)).is_none()
                && Some(own) == content(&staging.join(name))
        });
        if is_ours {
            let _turn = take_turn(&staging)?;
            if lock_file(&staging, name)?.try_lock().is_ok() {
                put(&staging, name, None)?;
            }
        }
        put(&self.0, name, None)
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }
}

impl StagedInputs {
    /// Changes nothing if a live run has another value for any of them.
    pub fn new(directory: &Path, inputs: &BTreeMap<String, Option<Vec<u8>>>) -> Result<Self> {
        if inputs.is_empty() {
            return Ok(Self::default());
        }
        let mut folded = BTreeSet::new();
        if let Some(twin) = inputs.keys().find(|name| !folded.insert(name.to_lowercase()))
            && cfg!(target_os = "macos")
        {
            return Err(Error::InputTwin(twin.clone()));
        }
        let staging = disk::make_ignored(directory, INPUTS)?;
        let _turn = take_turn(&staging)?;
        let (mut locks, mut differing) = (Vec::new(), Vec::new());
        for (name, content) in inputs {
            let lock = lock_file(&staging, name)?;
            if disk::read(&staging.join(name)).ok() != *content {
                lock.try_lock().map_err(|_| Error::InputInUse(name.clone()))?;
                differing.push((name, content));
            }
            lock.lock_shared().map_err(Error::at("lock", &staging))?;
            locks.push(lock);
        }
        differing.into_iter().try_for_each(|(name, it)| put(&staging, name, it.as_deref()))?;
        Ok(Self { _locks: locks })
    }
}

fn put(directory: &Path, name: &str, content: Option<&[u8]>) -> Result<()> {
    let path = directory.join(checked(name)?);
    content.map_or_else(|| disk::remove(&path), |content| disk::write_private(&path, content))
}

fn checked(name: &str) -> Result<&str> {
    match name.is_empty() || name.starts_with('.') || name.contains('/') {
        true => Err(Error::InputName(name.to_owned())),
        false => Ok(name),
    }
}

fn lock_file(staging: &Path, name: &str) -> Result<File> {
    let path = staging.join(format!(".{}.lock", checked(name)?));
    let flags = OFlags::RDONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(&path, flags, Mode::RUSR).map_err(Error::at("lock", &path))?.into())
}

fn take_turn(staging: &Path) -> Result<File> {
    let lock = || File::open(staging).and_then(|directory| directory.lock().map(|()| directory));
    lock().map_err(Error::at("lock", staging))
}

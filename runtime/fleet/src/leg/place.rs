//! The folder that a run has on a worker, for as long as its leg lasts.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Empty at first, locked, and deleted when it is dropped.
pub struct Place {
    pub path: PathBuf,
    _lock: File,
}

impl Place {
    /// It is named after the run, so a path that an agent has seen on one worker is right on the next. An earlier
    /// leg that is frozen on this machine keeps its own.
    pub fn take(directory: &Path, run: &str) -> Result<Self> {
        let take = |path: PathBuf| {
            drop(Self::lock(path.clone()));
            DirBuilder::new().recursive(true).mode(0o700).create(directory).ok()?;
            fs::create_dir(&path).ok().and_then(|()| Self::lock(path))
        };
        let others = (2..100).map(|number| format!("{run}-{number}"));
        let mut paths = std::iter::once(run.to_owned()).chain(others).map(|it| directory.join(it));
        paths.find_map(take).with_context(|| format!("cannot work in `{}`", directory.display()))
    }

    fn lock(path: PathBuf) -> Option<Self> {
        let lock = File::open(&path).ok().filter(|folder| folder.try_lock().is_ok())?;
        Some(Self { path, _lock: lock })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// Deletes the places that nobody holds.
pub fn sweep(directory: &Path) {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_a_place = |path: &PathBuf| {
        let run = path.file_name().and_then(|name| name.to_str()?.split('-').next());
        run.is_some_and(|run| path.join("runs").join(run).is_dir())
    };
    paths.filter(is_a_place).for_each(|path| drop(Place::lock(path)));
}

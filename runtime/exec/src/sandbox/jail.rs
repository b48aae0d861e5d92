//! Turns the globs of `writable_paths` into files and directories, which are all that a kernel knows.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dip_policy::jail::{JailGlob, Reach, WritablePaths};

use super::{SandboxError, real};

#[derive(Clone, Debug)]
pub struct Jail {
    pub root: PathBuf,
    pub paths: WritablePaths,
}

/// An empty file that stands where a command may create a named one. It is removed unless the command wrote to it.
pub struct Placeholder(PathBuf);

impl Jail {
    /// Creates the globs' directories.
    pub fn new(root: PathBuf, paths: WritablePaths) -> Result<Self, SandboxError> {
        for name in paths.globs().iter().map(JailGlob::directory) {
            let directory = root.join(name);
            let made = match real(&directory) == directory {
                true => fs::create_dir_all(&directory),
                false => Err(io::Error::other("it leads through a symlink")),
            };
            made.map_err(|error| SandboxError::NotADirectory(name.into(), error))?;
        }
        Ok(Self { root, paths })
    }

    /// Adds what the next command may write.
    pub fn open(&self, writable: &mut Vec<PathBuf>, placeholders: &mut Vec<Placeholder>) {
        for glob in self.paths.globs() {
            let directory = self.root.join(glob.directory());
            match glob.reach() {
                _ if real(&directory) != directory => {}
                Reach::Directory if directory == self.root => {
                    writable.extend(super::places::git_data(&directory));
                    writable.push(directory);
                }
                Reach::Directory => writable.push(directory),
                Reach::File => {
                    let file = self.root.join(glob.as_str());
                    placeholders.extend(Placeholder::at(&file));
                    if file.symlink_metadata().is_ok_and(|it| it.is_file()) {
                        writable.push(file);
                    }
                }
                Reach::Matches { depth } => {
                    let mut matches = Vec::new();
                    let has_only_matches = self.search(&directory, glob, depth, &mut matches);
                    // New matches can then be made, and there is nothing else to lose.
                    if has_only_matches && directory != self.root {
                        writable.push(directory);
                    } else {
                        writable.extend(matches);
                    }
                }
            }
        }
    }

    /// Gathers the files that match, outside git's data. Says whether the directory holds nothing else.
    fn search(
        &self,
        directory: &Path,
        glob: &JailGlob,
        depth: usize,
        found: &mut Vec<PathBuf>,
    ) -> bool {
        let is_searched = depth > 0 && !directory.strip_prefix(&self.root).is_ok_and(is_git_data);
        let Some(Ok(entries)) = is_searched.then(|| fs::read_dir(directory)) else { return false };
        let mut has_only_matches = true;
        for entry in entries.flatten() {
            let path = entry.path();
            let relative = path.strip_prefix(&self.root).unwrap_or(&path);
            let matches = !is_git_data(relative) && glob.matches(&relative.to_string_lossy());
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => {
                    has_only_matches &= self.search(&path, glob, depth - 1, found)
                }
                Ok(kind) if kind.is_file() && matches => found.push(path),
                _ => has_only_matches = false,
            }
        }
        has_only_matches
    }
}

fn is_git_data(relative: &Path) -> bool {
    relative.iter().any(|segment| segment == ".git")
}

impl Placeholder {
    /// Its date is one that no write would leave. That also marks one which a killed run left behind.
    fn at(path: &Path) -> Option<Self> {
        if let Ok(file) = File::create_new(path) {
            let _ = file.set_modified(SystemTime::UNIX_EPOCH + Self::DATE);
        }
        Self::is_untouched(path).then(|| Self(path.to_owned()))
    }

    const DATE: std::time::Duration = std::time::Duration::from_secs(86_400);

    fn is_untouched(path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|it| {
            it.len() == 0 && it.modified().ok() == Some(SystemTime::UNIX_EPOCH + Self::DATE)
        })
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        if Self::is_untouched(&self.0) {
            let _ = fs::remove_file(&self.0);
        }
    }
}

//! Writes under a run's directory without following a link, since a jailed agent may have made one there.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use dip_history::Manifest;
use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, open, openat, renameat, unlinkat};

use crate::Error;

#[derive(Clone)]
pub struct Place {
    /// A directory that the user named.
    base: PathBuf,
    run: PathBuf,
}

impl Place {
    pub fn of(manifest: &Manifest) -> Self {
        let base = manifest.options.artifact_dir.as_ref().unwrap_or(&manifest.directory).clone();
        let run = manifest.artifacts().strip_prefix(&base).map(Path::to_owned).unwrap_or_default();
        Self { base, run }
    }

    pub fn write(&self, relative: &str, content: &[u8]) -> Result<(), Error> {
        self.copy(relative, content)
    }

    /// Replaces the file all at once. It is not synced, as the journal can give it again.
    pub fn copy(&self, relative: &str, mut content: impl Read) -> Result<(), Error> {
        let path = self.run.join(relative);
        let mut write = || -> io::Result<()> {
            let directory = self.directory(path.parent().unwrap_or(&path))?;
            let name = path.file_name().unwrap_or_default();
            let draft = format!(".{}.draft", name.display());
            let _ = unlinkat(&directory, &draft, AtFlags::empty());
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let mut file = File::from(openat(&directory, &draft, flags, Mode::RUSR | Mode::WUSR)?);
            io::copy(&mut content, &mut file)?;
            Ok(renameat(&directory, &draft, &directory, name)?)
        };
        write().map_err(Error::at("write", &self.base.join(&path)))
    }

    /// Makes whatever is missing, as a command may have cleaned the working directory.
    fn directory(&self, path: &Path) -> rustix::io::Result<OwnedFd> {
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        path.iter().try_fold(open(&self.base, flags, Mode::empty())?, |parent, name| {
            let enter = || openat(&parent, name, flags | OFlags::NOFOLLOW, Mode::empty());
            enter().or_else(|_| {
                let _ = mkdirat(&parent, name, Mode::from_raw_mode(0o777));
                enter()
            })
        })
    }
}

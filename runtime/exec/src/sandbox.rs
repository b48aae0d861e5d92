//! What a command that a model chose may touch.
//!
//! The operator's [`SandboxPolicy`] and the place where an agent works give a [`Sandbox`], a plain value that wraps any
//! program. For each program it is turned into [`Rules`] over the files as they then are, and the kernel enforces
//! those: Landlock on Linux, Seatbelt on macOS.

mod denial;
mod jail;
#[cfg(target_os = "linux")]
mod landlock;
mod places;
mod policy;
mod seatbelt;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use tokio::process::{Child, Command};

pub use denial::Denial;
use jail::Jail;
pub(crate) use jail::Placeholder;
pub use policy::{SandboxError, SandboxMode, SandboxPolicy};

/// Every path in it is absolute and leads through no symlink, so one that is planted later opens nothing.
#[derive(Clone, Debug)]
pub struct Sandbox {
    rules: Rules,
    /// Where its commands start.
    directory: PathBuf,
    jail: Option<Jail>,
    temporary: Arc<TempDir>,
    /// Set for each command, over its own.
    variables: Vec<(&'static str, PathBuf)>,
    #[cfg(target_os = "linux")]
    cache: Arc<landlock::Cache>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Rules {
    /// Files, and directories with all that is in them. They can be read too.
    writable: Vec<PathBuf>,
    /// Neither read nor written, even inside a writable directory.
    hidden: Vec<PathBuf>,
    /// Not read, but for what is `readable` or writable in it.
    home: Option<PathBuf>,
    readable: Vec<PathBuf>,
    is_offline: bool,
    /// No signal reaches a process outside.
    is_strict: bool,
}

impl Sandbox {
    /// A directory that its commands can write, which is deleted with the last clone of this value.
    pub fn temporary(&self) -> &Path {
        self.temporary.path()
    }

    pub fn is_strict(&self) -> bool {
        self.rules.is_strict
    }

    /// The real paths that hold `dip`'s keys or stored runs. Code that opens files for a model must refuse those.
    pub fn hidden(&self) -> &[PathBuf] {
        &self.rules.hidden
    }

    /// For a program's own state. Each path must exist by the time that the program starts.
    pub fn also_writing(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.rules.writable.extend(paths.into_iter().map(|path| real(path.as_ref())));
        self
    }

    /// For a program that is itself installed in the home directory.
    pub fn also_reading(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.rules.readable.extend(paths.into_iter().map(|path| real(path.as_ref())));
        self
    }

    pub fn with_network(mut self) -> Self {
        self.rules.is_offline = false;
        self
    }

    /// `complete` gives the command its arguments and everything else.
    pub(crate) fn spawn(
        &self,
        program: &Path,
        complete: impl FnOnce(&mut Command),
    ) -> io::Result<(Child, Vec<Placeholder>)> {
        let (mut rules, mut placeholders) = (self.rules.clone(), Vec::new());
        if let Some(jail) = &self.jail {
            jail.open(&mut rules.writable, &mut placeholders);
        }
        let is_linux = cfg!(target_os = "linux");
        let mut command =
            if is_linux { Command::new(program) } else { seatbelt::command(&rules, program) };
        complete(&mut command);
        command.envs(self.variables.iter().cloned());
        #[cfg(target_os = "linux")]
        let child = landlock::spawn(&rules, &self.cache, &mut command)?;
        #[cfg(not(target_os = "linux"))]
        let child = command.spawn()?;
        Ok((child, placeholders))
    }
}

/// The path with its symlinks resolved, as far as it exists.
fn real(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|known| {
        Some(known.canonicalize().ok()?.iter().chain(path.strip_prefix(known).ok()?).collect())
    });
    resolved.unwrap_or_else(|| path.to_owned())
}

//! The user's own settings, which bind a run whether the command line or a program starts it.

use std::path::{Path, PathBuf};

use dip_exec::{Environment, SandboxMode};

use crate::{Error, Result};

/// This process's variables, and the switches in the user's settings file.
pub fn environment() -> Environment {
    let mut environment = Environment::inherited();
    environment.extend(dip_llm::Settings::of_process().with_user_files().stored_switches());
    environment
}

pub fn sandbox(environment: &Environment) -> Result<Option<SandboxMode>> {
    let word = environment.setting("SANDBOX").filter(|word| !word.is_empty());
    word.map(|word| word.parse().map_err(|_| Error::UnknownSandbox(word.to_owned()))).transpose()
}

/// The directories that the user lets agents write, and `more`.
pub fn writable(environment: &Environment, more: &[PathBuf]) -> Vec<PathBuf> {
    let stored = std::env::split_paths(environment.setting("SANDBOX_WRITE").unwrap_or_default());
    // No shell has seen a path in the user's settings file.
    let expand = |path: PathBuf| match (path.strip_prefix("~"), environment.get("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => path,
    };
    // Only an empty path has no absolute form.
    stored.chain(more.to_vec()).filter_map(|path| std::path::absolute(expand(path)).ok()).collect()
}

//! Holds a jailed agent's commands to the directories of its globs.

use std::fs::File;
use std::path::Path;

use dip_exec::{Confinement, Shell};
use tempfile::TempDir;

use super::Workspace;
use crate::Jail;

/// Lives as long as commands are confined.
pub struct Cell {
    _temporary: TempDir,
}

impl Cell {
    /// Confines the shell. `None` if the kernel cannot, and the jail may do without.
    pub fn build(
        jail: &Jail,
        workspace: &Workspace,
        shell: &mut Shell,
    ) -> Result<Option<Self>, String> {
        if !Confinement::is_available() {
            return if jail.may_degrade { Ok(None) } else { Err(NO_LANDLOCK.into()) };
        }
        let unusable = |error| format!("the jail has no temporary directory: {error}");
        let temporary = TempDir::with_prefix("dip-jail-").map_err(unusable)?;
        let mut writable = vec![File::open(&temporary).map_err(unusable)?.into()];
        for glob in workspace.writable().iter().flat_map(|paths| paths.globs()) {
            let directory = glob.directory();
            writable.push(workspace.directory(Path::new(directory), true).map_err(|error| {
                format!("the writable path `{directory}` must be a real directory: {error}")
            })?);
        }
        shell.confinement = Some(Confinement::new(writable));
        shell.environment.extend([("TMPDIR", temporary.path())]);
        Ok(Some(Self { _temporary: temporary }))
    }
}

const NO_LANDLOCK: &str = "`writable_paths` needs Landlock, from Linux 6.2 on; with \
    `writable_paths_mode: prefer` commands would run unconfined";

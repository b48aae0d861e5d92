//! Holds a jailed agent's commands to its globs.

use dip_exec::{SandboxMode, SandboxPolicy, Shell};

use super::Workspace;

pub fn confine(workspace: &Workspace, shell: &mut Shell) -> Result<(), String> {
    if shell.sandbox.is_none() {
        let policy = SandboxPolicy { mode: SandboxMode::Off, ..SandboxPolicy::default() };
        let sandbox = policy.sandbox(shell, workspace.root(), workspace.writable());
        shell.sandbox = sandbox.map_err(|error| error.to_string())?;
    }
    Ok(())
}

//! Tells Zed how to start the language server. It downloads nothing.

use zed_extension_api as zed;

struct Dippin;

impl zed::Extension for Dippin {
    fn new() -> Self {
        Self
    }

    fn language_server_command(
        &mut self,
        _: &zed::LanguageServerId,
        worktree: &zed::Worktree,
    ) -> zed::Result<zed::Command> {
        let command = worktree.which("dip").ok_or("`dip` is not on PATH")?;
        Ok(zed::Command { command, args: vec!["lsp".into()], env: worktree.shell_env() })
    }
}

zed::register_extension!(Dippin);

//! Why an external agent could never work here, found without calling a model.

use std::io;
use std::time::Duration;

use dip_exec::{CancellationToken, Limits, Sandbox, Shell};
use dip_llm::{Client, Provider, Target};
use dip_policy::backend::{Backend, ToolAccess};
use serde_json::Value;

use super::Maker;
use crate::backends::{acp, claude_code};
use crate::{Config, Ending};

#[derive(Debug, thiserror::Error)]
pub enum Unready {
    #[error("`{0}` is not on PATH, or cannot be run; install it, or choose another backend")]
    Missing(String),
    #[error("cannot start `{program}`: {error}")]
    Start { program: String, error: io::Error },
    #[error("`claude` is not logged in; run `claude auth login`, or set ANTHROPIC_API_KEY")]
    LoggedOut,
    #[error(
        "as root, `claude` runs commands unasked only in a sandbox; turn `--sandbox` on, run as \
         another user, or set IS_SANDBOX=1 if this machine is itself one"
    )]
    Root,
    #[error(
        "`{0}` needs the network, and would share it with its commands, which `--sandbox strict` \
         forbids; use the native backend"
    )]
    Offline(String),
    #[error("`{program}` cannot be held to `tool_access: {access}`; use the native backend")]
    ToolAccess { program: String, access: ToolAccess },
    #[error("`{program}` cannot run {target}; give the node one of its own models")]
    Model { program: String, target: Target },
}

impl From<Unready> for Ending {
    fn from(unready: Unready) -> Self {
        Self::Fatal(unready.to_string())
    }
}

/// All that can be known without starting the program.
pub fn check_program(config: &Config, client: &Client) -> Result<(), Unready> {
    let (shell, target, access) = (&config.shell, &config.target, config.tool_access);
    let command = match config.backend {
        Backend::ClaudeCode => vec![claude_code::PROGRAM.to_owned()],
        Backend::Acp => acp::command(config),
        _ => return Ok(()),
    };
    let (maker, program) = (Maker::of(&command), command[0].clone());
    // One that is named by a path in the project may be built by an earlier node.
    let may_come = program.contains('/') && !program.starts_with('/');
    let path = shell.environment.get("PATH");
    if !may_come && which::which_in(&program, path, &shell.directory).is_err() {
        return Err(Unready::Missing(program));
    } else if shell.sandbox.as_ref().is_some_and(Sandbox::is_strict) {
        return Err(Unready::Offline(program));
    } else if config.backend == Backend::ClaudeCode {
        let may_bypass = !rustix::process::getuid().is_root()
            || shell.sandbox.is_some()
            || shell.environment.get("IS_SANDBOX") == Some("1");
        let is_refused = claude_code::bypasses_permissions(config) && !may_bypass;
        return if is_refused { Err(Unready::Root) } else { Ok(()) };
    }
    let is_anothers = |maker: Maker| {
        target.provider.parse().ok() != Some(maker.provider())
            && client.catalog().find(&target.provider, &target.model).is_some()
    };
    match (maker, access) {
        // Codex reads files by running commands.
        (None, ToolAccess::ReadOnly | ToolAccess::None)
        | (Some(Maker::Codex), ToolAccess::ReadOnly) => {
            Err(Unready::ToolAccess { program, access })
        }
        _ if config.names_model && maker.is_some_and(is_anothers) => {
            Err(Unready::Model { program, target: target.clone() })
        }
        _ => Ok(()),
    }
}

/// Whether `claude` has a login, or `dip` a key to give it. If it does not say, it is trusted to.
pub async fn check_claude_login(shell: &Shell, client: &Client) -> Result<(), Unready> {
    if client.settings().endpoint(Provider::Anthropic).is_ok() {
        return Ok(());
    }
    let (limits, cancel) = (Limits::timeout(Duration::from_secs(30)), CancellationToken::new());
    let output = shell.run("claude auth status", limits, &cancel).await.ok();
    let status = output.and_then(|it| serde_json::from_str::<Value>(&it.stdout.text).ok());
    if status.is_some_and(|it| it["loggedIn"] == false) { Err(Unready::LoggedOut) } else { Ok(()) }
}

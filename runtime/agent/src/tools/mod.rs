//! The tools of a native session.

mod catalog;
mod document;
mod files;
mod jail;
mod patch;
mod search;
mod workspace;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use dip_exec::{CancellationToken, Exit, Limits, Secrets, Shell};
use dip_llm::{ToolCall, ToolDefinition};

pub use self::catalog::{Action, Bash, FileAction, Task, Tool};
pub use self::document::Document;
#[cfg(fuzzing)]
pub use self::patch::apply as apply_patch;
pub use self::workspace::{Place, Workspace};
use crate::{Config, text};

const LONGEST_COMMAND: Duration = Duration::from_secs(600);

/// What a tool gives the model. The error is for the model too.
pub type Answer = Result<Done, String>;

#[derive(Clone)]
pub struct Done {
    content: String,
    exit_code: Option<i32>,
}

impl From<String> for Done {
    fn from(content: String) -> Self {
        Self { content, exit_code: None }
    }
}

pub struct Toolbox<'a> {
    config: &'a Config,
    workspace: Arc<Workspace>,
    shell: Shell,
    cache: HashMap<FileAction, String>,
}

impl<'a> Toolbox<'a> {
    pub fn open(config: &'a Config) -> Result<Self, String> {
        let workspace = Workspace::open(&config.shell.directory, config.jail.as_ref())?;
        let mut shell = config.shell.clone();
        shell.environment = shell.environment.without_secrets();
        jail::confine(&workspace, &mut shell)?;
        Ok(Self { config, workspace: Arc::new(workspace), shell, cache: HashMap::new() })
    }

    pub fn is_degraded(&self) -> bool {
        self.config.jail.is_some() && self.shell.sandbox.is_none()
    }

    pub fn definitions(&self) -> Vec<ToolDefinition> {
        Tool::offered(self.config).map(Tool::definition).collect()
    }

    /// What a call asks for, if it names a tool on offer and fits its parameters.
    pub fn read(&self, call: &ToolCall) -> Result<Action, String> {
        let names: Vec<_> = Tool::offered(self.config).map(Tool::name).collect();
        match Tool::offered(self.config).find(|tool| tool.name() == call.name) {
            Some(tool) => {
                let action = call.input().and_then(|input| tool.action(input));
                action.map_err(|error| format!("Bad arguments for `{}`: {error}", call.name))
            }
            None if names.is_empty() => Err("You have no tools. Answer in text.".into()),
            None => {
                Err(format!("There is no tool `{}`. You have: {}.", call.name, names.join(", ")))
            }
        }
    }

    /// Empties the cache, since files may change.
    pub fn forget(&mut self) {
        self.cache.clear();
    }

    pub async fn file(&mut self, action: FileAction) -> Answer {
        if let Some(content) = self.cache.get(&action) {
            return Ok(content.clone().into());
        }
        let key = action.only_reads().then(|| action.clone());
        if key.is_none() {
            self.forget();
        }
        let (workspace, secrets) = (Arc::clone(&self.workspace), self.config.secrets.clone());
        let work = tokio::task::spawn_blocking(move || perform(action, &workspace, &secrets));
        let content = work.await.map_err(|error| error.to_string())??;
        if let Some(key) = key.filter(|_| self.config.settings.cache_tools) {
            self.cache.insert(key, content.clone());
        }
        Ok(content.into())
    }

    /// `None` if cancelled.
    pub async fn bash(&mut self, bash: Bash, cancel: &CancellationToken) -> Option<Answer> {
        let asked = bash.timeout.filter(|&seconds| seconds > 0.0);
        let asked = asked.map(|seconds| seconds.min(LONGEST_COMMAND.as_secs_f64()));
        let timeout = asked.map_or(self.config.settings.cmd_timeout, Duration::from_secs_f64);
        match self.command(&bash.command, timeout, Tool::Bash.cap(), cancel).await {
            Ok((Exit::Cancelled, _)) => None,
            Ok((Exit::Code(code), content)) => Some(Ok(Done { content, exit_code: Some(code) })),
            Ok((Exit::TimedOut, error)) | Err(error) => Some(Err(error)),
        }
    }

    /// Runs a script in the jail. The text is the last `bytes` of its output, then how it ended.
    pub async fn command(
        &mut self,
        script: &str,
        timeout: Duration,
        bytes: usize,
        cancel: &CancellationToken,
    ) -> Result<(Exit, String), String> {
        self.forget();
        let output = self.shell.run(script, Limits::timeout(timeout), cancel).await;
        let output = output.map_err(|error| format!("The command could not start: {error}"))?;
        let (stdout, stderr) = (output.stdout.text.trim_end(), output.stderr.text.trim_end());
        let stderr = if stderr.is_empty() { String::new() } else { format!("[stderr]\n{stderr}") };
        // Redacted before it is cut, so that no half of a secret is left.
        let both = self.config.secrets.redact(text::lines([stdout, &stderr]));
        let shown = text::tail(&both, bytes, output.stdout.dropped + output.stderr.dropped);
        let ending = match output.exit {
            Exit::Code(0) if shown.is_empty() => "[no output]".into(),
            Exit::Code(0) => String::new(),
            Exit::TimedOut => format!("[timed out after {timeout:?}]"),
            exit => format!("[{exit}]"),
        };
        Ok((output.exit, text::lines([shown, ending])))
    }
}

fn perform(action: FileAction, workspace: &Workspace, secrets: &Secrets) -> Result<String, String> {
    match action {
        FileAction::Read { path, offset, limit } => files::read(workspace, &path, offset, limit),
        FileAction::Write { path, content } => files::write(workspace, &path, &content, secrets),
        FileAction::Edit { path, old_string, new_string } => {
            files::edit(workspace, &path, &old_string, &new_string)
        }
        FileAction::ApplyPatch { patch } => patch::apply(workspace, &patch),
        FileAction::Glob { pattern } => search::glob(workspace, &pattern),
        FileAction::GrepSearch { pattern, path, context_lines } => {
            let path = path.as_deref().unwrap_or(".");
            search::grep(workspace, &pattern, path, context_lines.unwrap_or(0))
        }
    }
}

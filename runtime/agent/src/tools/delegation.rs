//! The tools that talk to someone else: a person who is watching, or a child agent.

mod code;
mod sprints;

use std::path::Path;

use dip_llm::Target;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::code::GenerateCode;
pub use self::sprints::{DispatchSprints, WriteSprint};
use super::tool::{Answer, Builtin, Context, Effect};
use super::{Task, ToolError};
use crate::Config;

/// Tell the person watching that you begin a new phase of the work.
#[derive(Deserialize, JsonSchema)]
pub struct ReportStatus {
    /// One short sentence.
    status: String,
}

impl Builtin for ReportStatus {
    const NAME: &'static str = "report_status";
    const EFFECT: Effect = Effect::Talks;

    async fn run(self, context: &Context<'_>) -> Answer {
        context.caller.show_status(self.status);
        Ok("Noted.".to_owned().into())
    }
}

/// Hand a task to another agent, which has your tools but not your conversation, and wait for its answer.
#[derive(Deserialize, JsonSchema)]
pub struct SpawnAgent {
    /// All that the agent needs to know.
    task: String,
    /// Its role.
    #[serde(default)]
    system_prompt: String,
    /// By default, 10.
    max_turns: Option<u32>,
}

impl Builtin for SpawnAgent {
    const NAME: &'static str = "spawn_agent";
    const EFFECT: Effect = Effect::Runs;
    const DELEGATES: bool = true;

    fn is_offered(config: &Config) -> bool {
        config.settings.spawn_agent
    }

    async fn run(self, context: &Context<'_>) -> Answer {
        let Self { task: prompt, system_prompt, max_turns } = self;
        let task = Task { prompt, system_prompt, max_turns, ..Task::default() };
        context.caller.delegate(task).await.map(Into::into)
    }
}

/// The model that `DIP_<name>_MODEL` and `DIP_<name>_PROVIDER` choose, if the first is set.
fn writer(config: &Config, name: &str, usual_provider: &str) -> Option<Target> {
    let setting = |part| {
        let value = config.shell.environment.setting(&format!("{name}_{part}"));
        value.map(str::trim).filter(|value| !value.is_empty())
    };
    Some(Target::new(setting("PROVIDER").unwrap_or(usual_provider), setting("MODEL")?))
}

/// The path of a file in `directory`, if the agent may write it. Asked before the file is paid for.
fn destination(context: &Context<'_>, directory: &str, name: &str) -> Result<String, ToolError> {
    let workspace = context.workspace;
    let path = workspace.shorten(Path::new(directory).join(name));
    if !path.starts_with(workspace.shorten(directory)) {
        return Err(ToolError::OutsideOutput(name.into()));
    }
    workspace.exists(&workspace.for_writing(&path)?)?;
    Ok(path.display().to_string())
}

/// A file's text, out of the code fence that a model may have put around it.
fn unfenced(reply: &str) -> String {
    let reply = reply.trim_start_matches(['\r', '\n']).trim_end();
    let inside = reply.split_once('\n').filter(|(first, _)| first.starts_with("```"));
    let inside = inside.and_then(|(_, rest)| rest.strip_suffix("```"));
    match inside.map_or(reply, |inside| inside.trim_end_matches('`').trim_end()) {
        "" => String::new(),
        text => format!("{text}\n"),
    }
}

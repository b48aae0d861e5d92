//! The tools that one agent is offered, and the one way to call them.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use dip_exec::{CancellationToken, Exit};
use dip_llm::{ToolCall, ToolDefinition, ToolResult};
use dip_words::ToolAccess;

use super::commands::Commands;
use super::project::Project;
use super::tool::{Answer, Builtin, Caller, Context, Effect, Output, Tool, Typed};
use super::workspace::{Unusable, Workspace};
use super::{ToolError, arguments, bash, delegation, files, mcp, patch, search};
use crate::{Config, Ending, ToolEnd, text};

/// Bytes of one result. The built-in tools stay under it, and say how to see the rest.
const LONGEST_RESULT: usize = 50 << 10;

pub struct Toolbox<'a> {
    config: &'a Config,
    tools: Vec<Box<dyn Tool>>,
    /// In the order of `tools`.
    definitions: Vec<ToolDefinition>,
    workspace: Arc<Workspace>,
    commands: Commands,
    servers: Vec<mcp::Server>,
    pub project: Project,
    /// By a call's name and arguments.
    cache: Mutex<HashMap<(String, String), Output>>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Workspace(#[from] Unusable),
    #[error("there is no temporary directory: {0}")]
    Scratch(#[from] io::Error),
    #[error(transparent)]
    Server(#[from] mcp::StartError),
}

/// A built-in tool, and whether an agent with full access is offered it.
type Entry = (Box<dyn Tool>, fn(&Config) -> bool);

fn builtins() -> [Entry; 13] {
    fn entry<T: Builtin>() -> Entry {
        (Box::new(Typed::<T>::new()), T::is_offered)
    }
    [
        entry::<files::Read>(),
        entry::<files::Write>(),
        entry::<files::Edit>(),
        entry::<patch::ApplyPatch>(),
        entry::<search::Glob>(),
        entry::<search::Grep>(),
        entry::<bash::Bash>(),
        entry::<bash::BashJob>(),
        entry::<delegation::ReportStatus>(),
        entry::<delegation::SpawnAgent>(),
        entry::<delegation::GenerateCode>(),
        entry::<delegation::WriteSprint>(),
        entry::<delegation::DispatchSprints>(),
    ]
}

/// Whether a successful call to this tool is an edit.
pub fn is_edit(name: &str) -> bool {
    builtins().iter().any(|(tool, _)| tool.name() == name && tool.effect() == Effect::Edits)
}

impl<'a> Toolbox<'a> {
    pub async fn open(config: &'a Config) -> Result<Self, OpenError> {
        let access = config.tool_access;
        let mut workspace = Workspace::open(config)?;
        let commands = Commands::new(config)?;
        let project = match access {
            ToolAccess::None => Project::default(),
            _ => Project::read(&workspace),
        };
        workspace.also_read(project.skill_folders().chain([commands.scratch()]));

        let allows = |effect| match access {
            ToolAccess::Full => true,
            ToolAccess::ReadOnly => effect == Effect::Reads,
            ToolAccess::None => false,
        };
        let offered = |(tool, is_offered): Entry| {
            let is_too_deep = config.is_child && tool.delegates();
            (allows(tool.effect()) && is_offered(config) && !is_too_deep).then_some(tool)
        };
        let mut tools: Vec<_> = builtins().into_iter().filter_map(offered).collect();
        // Whatever a server says of its tools, it is a program that could do anything.
        let servers = match allows(Effect::Runs) {
            true => mcp::start(config, commands.shell()).await?,
            false => Vec::new(),
        };
        tools.extend(servers.iter().flat_map(mcp::Server::tools));
        let definitions = tools.iter().map(|tool| tool.definition()).collect();
        let (workspace, cache) = (Arc::new(workspace), Mutex::default());
        Ok(Self { config, tools, definitions, workspace, commands, servers, project, cache })
    }

    /// Stops the background commands and the servers.
    pub async fn close(self) {
        drop(self.tools);
        self.commands.stop_jobs().await;
        futures_util::future::join_all(self.servers.into_iter().map(mcp::Server::stop)).await;
    }

    pub fn is_degraded(&self) -> bool {
        self.config.jail.is_some() && self.config.shell.sandbox.is_none()
    }

    pub fn definitions(&self) -> Vec<ToolDefinition> {
        self.definitions.clone()
    }

    /// Calls that change nothing can run side by side, and leave nothing for a snapshot to keep.
    pub fn may_change(&self, call: &ToolCall) -> bool {
        self.find(call).is_ok_and(|(tool, _)| tool.effect().may_change())
    }

    /// See [`Tool::delegates`].
    pub fn delegates(&self, call: &ToolCall) -> bool {
        self.find(call).is_ok_and(|(tool, _)| tool.delegates())
    }

    /// The error is an ending that leaves the call unanswered.
    pub async fn call(
        &self,
        call: &ToolCall,
        caller: &dyn Caller,
        cancel: &CancellationToken,
    ) -> Result<ToolEnd, Ending> {
        let Self { config, workspace, commands, .. } = self;
        match self.answer(call, &Context { config, workspace, commands, caller, cancel }).await {
            Err(ToolError::Stopped(ending)) => Err(ending),
            answer => Ok(self.end(call, answer)),
        }
    }

    /// An answer as the model will see it.
    pub fn end(&self, call: &ToolCall, answer: Answer) -> ToolEnd {
        let is_error = answer.is_err();
        let Output { text, images, exit_code } =
            answer.unwrap_or_else(|error| error.to_string().into());
        let content = text::head(&self.config.secrets.redact(text), LONGEST_RESULT);
        let result = ToolResult { call_id: call.id.clone(), content, images, is_error };
        ToolEnd { result, exit_code, read_only: !self.may_change(call) }
    }

    /// Runs a script as `bash` would, for how it ended and what it said.
    pub async fn run(
        &self,
        script: &str,
        timeout: Duration,
        cancel: &CancellationToken,
    ) -> Result<(Exit, String), ToolError> {
        self.cache().clear();
        self.commands.run(script, timeout, cancel).await
    }

    async fn answer(&self, call: &ToolCall, context: &Context<'_>) -> Answer {
        let (tool, definition) = self.find(call)?;
        let mut input =
            call.input().map_err(|error| ToolError::Arguments(call.name.clone(), error))?;
        arguments::coerce(&mut input, &definition.parameters);
        if tool.effect().may_change() {
            // A model may take its shrunken calls for examples.
            let fields = input.as_object().into_iter().flatten();
            if fields.filter_map(|(_, value)| value.as_str()).any(text::is_left_out) {
                return Err(ToolError::StandIn);
            }
            self.cache().clear();
        }
        // A job in the background may change files at any time.
        let is_cached = self.config.settings.cache_tools
            && tool.effect() == Effect::Reads
            && self.commands.running_jobs() == 0;
        let key = is_cached.then(|| (call.name.clone(), input.to_string()));
        if let Some(output) = key.as_ref().and_then(|key| self.cache().get(key).cloned()) {
            return Ok(output);
        }
        let output = tool.call(input, context).await?;
        self.cache().extend(key.map(|key| (key, output.clone())));
        Ok(output)
    }

    fn find(&self, call: &ToolCall) -> Result<(&dyn Tool, &ToolDefinition), ToolError> {
        match self.tools.iter().position(|tool| tool.name() == call.name) {
            Some(index) => Ok((&*self.tools[index], &self.definitions[index])),
            None if self.tools.is_empty() => Err(ToolError::NoTools),
            None => {
                let names: Vec<_> = self.tools.iter().map(|tool| tool.name()).collect();
                let name = text::brief(&call.name, 80);
                Err(ToolError::NoSuchTool { name, offered: names.join(", ") })
            }
        }
    }

    fn cache(&self) -> MutexGuard<'_, HashMap<(String, String), Output>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

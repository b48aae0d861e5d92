//! What an ACP agent may ask of us: permission, files and terminals.

use std::collections::HashMap;
use std::path::{Component, Path};

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AgentRequest, CreateTerminalRequest, CreateTerminalResponse, PermissionOptionKind,
    ReadTextFileRequest, ReadTextFileResponse, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome, TerminalId, WaitForTerminalExitResponse,
};
use agent_client_protocol::{Error, Result};
use dip_exec::DEFAULT_OUTPUT_LIMIT;
use serde_json::{Value, json};

use super::terminal::Terminal;
use crate::Config;
use crate::tools::{Document, Place, Workspace};

const LARGEST_OUTPUT: u64 = 10 << 20;

/// Dropping it kills the terminals.
pub struct Services<'a> {
    config: &'a Config,
    workspace: Workspace,
    terminals: HashMap<TerminalId, Terminal>,
    opened: usize,
}

impl<'a> Services<'a> {
    pub fn new(config: &'a Config) -> Result<Self, String> {
        let workspace = Workspace::open(&config.shell.directory, None)?;
        Ok(Self { config, workspace, terminals: HashMap::new(), opened: 0 })
    }

    pub fn serve(&mut self, request: AgentRequest, responder: Responder) -> Result<()> {
        if let AgentRequest::WaitForTerminalExitRequest(request) = &request
            && let Ok(terminal) = self.terminal(&request.terminal_id)
        {
            // The agent may go on talking, or kill the terminal, while it waits.
            let exit = terminal.exit();
            tokio::spawn(async move {
                responder.respond(json!(WaitForTerminalExitResponse::new(exit.await)))
            });
            return Ok(());
        }
        responder.respond_with_result(self.answer(request))
    }

    fn answer(&mut self, request: AgentRequest) -> Result<Value> {
        match request {
            AgentRequest::RequestPermissionRequest(request) => return Ok(json!(permit(&request))),
            AgentRequest::ReadTextFileRequest(request) => return Ok(json!(self.read(&request)?)),
            AgentRequest::CreateTerminalRequest(request) => return Ok(json!(self.start(request)?)),
            AgentRequest::TerminalOutputRequest(request) => {
                return Ok(json!(self.terminal(&request.terminal_id)?.output()));
            }
            AgentRequest::WriteTextFileRequest(request) => {
                let place = self.place(&request.path)?;
                self.workspace.write(&place, request.content.as_bytes(), None).map_err(failed)?;
            }
            AgentRequest::KillTerminalRequest(request) => {
                self.terminal(&request.terminal_id)?.kill()
            }
            AgentRequest::ReleaseTerminalRequest(request) => {
                drop(self.terminals.remove(&request.terminal_id))
            }
            AgentRequest::WaitForTerminalExitRequest(request) => {
                _ = self.terminal(&request.terminal_id)?
            }
            _ => return Err(Error::method_not_found()),
        }
        Ok(json!({}))
    }

    fn read(&self, request: &ReadTextFileRequest) -> Result<ReadTextFileResponse> {
        let place = self.place(&request.path)?;
        let bytes = self.workspace.read(&place).map_err(failed)?;
        let bytes = bytes.ok_or_else(|| failed(format!("There is no file {place}.")))?;
        let skipped = request.line.unwrap_or(1).saturating_sub(1) as usize;
        let limit = request.limit.map_or(usize::MAX, |limit| limit as usize);
        let document = Document::decode(&bytes);
        let lines = document.text.split_inclusive('\n').skip(skipped).take(limit);
        Ok(ReadTextFileResponse::new(lines.collect::<String>()))
    }

    fn start(&mut self, request: CreateTerminalRequest) -> Result<CreateTerminalResponse> {
        // With no arguments, agents put a whole command line in `command`.
        let words = [&request.command].into_iter().chain(&request.args).map(String::as_str);
        let script = match request.args.is_empty() {
            true => request.command.clone(),
            false => shlex::try_join(words).map_err(invalid)?,
        };
        self.config.commands.clone().without_allowlists().check(&script).map_err(invalid)?;

        let mut shell = self.config.shell.clone();
        if let Some(directory) = &request.cwd {
            shell.directory = self.workspace.root().join(self.place(directory)?.path());
        }
        shell.environment = shell.environment.without_secrets();
        shell
            .environment
            .extend(request.env.into_iter().map(|variable| (variable.name, variable.value)));
        let limit = request.output_byte_limit.map(|limit| limit.min(LARGEST_OUTPUT) as usize);
        let terminal = Terminal::start(&shell, &script, limit.unwrap_or(DEFAULT_OUTPUT_LIMIT));

        self.opened += 1;
        let id = TerminalId::new(format!("terminal-{}", self.opened));
        self.terminals.insert(id.clone(), terminal.map_err(failed)?);
        Ok(CreateTerminalResponse::new(id))
    }

    fn terminal(&self, id: &TerminalId) -> Result<&Terminal> {
        self.terminals.get(id).ok_or_else(|| invalid(format!("There is no terminal {id}.")))
    }

    fn place(&self, path: &Path) -> Result<Place> {
        let climbs = path.components().any(|component| component == Component::ParentDir);
        let inside = path.strip_prefix(self.workspace.root()).ok().filter(|_| !climbs);
        let inside = inside.ok_or_else(|| {
            invalid(format!("{} is not an absolute path in the working directory.", path.display()))
        })?;
        self.workspace.for_reading(&inside.to_string_lossy()).map_err(invalid)
    }
}

/// Nobody is there to ask, and the workflow's author chose to run this agent.
fn permit(request: &RequestPermissionRequest) -> RequestPermissionResponse {
    use PermissionOptionKind::{AllowAlways, AllowOnce};
    let allowing =
        request.options.iter().find(|option| matches!(option.kind, AllowOnce | AllowAlways));
    let chosen = allowing.or(request.options.first());
    RequestPermissionResponse::new(chosen.map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    }))
}

fn invalid(reason: impl ToString) -> Error {
    Error::invalid_params().data(reason.to_string())
}

fn failed(reason: impl ToString) -> Error {
    Error::internal_error().data(reason.to_string())
}

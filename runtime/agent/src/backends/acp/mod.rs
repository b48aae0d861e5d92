//! Hands the task to any program that speaks the Agent Client Protocol.

mod updates;

use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentRequest, CancelNotification, ContentBlock, InitializeRequest, NewSessionRequest,
    NewSessionResponse, PermissionOptionKind, PromptRequest, RequestPermissionOutcome,
    RequestPermissionResponse, SelectedPermissionOutcome, SessionConfigKind,
    SessionConfigOptionCategory, SessionConfigSelectOptions, SessionId, SessionNotification,
    SessionUpdate, SetSessionConfigOptionRequest, StopReason,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{self as acp, ByteStreams};
use dip_exec::Environment;
use dip_llm::{Provider, ResponseFormat};
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use self::updates::Updates;
use super::program::{GRACE, Program, is_provider_key};
use super::{Answer, Backend, JSON_OBJECT};
use crate::session::Log;
use crate::{Config, Ending, Record, text};

pub struct Acp;

const LOG_IN_FIRST: i32 = -32000;

type Connection = ConnectionTo<acp::Agent>;

/// What the agent sends of its own accord.
enum Incoming {
    Update(Box<SessionUpdate>),
    Request(Box<AgentRequest>, Box<Responder>),
}

impl Backend for Acp {
    fn converse<'a>(&self, log: &'a Log<'a>) -> BoxFuture<'a, (Ending, Answer)> {
        Box::pin(async move {
            let mut updates = Updates::new(log);
            let ending = run(log, &mut updates).await.unwrap_or_else(|ending| ending);
            (ending, updates.finish().await)
        })
    }
}

async fn run(log: &Log<'_>, updates: &mut Updates<'_>) -> Result<Ending, Ending> {
    let config = log.config;
    let texts = [config.system(&format_rule(&config.format)), config.opening()];
    let [system, prompt] = texts.clone();
    log.append(Record::Opened { system, prompt }).await;
    let command = command(config);
    let (mut program, stdin, stdout) =
        Program::start(&config.shell, environment(config), &command[0], &command[1..])?;

    // One queue, so that a single task owns the state and sees events in the order sent.
    let (to_queue, mut queue) = mpsc::unbounded_channel();
    let also_to_queue = to_queue.clone();
    let client = acp::Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                to_queue
                    .send(Incoming::Update(notification.update.into()))
                    .map_err(acp::Error::into_internal_error)
            },
            acp::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: AgentRequest, responder, _| {
                also_to_queue
                    .send(Incoming::Request(request.into(), responder.into()))
                    .map_err(acp::Error::into_internal_error)
            },
            acp::on_receive_request!(),
        );
    let transport = ByteStreams::new(stdin.compat_write(), stdout.compat());
    let talk = client.connect_with(transport, async |connection: Connection| {
        let Some(session) = log.cancel.run_until_cancelled(open(log, &connection)).await else {
            return Ok(StopReason::Cancelled);
        };
        updates.count_prompt(&texts);
        let mut stopped =
            std::pin::pin!(ask(log, &connection, session?, &texts, updates.over_cost()));
        loop {
            tokio::select! {
                biased;
                Some(incoming) = queue.recv() => match incoming {
                    Incoming::Update(update) => updates.take(*update).await,
                    Incoming::Request(request, responder) => responder.respond_with_result(answer(*request))?,
                },
                reason = &mut stopped => return reason,
            }
        }
    });
    let stopped = tokio::select! {
        stopped = talk => stopped,
        never = async { program.wait().await; std::future::pending().await } => never,
    };
    let grace = if matches!(stopped, Ok(StopReason::Cancelled)) { Duration::ZERO } else { GRACE };
    let (exit, stderr) = program.finish(grace).await;

    let name = &command[0];
    Ok(match stopped {
        Ok(StopReason::MaxTokens | StopReason::MaxTurnRequests) => {
            Ending::TurnLimit { verified: false }
        }
        Ok(StopReason::Refusal) => Ending::Failed(format!("`{name}` refused the task")),
        Ok(StopReason::EndTurn) if updates.is_silent() => {
            Ending::Transient(format!("`{name}` said nothing and called no tool"))
        }
        Ok(StopReason::EndTurn) => Ending::Finished,
        _ if log.cancel.is_cancelled() => Ending::Cancelled,
        _ if log.is_over_cost() => Ending::CostCeiling,
        Ok(_) => Ending::Transient(format!("`{name}` stopped before it had finished")),
        Err(error) if i32::from(error.code) == LOG_IN_FIRST => {
            Ending::Fatal(format!("`{name}` is not logged in; run it once by hand, and log in"))
        }
        Err(error) if acp::is_incoming_transport_closed(&error) => {
            Ending::Fatal(text::paragraphs([
                format!("`{name}` left without answering ({exit})"),
                stderr,
            ]))
        }
        Err(error) => {
            Ending::Fatal(text::paragraphs([format!("`{name}` failed: {error}"), stderr]))
        }
    })
}

async fn open(log: &Log<'_>, connection: &Connection) -> acp::Result<SessionId> {
    let hello = InitializeRequest::new(ProtocolVersion::V1);
    let version = connection.send_request(hello).block_task().await?.protocol_version;
    if version != ProtocolVersion::V1 {
        return Err(acp::Error::new(-32600, format!("it speaks ACP version {version}, not 1")));
    }
    let directory =
        log.config.shell.directory.canonicalize().map_err(acp::Error::into_internal_error)?;
    let session = connection.send_request(NewSessionRequest::new(directory)).block_task().await?;
    if let Some(request) = choose_model(log, &session)
        && let Err(error) = connection.send_request(request).block_task().await
    {
        log.warn(format!("the agent kept its own model: {error}"));
    }
    Ok(session.session_id)
}

/// Agents list short names, such as `sonnet`.
fn choose_model(log: &Log, session: &NewSessionResponse) -> Option<SetSessionConfigOptionRequest> {
    let mut options = session.config_options.iter().flatten();
    let option =
        options.find(|option| option.category == Some(SessionConfigOptionCategory::Model))?;
    let SessionConfigKind::Select(select) = &option.kind else { return None };
    let offered: Vec<_> = match &select.options {
        SessionConfigSelectOptions::Ungrouped(options) => options.iter().collect(),
        SessionConfigSelectOptions::Grouped(groups) => {
            groups.iter().flat_map(|group| &group.options).collect()
        }
        _ => Vec::new(),
    };
    let model = &log.config.target.model;
    let values = offered.into_iter().map(|option| &option.value);
    let fitting = values.filter(|value| &*value.0 != "default" && model.contains(&*value.0));
    let Some(value) = fitting.max_by_key(|value| value.0.len()) else {
        log.warn(format!("the agent does not offer {model}, so it uses its own model"));
        return None;
    };
    Some(SetSessionConfigOptionRequest::new(
        session.session_id.clone(),
        option.id.clone(),
        value.clone(),
    ))
}

/// Sends the prompt. To stop the agent, asks it to, and waits a little for it to do so.
async fn ask(
    log: &Log<'_>,
    connection: &Connection,
    session: SessionId,
    texts: &[String],
    over_cost: impl Future<Output = ()>,
) -> acp::Result<StopReason> {
    let blocks = texts.iter().filter(|text| !text.is_empty()).map(ContentBlock::from).collect();
    let answer = connection.send_request(PromptRequest::new(session.clone(), blocks)).block_task();
    let mut answer = std::pin::pin!(answer);
    tokio::select! {
        biased;
        answer = &mut answer => return Ok(answer?.stop_reason),
        () = log.cancel.cancelled() => {}
        () = over_cost => {}
    }
    connection.send_notification(CancelNotification::new(session))?;
    let answer = tokio::time::timeout(GRACE, answer).await.ok().and_then(Result::ok);
    Ok(answer.map_or(StopReason::Cancelled, |answer| answer.stop_reason))
}

/// The protocol has no field for a response format.
fn format_rule(format: &ResponseFormat) -> String {
    match format {
        ResponseFormat::Text => String::new(),
        ResponseFormat::JsonObject => JSON_OBJECT.into(),
        ResponseFormat::JsonSchema(schema) => {
            format!("Say nothing but JSON of this schema: {schema}")
        }
    }
}

fn command(config: &Config) -> Vec<String> {
    if !config.settings.acp_agent.is_empty() {
        return config.settings.acp_agent.clone();
    }
    let words: &[&str] = match config.target.provider.parse() {
        Ok(Provider::OpenAi) => &["codex-acp"],
        Ok(Provider::Gemini) => &["gemini", "--acp"],
        _ => &["claude-agent-acp"],
    };
    words.iter().copied().map(String::from).collect()
}

fn environment(config: &Config) -> Environment {
    let environment = config.shell.environment.clone();
    let strips = environment.is_on("STRIP_ACP_KEYS");
    let is_url = |name: &str| Provider::ALL.iter().any(|provider| provider.url_variable() == name);
    environment.without(|name| strips && (is_provider_key(name) || is_url(name)))
}

/// Nobody is there to ask, and the workflow's author chose to run this agent.
fn answer(request: AgentRequest) -> acp::Result<serde_json::Value> {
    use PermissionOptionKind::{AllowAlways, AllowOnce};
    let AgentRequest::RequestPermissionRequest(request) = request else {
        return Err(acp::Error::method_not_found());
    };
    let offered = |kind| request.options.iter().find(|option| option.kind == kind);
    let chosen = offered(AllowOnce).or_else(|| offered(AllowAlways));
    let outcome = chosen.map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    });
    Ok(serde_json::json!(RequestPermissionResponse::new(outcome)))
}

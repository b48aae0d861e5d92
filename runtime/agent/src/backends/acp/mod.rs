//! Hands the task to any program that speaks the Agent Client Protocol.

mod failure;
mod launch;
mod setup;
mod updates;

use std::convert::Infallible;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    AgentRequest, CancelNotification, ContentBlock, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionResponse, SelectedPermissionOutcome, SessionId,
    SessionNotification,
};
use agent_client_protocol::{self as acp, ByteStreams, UntypedMessage};
use dip_llm::ErrorClass;
use dip_policy::backend::ToolAccess;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

pub use self::launch::command;
use self::updates::Updates;
use super::Backend;
use super::external::{Conversation, Maker, Program, Stop};
use crate::session::{Answer, Log};
use crate::{Ending, text};

pub struct Acp;

type Connection = ConnectionTo<acp::Agent>;
type Queue = mpsc::UnboundedReceiver<SessionNotification>;

impl Backend for Acp {
    fn converse<'a>(&self, log: &'a Log<'a>) -> BoxFuture<'a, (Ending, Answer)> {
        Box::pin(async move {
            let command = command(log.config);
            let name = log.redact(command.join(" "));
            let mut conversation = Conversation::open(log, &name, Maker::of(&command)).await;
            let Err(ending) = run(&mut conversation, &name).await;
            (ending, conversation.answer())
        })
    }
}

async fn run(conversation: &mut Conversation<'_>, name: &str) -> Result<Infallible, Ending> {
    // A resumed session may need nothing more.
    conversation.next().await?;
    let config = conversation.log.config;
    let launch = launch::launch(config)?;
    let (maker, access) = (launch.maker, config.tool_access);
    let (mut program, stdin, stdout) = launch.start()?;

    let (to_queue, queue) = mpsc::unbounded_channel();
    let (to_limit, limit) = watch::channel(Value::Null);
    let client = acp::Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                to_queue.send(notification).map_err(acp::Error::into_internal_error)
            },
            acp::on_receive_notification!(),
        )
        .on_receive_notification(
            async move |other: UntypedMessage, _| {
                if let Some(news) = other.params.pointer("/message/rate_limit_info") {
                    to_limit.send_replace(news.clone());
                }
                Ok(())
            },
            acp::on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: AgentRequest, responder: acp::v1::Responder, _| {
                responder.respond_with_result(permit(request, access))
            },
            acp::on_receive_request!(),
        );
    let transport = ByteStreams::new(stdin.compat_write(), stdout.compat());
    let talking = client.connect_with(transport, async |connection: Connection| {
        talk(connection, queue, limit, conversation, maker).await
    });
    let talked = program.during(talking).await;
    let (exit, stderr) = program.finish().await;

    Err(talked.unwrap_or_else(|error| {
        let failed = match failure::of_error(&error, &Value::Null) {
            Some(error) => return conversation.attributed(error).into(),
            None if acp::is_incoming_transport_closed(&error) => {
                format!("`{name}` left without answering ({exit})")
            }
            None => format!("`{name}` failed: {error}"),
        };
        Ending::Fatal(text::paragraphs([failed, stderr]))
    }))
}

/// Nobody is there to ask, and the workflow's author chose to run this agent. Gemini CLI offers to
/// allow a tool always, but then refuses to in a folder that it does not trust.
fn permit(request: AgentRequest, access: ToolAccess) -> acp::Result<Value> {
    use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
    let AgentRequest::RequestPermissionRequest(request) = request else {
        return Err(acp::Error::method_not_found());
    };
    let kinds = if access == ToolAccess::Full {
        [AllowOnce, AllowAlways]
    } else {
        [RejectOnce, RejectAlways]
    };
    let chosen = kinds.iter().find_map(|kind| request.options.iter().find(|it| it.kind == *kind));
    let outcome = chosen.map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    });
    Ok(json!(RequestPermissionResponse::new(outcome)))
}

async fn talk(
    connection: Connection,
    mut queue: Queue,
    limit: watch::Receiver<Value>,
    conversation: &mut Conversation<'_>,
    maker: Option<Maker>,
) -> acp::Result<Ending> {
    let cancel = conversation.log.cancel;
    let opening = setup::open(&connection, &mut queue, conversation, maker);
    let Some(id) = cancel.run_until_cancelled(opening).await.transpose()? else {
        return Ok(Ending::Cancelled);
    };
    let updates = Updates::new(maker, conversation.session().is_none());
    conversation.attach(&id.0).await;
    let mut session = Session { connection, id, queue, limit, updates };
    loop {
        let answer = match conversation.next().await {
            Ok(message) => session.prompt(conversation, message).await?,
            Err(ending) => return Ok(ending),
        };
        if let Err(ending) = conversation.hear(answer).await {
            return Ok(ending);
        }
    }
}

struct Session {
    connection: Connection,
    id: SessionId,
    queue: Queue,
    /// Claude's last news of a subscription's limit.
    limit: watch::Receiver<Value>,
    updates: Updates,
}

impl Session {
    async fn prompt(
        &mut self,
        conversation: &mut Conversation<'_>,
        message: String,
    ) -> acp::Result<Result<String, Stop>> {
        let system = if conversation.session().is_none() { conversation.system() } else { "" };
        let texts = [system.to_owned(), message, conversation.format_rule()];
        // A session that is loaded tells its whole history again.
        while self.queue.try_recv().is_ok() {}
        self.updates.begin(&texts);
        let blocks = texts.iter().filter(|text| !text.is_empty()).map(ContentBlock::from).collect();
        // Untyped, since `usage` is not yet a stable part of the answer.
        let request =
            UntypedMessage::new("session/prompt", PromptRequest::new(self.id.clone(), blocks))?;
        let mut answer = std::pin::pin!(self.connection.send_request(request).block_task());

        let (cancel, mut deadline) = (conversation.log.cancel, None);
        let answer = loop {
            let must_stop = conversation.must_stop() || self.updates.trespass.is_some();
            if deadline.is_none() && (must_stop || cancel.is_cancelled()) {
                self.connection.send_notification(CancelNotification::new(self.id.clone()))?;
                deadline = Some(Instant::now() + Program::GRACE);
            }
            tokio::select! {
                biased;
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    break Ok(Value::Null);
                }
                Some(news) = self.queue.recv() => if news.session_id == self.id {
                    self.updates.take(conversation, news.update).await;
                },
                answer = &mut answer => break answer,
                () = cancel.cancelled(), if deadline.is_none() => {}
            }
        };
        self.updates.settle(conversation, answer.as_ref().unwrap_or(&Value::Null)).await;
        match answer {
            Ok(answer) => Ok(self.judge(&answer, deadline.is_some())),
            Err(_) if deadline.is_some() => Ok(self.judge(&Value::Null, true)),
            Err(error) => {
                let failure = failure::of_error(&error, &self.limit.borrow());
                Ok(Err(Stop::Service(failure.ok_or(error)?)))
            }
        }
    }

    fn judge(&mut self, answer: &Value, was_interrupted: bool) -> Result<String, Stop> {
        if let Some(call) = &self.updates.trespass {
            let reason = format!("the agent ran `{call}`, which `tool_access` forbids");
            return Err(Stop::Ended(Ending::Failed(reason)));
        } else if let Some(error) = failure::of_meta(&answer["_meta"]) {
            return Err(Stop::Service(error));
        } else if self.updates.has_failed {
            let said = std::mem::take(&mut self.updates.answer);
            return Err(Stop::Service(dip_llm::Error::new(ErrorClass::Transient, said.trim())));
        }
        Err(Stop::Ended(match answer["stopReason"].as_str().unwrap_or_default() {
            "end_turn" => return Ok(std::mem::take(&mut self.updates.answer)),
            _ if was_interrupted => return Err(Stop::Interrupted),
            "max_tokens" | "max_turn_requests" => Ending::TurnLimit { verified: false },
            "refusal" => Ending::Failed("the agent refused the task".into()),
            reason => Ending::Transient(format!("the agent stopped short, as `{reason}`")),
        }))
    }
}

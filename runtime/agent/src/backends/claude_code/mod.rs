//! Hands the task to Anthropic's `claude` program, which is started once for each message.

mod command;
mod line;
mod stream;

use std::convert::Infallible;

use dip_exec::Exit;
use dip_llm::{Endpoint, ErrorClass, Provider, ResponseFormat};
use dip_words::PermissionMode;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::{Instant, timeout_at};

pub use self::command::{PROGRAM, bypasses_permissions, left_usd, tools};
use self::line::Summary;
use self::stream::Stream;
use super::Backend;
use super::external::{
    Conversation, Launch, Maker, Program, Stop, class_of_claude_error, reset_of,
};
use crate::session::{Answer, Log};
use crate::{Ending, text};

pub struct ClaudeCode;

impl Backend for ClaudeCode {
    fn converse<'a>(&self, log: &'a Log<'a>) -> BoxFuture<'a, (Ending, Answer)> {
        Box::pin(async move {
            let mut conversation = Conversation::open(log, PROGRAM, Some(Maker::Claude)).await;
            let Err(ending) = run(&mut conversation).await;
            (ending, conversation.answer())
        })
    }
}

/// What came of one process.
struct Ended {
    stream: Stream,
    was_interrupted: bool,
    exit: Exit,
    stderr: String,
}

async fn run(conversation: &mut Conversation<'_>) -> Result<Infallible, Ending> {
    let log = conversation.log;
    let mut spare_key = log.client.settings().endpoint(Provider::Anthropic).ok();
    let mut key: Option<Endpoint> = None;
    let mut takes_schema = true;
    loop {
        let message = conversation.next().await?;
        let schema = tool_schema(conversation.format()).filter(|_| takes_schema);
        let rule = if schema.is_some() { String::new() } else { conversation.format_rule() };
        let launch = command::launch(conversation, key.as_ref(), schema.as_ref())?;
        let ended = ask(conversation, launch, text::paragraphs([message, rule])).await?;

        // Each of these three is found before any model is called.
        if ended.lacks_session() && conversation.session().is_some() {
            conversation.start_again().await;
        } else if ended.lacks_login() && spare_key.is_some() {
            log.warn("`claude` is not logged in, so your Anthropic key pays for it");
            key = spare_key.take();
        } else if ended.refused_its_flags() && schema.is_some() {
            // It knows only the keywords of draft 7. The answer is checked here in any case.
            takes_schema = false;
        } else {
            conversation.hear(ended.judge(log)).await?;
        }
    }
}

/// `claude` makes the schema a tool's, which must be an object's, and knows no recent `$schema`.
fn tool_schema(format: &ResponseFormat) -> Option<Value> {
    let ResponseFormat::JsonSchema(schema) = format else { return None };
    let mut schema = schema.clone();
    schema.as_object_mut()?.remove("$schema");
    (schema["type"] == "object").then_some(schema)
}

async fn ask(
    conversation: &mut Conversation<'_>,
    launch: Launch,
    message: String,
) -> Result<Ended, Ending> {
    let (cancel, is_new) = (conversation.log.cancel, conversation.session().is_none());
    let (mut program, mut stdin, stdout) = launch.start()?;
    // A program that leaves without reading says why in its output.
    tokio::spawn(async move { stdin.write_all(message.as_bytes()).await });
    let (mut lines, mut stream) = (BufReader::new(stdout).split(b'\n'), Stream::default());

    while !cancel.is_cancelled() && !conversation.log.is_over_cost() {
        let line = cancel.run_until_cancelled(program.during(lines.next_segment())).await;
        let Some(Ok(Some(line))) = line else { break };
        stream.take(conversation, &line).await;
    }
    let was_interrupted = cancel.is_cancelled() || conversation.log.is_over_cost();
    if was_interrupted {
        // It then stops its commands, saves the conversation and gives its totals.
        program.interrupt();
        let deadline = Instant::now() + Program::GRACE;
        while let Ok(Ok(Some(line))) =
            timeout_at(deadline, program.during(lines.next_segment())).await
        {
            stream.take(conversation, &line).await;
        }
    }
    stream.finish(conversation, is_new).await;
    let (exit, stderr) = program.finish().await;
    Ok(Ended { stream, was_interrupted, exit, stderr })
}

impl Ended {
    fn lacks_session(&self) -> bool {
        let reason = self.stream.summary.as_ref().and_then(|it| it.startup_failure_reason.as_ref());
        reason.is_some_and(|reason| reason == "resume_target_not_found")
    }

    /// A login that the service rejects has a status, and must not fall back on a key.
    fn lacks_login(&self) -> bool {
        self.stream.error.as_deref() == Some("authentication_failed")
            && self.stream.summary.as_ref().is_some_and(|it| it.api_error_status.is_none())
    }

    fn refused_its_flags(&self) -> bool {
        !self.stream.has_started && self.stream.summary.is_none() && self.exit == Exit::Code(1)
    }

    fn judge(self, log: &Log) -> Result<String, Stop> {
        let Self { stream: Stream { summary, error, limit, .. }, exit, stderr, .. } = self;
        let summary = match summary {
            Some(summary) if !summary.is_error => return accept(*summary, log),
            _ if self.was_interrupted => return Err(Stop::Interrupted),
            Some(summary) => summary,
            None => {
                let left = format!("`claude` left without a result ({exit})");
                return Err(Stop::Ended(Ending::Fatal(text::paragraphs([left, stderr]))));
            }
        };
        let said = summary.result.iter().chain(&summary.errors);
        let mut message = text::paragraphs(said.chain([&stderr]));
        if let Some(reset) = reset_of(&limit) {
            message += &format!(" (the subscription's limit is reset at {reset})");
        }
        let status = summary.api_error_status;
        let class = error.and_then(|kind| class_of_claude_error(&kind, &limit));
        Err(match &*summary.subtype {
            "error_max_turns" => Stop::Ended(Ending::TurnLimit { verified: false }),
            "error_max_budget_usd" => Stop::Ended(Ending::CostCeiling),
            _ => {
                let class = class
                    .or(status.map(|it| ErrorClass::of_response(it, &message)))
                    .unwrap_or(ErrorClass::Fatal);
                Stop::Service(dip_llm::Error { status, ..dip_llm::Error::new(class, message) })
            }
        })
    }
}

/// A mode that would have asked a person denies the call instead, and the agent ends as if all were
/// well. Only its verdict, or a list of tools that shows the denial was meant, makes up for that.
fn accept(summary: Summary, log: &Log) -> Result<String, Stop> {
    let (config, settings) = (log.config, &log.config.settings);
    if let Some(denial) = summary.permission_denials.first() {
        let (tool, mode) = (&denial.tool_name, settings.permission_mode);
        let is_meant = matches!(mode, PermissionMode::Bypass | PermissionMode::Plan)
            || !settings.allowed_tools.is_empty()
            || tools(config.tool_access).is_some();
        if !is_meant && !config.needs_verdict {
            return Err(Stop::Ended(Ending::Failed(format!(
                "`claude` was denied `{tool}` under `permission_mode: {mode}`, with nobody to ask; \
                 remove that param, or list what it may use in `allowed_tools`"
            ))));
        }
        log.warn(format!("`claude` was denied a call of `{tool}`"));
    }
    let json = summary.structured_output.map(|json| json.to_string());
    Ok(json.or(summary.result).unwrap_or_default())
}

//! Our own turn loop.
//!
//! [`Transcript`] folds the records, [`step::next`] says what follows from them, and the driver here
//! does that and records the result.

mod checkpoints;
mod child;
mod compaction;
mod guards;
mod step;
mod transcript;
mod verify;

use dip_llm::{Block, ErrorClass, Event, Reply, Request, ResponseFormat, Target, ToolCall};
use futures_util::future::BoxFuture;

use self::step::Step;
use self::transcript::{Purpose, Transcript};
use super::{Answer, Backend};
use crate::session::Log;
use crate::tools::{Action, Tool, Toolbox};
use crate::{Ending, Note, NoteKind, Progress, Record};

pub struct Native;

const TOOL_RULES: &str = "Give every file path relative to the working directory. Call \
    `report_status` only when you begin a new phase of the work.";

const NEARLY_FULL: f64 = 0.8;

impl Backend for Native {
    fn converse<'a>(&self, log: &'a Log<'a>) -> BoxFuture<'a, (Ending, Answer)> {
        Box::pin(async move {
            let tools = match Toolbox::open(log.config) {
                Ok(tools) => tools,
                Err(reason) => return (Ending::Refused(reason), Answer::default()),
            };
            let transcript = log.records().iter().cloned().collect();
            let config = log.config;
            let targets = [&config.target].into_iter().chain(&config.settings.fallbacks);
            let mut driver = Driver { log, tools, transcript, targets: targets.cloned().collect() };
            let Err(ending) = driver.run().await;
            let transcript = driver.transcript;
            (ending, Answer { response: transcript.response(), turns: transcript.counted_turns() })
        })
    }
}

struct Driver<'a> {
    log: &'a Log<'a>,
    tools: Toolbox<'a>,
    transcript: Transcript,
    /// The target and its fallbacks, less those that have turned out unable to pay.
    targets: Vec<Target>,
}

impl Driver<'_> {
    async fn run(&mut self) -> Result<std::convert::Infallible, Ending> {
        let config = self.log.config;
        if self.tools.is_degraded() {
            self.record(Record::JailDegraded).await;
        }
        if let Some(glob) = self.tools.widest_glob() {
            self.log.warn(format!(
                "the writable path `{glob}` lets commands write the whole working directory"
            ));
        }
        if !self.transcript.is_open() {
            let system = config.system(if config.no_tools { "" } else { TOOL_RULES });
            self.record(Record::Opened { system, prompt: config.opening() }).await;
        }
        loop {
            match step::next(&self.transcript, config, self.log.is_over_cost()) {
                // Before the cancel, so that a reply that has been paid for can still finish the task.
                Step::End(ending) => return Err(ending),
                _ if self.log.cancel.is_cancelled() => return Err(Ending::Cancelled),
                Step::Say(note) => self.record(Record::Note(note)).await,
                Step::Ask => self.ask().await?,
                Step::Call(call) => self.call(&call).await?,
                Step::Decline(call, reason) => {
                    self.begin(&call).await;
                    self.record(self.log.tool_ended(&call.id, reason, true)).await;
                }
                Step::Verify => {
                    let verification = verify::run(self.log, &mut self.tools).await?;
                    self.record(Record::Verified(verification)).await;
                }
            }
        }
    }

    async fn record(&mut self, record: Record) {
        self.transcript.apply(record.clone());
        self.log.append(record).await;
    }

    async fn ask(&mut self) -> Result<(), Ending> {
        let settings = &self.log.config.settings;
        for message in self.log.host.steering() {
            let text = self.log.redact(format!("A message from your supervisor:\n\n{message}"));
            self.record(Record::Note(Note { kind: NoteKind::Steering, text })).await;
        }
        if let Some(note) = checkpoints::due(&self.transcript, settings) {
            self.record(Record::Note(note)).await;
        }
        let fullness = self.transcript.turns.last().map_or(0.0, |turn| self.fullness(&turn.reply));
        if settings.compaction && fullness >= settings.compaction_threshold {
            self.compact().await;
        }
        let mut answer = self.request().await?;
        if answer.as_ref().is_err_and(|error| error.class == ErrorClass::ContextLength) {
            self.compact().await;
            answer = self.request().await?;
        }
        let mut reply = answer?;
        for block in &mut reply.blocks {
            if let Block::Text { text } = block {
                *text = self.log.redact(&**text);
            }
        }
        let is_full = |reply: &Reply| self.fullness(reply) >= NEARLY_FULL;
        if is_full(&reply) && !self.transcript.turns.iter().any(|turn| is_full(&turn.reply)) {
            let percent = self.fullness(&reply) * 100.0;
            self.log.warn(format!("the conversation fills {percent:.0}% of the context window"));
        }
        self.record(Record::Reply(reply)).await;
        Ok(())
    }

    async fn request(&mut self) -> Result<Result<Reply, dip_llm::Error>, Ending> {
        let config = self.log.config;
        let is_planning = Purpose::of(&self.transcript.notes) == Purpose::Plan;
        let request = Request {
            target: self.targets[0].clone(),
            fallbacks: self.targets[1..].to_vec(),
            system: self.transcript.system.clone(),
            messages: self.transcript.messages(),
            tools: if is_planning { Vec::new() } else { self.tools.definitions() },
            max_output_tokens: None,
            effort: config.effort,
            format: if is_planning { ResponseFormat::Text } else { config.format.clone() },
        };
        let (host, targets) = (self.log.host, &mut self.targets);
        let mut on_event = |event| {
            if matches!(event, Event::Failover { .. }) && targets.len() > 1 {
                targets.remove(0);
            }
            host.progress(Progress::Model(event));
        };
        let reply = self.log.client.complete(&request, &mut on_event);
        self.log.cancel.run_until_cancelled(reply).await.ok_or(Ending::Cancelled)
    }

    /// The share of the context window that the request for this reply filled.
    fn fullness(&self, reply: &Reply) -> f64 {
        let Target { provider, model } = &reply.target;
        let window = self.log.client.catalog().context_window(provider, model);
        reply.usage.context() as f64 / window as f64
    }

    async fn compact(&mut self) {
        if let Some(record) = compaction::due(&self.transcript) {
            self.record(record).await;
        }
    }

    async fn begin(&mut self, call: &ToolCall) {
        if self.transcript.in_flight.is_none() {
            self.record(self.log.tool_started(&call.id, &call.name, &call.arguments)).await;
        }
    }

    async fn call(&mut self, call: &ToolCall) -> Result<(), Ending> {
        self.begin(call).await;
        let result = match self.tools.read(call) {
            Err(error) => Err(error),
            Ok(Action::Spawn(task)) => {
                let past = self.transcript.in_flight.clone().unwrap_or_default();
                self.tools.forget();
                child::run(self.log, task, past).await?
            }
            Ok(Action::Report { status }) => {
                self.log.host.progress(Progress::Status(self.log.redact(status)));
                Ok("Noted.".to_owned().into())
            }
            Ok(Action::Bash(bash)) => {
                self.tools.bash(bash, self.log.cancel).await.ok_or(Ending::Cancelled)?
            }
            Ok(Action::File(action)) => self.tools.file(action).await,
        };
        let end = Tool::finish(call, result, &self.log.config.secrets);
        self.record(Record::ToolEnded(end)).await;
        Ok(())
    }
}

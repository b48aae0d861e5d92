//! Our own turn loop.
//!
//! [`Transcript`] folds the records, [`step::next`] says what follows from them, and the driver here
//! does that and records the result.

mod calls;
mod checkpoints;
mod child;
mod compaction;
mod guards;
mod prompt;
mod send;
mod step;
mod transcript;
mod turn;
mod verify;

use dip_llm::{Block, ErrorClass, Reply, Request, Target};
use futures_util::future::BoxFuture;

use self::compaction::Window;
use self::step::Step;
use self::transcript::Transcript;
use self::turn::Purpose;
use super::Backend;
use crate::session::{Answer, Log};
use crate::tools::Toolbox;
use crate::{Ending, Note, NoteKind, Record};

pub struct Native;

impl Backend for Native {
    fn converse<'a>(&self, log: &'a Log<'a>) -> BoxFuture<'a, (Ending, Answer)> {
        Box::pin(async move {
            let tools = match log.cancel.run_until_cancelled(Toolbox::open(log.config)).await {
                Some(Ok(tools)) => tools,
                Some(Err(error)) => {
                    return (Ending::Refused(log.redact(error.to_string())), Answer::default());
                }
                None => return (Ending::Cancelled, Answer::default()),
            };
            let transcript = log.past.iter().cloned().collect();
            let config = log.config;
            let targets = [&config.target].into_iter().chain(&config.settings.llm_fallbacks);
            let targets = targets.cloned().collect();
            let mut driver = Driver { log, tools, transcript, targets, refused: None };
            let Err(ending) = driver.run().await;
            driver.tools.close().await;
            let transcript = driver.transcript;
            let answer = Answer {
                response: transcript.response(&config.format),
                verdict: transcript.verdict(),
                turns: transcript.counted_turns(),
            };
            (ending, answer)
        })
    }
}

struct Driver<'a> {
    log: &'a Log<'a>,
    tools: Toolbox<'a>,
    transcript: Transcript,
    /// The target and its fallbacks, less those that have been given up.
    targets: Vec<Target>,
    /// See [`Window::refused`].
    refused: Option<usize>,
}

impl Driver<'_> {
    async fn run(&mut self) -> Result<std::convert::Infallible, Ending> {
        let config = self.log.config;
        if self.tools.is_degraded() {
            self.record(Record::JailDegraded).await;
        }
        if self.transcript.prompt.is_none() {
            for warning in &self.tools.project.warnings {
                self.log.warn(warning.to_string());
            }
            let system = prompt::system(config, &self.tools);
            self.record(Record::Opened { system, prompt: config.opening() }).await;
        }
        loop {
            match step::next(&self.transcript, config, self.log.is_over_cost()) {
                // Before the cancel, so that a reply that has been paid for can still finish the task.
                Step::End(ending) => return Err(ending),
                _ if self.log.cancel.is_cancelled() => return Err(Ending::Cancelled),
                Step::Say(note) => self.record(Record::Note(note)).await,
                Step::Ask => self.ask().await?,
                Step::Call(calls) => self.call(&calls).await?,
                Step::Decline(call, reason) => {
                    self.begin(std::slice::from_ref(&call)).await;
                    self.record(self.log.tool_ended(&call.id, reason, true)).await;
                }
                Step::Verify => {
                    let verification = verify::run(self.log, &self.tools).await?;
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
        if !self.transcript.has_said(NoteKind::Summary)
            && let Some(record) = compaction::due(&self.transcript, &self.window(), settings)
        {
            self.record(record).await;
        }
        let (request, size) = self.request().ok_or_else(too_long)?;
        match send::send(self.log, &request, &mut self.targets).await? {
            Ok(reply) => self.record(Record::Reply(self.redacted(reply))).await,
            Err(error) if error.class == ErrorClass::ContextLength => {
                self.refused = Some(size);
                if !self.transcript.has_said(NoteKind::Summary) {
                    let record = compaction::make_room(&self.transcript).ok_or(error)?;
                    self.record(record).await;
                }
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// The next request and its size. `None` if even one for a summary cannot be made to fit.
    fn request(&self) -> Option<(Request, usize)> {
        let (config, transcript) = (self.log.config, &self.transcript);
        let output_limit = config.settings.max_output_tokens;
        let mut request = Request {
            target: self.targets[0].clone(),
            fallbacks: self.targets[1..].to_vec(),
            effort: config.effort,
            max_output_tokens: output_limit.map(|limit| limit.try_into().unwrap_or(u32::MAX)),
            cost_limit: config.cost_limit,
            ..Request::default()
        };
        if transcript.has_said(NoteKind::Summary) {
            let message = compaction::summary_request(transcript, &self.window())?;
            let size = message.text().len();
            return Some((Request { messages: vec![message], ..request }, size));
        }
        (request.system, request.messages) = (transcript.system.clone(), transcript.messages());
        if Purpose::of(&transcript.notes) != Purpose::Plan {
            request.tools = self.tools.definitions();
            if !transcript.has_said(NoteKind::Verdict)
                && !transcript.has_asked_for(Purpose::Verdict)
            {
                request.format = config.format.clone();
            }
        }
        Some((request, transcript.size()))
    }

    fn redacted(&self, mut reply: Reply) -> Reply {
        for block in &mut reply.blocks {
            if let Block::Text { text } = block {
                *text = self.log.redact(&**text);
            }
        }
        reply
    }

    fn window(&self) -> Window {
        let Target { provider, model } = &self.targets[0];
        let tokens = self.log.client.catalog().context_window(provider, model);
        Window { tokens, refused: self.refused }
    }
}

fn too_long() -> Ending {
    Ending::Failed("the model's window is too small even for a summary of the work so far".into())
}

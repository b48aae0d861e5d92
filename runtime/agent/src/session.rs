//! One agent's work on one prompt, on any backend.

use std::sync::{Mutex, MutexGuard, PoisonError};

use dip_exec::CancellationToken;
use dip_llm::{Client, Event, ToolResult};

use crate::episode::Episode;
use crate::{
    Config, Ending, Host, Progress, Record, Report, Schema, Spend, ToolEnd, Verdict, text,
};

#[derive(Clone, Copy)]
pub struct Session<'a> {
    pub config: &'a Config,
    pub client: &'a Client,
    pub host: &'a dyn Host,
    pub cancel: &'a CancellationToken,
}

/// What a backend's agent said in the end.
#[derive(Default)]
pub(crate) struct Answer {
    pub response: String,
    pub verdict: Option<Verdict>,
    pub turns: u32,
}

/// A session under way, as its backend sees it.
pub(crate) struct Log<'a> {
    session: Session<'a>,
    /// The records from before a resume.
    pub past: Vec<Record>,
    totals: Mutex<Totals>,
}

#[derive(Default)]
struct Totals {
    spend: Spend,
    episode: Episode,
}

impl Totals {
    fn apply(&mut self, record: &Record) {
        self.spend = [self.spend].into_iter().chain(record.spend()).sum();
        self.episode.apply(record);
    }
}

impl<'a> std::ops::Deref for Log<'a> {
    type Target = Session<'a>;

    fn deref(&self) -> &Session<'a> {
        &self.session
    }
}

impl<'a> Log<'a> {
    pub fn new(session: Session<'a>, past: Vec<Record>) -> Self {
        let mut totals = Totals::default();
        past.iter().for_each(|record| totals.apply(record));
        Self { session, past, totals: Mutex::new(totals) }
    }

    pub async fn append(&self, record: Record) {
        self.totals().apply(&record);
        self.host.record(record).await;
    }

    pub fn spend(&self) -> Spend {
        self.totals().spend
    }

    pub fn is_over_cost(&self) -> bool {
        self.config.allowance_usd().is_some_and(|allowance| self.spend().cost_usd > allowance)
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.host.progress(Progress::Warning(self.redact(message)));
    }

    /// Passes on what an external agent says or thinks.
    pub fn show(&self, text: &str, is_thought: bool) {
        let delta = self.redact(text);
        let event = if is_thought { Event::Reasoning { delta } } else { Event::Text { delta } };
        self.host.progress(Progress::Model(event));
    }

    pub fn redact(&self, text: impl Into<String>) -> String {
        self.config.secrets.redact(text)
    }

    pub fn tool_started(&self, call_id: &str, name: &str, arguments: &str) -> Record {
        let arguments = text::brief(&self.redact(arguments), 200);
        Record::ToolStarted { call_id: call_id.into(), name: self.redact(name), arguments }
    }

    pub fn tool_ended(&self, call_id: &str, content: &str, is_error: bool) -> Record {
        // An external agent keeps its own results; ours are only for people to read.
        let content = text::head(&self.redact(content), 8_000);
        let result = ToolResult { call_id: call_id.into(), content, is_error, images: Vec::new() };
        Record::ToolEnded(ToolEnd { result, exit_code: None, read_only: false })
    }

    pub fn report(&self, ending: Ending, answer: Answer) -> Report {
        let ending = self.settle(ending, &answer.response);
        let totals = self.totals();
        Report {
            ending,
            response: self.redact(answer.response),
            verdict: answer.verdict,
            turns: answer.turns,
            spend: totals.spend,
            episode: totals.episode.digest(),
        }
    }

    fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The rules that hold whatever the backend.
    fn settle(&self, ending: Ending, response: &str) -> Ending {
        match ending {
            Ending::Finished
            | Ending::TurnLimit { .. }
            | Ending::Loop { .. }
            | Ending::NoProgress
                if self.is_over_cost() =>
            {
                Ending::CostCeiling
            }
            Ending::Finished => match Schema::complaint(&self.config.format, response) {
                Some(complaint) => Ending::Failed(self.redact(complaint)),
                None => Ending::Finished,
            },
            Ending::Loop { calls } => Ending::Loop { calls: self.redact(calls) },
            Ending::Failed(message) => Ending::Failed(self.redact(message)),
            Ending::Transient(message) => Ending::Transient(self.redact(message)),
            Ending::Fatal(message) => Ending::Fatal(self.redact(message)),
            Ending::NotReady(class, message) => Ending::NotReady(class, self.redact(message)),
            ending => ending,
        }
    }
}

//! One agent's work on one prompt, on any backend.

use std::sync::{Mutex, MutexGuard, PoisonError};

use dip_exec::CancellationToken;
use dip_llm::{Client, ErrorClass, Event, ToolResult};

use crate::{Config, Host, Progress, Record, Schema, Spend, ToolEnd, backends, episode, text};

#[derive(Clone, Copy)]
pub struct Session<'a> {
    pub config: &'a Config,
    pub client: &'a Client,
    pub host: &'a dyn Host,
    pub cancel: &'a CancellationToken,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub ending: Ending,
    pub response: String,
    pub turns: u32,
    /// The sum over every record, those from before a resume and those of children too.
    pub spend: Spend,
    /// A digest of the tool calls, for a later attempt.
    pub episode: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// `verified`: the author's `verify_command` passed all the same.
    TurnLimit {
        verified: bool,
    },
    Loop,
    NoProgress,
    CostCeiling,
    /// The session cannot be run as asked. No model was called.
    Refused(String),
    /// The agent declined, or its answer does not fit the schema.
    Failed(String),
    /// An error that another attempt may not meet.
    Transient(String),
    Fatal(String),
    /// The account cannot pay. The records can be resumed.
    Billing(String),
    /// The records can be resumed.
    Cancelled,
}

impl Session<'_> {
    /// Runs to an ending. `past` is empty, or the records of a session that was cut short; only a
    /// native session goes on from them, while the other backends start again.
    pub async fn run(self, past: Vec<Record>) -> Report {
        let log = Log { session: self, records: Mutex::new(past) };
        let (ending, answer) = match backends::admit(self.config) {
            Ok(backend) => backend.converse(&log).await,
            Err(reason) => (Ending::Refused(reason), Default::default()),
        };
        Report {
            ending: log.settle(ending, &answer.response),
            response: log.redact(answer.response),
            turns: answer.turns,
            spend: log.spend(),
            episode: episode::digest(&log.records()),
        }
    }
}

/// A session under way, as its backend sees it.
pub(crate) struct Log<'a> {
    session: Session<'a>,
    records: Mutex<Vec<Record>>,
}

impl<'a> std::ops::Deref for Log<'a> {
    type Target = Session<'a>;

    fn deref(&self) -> &Session<'a> {
        &self.session
    }
}

impl Log<'_> {
    pub async fn append(&self, record: Record) {
        self.records().push(record.clone());
        self.host.record(record).await;
    }

    pub fn records(&self) -> MutexGuard<'_, Vec<Record>> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn spend(&self) -> Spend {
        self.records().iter().filter_map(Record::spend).sum()
    }

    pub fn is_over_cost(&self) -> bool {
        self.config.settings.max_cost_usd.is_some_and(|ceiling| self.spend().cost_usd > ceiling)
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
        let result = ToolResult { call_id: call_id.into(), content, is_error };
        Record::ToolEnded(ToolEnd { result, exit_code: None })
    }

    /// The rules that hold whatever the backend.
    fn settle(&self, ending: Ending, response: &str) -> Ending {
        match ending {
            Ending::Finished | Ending::TurnLimit { .. } | Ending::Loop | Ending::NoProgress
                if self.is_over_cost() =>
            {
                Ending::CostCeiling
            }
            Ending::Finished => match Schema::complaint(&self.config.format, response) {
                Some(complaint) => Ending::Failed(self.redact(complaint)),
                None => Ending::Finished,
            },
            Ending::Failed(message) => Ending::Failed(self.redact(message)),
            Ending::Transient(message) => Ending::Transient(self.redact(message)),
            Ending::Fatal(message) => Ending::Fatal(self.redact(message)),
            Ending::Billing(message) => Ending::Billing(self.redact(message)),
            ending => ending,
        }
    }
}

impl From<dip_llm::Error> for Ending {
    fn from(error: dip_llm::Error) -> Self {
        match error.class {
            ErrorClass::Billing => Self::Billing(error.message),
            ErrorClass::RateLimit | ErrorClass::Transient => Self::Transient(error.message),
            ErrorClass::ContextLength | ErrorClass::Fatal => Self::Fatal(error.message),
        }
    }
}

//! What an external agent is told next. It is a fold over the records, so that a resume, the end of
//! an outage and a request for a verdict all go on in the same way.

use dip_llm::{Backoff, ErrorClass, Event, ResponseFormat};

use super::Maker;
use super::meter::Meter;
use crate::session::{Answer, Log};
use crate::{Ending, Note, NoteKind, Progress, Record, Schema, text, verdict};

const GO_ON: &str = "You were interrupted, and nobody objects to what you were doing. Go on from \
    where you stopped. Repeat nothing that is done; if a call was cut short, look at what it left \
    before you make it again.";
const SAY_SOMETHING: &str = "Your reply was empty. Finish the task, and then give your answer.";

pub struct Conversation<'a> {
    pub log: &'a Log<'a>,
    pub meter: Meter<'a>,
    /// Only the program that began a conversation can go on with it.
    program: String,
    state: State,
    /// The waits since the last reply, and how many there were.
    outage: Backoff,
    retries: u32,
}

/// Why a message got no answer.
pub enum Stop {
    /// `dip` stopped the agent, since [`Conversation::must_stop`].
    Interrupted,
    /// The model's service failed, beyond the program's own retries.
    Service(dip_llm::Error),
    Ended(Ending),
}

#[derive(Default)]
struct State {
    system: String,
    /// The program and its id for the conversation.
    session: Option<(String, String)>,
    /// The last message for the agent, and how far it has got with it.
    message: String,
    stage: Stage,
    notes: Vec<NoteKind>,
    turns: u32,
    answer: String,
    /// The reply to a request for a verdict.
    verdict: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Unheard,
    Begun,
    Answered,
}

impl State {
    fn apply(&mut self, record: &Record) {
        match record {
            Record::Opened { system, prompt } => {
                *self = Self { system: system.clone(), message: prompt.clone(), ..Self::default() };
            }
            Record::Attached { program, session } => {
                self.session = Some((program.clone(), session.clone()));
            }
            Record::Note(note) => {
                (self.message, self.stage) = (note.text.clone(), Stage::Unheard);
                self.notes.push(note.kind);
            }
            Record::Replied(_) => (self.turns, self.stage) = (self.turns + 1, Stage::Begun),
            Record::ToolStarted { .. } => self.stage = Stage::Begun,
            Record::Answered { text } => {
                self.stage = Stage::Answered;
                match self.notes.last() {
                    Some(NoteKind::Verdict) => self.verdict = Some(text.clone()),
                    _ => self.answer = text.clone(),
                }
            }
            _ => {}
        }
    }
}

impl<'a> Conversation<'a> {
    pub async fn open(log: &'a Log<'a>, program: &str, maker: Option<Maker>) -> Self {
        let mut state = State::default();
        log.past.iter().for_each(|record| state.apply(record));
        let meter = Meter::new(log, maker);
        let mut conversation = Self {
            log,
            meter,
            program: program.into(),
            state,
            outage: Backoff::default(),
            retries: 0,
        };
        if log.config.jail.is_some() && log.config.shell.sandbox.is_none() {
            log.append(Record::JailDegraded).await;
        }
        if conversation.session().is_none() {
            conversation.start_again().await;
        }
        conversation
    }

    /// Forgets the program's conversation, if there was one, and begins from the prompt.
    pub async fn start_again(&mut self) {
        if self.has_worked() {
            let program = &self.program;
            self.log
                .warn(format!("`{program}` does not have the earlier turns, so it starts again"));
        }
        let config = self.log.config;
        self.record(Record::Opened { system: config.system(""), prompt: config.opening() }).await;
    }

    /// The program's id for the conversation, if there is anything in it to go on from.
    pub fn session(&self) -> Option<&str> {
        let (program, session) = self.state.session.as_ref()?;
        (*program == self.program && self.has_worked()).then_some(session)
    }

    pub async fn attach(&mut self, session: &str) {
        let (program, session) = (self.program.clone(), session.to_owned());
        self.record(Record::Attached { program, session }).await;
    }

    pub fn system(&self) -> &str {
        &self.state.system
    }

    /// What the answer to the next message must look like.
    pub fn format(&self) -> &'a ResponseFormat {
        const TEXT: &ResponseFormat = &ResponseFormat::Text;
        let wants_verdict = self.state.notes.last() == Some(&NoteKind::Verdict);
        if wants_verdict { TEXT } else { &self.log.config.format }
    }

    /// The same in words, for a program that has no other way to be told.
    pub fn format_rule(&self) -> String {
        match self.format() {
            ResponseFormat::Text => String::new(),
            ResponseFormat::JsonObject => "Answer with nothing but one JSON object.".into(),
            ResponseFormat::JsonSchema(schema) => {
                format!("Answer with nothing but JSON of this schema: {schema}")
            }
        }
    }

    /// A question about the last turn's answer may take one more.
    pub fn turns_left(&self) -> u32 {
        self.turn_limit().saturating_sub(self.state.turns)
    }

    pub fn must_stop(&self) -> bool {
        self.log.is_over_cost() || self.state.turns > self.turn_limit()
    }

    /// The message to send, or how the session ends. Asking twice gives the same.
    pub async fn next(&mut self) -> Result<String, Ending> {
        if self.state.stage == Stage::Answered {
            let note = self.follow_up()?;
            self.record(Record::Note(note)).await;
        }
        match self.state.stage {
            _ if self.log.cancel.is_cancelled() => Err(Ending::Cancelled),
            _ if self.log.is_over_cost() => Err(Ending::CostCeiling),
            _ if self.turns_left() == 0 => Err(Ending::TurnLimit { verified: false }),
            Stage::Begun => Ok(GO_ON.into()),
            _ => Ok(self.state.message.clone()),
        }
    }

    /// Takes what came of the message.
    pub async fn hear(&mut self, answer: Result<String, Stop>) -> Result<(), Ending> {
        match answer {
            Ok(text) => self.record(Record::Answered { text: self.log.redact(text) }).await,
            Err(Stop::Interrupted) => {}
            Err(Stop::Service(error)) => self.wait_out(error).await?,
            Err(Stop::Ended(ending)) => return Err(ending),
        }
        Ok(())
    }

    pub async fn record(&mut self, record: Record) {
        if matches!(record, Record::Replied(_)) {
            (self.outage, self.retries) = Default::default();
        }
        self.state.apply(&record);
        self.log.append(record).await;
    }

    /// A verdict that was asked for would spoil JSON.
    pub fn answer(self) -> Answer {
        let State { answer, verdict, turns, .. } = self.state;
        let said = text::lines([&answer].into_iter().chain(&verdict));
        let verdict = verdict::find(&said);
        let response = if self.log.config.format == ResponseFormat::Text { said } else { answer };
        Answer { response, verdict, turns }
    }

    pub fn attributed(&self, error: dip_llm::Error) -> dip_llm::Error {
        let message = self.log.redact(format!("`{}`: {}", self.program, error.message));
        dip_llm::Error { message, ..error }
    }

    fn has_worked(&self) -> bool {
        self.state.stage != Stage::Unheard || !self.state.notes.is_empty()
    }

    fn turn_limit(&self) -> u32 {
        self.log.config.settings.max_turns.saturating_add(self.state.notes.len() as u32)
    }

    /// Each fault of an answer is put to the agent once.
    fn follow_up(&self) -> Result<Note, Ending> {
        let (config, answer) = (self.log.config, &self.state.answer);
        let once = |kind, text: &str, otherwise| match self.state.notes.contains(&kind) {
            true => Err(otherwise),
            false => Ok(Note { kind, text: text.into() }),
        };
        if answer.trim().is_empty() {
            let silence = Ending::Transient(format!("`{}` gave no answer", self.program));
            once(NoteKind::Proceed, SAY_SOMETHING, silence)
        } else if let Some(complaint) = Schema::complaint(&config.format, answer) {
            once(NoteKind::Correction, &format!("Answer again: {complaint}"), Ending::Finished)
        } else if config.needs_verdict && verdict::find(answer).is_none() {
            once(NoteKind::Verdict, verdict::REQUEST, Ending::Finished)
        } else {
            Err(Ending::Finished)
        }
    }

    async fn wait_out(&mut self, error: dip_llm::Error) -> Result<(), Ending> {
        let error = self.attributed(error);
        let may_pass = matches!(error.class, ErrorClass::RateLimit | ErrorClass::Transient);
        let delay = self.outage.delay(self.log.client.policy(), None).filter(|_| may_pass);
        let Some(delay) = delay else { return Err(error.into()) };
        self.retries += 1;
        let (attempt, delay_ms) = (self.retries, delay.as_millis() as u64);
        self.log.host.progress(Progress::Model(Event::Retry { attempt, delay_ms, error }));
        self.log.cancel.run_until_cancelled(tokio::time::sleep(delay)).await;
        Ok(())
    }
}

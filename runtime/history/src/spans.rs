//! A run as a trace, named by OpenTelemetry's conventions for GenAI.
//!
//! A span has names, times and counts. It has no prompt, reply, command, output or message, which may hold anything.

use std::collections::BTreeMap;

use dip_agent::Record as Turn;
use dip_engine::lineage::EdgeStatus;
use dip_engine::{Detail, Event, Id, Millis, Record, RunEnd, Spend, digest};
use dip_ir::NodeKind;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::view::{View, Visit};

#[derive(Clone, Debug)]
pub struct Span {
    pub id: [u8; 8],
    pub parent: Option<[u8; 8]>,
    pub name: String,
    /// It is a call to a service.
    pub is_remote: bool,
    pub start: Millis,
    pub end: Millis,
    pub has_failed: bool,
    pub attributes: Vec<(&'static str, Value)>,
}

/// The same on every machine, and after every resume.
pub fn trace_id(run: &str) -> [u8; 16] {
    identifier(run)
}

/// Folds the records of one life of a run: from a start or a resume to the next stop.
#[derive(Default)]
pub struct Tracer {
    /// The `seq` of the record that began this life, so that a visit which goes on in the next has a span in each.
    life: u64,
    run: String,
    open: BTreeMap<Subject, Span>,
    /// When each running task was last heard of. A model is asked straight after that.
    heard: BTreeMap<Id, Millis>,
    ended: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Run,
    Visit(Id),
    /// An agent that an agent started, by its execution.
    Child(Id),
    /// By the `seq` of its record.
    Reply(u64),
    /// By the execution that made it, and the model's id for it.
    Call(Id, String),
}

impl Tracer {
    /// The spans that a record ends. `view` has just taken the record in.
    pub fn apply(&mut self, view: &View, record: &Record) -> Vec<Span> {
        let at = record.at;
        match &record.event {
            Event::RunStarted { setup, .. } | Event::RunResumed { setup } => {
                (self.life, self.run) = (record.seq, setup.run_id.clone());
                self.begin(Subject::Run, None, at)
                    .operation("invoke_workflow", "gen_ai.workflow.name", &view.workflow)
                    .with("dip.run.resumes", view.resumed_at.len());
                view.running().for_each(|visit| self.begin_visit(view, visit, at));
            }
            Event::NodeStarted { .. } => {
                if let Some(visit) = view.visit(record.seq) {
                    self.begin_visit(view, visit, at);
                }
            }
            Event::FrameContinued { frame } => {
                if let Some(visit) = view.latest_in(*frame).filter(|visit| visit.is_running()) {
                    self.begin_visit(view, visit, at);
                }
            }
            Event::NodeFinished(finish) => self.end_visit(view.visit(finish.task), at),
            Event::FrameEnded { frame, .. } => self.end_visit(view.latest_in(*frame), at),
            Event::SessionStarted { task, session, .. } if !session.is_empty() => {
                self.begin(Subject::Child(record.seq), Some(Subject::Visit(*task)), at).operation(
                    "invoke_agent",
                    "gen_ai.agent.name",
                    session,
                );
            }
            Event::SessionEnded { execution, status, .. } => {
                if let Some(span) = self.end(&Subject::Child(*execution), at) {
                    span.has_failed = *status != EdgeStatus::Completed;
                }
            }
            Event::Worked { .. } => self.worked(record),
            Event::RunEnded(end) => self.end_run(view, end, at),
            _ => {}
        }
        std::mem::take(&mut self.ended)
    }

    fn begin_visit(&mut self, view: &View, visit: &Visit, at: Millis) {
        let caller = view.frames.get(&visit.frame).and_then(|frame| frame.caller);
        self.heard.insert(visit.task, at);
        let parent = caller.map_or(Subject::Run, Subject::Visit);
        let span = self.begin(Subject::Visit(visit.task), Some(parent), at);
        span.name = format!("{} {}", visit.kind, visit.node);
        if visit.kind == NodeKind::Agent {
            span.operation("invoke_agent", "gen_ai.agent.name", &visit.node);
        }
        span.with("dip.node.name", &*visit.node)
            .with("dip.node.kind", visit.kind.to_string())
            .with("dip.node.visit", visit.number)
            .with("dip.node.attempt", visit.attempt);
    }

    fn end_visit(&mut self, visit: Option<&Visit>, at: Millis) {
        let Some(visit) = visit else { return };
        self.heard.remove(&visit.task);
        if let Some(span) = self.end(&Subject::Visit(visit.task), at) {
            span.with("dip.status", visit.status()).has_failed = visit.has_failed();
        }
    }

    fn worked(&mut self, record: &Record) {
        let Event::Worked { task, execution, model, spend, detail, .. } = &record.event else {
            return;
        };
        let (at, child) = (record.at, Subject::Child(*execution));
        let parent = if self.open.contains_key(&child) { child } else { Subject::Visit(*task) };
        let asked_at = self.heard.insert(*task, at).unwrap_or(at);
        let turn = turn_of(detail);
        if let Some(target) = model {
            let span = self.begin(Subject::Reply(record.seq), Some(parent), asked_at);
            span.reply(target, spend, turn.as_ref());
            self.end(&Subject::Reply(record.seq), at);
        } else if let Some(Turn::ToolStarted { call_id, name, .. }) = turn {
            self.begin(Subject::Call(*execution, call_id.clone()), Some(parent), at)
                .operation("execute_tool", "gen_ai.tool.name", &name)
                .with("gen_ai.tool.call.id", call_id);
        } else if let Some(Turn::ToolEnded(end)) = turn
            && let Some(span) = self.end(&Subject::Call(*execution, end.result.call_id.clone()), at)
        {
            span.has_failed = end.failed();
        }
    }

    fn end_run(&mut self, view: &View, end: &RunEnd, at: Millis) {
        let cause = end.halt.as_ref().map(|halt| halt.cause);
        if let Some(span) = self.end(&Subject::Run, at) {
            span.with("dip.status", end.status.to_string())
                .with("dip.run.cost_usd", view.spend.cost_usd)
                .has_failed = cause.is_some_and(|cause| cause.is_failure());
            span.attributes.extend(cause.map(|cause| ("dip.run.cause", json!(cause))));
        }
        for mut span in std::mem::take(&mut self.open).into_values() {
            span.with("dip.status", "stopped").end = at;
            self.ended.push(span);
        }
    }

    fn begin(&mut self, subject: Subject, parent: Option<Subject>, start: Millis) -> &mut Span {
        let id = |subject: &Subject| identifier(&format!("{} {} {subject:?}", self.run, self.life));
        let span = Span {
            id: id(&subject),
            parent: parent.as_ref().map(id),
            name: String::new(),
            is_remote: false,
            start,
            end: start,
            has_failed: false,
            attributes: vec![("dip.run.id", self.run.clone().into())],
        };
        self.open.entry(subject).insert_entry(span).into_mut()
    }

    fn end(&mut self, subject: &Subject, end: Millis) -> Option<&mut Span> {
        self.ended.push(Span { end, ..self.open.remove(subject)? });
        self.ended.last_mut()
    }
}

impl Span {
    /// Tokens are on these spans alone, so that a sum over a trace counts each once.
    fn reply(&mut self, target: &str, spend: &Spend, turn: Option<&Turn>) {
        let (provider, model) = target.split_once('/').unwrap_or(("", target));
        let input = spend.input_tokens + spend.cache_read_tokens + spend.cache_write_tokens;
        self.operation("chat", "gen_ai.request.model", model)
            .with("gen_ai.provider.name", conventional_name(provider))
            .with("gen_ai.usage.input_tokens", input)
            .with("gen_ai.usage.output_tokens", spend.output_tokens)
            .with("gen_ai.usage.cache_read.input_tokens", spend.cache_read_tokens)
            .with("gen_ai.usage.cache_creation.input_tokens", spend.cache_write_tokens)
            .with("dip.cost_usd", spend.cost_usd)
            .with("dip.estimated", spend.estimated);
        if let Some(Turn::Reply(reply)) = turn {
            self.with("gen_ai.response.finish_reasons", json!([reply.finish]));
        }
        (self.is_remote, self.has_failed) = (true, matches!(turn, Some(Turn::Charged(_))));
    }

    fn operation(&mut self, operation: &str, key: &'static str, subject: &str) -> &mut Self {
        self.name = format!("{operation} {subject}");
        self.with("gen_ai.operation.name", operation).with(key, subject)
    }

    fn with(&mut self, key: &'static str, value: impl Into<Value>) -> &mut Self {
        self.attributes.push((key, value.into()));
        self
    }
}

fn turn_of(detail: &Detail) -> Option<Turn> {
    let Detail::Own(turn) = detail else { return None };
    match Turn::deserialize(turn).ok()? {
        Turn::Child { record } => Some(*record),
        turn => Some(turn),
    }
}

fn conventional_name(provider: &str) -> &str {
    match provider {
        "gemini" => "gcp.gemini",
        "grok" => "x_ai",
        "mistral" => "mistral_ai",
        same => same,
    }
}

fn identifier<const N: usize>(of: &str) -> [u8; N] {
    let hex = digest(of);
    std::array::from_fn(|at| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap_or_default())
}

//! One time that a run was at a node.

use dip_engine::{Halt, Id, Millis, Move, Notice, Outcome, Question, Spend, Status};
use dip_ir::{NodeKind, Text};

use super::{Act, Entry};

#[derive(Clone, Debug)]
pub struct Visit {
    /// The `seq` of the record that started it.
    pub task: Id,
    pub frame: Id,
    /// Scoped, as in `Child/Node`.
    pub node: Text,
    pub kind: NodeKind,
    /// Which visit to this node it is, from 1.
    pub number: usize,
    pub attempt: u32,
    pub started_at: Millis,
    pub ended_at: Option<Millis>,
    pub standing: Standing,
    /// Its own, without that of its branches or its child workflow.
    pub spend: Spend,
    /// An agent's `provider/model`.
    pub model: Option<String>,
    pub system_prompt: Option<String>,
    pub prompt: Option<Text>,
    pub question: Option<Box<Question>>,
    /// What an agent said and did.
    pub entries: Vec<Entry>,
    /// The frames that it opened.
    pub children: Vec<Id>,
    /// Where the run went next. A goal gate may add a second move.
    pub moves: Vec<Move>,
    /// The time for which the run was down, between a stop and a resume.
    paused: Millis,
    /// The calls that have yet to start. Their own records have only the start of the arguments.
    pub(super) calls: Vec<dip_llm::ToolCall>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Running,
    Finished(Outcome),
    /// Its frame ended under it: it could not run, or a timeout or a manager stopped it.
    Halted(Halt),
    /// The run stopped. A resume goes on with this visit.
    Stopped,
}

impl Visit {
    pub fn is_running(&self) -> bool {
        self.standing == Standing::Running
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        if let Standing::Finished(outcome) = &self.standing { Some(outcome) } else { None }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.standing, Standing::Halted(_))
            || self.outcome().is_some_and(|outcome| outcome.status != Status::Success)
    }

    /// `running`, `success`, `retry`, `fail` or `stopped`.
    pub fn status(&self) -> &'static str {
        match &self.standing {
            Standing::Running => "running",
            Standing::Finished(outcome) => outcome.status.word(),
            Standing::Halted(_) => "fail",
            Standing::Stopped => "stopped",
        }
    }

    /// Why it did not succeed.
    pub fn error(&self) -> Option<&str> {
        match &self.standing {
            Standing::Finished(outcome) => outcome.error.as_deref(),
            Standing::Halted(halt) => Some(&halt.message),
            Standing::Running | Standing::Stopped => None,
        }
    }

    /// `now` counts only for a visit that has not ended.
    pub fn elapsed(&self, now: Millis) -> Millis {
        self.ended_at.unwrap_or(now).saturating_sub(self.started_at).saturating_sub(self.paused)
    }

    /// A value that it wrote to the context, unless that is empty.
    pub fn wrote(&self, key: &str) -> Option<&str> {
        self.outcome()?.updates.get(key).map(|value| &**value).filter(|value| !value.is_empty())
    }

    /// An agent's response, or its last words so far; a person's answer.
    pub fn response(&self) -> Option<&str> {
        let last_words = || {
            self.entries.iter().rev().find_map(|entry| match &entry.act {
                Act::Text(text) if !entry.by_child => Some(text.as_str()),
                _ => None,
            })
        };
        match self.kind {
            NodeKind::Agent => self.wrote("last_response").or_else(last_words),
            NodeKind::Human => self.wrote("human_response").or(self.outcome()?.label.as_deref()),
            _ => None,
        }
    }

    /// The response of an agent whose replies are not among its entries, as with an external backend.
    pub fn unrecorded_response(&self) -> Option<&str> {
        let is_recorded = self.entries.iter().any(|entry| matches!(entry.act, Act::Replied));
        self.response().filter(|_| self.kind == NodeKind::Agent && !is_recorded)
    }

    /// A tool's stdout and then its stderr, or else the response.
    pub fn output(&self) -> String {
        let parts = match self.kind {
            NodeKind::Tool => [self.wrote("tool_stdout"), self.wrote("tool_stderr")],
            _ => [self.response(), None],
        };
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    /// What was odd about it, apart from its error.
    pub fn notices(&self) -> impl Iterator<Item = &Notice> {
        let during = self.entries.iter().filter_map(|entry| match &entry.act {
            Act::Notice(notice) => Some(notice),
            _ => None,
        });
        let at_end = self.outcome().into_iter().flat_map(|outcome| &outcome.notices);
        during.chain(at_end).filter(|notice| Some(&*notice.message) != self.error())
    }

    /// The entries that one record added.
    pub fn entries_of(&self, seq: u64) -> &[Entry] {
        let from = |seq| self.entries.partition_point(|entry| entry.seq < seq);
        &self.entries[from(seq)..from(seq + 1)]
    }

    pub(super) fn new(
        task: Id,
        frame: Id,
        node: &Text,
        kind: NodeKind,
        number: usize,
        attempt: u32,
        started_at: Millis,
    ) -> Self {
        Self {
            task,
            frame,
            node: node.clone(),
            kind,
            number,
            attempt,
            started_at,
            ended_at: None,
            standing: Standing::Stopped,
            spend: Spend::default(),
            model: None,
            system_prompt: None,
            prompt: None,
            question: None,
            entries: Vec::new(),
            children: Vec::new(),
            moves: Vec::new(),
            paused: 0,
            calls: Vec::new(),
        }
    }

    pub(super) fn stand(&mut self, standing: Standing, at: Millis) {
        self.standing = standing;
        self.paused += self.ended_at.map_or(0, |ended| at.saturating_sub(ended));
        self.ended_at = (!self.is_running()).then_some(at);
    }
}

//! A conversation, as a fold over its records.

use dip_llm::{Finish, Message, Reply, ToolCall};

use super::compaction;
use crate::tools::Tool;
use crate::{Note, NoteKind, Record, ToolEnd, Verification};

#[derive(Default)]
pub struct Transcript {
    pub system: String,
    prompt: Option<String>,
    pub turns: Vec<Turn>,
    /// Said since the last reply.
    pub notes: Vec<Note>,
    /// Set while a call has started and not ended: the records about its child, if it has one.
    pub in_flight: Option<Vec<Record>>,
    /// How many of the first turns have their results summarised.
    pub compacted: usize,
}

/// One reply, with what led to it and what came of it.
pub struct Turn {
    notes: Vec<Note>,
    pub reply: Reply,
    /// In the order of the calls.
    results: Vec<ToolEnd>,
    pub verification: Option<Verification>,
}

/// Why a reply was asked for. Only work counts against `max_turns`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Work,
    Plan,
    Repair,
    Correction,
}

impl Transcript {
    pub fn apply(&mut self, record: Record) {
        match (record, self.turns.last_mut()) {
            (Record::Opened { system, prompt }, _) => {
                *self = Self { system, prompt: Some(prompt), ..Self::default() };
            }
            (Record::Note(note), _) => self.notes.push(note),
            (Record::Reply(reply), _) => {
                self.in_flight = None;
                let notes = std::mem::take(&mut self.notes);
                self.turns.push(Turn { notes, reply, results: Vec::new(), verification: None });
            }
            (Record::ToolStarted { .. }, _) => self.in_flight = Some(Vec::new()),
            (Record::ToolEnded(end), Some(turn)) => {
                self.in_flight = None;
                turn.results.push(end);
            }
            (Record::Verified(verification), Some(turn)) => turn.verification = Some(verification),
            (Record::Compacted { replies }, _) => self.compacted = replies,
            (record @ (Record::Child { .. } | Record::ChildEnded { .. }), _) => {
                self.in_flight.get_or_insert_default().push(record);
            }
            _ => {}
        }
    }

    pub fn is_open(&self) -> bool {
        self.prompt.is_some()
    }

    pub fn has_said(&self, kind: NoteKind) -> bool {
        self.notes.iter().any(|note| note.kind == kind)
    }

    pub fn counted_turns(&self) -> u32 {
        self.turns.iter().map(|turn| u32::from(turn.purpose() == Purpose::Work)).sum()
    }

    /// How many of the latest turns in a row are like this.
    pub fn streak(&self, like: impl Fn(&Turn) -> bool) -> usize {
        self.turns.iter().rev().take_while(|turn| like(turn)).count()
    }

    /// The history to send.
    pub fn messages(&self) -> Vec<Message> {
        let said = |note: &Note| Message::user(&note.text);
        let mut messages: Vec<_> = self.prompt.iter().map(Message::user).collect();
        for (index, turn) in self.turns.iter().enumerate() {
            messages.extend(turn.notes.iter().map(said));
            if !turn.reply.blocks.is_empty() && !turn.is_empty() {
                messages.push(turn.reply.message());
            }
            if !turn.results.is_empty() {
                messages.push(Message::tool_results(turn.answered().map(|(call, end)| {
                    if index < self.compacted {
                        compaction::summary(call, end)
                    } else {
                        end.result.clone()
                    }
                })));
            }
        }
        messages.extend(self.notes.iter().map(said));
        messages
    }

    /// The text of the replies that called no tool. A correction replaces all before it.
    pub fn response(&self) -> String {
        let start = self.turns.iter().rposition(|turn| turn.purpose() == Purpose::Correction);
        let mut response = String::new();
        let mut continues = true;
        for turn in &self.turns[start.unwrap_or(0)..] {
            let answers =
                !turn.has_calls() && !matches!(turn.purpose(), Purpose::Plan | Purpose::Repair);
            if answers {
                if !continues && !response.is_empty() {
                    response.push('\n');
                }
                response += &turn.reply.text();
            }
            continues = answers && turn.is_cut();
        }
        response
    }
}

impl FromIterator<Record> for Transcript {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        let mut transcript = Self::default();
        records.into_iter().for_each(|record| transcript.apply(record));
        transcript
    }
}

impl Turn {
    pub fn purpose(&self) -> Purpose {
        Purpose::of(&self.notes)
    }

    pub fn has_calls(&self) -> bool {
        self.reply.tool_calls().next().is_some()
    }

    pub fn is_cut(&self) -> bool {
        self.reply.finish == Finish::Length
    }

    pub fn is_empty(&self) -> bool {
        !self.has_calls() && self.reply.usage.output == 0 && self.reply.text().is_empty()
    }

    pub fn answered(&self) -> impl Iterator<Item = (&ToolCall, &ToolEnd)> {
        self.reply.tool_calls().zip(&self.results)
    }

    pub fn unanswered(&self) -> Option<&ToolCall> {
        self.reply.tool_calls().nth(self.results.len())
    }

    pub fn has_error(&self) -> bool {
        self.results.iter().any(|end| end.result.is_error)
    }

    pub fn has_edit(&self) -> bool {
        let edits = |call: &ToolCall| Tool::named(&call.name).is_some_and(Tool::edits);
        self.answered().any(|(call, end)| edits(call) && !end.result.is_error)
    }
}

impl Purpose {
    /// Of the reply that follows these notes.
    pub fn of(notes: &[Note]) -> Self {
        let purpose = |note: &Note| match note.kind {
            NoteKind::Plan => Some(Self::Plan),
            NoteKind::Repair => Some(Self::Repair),
            NoteKind::Correction => Some(Self::Correction),
            _ => None,
        };
        notes.iter().find_map(purpose).unwrap_or(Self::Work)
    }
}

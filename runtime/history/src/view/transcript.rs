//! What was said and done during a visit, read from the details that its handler recorded.

use dip_agent::{Note, Record as Turn, Verification};
use dip_engine::{Detail, Notice, NoticeKind, Question, Record};
use dip_ir::{NodeKind, Text};
use dip_llm::Block;
use serde::{Deserialize, Serialize};

use super::Visit;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Transcript {
    /// An agent's `provider/model`.
    pub model: Option<String>,
    pub system_prompt: Option<String>,
    pub prompt: Option<Text>,
    pub question: Option<Box<Question>>,
    pub entries: Vec<Entry>,
    /// The calls that have yet to start. Their own records have only the start of the arguments.
    calls: Vec<dip_llm::ToolCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Of the record that holds it.
    pub seq: u64,
    /// It is the doing of an agent that the node's agent started.
    pub by_child: bool,
    pub act: Act,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    /// A model's reply begins. Its reasoning and text follow.
    Replied,
    Reasoning(String),
    Text(String),
    ToolCall {
        id: String,
        name: String,
        arguments: String,
    },
    ToolResult {
        name: String,
        content: String,
        failed: bool,
    },
    /// Something put to the model between turns, such as a person's steering.
    Note(Note),
    Verified(Verification),
    Compacted,
    ChildStarted {
        brief: String,
        model: String,
    },
    ChildEnded,
    Notice(Notice),
}

/// What a visit said, be that in its outcome or in its transcript.
pub trait Said {
    /// An agent's response, or its last words so far; a person's answer.
    fn response(&self) -> Option<&str>;

    /// The response of an agent whose replies are not among its entries, as with an external backend.
    fn unrecorded_response(&self) -> Option<&str>;

    /// A tool's stdout and then its stderr, or else the response.
    fn output(&self) -> String;

    /// What was odd about it, apart from its error.
    fn notices(&self) -> impl Iterator<Item = &Notice>;
}

impl Said for Visit {
    fn response(&self) -> Option<&str> {
        let last_words = || {
            self.transcript.entries.iter().rev().find_map(|entry| match &entry.act {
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

    fn unrecorded_response(&self) -> Option<&str> {
        let is_recorded =
            self.transcript.entries.iter().any(|entry| matches!(entry.act, Act::Replied));
        self.response().filter(|_| self.kind == NodeKind::Agent && !is_recorded)
    }

    fn output(&self) -> String {
        let parts = match self.kind {
            NodeKind::Tool => [self.wrote("tool_stdout"), self.wrote("tool_stderr")],
            _ => [self.response(), None],
        };
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    fn notices(&self) -> impl Iterator<Item = &Notice> {
        let during = self.transcript.entries.iter().filter_map(|entry| match &entry.act {
            Act::Notice(notice) => Some(notice),
            _ => None,
        });
        let at_end = self.outcome().into_iter().flat_map(|outcome| &outcome.notices);
        during.chain(at_end).filter(|notice| Some(&*notice.message) != self.error())
    }
}

impl Transcript {
    /// The entries that one record added.
    pub fn entries_of(&self, seq: u64) -> &[Entry] {
        let from = |seq| self.entries.partition_point(|entry| entry.seq < seq);
        &self.entries[from(seq)..from(seq + 1)]
    }
}

/// A detail of an unknown shape adds nothing.
pub(super) fn extend(transcript: &mut Transcript, record: &Record, detail: &Detail) {
    let (by_child, acts) = match detail {
        Detail::Asked { question } => return transcript.question = Some(question.clone()),
        Detail::Parked { .. } => return,
        Detail::Autopilot { reply } => (false, vec![Act::Text(reply.clone())]),
        Detail::Own(turn) => match Turn::deserialize(turn) {
            Ok(Turn::Opened { system, .. }) => return transcript.system_prompt = Some(system),
            Ok(Turn::Child { record }) => (true, acts(transcript, *record)),
            Ok(turn) => (false, acts(transcript, turn)),
            Err(_) => return,
        },
    };
    let entry = |act| Entry { seq: record.seq, by_child, act };
    transcript.entries.extend(acts.into_iter().map(entry));
}

fn acts(transcript: &mut Transcript, turn: Turn) -> Vec<Act> {
    vec![match turn {
        Turn::Reply(reply) => {
            transcript.calls.extend(reply.tool_calls().cloned());
            let said = reply.blocks.into_iter().filter_map(|block| match block {
                Block::Text { text } if !text.is_empty() => Some(Act::Text(text)),
                Block::Reasoning(it) if !it.text.is_empty() => Some(Act::Reasoning(it.text)),
                _ => None,
            });
            return [Act::Replied].into_iter().chain(said).collect();
        }
        Turn::ToolStarted { call_id, name, arguments } => {
            let whole = transcript.calls.iter().rposition(|call| call.id == call_id);
            let arguments =
                whole.map_or(arguments, |index| transcript.calls.remove(index).arguments);
            Act::ToolCall { id: call_id, name, arguments }
        }
        Turn::ToolEnded(end) => {
            let name = transcript.entries.iter().rev().find_map(|entry| match &entry.act {
                Act::ToolCall { id, name, .. } if *id == end.result.call_id => Some(name.clone()),
                _ => None,
            });
            let failed = end.failed();
            Act::ToolResult { name: name.unwrap_or_default(), content: end.result.content, failed }
        }
        Turn::Note(note) => Act::Note(note),
        Turn::Verified(verification) => Act::Verified(verification),
        Turn::Compacted { .. } => Act::Compacted,
        Turn::ChildStarted { brief, target } => {
            Act::ChildStarted { brief, model: target.to_string() }
        }
        Turn::ChildEnded { .. } => Act::ChildEnded,
        Turn::JailDegraded => Act::Notice(Notice {
            kind: NoticeKind::Warning,
            message: "commands run unconfined, as this kernel has no Landlock".to_owned(),
        }),
        Turn::Replied(_) => Act::Replied,
        Turn::Answered { text } => Act::Text(text),
        Turn::Opened { .. }
        | Turn::Attached { .. }
        | Turn::Spent(_)
        | Turn::Charged(_)
        | Turn::Child { .. } => {
            return Vec::new();
        }
    }]
}

//! What was said and done during a visit, read from the details that its handler recorded.

use dip_agent::{Note, Record as Turn, Verification};
use dip_engine::{Notice, Question, Record};
use dip_llm::Block;
use serde::Deserialize;
use serde_json::Value;

use super::Visit;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Of the record that holds it.
    pub seq: u64,
    /// It is the doing of an agent that the node's agent started.
    pub by_child: bool,
    pub act: Act,
}

#[derive(Clone, Debug, PartialEq)]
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

/// What a gate's handler records.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum AtGate {
    Asked { question: Box<Question> },
    Autopilot { reply: String },
}

/// A detail of an unknown shape adds nothing.
pub(super) fn extend(visit: &mut Visit, record: &Record, detail: &Value) {
    let (by_child, acts) = match (Turn::deserialize(detail), AtGate::deserialize(detail)) {
        (Ok(Turn::Opened { system, .. }), _) => return visit.system_prompt = Some(system),
        (Ok(Turn::Child { record }), _) => (true, acts(visit, *record)),
        (Ok(turn), _) => (false, acts(visit, turn)),
        (_, Ok(AtGate::Asked { question })) => return visit.question = Some(question),
        (_, Ok(AtGate::Autopilot { reply })) => (false, vec![Act::Text(reply)]),
        _ => return,
    };
    let entry = |act| Entry { seq: record.seq, by_child, act };
    visit.entries.extend(acts.into_iter().map(entry));
}

fn acts(visit: &mut Visit, turn: Turn) -> Vec<Act> {
    vec![match turn {
        Turn::Reply(reply) => {
            visit.calls.extend(reply.tool_calls().cloned());
            let said = reply.blocks.into_iter().filter_map(|block| match block {
                Block::Text { text } if !text.is_empty() => Some(Act::Text(text)),
                Block::Reasoning(it) if !it.text.is_empty() => Some(Act::Reasoning(it.text)),
                _ => None,
            });
            return [Act::Replied].into_iter().chain(said).collect();
        }
        Turn::ToolStarted { call_id, name, arguments } => {
            let whole = visit.calls.iter().rposition(|call| call.id == call_id);
            let arguments = whole.map_or(arguments, |index| visit.calls.remove(index).arguments);
            Act::ToolCall { id: call_id, name, arguments }
        }
        Turn::ToolEnded(end) => {
            let name = visit.entries.iter().rev().find_map(|entry| match &entry.act {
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
            kind: "warning".to_owned(),
            message: "commands run unconfined, as this kernel has no Landlock".to_owned(),
        }),
        Turn::Opened { .. } | Turn::Spent(_) | Turn::Child { .. } => return Vec::new(),
    }]
}

//! Records as sentences, for the progress lines and the dashboard's log alike.

use dip_agent::{NoteKind, Progress, Verified};
use dip_engine::{Detail, Event, Finish, Id, Move, Record, Status};
use dip_ir::NodeKind;
use serde_json::Value;

use crate::text::{glimpse, one_line, plain};
use crate::view::{Act, Entry, Said, View, Visit};
use crate::{units, words};

/// Its node and its text hold nothing that a terminal would act on.
#[derive(Clone, Debug)]
pub struct Message {
    /// Empty for the run as a whole.
    pub node: String,
    pub tone: Tone,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Run,
    Started,
    Passed,
    Failed,
    Route,
    Warning,
    Asked,
    /// What a person told an agent.
    Steering,
    Prompt,
    Reasoning,
    Text,
    Call,
    Output,
    FailedOutput,
}

impl Tone {
    pub fn mark(self) -> char {
        match self {
            Self::Run => '●',
            Self::Started => '▸',
            Self::Passed => '✓',
            Self::Failed => '✗',
            Self::Route => '→',
            Self::Warning => '!',
            Self::Asked => '?',
            Self::Steering | Self::Prompt => '»',
            Self::Reasoning => '~',
            Self::Text => ' ',
            Self::Call => '$',
            Self::Output | Self::FailedOutput => '│',
        }
    }

    /// It tells of what happens inside a node.
    pub fn is_detail(self) -> bool {
        use Tone::*;
        matches!(self, Prompt | Reasoning | Text | Call | Output | FailedOutput)
    }
}

impl Message {
    pub fn new(node: &str, tone: Tone, text: impl AsRef<str>) -> Self {
        let text = plain(text.as_ref()).trim_end().trim_start_matches('\n').to_owned();
        Self { node: one_line(node), tone, text }
    }
}

/// `view` has just taken the record in.
pub fn tell(view: &View, record: &Record) -> Vec<Message> {
    let of_run = |what: &str| {
        vec![Message::new(
            "",
            Tone::Run,
            format!("{}: {what} {}", view.workflow, view.setup.run_id),
        )]
    };
    let at =
        |task: Id, tell: &dyn Fn(&Visit) -> Vec<Message>| view.visit(task).map_or(vec![], tell);
    match &record.event {
        Event::RunStarted { .. } => of_run("run"),
        Event::RunResumed { .. } => of_run("resuming run"),
        Event::NodeStarted { .. } => at(record.seq, &|visit| started(visit).into_iter().collect()),
        Event::SessionStarted { node, session, brief, replaces: None, .. }
            if session.is_empty() =>
        {
            vec![Message::new(node, Tone::Prompt, &**brief)]
        }
        Event::Worked { task, detail, .. } => at(*task, &|visit| {
            let question =
                visit.transcript.question.iter().filter(|_| matches!(detail, Detail::Asked { .. }));
            let asked = question.map(|it| it.text.lines().next().unwrap_or_default());
            let acts = visit
                .transcript
                .entries_of(record.seq)
                .iter()
                .filter_map(|it| acted(&visit.node, it));
            asked.map(|text| Message::new(&visit.node, Tone::Asked, text)).chain(acts).collect()
        }),
        Event::NodeFinished(finish) => at(finish.task, &|visit| finished(visit, finish)),
        Event::FrameEnded { frame, .. } => {
            let halted = view.latest_in(*frame).filter(|visit| visit.outcome().is_none());
            let message = |it: &Visit| Some(Message::new(&it.node, Tone::Failed, it.error()?));
            halted.and_then(message).into_iter().collect()
        }
        Event::Moved(step) => moved(step).into_iter().collect(),
        Event::Noticed { node, notice } => vec![Message::new(node, Tone::Warning, &notice.message)],
        _ => Vec::new(),
    }
}

/// What an agent says that it is doing, which no record holds.
pub fn tell_live(node: &str, progress: &Progress) -> Option<Message> {
    let Progress::Status(status) = progress else { return None };
    Some(Message::new(node, Tone::Started, status))
}

fn started(visit: &Visit) -> Option<Message> {
    let is_instant =
        matches!(visit.kind, NodeKind::Conditional | NodeKind::FanIn | NodeKind::Human);
    let again = match (visit.attempt, visit.number) {
        (1, 1) => String::new(),
        (1, number) => format!(", visit {number}"),
        (attempt, _) => format!(", attempt {attempt}"),
    };
    (!is_instant)
        .then(|| Message::new(&visit.node, Tone::Started, format!("{}{again}", visit.kind)))
}

fn finished(visit: &Visit, Finish { outcome, .. }: &Finish) -> Vec<Message> {
    let message = |tone, text: &str| Message::new(&visit.node, tone, text);
    let succeeded = outcome.status == Status::Success;
    let mut messages =
        Vec::from_iter(visit.unrecorded_response().map(|it| message(Tone::Text, it)));
    if visit.kind == NodeKind::Tool {
        let tone = if succeeded { Tone::Output } else { Tone::FailedOutput };
        messages.extend(Some(message(tone, &visit.output())).filter(|it| !it.text.is_empty()));
    }
    let notices = outcome.notices.iter().filter(|it| Some(&it.message) != outcome.error.as_ref());
    messages.extend(notices.map(|notice| message(Tone::Warning, &notice.message)));

    let said = match visit.kind {
        _ if !succeeded => Some(visit.error().unwrap_or(visit.status()).to_owned()),
        NodeKind::Human => visit.response().map(|answer| glimpse(answer, 60)),
        _ => None,
    };
    let cost = [Some(units::time(visit.elapsed(0))), units::spend(visit.spend)];
    let cost = cost.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let text = said.map_or_else(|| cost.clone(), |said| format!("{said} ({cost})"));
    messages.push(message(if succeeded { Tone::Passed } else { Tone::Failed }, &text));
    messages
}

/// A move that nobody could wonder about goes untold.
fn moved(step: &Move) -> Option<Message> {
    if step.is_obvious() && step.restart.is_none() {
        return None;
    }
    let mut text = words::step(step);
    text.extend((step.delay_ms > 0).then(|| format!(", in {}", units::time(step.delay_ms))));
    Some(Message::new(&step.from, Tone::Route, text))
}

pub fn acted(node: &str, entry: &Entry) -> Option<Message> {
    let output = |failed: bool| if failed { Tone::FailedOutput } else { Tone::Output };
    let (tone, text) = match &entry.act {
        Act::Replied => return None,
        Act::Reasoning(text) => (Tone::Reasoning, text.clone()),
        Act::Text(text) => (Tone::Text, text.clone()),
        Act::ToolCall { name, arguments, .. } => (Tone::Call, call(name, arguments)),
        Act::ToolResult { content, failed, .. } => (output(*failed), content.clone()),
        Act::Note(note) if note.kind == NoteKind::Steering => (Tone::Steering, note.text.clone()),
        Act::Note(note) => (Tone::Prompt, note.text.clone()),
        Act::Verified(it) => (
            output(it.result == Verified::Failed),
            format!("verify: {}\n{}", it.command, it.output),
        ),
        Act::Compacted => (Tone::Prompt, "earlier tool results are now summarised".to_owned()),
        Act::ChildStarted { brief, model } => {
            (Tone::Prompt, format!("to a child ({model}): {brief}"))
        }
        Act::ChildEnded => return None,
        Act::Notice(notice) => (Tone::Warning, notice.message.clone()),
    };
    let text = if entry.by_child { format!("child: {text}") } else { text };
    Some(Message::new(node, tone, text)).filter(|message| !message.text.is_empty())
}

/// The first line names the tool and what it works on. Long arguments follow it.
fn call(name: &str, arguments: &str) -> String {
    let Ok(Value::Object(fields)) = serde_json::from_str(arguments) else {
        return format!("{name} {arguments}");
    };
    let (mut head, mut rest) = (name.to_owned(), String::new());
    for (key, value) in fields {
        match value {
            Value::String(text) if text.contains('\n') => rest += &format!("\n{key}: {text}"),
            Value::String(text) if head == name => head += &format!(" {text}"),
            value => head += &format!(" {key}={value}"),
        }
    }
    head + &rest
}

//! A conversation, as a fold over its records.

use dip_llm::{Message, Reply, ResponseFormat};

use super::turn::{Purpose, Turn};
use crate::{Note, NoteKind, Record, Verdict, text, verdict};

const SUMMARY_BYTES: usize = 8_000;

#[derive(Default)]
pub struct Transcript {
    pub system: String,
    pub prompt: Option<String>,
    pub turns: Vec<Turn>,
    /// Said since the last reply.
    pub notes: Vec<Note>,
    /// How many calls have started and not ended.
    pub unended_calls: usize,
    /// The records about the children of such a call.
    pub children: Vec<Record>,
    /// How many of the first turns have been shrunk.
    pub shrunk: usize,
    /// How many of the first turns are no longer sent, and what is sent in their place.
    pub summarised: usize,
    summary: Option<String>,
    /// The tokens and the [`Self::size`] of the last request.
    pub measure: (u64, usize),
}

impl Transcript {
    pub fn apply(&mut self, record: Record) {
        let is_summarising = self.has_said(NoteKind::Summary);
        match (record, self.turns.last_mut()) {
            (Record::Opened { system, prompt }, _) => {
                *self = Self { system, prompt: Some(prompt), ..Self::default() };
            }
            (Record::Note(note), _) => self.notes.push(note),
            (Record::Reply(reply), _) if is_summarising => self.summarise(&reply),
            (Record::Reply(reply), _) => self.add_turn(reply),
            (Record::ToolStarted { .. }, _) => self.unended_calls += 1,
            (Record::ToolEnded(end), Some(turn)) => {
                self.unended_calls = self.unended_calls.saturating_sub(1);
                self.children.clear();
                turn.add_result(end);
            }
            (Record::Verified(verification), Some(turn)) => turn.verification = Some(verification),
            (Record::Compacted { replies, clip }, _) => self.compact(replies, clip),
            (record @ (Record::Child { .. } | Record::ChildEnded { .. }), _) => {
                self.children.push(record);
            }
            _ => {}
        }
    }

    fn add_turn(&mut self, reply: Reply) {
        self.unended_calls = 0;
        self.measure = (reply.usage.context(), self.size());
        let mut turn = Turn::new(std::mem::take(&mut self.notes), reply);
        // A plan is asked for without tools, so the next request differs from its start.
        if turn.purpose() == Purpose::Plan {
            turn.forget_reasoning();
        }
        self.turns.push(turn);
    }

    fn compact(&mut self, replies: usize, clip: Option<usize>) {
        self.turns.iter_mut().take(replies).skip(self.shrunk).for_each(Turn::shrink);
        self.shrunk = replies.clamp(self.shrunk, self.turns.len());
        for turn in &mut self.turns[self.shrunk..] {
            match clip {
                Some(bytes) => turn.clip(bytes),
                None => turn.forget_reasoning(),
            }
        }
    }

    /// What a supervisor said is kept word for word.
    fn summarise(&mut self, reply: &Reply) {
        self.notes.retain(|note| note.kind != NoteKind::Summary);
        self.compact(self.turns.len(), None);
        self.summarised = self.turns.len();
        let summary = [
            "Your work so far no longer fits here. These are your own notes on it. Go on from them.",
            &text::ends(&reply.text(), SUMMARY_BYTES),
        ];
        let notes = self.turns.iter().flat_map(|turn| &turn.notes);
        let steering = notes.filter(|note| note.kind == NoteKind::Steering).map(|note| &*note.text);
        self.summary = Some(text::paragraphs(summary.into_iter().chain(steering)));
    }

    pub fn has_said(&self, kind: NoteKind) -> bool {
        self.notes.iter().any(|note| note.kind == kind)
    }

    pub fn has_asked_for(&self, purpose: Purpose) -> bool {
        self.turns.iter().any(|turn| turn.purpose() == purpose)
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
        let opening = self.prompt.iter().chain(&self.summary).map(Message::user);
        let turns = self.turns[self.summarised..].iter().flat_map(Turn::messages);
        let notes = self.notes.iter().filter(|note| note.kind != NoteKind::Summary);
        opening.chain(turns).chain(notes.map(|note| Message::user(&note.text))).collect()
    }

    /// About how many bytes the next request has, its tools aside.
    pub fn size(&self) -> usize {
        let notes = self.notes.iter().map(|note| &note.text);
        let texts =
            [&self.system].into_iter().chain(&self.prompt).chain(&self.summary).chain(notes);
        let turns = self.turns[self.summarised..].iter().map(Turn::size);
        texts.map(String::len).chain(turns).sum()
    }

    /// The text of the replies that called no tool. A verdict that was asked for would spoil JSON.
    pub fn response(&self, format: &ResponseFormat) -> String {
        let spoils =
            |turn: &Turn| turn.purpose() == Purpose::Verdict && *format != ResponseFormat::Text;
        answer(&self.turns[..self.turns.iter().position(spoils).unwrap_or(self.turns.len())])
    }

    pub fn verdict(&self) -> Option<Verdict> {
        verdict::find(&answer(&self.turns))
    }
}

/// A correction replaces all before it.
fn answer(turns: &[Turn]) -> String {
    let start = turns.iter().rposition(|turn| turn.purpose() == Purpose::Correction);
    let mut answer = String::new();
    let mut continues = true;
    for turn in &turns[start.unwrap_or(0)..] {
        let answers =
            !turn.has_calls() && !matches!(turn.purpose(), Purpose::Plan | Purpose::Repair);
        if answers && !turn.is_empty() {
            if !continues && !answer.is_empty() {
                answer.push('\n');
            }
            answer += &turn.reply.text();
        }
        continues = answers && turn.is_cut();
    }
    answer
}

impl FromIterator<Record> for Transcript {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        let mut transcript = Self::default();
        records.into_iter().for_each(|record| transcript.apply(record));
        transcript
    }
}

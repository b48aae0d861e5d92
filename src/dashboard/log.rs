//! The log: what has happened, then what the agents are in the middle of saying.

mod rows;

use std::collections::BTreeMap;

use dip_agent::Progress;
use dip_engine::{Event, Id, Record};
use dip_history::story::{self, Message, Tone};
use dip_history::view::{Act, View};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Padding, Paragraph};

use super::text::pane;
use crate::output::one_line;
use rows::{LogOptions, Row};

/// The rows that each agent gets while several speak at once.
const SHARED_ROWS: usize = 4;
/// Past this, the older half of the log goes.
const MOST_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Log {
    messages: Vec<Message>,
    bytes: usize,
    /// By task. Their text is as it came, and a record replaces it.
    streams: BTreeMap<Id, Message>,
    pub options: LogOptions,
    /// The first `laid` messages, as they look through `laid_for`.
    rows: Vec<Row>,
    laid: usize,
    laid_for: LogOptions,
    /// The first row shown. `None` follows the end.
    top: Option<usize>,
    /// The row that the search is at.
    hit: Option<usize>,
    height: usize,
}

impl Log {
    pub fn push(&mut self, message: Message) {
        self.bytes += size(&message);
        self.messages.push(message);
        if self.bytes > MOST_BYTES {
            let note = Message::new("", Tone::Run, "`dip logs -v` has the earlier lines");
            self.messages.splice(..self.messages.len() / 2, [note]);
            self.bytes = self.messages.iter().map(size).sum();
            (self.rows, self.laid, self.top, self.hit) = Default::default();
        }
    }

    pub fn record(&mut self, view: &View, record: &Record) {
        story::tell(view, record).into_iter().for_each(|message| self.push(message));
        if let Event::Worked { task, .. } = &record.event
            && let Some(visit) = view.visit(*task)
            && visit
                .transcript
                .entries_of(record.seq)
                .iter()
                .any(|it| !matches!(it.act, Act::Notice(_)))
        {
            self.streams.remove(task);
        }
        self.streams.retain(|&task, _| view.visit(task).is_some_and(|visit| visit.is_running()));
    }

    pub fn stream(&mut self, task: Id, node: &str, progress: Progress) {
        use dip_llm::Event::{Failover, Reasoning, Retry, Text};
        let (tone, delta) = match progress {
            Progress::Model(Text { delta }) => (Tone::Text, delta),
            Progress::Model(Reasoning { delta }) => (Tone::Reasoning, delta),
            Progress::Model(Retry { .. } | Failover { .. }) => {
                self.streams.remove(&task);
                return;
            }
            _ => return self.messages.extend(story::tell_live(node, &progress)),
        };
        let stream = self.streams.entry(task).or_insert_with(|| Message::new(node, tone, ""));
        if std::mem::replace(&mut stream.tone, tone) != tone {
            stream.text.clear();
        }
        stream.text += &delta;
    }

    pub fn scroll(&mut self, pages: isize) {
        self.lay_out();
        let last = (self.rows.len() + self.live_rows().len()).saturating_sub(self.height);
        let rows = pages.saturating_mul(self.height.saturating_sub(2).max(1) as isize);
        self.top =
            Some(self.top.unwrap_or(last).saturating_add_signed(rows)).filter(|&top| top < last);
    }

    pub fn follow(&mut self) {
        (self.top, self.hit) = (None, None);
    }

    /// Goes to the next match or the one before, round the ends. A new search begins at the newest.
    pub fn seek(&mut self, forward: bool) {
        self.lay_out();
        let hits: Vec<usize> = self.hits().collect();
        let from = self.hit.unwrap_or(usize::MAX);
        let next = match forward {
            true => hits.iter().find(|&&row| row > from).or(hits.first()),
            false => hits.iter().rfind(|&&row| row < from).or(hits.last()),
        };
        self.hit = next.copied();
        self.top = self.hit.map(|row| row.saturating_sub(self.height / 2)).or(self.top);
    }

    /// `about` describes the node in focus.
    pub fn draw(&mut self, frame: &mut Frame, area: Rect, about: &str) {
        self.options.width = area.width.saturating_sub(4).into();
        self.height = area.height.saturating_sub(2).into();
        self.lay_out();
        let live = self.live_rows();
        let total = self.rows.len() + live.len();
        let top = self.top.unwrap_or(usize::MAX).min(total.saturating_sub(self.height));
        let row = |at: usize| self.rows.get(at).unwrap_or_else(|| &live[at - self.rows.len()]);
        let line = |at| row(at).line(&self.options.query, self.hit == Some(at));
        let lines: Vec<Line> = (top..total).take(self.height).map(line).collect();

        let title = self.options.focus.as_deref().map_or("Log".to_owned(), one_line);
        let mut block = pane(format!(" {title} ")).padding(Padding::horizontal(1));
        let below = total.saturating_sub(top + self.height);
        let notes = [
            self.options.filter.name().map(|name| format!(" only {name} ")),
            self.found(),
            (below > 0).then(|| format!(" ↓ {below} ")),
        ];
        for note in notes.into_iter().flatten() {
            block = block.title_bottom(Line::from(note.yellow().not_dim()).right_aligned());
        }
        if !about.is_empty() {
            block = block.title(format!(" {about} "));
        }
        frame.render_widget(Paragraph::new(lines).block(block), area);
    }

    fn found(&self) -> Option<String> {
        let query = Some(one_line(&self.options.query)).filter(|query| !query.is_empty())?;
        let at = self.hits().take_while(|&row| Some(row) <= self.hit).count();
        Some(match self.hits().count() {
            0 => format!(" /{query}: no match "),
            count => format!(" /{query}: {at} of {count} "),
        })
    }

    fn hits(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().enumerate().filter(|(_, row)| row.is_hit).map(|(at, _)| at)
    }

    /// Only new messages are wrapped, unless the options has changed.
    fn lay_out(&mut self) {
        let mut anchor = None;
        if self.options != self.laid_for {
            anchor = self.top.and_then(|top| self.rows.get(top)).map(|row| row.message);
            (self.laid_for, self.laid, self.top, self.hit) = (self.options.clone(), 0, None, None);
            self.rows.clear();
        }
        for (index, message) in self.messages.iter().enumerate().skip(self.laid) {
            let before = self.rows.last().map(|row| &*self.messages[row.message].node);
            self.rows.extend(self.options.rows(index, message, before));
        }
        self.laid = self.messages.len();
        if let Some(message) = anchor {
            self.top = self.rows.iter().position(|row| row.message >= message);
        }
    }

    fn live_rows(&self) -> Vec<Row> {
        let streams: Vec<&Message> =
            self.streams.values().filter(|it| self.options.shows(it)).collect();
        let most = if streams.len() > 1 { SHARED_ROWS } else { self.height };
        let mut before = self.rows.last().map(|row| &*self.messages[row.message].node);
        let rows = streams.into_iter().flat_map(|stream| {
            self.options.latest_rows(stream, before.replace(&stream.node), most)
        });
        rows.collect()
    }
}

fn size(message: &Message) -> usize {
    size_of::<Message>() + message.text.len()
}

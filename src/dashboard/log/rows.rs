//! How a message looks in the log: filtered, folded, wrapped and searched.

use std::ops::Range;

use dip_history::story::{Message, Tone};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use crate::dashboard::text::wrap;

/// Everything that decides the log's rows.
#[derive(Clone, Default, PartialEq)]
pub struct LogOptions {
    pub width: usize,
    pub filter: Filter,
    /// A node, which stands for its child's nodes too.
    pub focus: Option<String>,
    pub unfolds: bool,
    pub query: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Filter {
    #[default]
    All,
    Steps,
    Text,
    Tools,
    Problems,
}

pub struct Row {
    /// The position of the message that it is part of.
    pub message: usize,
    pub is_hit: bool,
    mark: Span<'static>,
    /// How many bytes at the start of the text are the node's name.
    name: usize,
    text: String,
    style: Style,
}

impl Filter {
    pub fn next(self) -> Self {
        match self {
            Self::All => Self::Steps,
            Self::Steps => Self::Text,
            Self::Text => Self::Tools,
            Self::Tools => Self::Problems,
            Self::Problems => Self::All,
        }
    }

    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::All => return None,
            Self::Steps => "steps",
            Self::Text => "agents' text",
            Self::Tools => "tools",
            Self::Problems => "problems",
        })
    }

    fn passes(self, tone: Tone) -> bool {
        match self {
            Self::All => true,
            Self::Steps => !tone.is_detail(),
            Self::Text => matches!(tone, Tone::Text | Tone::Reasoning | Tone::Steering),
            Self::Tools => matches!(tone, Tone::Call | Tone::Output | Tone::FailedOutput),
            Self::Problems => matches!(tone, Tone::Failed | Tone::FailedOutput | Tone::Warning),
        }
    }
}

impl LogOptions {
    pub fn shows(&self, message: &Message) -> bool {
        let is_within = |node: &String| {
            message
                .node
                .strip_prefix(node)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.filter.passes(message.tone) && self.focus.as_ref().is_none_or(is_within)
    }

    /// `before` is the node of the row above.
    pub fn rows(&self, index: usize, message: &Message, before: Option<&str>) -> Vec<Row> {
        if !self.shows(message) {
            return Vec::new();
        }
        let is_named = !message.tone.is_detail() && !message.node.is_empty();
        let text =
            if is_named { &format!("{}  {}", message.node, message.text) } else { &message.text };
        let is_found = find(text, &self.query).next().is_some();
        // A prompt is long, and starts like every other.
        if message.tone == Tone::Prompt && !(self.unfolds || is_found) {
            return Vec::new();
        }
        let mut rows = self.wrapped(index, message.tone, text);
        if let Some(most) =
            fold(message.tone).filter(|most| rows.len() > most + 1 && !self.unfolds && !is_found)
        {
            let hidden = rows.len() - most;
            let note =
                Row::new(index, "  ".into(), format!("… {hidden} more lines"), Style::new().dim());
            // A command's verdict is at its end.
            let is_output = matches!(message.tone, Tone::Output | Tone::FailedOutput);
            rows.splice(if is_output { 0..hidden } else { most..most + hidden }, [note]);
        }
        for row in rows.iter_mut().filter(|_| is_found) {
            row.is_hit = find(&row.text, &self.query).next().is_some();
        }
        let is_split = is_found && rows.iter().all(|row| !row.is_hit);
        if let Some(first) = rows.first_mut() {
            first.is_hit |= is_split;
            first.name = if is_named { message.node.len() } else { 0 };
        }
        heading(index, message, before).into_iter().chain(rows).collect()
    }

    /// The last rows of a text that is still arriving.
    pub fn latest_rows(&self, stream: &Message, before: Option<&str>, most: usize) -> Vec<Row> {
        let (text, enough) = (stream.text.trim_end(), 4 * most * self.width);
        let from = text.floor_char_boundary(text.len().saturating_sub(enough));
        let from = text[..from].rfind('\n').unwrap_or_default();
        let mut rows = self.wrapped(0, stream.tone, &format!("{}▌", &text[from..]));
        rows.drain(..rows.len().saturating_sub(most));
        heading(0, stream, before).into_iter().chain(rows).collect()
    }

    fn wrapped(&self, index: usize, tone: Tone, text: &str) -> Vec<Row> {
        let (mark_style, style) = styles(tone);
        let indent = if tone.is_detail() && tone != Tone::Text { "  " } else { "" };
        let lines = wrap(text, self.width.saturating_sub(indent.len() + 2)).into_iter().enumerate();
        let row = |(at, text)| {
            let mark = Some(tone.mark()).filter(|&mark| at == 0 || mark == '│').unwrap_or(' ');
            Row::new(index, Span::styled(format!("{indent}{mark} "), mark_style), text, style)
        };
        lines.map(row).collect()
    }
}

impl Row {
    pub fn line(&self, query: &str, is_current: bool) -> Line<'_> {
        let found = Style::new().yellow().not_dim().reversed();
        let found = if is_current { found.bold().underlined() } else { found };
        let (mut line, mut done) = (Line::from(self.mark.clone()), 0);
        let end = self.text.len();
        for hit in find(&self.text, query).chain(std::iter::once(end..end)) {
            let name = self.text.floor_char_boundary(self.name).clamp(done, hit.start);
            line.push_span(self.text[done..name].bold());
            line.push_span(Span::styled(&self.text[name..hit.start], self.style));
            done = hit.end;
            line.push_span(Span::styled(&self.text[hit], found));
        }
        line
    }

    fn new(message: usize, mark: Span<'static>, text: String, style: Style) -> Self {
        Self { message, is_hit: false, mark, name: 0, text, style }
    }
}

/// Says whose words follow, where those of parallel branches mingle.
fn heading(index: usize, message: &Message, before: Option<&str>) -> Option<Row> {
    (message.tone.is_detail() && before != Some(&message.node))
        .then(|| Row::new(index, "┄ ".dim(), message.node.clone(), Style::new().bold().dim()))
}

/// How many rows are shown until the log is unfolded.
fn fold(tone: Tone) -> Option<usize> {
    match tone {
        Tone::Reasoning | Tone::Call => Some(2),
        Tone::Output => Some(3),
        Tone::FailedOutput => Some(8),
        _ => None,
    }
}

/// Of the mark, and of the text.
fn styles(tone: Tone) -> (Style, Style) {
    let plain = Style::new();
    match tone {
        Tone::Run => (plain.bold(), plain.bold()),
        Tone::Started => (plain.cyan(), plain.dim()),
        Tone::Passed => (plain.green(), plain.dim()),
        Tone::Failed => (plain.red().bold(), plain.red()),
        Tone::Warning | Tone::Asked | Tone::Steering => (plain.yellow(), plain.yellow()),
        Tone::Call => (plain.cyan(), plain.cyan()),
        Tone::Text => (plain, plain),
        Tone::FailedOutput => (plain.red(), plain),
        Tone::Reasoning => (plain.dim(), plain.dim().italic()),
        Tone::Route | Tone::Prompt | Tone::Output => (plain.dim(), plain.dim()),
    }
}

/// Each place where the query is, whatever its case.
fn find<'t>(text: &'t str, query: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
    let length_at = move |start: usize| {
        let mut chars = text[start..].chars();
        let mut same =
            |wanted: char| chars.next().filter(|c| c.to_lowercase().eq(wanted.to_lowercase()));
        query.chars().map(|wanted| same(wanted).map(char::len_utf8)).sum::<Option<usize>>()
    };
    let mut free = 0;
    text.char_indices().take_while(|_| !query.is_empty()).filter_map(move |(start, _)| {
        free = start + length_at(start).filter(|_| start >= free)?;
        Some(start..free)
    })
}

//! A line for each item that stops, and on a terminal a table of the running ones below those lines.

use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use crossterm::cursor::MoveToPreviousLine;
use crossterm::terminal::{Clear, ClearType};
use dip_engine::Spend;
use dip_history::batch::{BatchSummary, Counts, ItemSummary, Stage};
use dip_history::words;
use dip_runner::batch::Change;

use super::summary::{items_table, spent};
use crate::dashboard;
use crate::live::Flags;
use crate::output::{
    BOLD, DIM, WARN, count, glimpse, one_line, plain, plain_json, status_style, units,
};

const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

pub struct Progress {
    mode: Mode,
    /// Only for what does not change.
    batch: BatchSummary,
    /// What is on the screen below the lines.
    table: String,
    texts: Sender<(Stream, String)>,
    /// A reader that is slow must not hold up the batch.
    printer: JoinHandle<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Table,
    Lines,
    Events,
}

enum Stream {
    Out,
    Err,
}

impl Progress {
    pub fn start(batch: &BatchSummary, flags: &Flags, json: bool) -> Self {
        let mode = match () {
            () if flags.json => Mode::Events,
            () if !(flags.no_tui || json) && dashboard::is_possible() => Mode::Table,
            () => Mode::Lines,
        };
        let (texts, queue) = mpsc::channel::<(Stream, String)>();
        let print = move || {
            for (stream, text) in queue {
                let _ = match stream {
                    Stream::Out => {
                        io::stdout().write_all(text.as_bytes()).and(io::stdout().flush())
                    }
                    Stream::Err => anstream::stderr().write_all(text.as_bytes()),
                };
            }
        };
        let (batch, printer) = (batch.clone(), thread::spawn(print));
        let (workflow, id, items) = (one_line(&batch.workflow), &batch.batch_id, batch.items.len());
        let title = format!("{BOLD}{workflow}: batch {id}{BOLD:#}, {}", count(items, "item"));
        let mut progress = Self { mode, batch, table: String::new(), texts, printer };
        progress.line(title);
        progress
    }

    pub fn show(&mut self, change: Change) {
        match (change, self.mode) {
            (Change::Warning(text), _) => {
                self.line(format!("{WARN}warning{WARN:#}: {}", plain(&text)))
            }
            (Change::Item(item), Mode::Events) => {
                let mut event = serde_json::json!(item);
                event["batch_id"] = self.batch.batch_id.clone().into();
                let _ = self.texts.send((Stream::Out, plain_json(&event.to_string()) + "\n"));
            }
            (Change::Item(item), Mode::Table) if item.stage == Stage::Running => {}
            (Change::Item(item), _) => self.line(line_of(item)),
            (Change::Tick(items), Mode::Table) => match self.table_of(items) {
                table if table == self.table => {}
                table => self.draw("", table),
            },
            (Change::Tick(_), _) => {}
        }
    }

    pub fn finish(mut self) {
        if self.mode == Mode::Table {
            self.draw("", String::new());
        }
        drop(self.texts);
        let _ = self.printer.join();
    }

    fn line(&mut self, line: String) {
        match self.mode {
            Mode::Table => self.draw(&(line + "\n"), self.table.clone()),
            _ => _ = self.texts.send((Stream::Err, line + "\n")),
        }
    }

    /// Puts `lines` and a new table in the place of the old one, whose rows do not wrap, so that they can be counted.
    fn draw(&mut self, lines: &str, table: String) {
        let is_plain = AutoStream::choice(&io::stdout()) == ColorChoice::Never;
        let styled =
            |text: &str| if is_plain { strip_str(text).to_string() } else { text.to_owned() };
        let back = match self.table.lines().count() as u16 {
            0 => String::new(),
            rows => format!("{}{}", MoveToPreviousLine(rows), Clear(ClearType::FromCursorDown)),
        };
        let text = format!("{back}{}{NO_WRAP}{}{WRAP}", styled(lines), styled(&table));
        let _ = self.texts.send((Stream::Out, text));
        self.table = table;
    }

    fn table_of(&self, items: &[ItemSummary]) -> String {
        let (mut counts, mut spend) = (Counts::default(), Spend::default());
        for item in items {
            counts.add(item.stage);
            spend += item.spend;
        }
        let height = rustix::termios::tcgetwinsize(io::stdout()).map_or(0, |size| size.ws_row);
        let running = items.iter().filter(|item| item.stage == Stage::Running);
        let running: Vec<_> = running.take(usize::from(height).saturating_sub(5)).collect();
        let (table, spent) = (items_table(&running), spent(spend, self.batch.budget));
        format!("\n{table}{BOLD}{counts}{BOLD:#}{spent}\n")
    }
}

fn line_of(item: &ItemSummary) -> String {
    let (id, style, status) = (glimpse(&item.id, 60), status_style(item.word()), item.word());
    let run = item.run_id.as_ref().map(|id| format!(" {DIM}(run {id}){DIM:#}")).unwrap_or_default();
    if item.stage == Stage::Running {
        return format!("▸ {id}{run}");
    }
    let mark = match item.stage {
        Stage::Succeeded => '✓',
        Stage::Failed => '✗',
        Stage::Waiting => '?',
        _ => '■',
    };
    let figures = [units::time(item.elapsed_ms), words::cost(item.spend)].join(" ");
    let node = item.node.as_ref().map(|node| format!(" at `{}`", glimpse(node, 40)));
    let why =
        item.message.as_ref().map(|message| format!(": {}", one_line(message))).unwrap_or_default();
    let (node, figures) = (node.unwrap_or_default(), figures.trim_end());
    format!(
        "{style}{mark}{style:#} {id}  {style}{status}{style:#}{node}{why}  {DIM}{figures}{DIM:#}{run}"
    )
}

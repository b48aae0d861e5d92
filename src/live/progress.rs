//! A run's progress as a stream: lines for people, or events for programs.

use std::io::{self, Write};
use std::sync::mpsc::Receiver;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use dip_engine::{Id, Question, Record};
use dip_history::events;
use dip_history::story::{self, Message, Tone};
use dip_history::view::View;
use dip_runner::Update;

use crate::output::{BAD, BOLD, DIM, GOOD, WARN, plain_json};

/// What is held back for one write, while updates keep coming.
const BATCH_BYTES: usize = 1 << 16;

pub struct Progress {
    pub view: View,
    pub json: bool,
    pub verbose: bool,
    pub colours: ColorChoice,
    pub out: Box<dyn Write + Send>,
}

impl Progress {
    /// Until the run is over or the reader has left. `ask` has the output to itself while it runs.
    pub fn follow(
        &mut self,
        updates: Receiver<Update>,
        mut ask: impl FnMut(Id, &Question),
    ) -> io::Result<()> {
        while let Ok(first) = updates.recv() {
            let (mut batch, mut next) = (Vec::new(), Some(first));
            while let Some(update) = next.take() {
                match update {
                    Update::Record(record) => self.record(&mut batch, &record),
                    Update::Live { node, progress, .. } if self.json && self.verbose => {
                        events::write_live(&mut batch, &self.view, &node, &progress);
                    }
                    Update::Live { node, progress, .. } => {
                        let message = story::tell_live(&node, &progress).filter(|_| !self.json);
                        batch.extend(message.iter().flat_map(|message| line(message).into_bytes()));
                    }
                    Update::Asked { task, question, .. } => {
                        self.write(&std::mem::take(&mut batch))?;
                        ask(task, &question);
                    }
                    Update::Closed => return self.write(&batch),
                }
                if batch.len() < BATCH_BYTES {
                    next = updates.try_recv().ok();
                }
            }
            self.write(&batch)?;
        }
        Ok(())
    }

    pub fn print(&mut self, record: &Record) -> io::Result<()> {
        let mut batch = Vec::new();
        self.record(&mut batch, record);
        self.write(&batch)
    }

    fn record(&mut self, batch: &mut Vec<u8>, record: &Record) {
        self.view.apply(record);
        if self.json {
            return events::write(batch, &self.view, record);
        }
        for message in story::tell(&self.view, record) {
            if self.verbose || !message.tone.is_detail() {
                batch.extend(line(&message).as_bytes());
            }
        }
    }

    fn write(&mut self, batch: &[u8]) -> io::Result<()> {
        let bytes = if self.json {
            plain_json(&String::from_utf8_lossy(batch)).into_bytes()
        } else {
            // Stripped on their way out, the styles would cut each line into several writes.
            let mut styled = AutoStream::new(Vec::new(), self.colours);
            styled.write_all(batch)?;
            styled.into_inner()
        };
        self.out.write_all(&bytes).and_then(|()| self.out.flush())
    }
}

/// Every line names its node, since those of parallel branches mingle.
fn line(Message { node, tone, text }: &Message) -> String {
    let (style, mark) = (style(*tone), tone.mark());
    if node.is_empty() {
        return format!("{style}{text}{style:#}\n");
    }
    let name = if tone.is_detail() || *tone == Tone::Route { DIM } else { Style::new() };
    let body = if *tone == Tone::Passed { DIM } else { style };
    let line =
        |text| format!("{style}{mark}{style:#} {name}{node}{name:#}  {body}{text}{body:#}\n");
    text.split('\n').map(line).collect()
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Run => BOLD,
        Tone::Passed => GOOD,
        Tone::Failed => BAD,
        Tone::Warning | Tone::Asked | Tone::Steering => WARN,
        Tone::Call => AnsiColor::Cyan.on_default(),
        Tone::Text | Tone::FailedOutput => Style::new(),
        Tone::Started | Tone::Route | Tone::Prompt | Tone::Reasoning | Tone::Output => DIM,
    }
}

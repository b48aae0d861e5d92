//! Asks a person at the console, one gate at a time.

use std::io::{self, BufRead, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use dip_engine::{Answer, Choice, Id, Item, Question, Reply};
use dip_ir::HumanMode;
use dip_runner::Control;

use crate::output::{BOLD, DIM, WARN, plain};

/// How often to look whether the gate has closed meanwhile.
const GLANCE: Duration = Duration::from_millis(50);
/// How long a question waits to learn that a piped stdin has ended, which takes no time if it has.
const PEEK: Duration = Duration::from_millis(500);

pub struct Console {
    control: Control,
    /// Stdin is read only on request, so that a run with no gate leaves it to others.
    requests: Sender<()>,
    lines: Receiver<Option<String>>,
    is_reading: bool,
    /// A line that was read before its question was shown.
    peeked: Option<String>,
}

/// The gate was answered elsewhere, timed out or was cancelled.
struct Closed;

impl Console {
    pub fn new(control: Control) -> Self {
        let ((requests, requested), (sender, lines)) = (mpsc::channel(), mpsc::channel());
        std::thread::spawn(move || {
            for () in requested {
                let line = io::stdin().lock().split(b'\n').next().and_then(Result::ok);
                let _ = sender
                    .send(line.map(|line| String::from_utf8_lossy(&line).trim_end().to_owned()));
            }
        });
        Self { control, requests, lines, is_reading: false, peeked: None }
    }

    pub fn ask(&mut self, task: Id, question: &Question) {
        if !self.is_open(task) {
            return;
        } else if self.input_has_ended() {
            // The run parks, and its summary shows the question.
            self.control.give_up(task);
            return;
        }
        say(format_args!("\n{BOLD}{}{BOLD:#}\n", plain(&question.text)));
        let _ = match question.mode {
            HumanMode::Interview => self.interview(task, &question.items),
            _ => self.choose(task, question),
        };
    }

    fn input_has_ended(&mut self) -> bool {
        if io::IsTerminal::is_terminal(&io::stdin()) || self.peeked.is_some() {
            return false;
        }
        self.request_line();
        let Ok(line) = self.lines.recv_timeout(PEEK) else { return false };
        (self.is_reading, self.peeked) = (false, line);
        self.peeked.is_none()
    }

    fn request_line(&mut self) {
        if !std::mem::replace(&mut self.is_reading, true) {
            let _ = self.requests.send(());
        }
    }

    fn choose(&mut self, task: Id, question: &Question) -> Result<(), Closed> {
        say(format_args!("{}", choices(question)));
        loop {
            let Some(line) = self.line(task, question.default.as_deref())? else {
                self.control.give_up(task);
                return Ok(());
            };
            match self.control.answer(task, &Answer::Text(line)) {
                Ok(()) => return Ok(()),
                Err(problem) => {
                    say(format_args!("{WARN}{}{WARN:#}\n", plain(&problem.to_string())))
                }
            }
        }
    }

    fn interview(&mut self, task: Id, items: &[Item]) -> Result<(), Closed> {
        let mut replies = Vec::new();
        for item in items {
            say(format_args!(
                "\n{}\n",
                plain(format!("{}\n{}", item.text, item.context).trim_end())
            ));
            (1..)
                .zip(&item.options)
                .for_each(|(number, it)| say(format_args!("  {number}. {}\n", plain(it))));
            let earlier = Some(item.reply.answer.as_str()).filter(|answer| !answer.is_empty());
            let Some(line) = self.line(task, earlier)? else { break };
            replies.push(reply(item, line));
        }
        // Only at a terminal is the end of the input something that a person did.
        if replies.len() < items.len() && !io::IsTerminal::is_terminal(&io::stdin()) {
            self.control.give_up(task);
            return Ok(());
        }
        let canceled = replies.len() < items.len();
        self.control.answer(task, &Answer::Interview { replies, canceled }).map_err(|_| Closed)
    }

    /// `None` at the end of the input.
    fn line(&mut self, task: Id, default: Option<&str>) -> Result<Option<String>, Closed> {
        let default = default.map(|default| format!("[{}] ", plain(default))).unwrap_or_default();
        say(format_args!("{DIM}{default}{DIM:#}> "));
        if let Some(line) = self.peeked.take() {
            say(format_args!("\n"));
            return Ok(Some(line));
        }
        self.request_line();
        loop {
            match self.lines.recv_timeout(GLANCE) {
                Err(RecvTimeoutError::Timeout) if self.is_open(task) => {}
                Err(RecvTimeoutError::Timeout) => {
                    say(format_args!("\n"));
                    return Err(Closed);
                }
                line => {
                    self.is_reading = false;
                    // A terminal has echoed the newline; a pipe has not.
                    if !io::IsTerminal::is_terminal(&io::stdin()) {
                        say(format_args!("\n"));
                    }
                    return Ok(line.ok().flatten());
                }
            }
        }
    }

    fn is_open(&self, task: Id) -> bool {
        self.control.questions().iter().any(|(open, ..)| *open == task)
    }
}

/// One line for each. They have numbers where a number would choose one.
pub fn choices(question: &Question) -> String {
    let line = |(number, choice): (usize, &Choice)| match question.mode {
        HumanMode::Freeform => format!("  - {}\n", plain(&choice.label)),
        _ => format!("  {number}. {}\n", plain(&choice.label)),
    };
    (1..).zip(&question.choices).map(line).collect()
}

/// An option, an option's number or free text. Nothing keeps the reply of the last visit.
pub fn reply(item: &Item, text: String) -> Reply {
    if text.is_empty() {
        return item.reply.clone();
    }
    let number = text.parse::<usize>().ok().filter(|_| !item.options.contains(&text));
    let numbered = number.and_then(|number| item.options.get(number.checked_sub(1)?));
    Reply { answer: numbered.cloned().unwrap_or(text), ..Reply::default() }
}

fn say(text: std::fmt::Arguments) {
    let _ = anstream::stderr().write_fmt(text);
}

//! The full-screen view of a run: its nodes, its log, its spend and its gates.
//!
//! It is a fold over the run's updates, and acts only through a [`Link`], so it is the same in the run's own process
//! and attached from another.

mod draw;
mod gate;
mod header;
mod keys;
mod log;
mod outline;
mod terminal;
mod text;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{io, thread};

use dip_engine::{Event, Millis, Plan, Record};
use dip_history::story::{Message, Tone};
use dip_history::view::View;
use dip_runner::Update;
use dip_runner::remote::Link;
use ratatui_textarea::TextArea;

use gate::Gate;
use log::Log;
use outline::Outline;
use terminal::Screen;
pub use terminal::{exit_now, is_possible};

/// Updates are gathered for this long before they are drawn.
const FRAME: Duration = Duration::from_millis(33);
/// Clocks and spinners move on this often.
const TICK: Duration = Duration::from_millis(125);

pub struct Dashboard {
    link: Link,
    plan: Arc<Plan>,
    view: View,
    outline: Outline,
    log: Log,
    /// Oldest first. The first is the one shown.
    gates: Vec<Gate>,
    mode: Mode,
    hides_nodes: bool,
    /// What the last key did, in place of the hints.
    message: Option<String>,
    /// No update will follow.
    is_over: bool,
    /// It stays open on a run that is over.
    pub lingers: bool,
    is_stopping: bool,
    is_leaving: bool,
}

/// What the keys go to.
enum Mode {
    /// The first open gate, if there is one that has not been put aside, or else the panes.
    Watching,
    Searching(TextArea<'static>),
    /// With the node, unless the message is for every agent.
    Steering(TextArea<'static>, Option<String>),
    Quitting,
    Help,
}

enum Input {
    Run(Update),
    Terminal(crossterm::event::Event),
}

impl Dashboard {
    pub fn new(link: Link, plan: Arc<Plan>) -> Self {
        Self {
            link,
            outline: Outline::new(plan.clone()),
            plan,
            view: View::recent(),
            log: Log::default(),
            gates: Vec::new(),
            mode: Mode::Watching,
            hides_nodes: false,
            message: None,
            is_over: false,
            lingers: false,
            is_stopping: false,
            is_leaving: false,
        }
    }

    pub fn warn(&mut self, message: &str) {
        self.log.push(Message::new("", Tone::Warning, message));
    }

    /// Gives the run if it is over, and `None` if the person left before that.
    pub fn show(mut self, updates: Receiver<Update>) -> io::Result<Option<View>> {
        // The run's own process answers a signal by stopping the run, which ends this too.
        let mut screen = Screen::enter(!self.is_own())?;
        let (sender, inbox) = mpsc::channel();
        let keys = sender.clone();
        thread::spawn(move || updates.into_iter().all(|it| sender.send(Input::Run(it)).is_ok()));
        // On a thread of its own, since a read from a terminal that has hung up never returns.
        thread::spawn(move || {
            let mut events = std::iter::from_fn(|| crossterm::event::read().ok());
            events.all(|event| keys.send(Input::Terminal(event)).is_ok())
        });

        while !(self.is_leaving || screen.is_signalled() || self.is_over && !self.lingers) {
            screen.draw(|frame| self.draw(frame))?;
            let mut next = inbox.recv_timeout(TICK).ok();
            let deadline = Instant::now() + FRAME;
            while let Some(input) = next {
                let waits = matches!(&input, Input::Run(it) if !matches!(it, Update::Closed));
                match input {
                    Input::Run(update) => self.update(update),
                    Input::Terminal(event) => self.press(event),
                }
                let left = deadline.checked_duration_since(Instant::now());
                next = left.and_then(|left| inbox.recv_timeout(left * u32::from(waits)).ok());
            }
        }
        Ok(self.is_over.then_some(self.view))
    }

    fn update(&mut self, update: Update) {
        match update {
            Update::Record(record) => self.record(&record),
            Update::Live { task, node, progress } => self.log.stream(task, &node, progress),
            Update::Asked { task, node, question } => {
                if self.gates.iter().all(|gate| gate.task != task) {
                    self.gates.push(Gate::new(task, &node, *question));
                }
            }
            Update::Closed => {
                self.is_over = true;
                self.gates.clear();
            }
        }
    }

    pub fn record(&mut self, record: &Record) {
        self.view.apply(record);
        self.log.record(&self.view, record);
        if let Event::FrameStarted(opening) = &record.event {
            self.outline.open(&opening.node);
        }
        // A gate may be answered elsewhere, time out or be cancelled.
        self.gates.retain(|gate| self.view.visit(gate.task).is_none_or(|it| it.is_running()));
    }

    fn is_own(&self) -> bool {
        matches!(self.link, Link::Own(_))
    }

    fn now(&self) -> Millis {
        if self.is_over { self.view.clock.at } else { dip_history::now() }
    }
}

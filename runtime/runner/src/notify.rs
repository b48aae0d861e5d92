//! `--notify`: tells the operator's own command that something waits for a person, has paused or has ended.

mod events;

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use dip_exec::{CancellationToken, Environment, Secrets, Shell, Tail};
use dip_history::text::glimpse;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::Error;
pub(crate) use events::RunEvents;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    /// A gate is open.
    Waiting,
    /// The work is not to blame, and a resume goes on.
    Paused,
    Ended,
}

/// Runs the command once for each event, in order, and beside whatever sends them.
pub struct Notifier {
    events: mpsc::UnboundedSender<Value>,
    undelivered: Arc<AtomicUsize>,
    failures: mpsc::UnboundedReceiver<Error>,
    /// `None` if there is no command.
    delivering: Option<JoinHandle<()>>,
}

#[derive(Clone)]
pub(crate) struct EventQueue {
    /// Weak, so that a handler which lingers cannot keep the notifier waiting.
    events: mpsc::WeakUnboundedSender<Value>,
    undelivered: Arc<AtomicUsize>,
}

impl Notifier {
    pub fn start(command: Option<&str>, directory: &Path, environment: &Environment) -> Self {
        let (events, mut queue) = mpsc::unbounded_channel();
        let (failed, failures) = mpsc::unbounded_channel();
        let undelivered = Arc::<AtomicUsize>::default();
        let delivering = command.map(|command| {
            // A reaper of its own, as the command may resume the run, which waits for the run's.
            let (directory, environment) = (directory.to_owned(), environment.clone());
            let shell = Shell { directory, environment, ..Shell::default() };
            let (command, undelivered) = (command.to_owned(), undelivered.clone());
            tokio::spawn(async move {
                while let Some(event) = queue.recv().await {
                    if let Err(error) = deliver(&command, &shell, &event).await {
                        let _ = failed.send(Error::NotNotified(error));
                    }
                    undelivered.fetch_sub(1, Ordering::SeqCst);
                }
            })
        });
        Self { events, undelivered, failures, delivering }
    }

    /// `text` is one line for a person. `fields` is an object.
    pub fn send(&self, occasion: Occasion, text: String, fields: Value) {
        self.queue().send(occasion, text, fields);
    }

    /// Waits for the events to be delivered, and tells of each that was not.
    pub async fn finish(mut self) -> Vec<Error> {
        drop(self.events);
        if let Some(delivering) = self.delivering {
            let _ = delivering.await;
        }
        std::iter::from_fn(|| self.failures.try_recv().ok()).collect()
    }

    pub(crate) fn queue(&self) -> EventQueue {
        EventQueue { events: self.events.downgrade(), undelivered: self.undelivered.clone() }
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.events.is_closed() && self.undelivered.load(Ordering::SeqCst) > 0
    }

    pub(crate) fn take_failures(&mut self) -> Vec<Error> {
        std::iter::from_fn(|| self.failures.try_recv().ok()).collect()
    }
}

impl EventQueue {
    fn send(&self, occasion: Occasion, text: String, fields: Value) {
        if let Some(events) = self.events.upgrade() {
            self.undelivered.fetch_add(1, Ordering::SeqCst);
            let _ = events.send(event(occasion, text, fields));
        }
    }
}

fn event(occasion: Occasion, text: String, fields: Value) -> Value {
    let mut event = json!({ "version": 1, "event": occasion, "text": text });
    if let (Value::Object(event), Value::Object(fields)) = (&mut event, fields) {
        event.extend(fields);
    }
    event
}

async fn deliver(command: &str, shell: &Shell, event: &Value) -> io::Result<()> {
    // A file, since a pipe would block on a command that does not read it.
    let input = tempfile::tempfile()?;
    input.write_all_at(format!("{event}\n").as_bytes(), 0)?;
    let process = shell.spawn("sh", ["-c", command], input.into())?;
    let (stdout, stderr) = (Tail::new(1), Tail::new(64 * 1024));
    let exit = process.follow([&stdout, &stderr], Some(TIMEOUT), &CancellationToken::new()).await?;
    let said = Secrets::of(&shell.environment).redact_captured(stderr.captured()).text;
    match said.trim().lines().last() {
        _ if exit.is_success() => Ok(()),
        Some(line) => Err(io::Error::other(format!("{exit}: {}", glimpse(line, 200)))),
        None => Err(io::Error::other(exit.to_string())),
    }
}

//! Sends a run's spans to an OpenTelemetry collector, without ever holding the run up.

mod collector;
mod otlp;

use std::time::Duration;

use dip_engine::Record;
use dip_history::spans::{Span, Tracer, trace_id};
use dip_history::view::View;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

pub use self::collector::{Collector, ExportError, headers};

/// Spans beyond these are dropped while the collector is away.
const MOST_WAITING: usize = 10_000;
const MOST_IN_A_REQUEST: usize = 512;
const BETWEEN_REQUESTS: Duration = Duration::from_secs(2);
/// How long a run that is over waits for its last spans to be taken.
const LAST_WAIT: Duration = Duration::from_secs(1);

/// The end that the run's driver feeds.
pub struct Tracing {
    tracer: Tracer,
    spans: mpsc::Sender<Span>,
    dropped: Dropped,
}

/// The end that sends.
pub struct Export {
    hurry: oneshot::Sender<()>,
    sending: JoinHandle<()>,
    dropped: Dropped,
}

/// Why spans were last lost.
type Dropped = tokio::sync::watch::Sender<Option<String>>;

pub fn start(collector: Collector, run: &str) -> (Tracing, Export) {
    let ((spans, waiting), (hurry, hurried)) = (mpsc::channel(MOST_WAITING), oneshot::channel());
    let dropped = Dropped::default();
    let sending = tokio::spawn(send(collector, trace_id(run), waiting, hurried, dropped.clone()));
    let tracing = Tracing { tracer: Tracer::default(), spans, dropped: dropped.clone() };
    (tracing, Export { hurry, sending, dropped })
}

impl Tracing {
    /// `view` has just taken the record in.
    pub fn apply(&mut self, view: &View, record: &Record) {
        for span in self.tracer.apply(view, record) {
            if self.spans.try_send(span).is_err() {
                self.dropped.send_replace(Some(ExportError::Slow.to_string()));
            }
        }
    }
}

impl Export {
    /// Once the [`Tracing`] is dropped. Gives the reason, if any spans were lost.
    pub async fn finish(mut self) -> Option<String> {
        drop(self.hurry);
        if tokio::time::timeout(LAST_WAIT, &mut self.sending).await.is_err() {
            self.sending.abort();
            return Some(ExportError::Slow.to_string());
        }
        self.dropped.send_replace(None)
    }
}

async fn send(
    collector: Collector,
    trace: [u8; 16],
    mut waiting: mpsc::Receiver<Span>,
    mut hurried: oneshot::Receiver<()>,
    dropped: Dropped,
) {
    let (mut spans, mut is_over) = (Vec::new(), false);
    let mut pause = async |is_over: &mut bool| {
        *is_over = *is_over || tokio::time::timeout(BETWEEN_REQUESTS, &mut hurried).await.is_ok();
    };
    while !spans.is_empty() || waiting.recv_many(&mut spans, MOST_IN_A_REQUEST).await > 0 {
        match collector.post(trace, &spans).await {
            Ok(()) => spans.clear(),
            Err(error) if error.may_pass() && !is_over => {}
            Err(error) => {
                dropped.send_replace(Some(error.to_string()));
                spans.clear();
            }
        }
        if !spans.is_empty() || waiting.len() < MOST_IN_A_REQUEST {
            pause(&mut is_over).await;
        }
    }
}

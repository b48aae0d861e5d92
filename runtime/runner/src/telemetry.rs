//! Sends spans to an OpenTelemetry collector, without ever holding a run up.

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
/// How long a run or a batch that is over waits for its last spans to be taken.
const LAST_WAIT: Duration = Duration::from_secs(1);

/// The end that a run's driver feeds.
pub struct Tracing {
    tracer: Tracer,
    trace: TraceId,
    queue: SpanQueue,
}

/// The end that sends, for any number of runs.
pub struct Export {
    queue: SpanQueue,
    hurry: oneshot::Sender<()>,
    sending: JoinHandle<()>,
}

#[derive(Clone)]
pub struct SpanQueue {
    spans: mpsc::Sender<(TraceId, Span)>,
    dropped: Dropped,
}

type TraceId = [u8; 16];

/// Why spans were last lost.
type Dropped = tokio::sync::watch::Sender<Option<String>>;

impl Tracing {
    pub fn new(queue: SpanQueue, run: &str) -> Self {
        Self { tracer: Tracer::default(), trace: trace_id(run), queue }
    }

    /// `view` has just taken the record in.
    pub fn apply(&mut self, view: &View, record: &Record) {
        for span in self.tracer.apply(view, record) {
            if self.queue.spans.try_send((self.trace, span)).is_err() {
                self.queue.dropped.send_replace(Some(ExportError::Slow.to_string()));
            }
        }
    }
}

impl Export {
    pub fn start(collector: Collector) -> Self {
        let (spans, waiting) = mpsc::channel(MOST_WAITING);
        let ((hurry, hurried), dropped) = (oneshot::channel(), Dropped::default());
        let sending = tokio::spawn(send(collector, waiting, hurried, dropped.clone()));
        Self { queue: SpanQueue { spans, dropped }, hurry, sending }
    }

    pub fn queue(&self) -> SpanQueue {
        self.queue.clone()
    }

    /// The reason, if any spans were lost since the last call.
    pub fn take_loss(&self) -> Option<String> {
        self.queue.dropped.send_replace(None)
    }

    /// Once every [`Tracing`] is dropped. Gives the last loss.
    pub async fn finish(mut self) -> Option<String> {
        drop((self.hurry, self.queue.spans));
        if tokio::time::timeout(LAST_WAIT, &mut self.sending).await.is_err() {
            self.sending.abort();
            return Some(ExportError::Slow.to_string());
        }
        self.queue.dropped.send_replace(None)
    }
}

async fn send(
    collector: Collector,
    mut waiting: mpsc::Receiver<(TraceId, Span)>,
    mut hurried: oneshot::Receiver<()>,
    dropped: Dropped,
) {
    let (mut spans, mut is_over) = (Vec::new(), false);
    let mut pause = async |is_over: &mut bool| {
        *is_over = *is_over || tokio::time::timeout(BETWEEN_REQUESTS, &mut hurried).await.is_ok();
    };
    while !spans.is_empty() || waiting.recv_many(&mut spans, MOST_IN_A_REQUEST).await > 0 {
        match collector.post(&spans).await {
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

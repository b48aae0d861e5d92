//! One scripted answer: what it says, and how it is delivered.

use std::time::Duration;

use serde_json::Value;

use crate::http::{Delivery, Fault, Response};
use crate::{Seen, protocol};

#[derive(Clone, Debug)]
pub struct Turn {
    pub(crate) thinking: Option<String>,
    pub(crate) text: String,
    /// Names, and arguments as JSON text.
    pub(crate) calls: Vec<(String, String)>,
    pub(crate) ending: Ending,
    pub(crate) tokens: Tokens,
    pub(crate) is_counted: bool,
    pub(crate) is_interleaved: bool,
    /// Sent in place of all the above.
    fixed: Option<Response>,
    delivery: Delivery,
}

/// Four buckets that do not overlap. Each protocol reports them in its own way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    /// Only Anthropic and the Responses API report this one.
    pub cache_write: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    Normal,
    Cut,
    Filtered,
    Failing,
    Reason(&'static str),
}

impl Tokens {
    pub(crate) fn add(&mut self, more: Self) {
        self.input += more.input;
        self.output += more.output;
        self.cache_read += more.cache_read;
        self.cache_write += more.cache_write;
    }
}

impl Turn {
    /// Like every reply, it uses 100 input and 10 output tokens unless told otherwise.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            thinking: None,
            text: text.into(),
            calls: Vec::new(),
            ending: Ending::Normal,
            tokens: Tokens { input: 100, output: 10, ..Tokens::default() },
            is_counted: true,
            is_interleaved: false,
            fixed: None,
            delivery: Delivery::default(),
        }
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::text("").and_call(name, arguments)
    }

    /// No content and no output tokens.
    pub fn empty() -> Self {
        Self::text("").usage(100, 0)
    }

    /// An HTTP error. It asks to be retried at once, so that tests do not wait.
    pub fn error(status: u16, kind: &str, message: &str) -> Self {
        Self::fixed(Response::error(status, kind, message)).header("retry-after", "0")
    }

    pub fn out_of_credit() -> Self {
        Self::error(400, "invalid_request_error", "Your credit balance is too low.")
    }

    pub fn too_long() -> Self {
        Self::error(400, "invalid_request_error", "prompt is too long")
    }

    /// Any response at all.
    pub fn raw(status: u16, content_type: &'static str, body: impl Into<String>) -> Self {
        Self::fixed(Response::new(status, content_type, body.into()))
    }

    /// A stream of exactly these events.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self::raw(200, "text/event-stream", protocol::frame(events))
    }

    /// Sends nothing until the client hangs up.
    pub fn hang() -> Self {
        Self::text("").fault(Fault::Hang, 0.0)
    }

    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        self.and_raw_call(name, &arguments.to_string())
    }

    /// A call whose arguments need not be JSON.
    pub fn and_raw_call(mut self, name: &str, arguments: &str) -> Self {
        self.calls.push((name.into(), arguments.into()));
        self
    }

    /// Signed thinking, which must come back unchanged with the turn's calls.
    pub fn thinking(self, text: impl Into<String>) -> Self {
        Self { thinking: Some(text.into()), ..self }
    }

    /// Ends at the output limit.
    pub fn cut(self) -> Self {
        Self { ending: Ending::Cut, ..self }
    }

    pub fn filtered(self) -> Self {
        Self { ending: Ending::Filtered, ..self }
    }

    /// Reports all of its usage, and then an error that asks to be retried at once.
    pub fn failing(self) -> Self {
        Self { ending: Ending::Failing, ..self }
    }

    /// Ends with this word as its stop reason.
    pub fn stopping(self, reason: &'static str) -> Self {
        Self { ending: Ending::Reason(reason), ..self }
    }

    /// In the chat protocol, streams the first half of every call before any second half.
    pub fn interleaved(self) -> Self {
        Self { is_interleaved: true, ..self }
    }

    /// Leaves the usage out of the stream, as some servers do.
    pub fn uncounted(self) -> Self {
        Self { is_counted: false, ..self }
    }

    pub fn usage(self, input: u64, output: u64) -> Self {
        Self { tokens: Tokens { input, output, ..self.tokens }, ..self }
    }

    pub fn cached(self, cache_read: u64, cache_write: u64) -> Self {
        Self { tokens: Tokens { cache_read, cache_write, ..self.tokens }, ..self }
    }

    /// Sets a response header, replacing any of that name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.delivery.headers.retain(|(other, _)| other != name);
        self.delivery.headers.push((name.into(), value.into()));
        self
    }

    /// Sends each byte as an HTTP chunk of its own.
    pub fn bytewise(mut self) -> Self {
        self.delivery.bytewise = true;
        self
    }

    /// Sends `count` comments first, with a pause after each.
    pub fn keep_alives(mut self, count: u32, pause: Duration) -> Self {
        self.delivery.keep_alives = (count, pause);
        self
    }

    /// Sends this fraction of the body, then nothing until the client hangs up.
    pub fn stalled_at(self, fraction: f64) -> Self {
        self.fault(Fault::Stall, fraction)
    }

    /// Sends this fraction of the body, then breaks the connection.
    pub fn dropped_at(self, fraction: f64) -> Self {
        self.fault(Fault::Drop, fraction)
    }

    /// Sends this fraction of the body, then ends the response as if it were whole.
    pub fn ended_at(self, fraction: f64) -> Self {
        self.fault(Fault::EndEarly, fraction)
    }

    fn fault(mut self, fault: Fault, fraction: f64) -> Self {
        self.delivery.fault = Some((fault, fraction));
        self
    }

    fn fixed(response: Response) -> Self {
        Self { fixed: Some(response), ..Self::text("") }
    }

    pub(crate) fn billed(&self) -> Tokens {
        if self.fixed.is_some() { Tokens::default() } else { self.tokens }
    }

    pub(crate) fn response(mut self, seen: &Seen) -> Response {
        let streamed = |turn| Response::new(200, "text/event-stream", protocol::stream(turn, seen));
        let response = self.fixed.take().unwrap_or_else(|| streamed(&self));
        Response { delivery: self.delivery, ..response }
    }
}

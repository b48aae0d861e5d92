//! From the bytes of a reply, in pieces of any size, to its answer.

use serde_json::Value;

use crate::failure::Failure;
use crate::meter::Tap;
use crate::protocol::{Answer, Decoder};
use crate::sse;

pub(crate) struct Stream {
    parser: sse::Parser,
    decoder: Box<dyn Decoder>,
}

impl Stream {
    pub fn new(decoder: Box<dyn Decoder>) -> Self {
        Self { parser: sse::Parser::default(), decoder }
    }

    /// Gives the answer at the protocol's end marker.
    pub fn feed(&mut self, bytes: &[u8], tap: &mut Tap<'_>) -> Result<Option<Answer>, Failure> {
        let events = self.parser.feed(bytes);
        self.decode(&events, tap)
    }

    pub fn finish(mut self, tap: &mut Tap<'_>) -> Result<Answer, Failure> {
        let events = self.parser.finish();
        match self.decode(&events, tap)? {
            Some(answer) => Ok(answer),
            None if self.decoder.may_close() => self.decoder.answer(),
            None => Err(Failure::transient("the stream ended before the reply did")),
        }
    }

    fn decode(&mut self, events: &[String], tap: &mut Tap<'_>) -> Result<Option<Answer>, Failure> {
        for data in events {
            let event = parse_event(data).inspect_err(|_| {
                // An error in place of a reply is the same as one sent as a status.
                tap.meter.is_billable &= tap.meter.has_begun;
            })?;
            tap.meter.has_begun = true;
            if self.decoder.event(&event, tap)?.is_break() {
                return self.decoder.answer().map(Some);
            }
        }
        Ok(None)
    }
}

/// An event's JSON, unless it reports an error.
fn parse_event(data: &str) -> Result<Value, Failure> {
    if data == "[DONE]" {
        return Ok(data.into());
    }
    let event: Value = serde_json::from_str(data)
        .map_err(|error| Failure::transient(format!("an event is not JSON: {error}")))?;
    if event["type"] == "error" || event["object"] == "error" || !event["error"].is_null() {
        return Err(Failure::from_event(&event));
    }
    Ok(event)
}

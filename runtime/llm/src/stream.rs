//! From the bytes of a reply, in pieces of any size, to its answer.

use crate::failure::Failure;
use crate::protocol::{Answer, Decoder, Sink};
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
    pub fn feed(&mut self, bytes: &[u8], sink: Sink<'_>) -> Result<Option<Answer>, Failure> {
        let events = self.parser.feed(bytes);
        self.decode(events, sink)
    }

    pub fn finish(mut self, sink: Sink<'_>) -> Result<Answer, Failure> {
        let events = self.parser.finish();
        let answer = self.decode(events, sink)?.or_else(|| self.decoder.closed());
        answer.ok_or_else(|| Failure::transient("the stream ended before the reply did"))
    }

    fn decode(&mut self, events: Vec<String>, sink: Sink<'_>) -> Result<Option<Answer>, Failure> {
        events.iter().find_map(|data| self.decoder.event(data, sink).transpose()).transpose()
    }
}

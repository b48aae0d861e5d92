//! What one attempt may be billed for, known at every moment of it.

use dip_words::BYTES_PER_TOKEN;

use crate::{Block, Event, Request, Usage};

/// About what the vendors count for a picture that fills a screen.
const TOKENS_PER_IMAGE: u64 = 1600;

pub(crate) type Sink<'a> = &'a mut (dyn FnMut(Event) + Send);

#[derive(Debug, Default)]
pub(crate) struct Meter {
    /// The request has gone out, and has not been turned away.
    pub is_billable: bool,
    /// The service has begun a reply.
    pub has_begun: bool,
    reported: Usage,
    is_final: bool,
    written_bytes: u64,
}

/// Where a decoder passes on what it reads: to whoever watches, and to the meter.
pub(crate) struct Tap<'a> {
    pub sink: Sink<'a>,
    pub meter: &'a mut Meter,
}

impl Meter {
    pub fn has_output(&self) -> bool {
        self.written_bytes > 0
    }

    /// The service's own counts as far as it gave any, and whether the rest had to be estimated.
    pub fn usage(&self, request: &Request) -> (Usage, bool) {
        let mut usage = self.reported;
        let lacks_prompt = usage.context() == 0;
        // Some servers send zeros when they have not counted.
        let lacks_output = !self.is_final || usage == Usage::default();
        if lacks_prompt {
            usage.input = prompt_tokens(request);
        }
        if lacks_output {
            usage.output = usage.output.max(self.written_bytes.div_ceil(BYTES_PER_TOKEN));
        }
        (usage, lacks_prompt || lacks_output)
    }
}

impl Tap<'_> {
    pub fn text(&mut self, delta: &str) {
        self.show(delta, |delta| Event::Text { delta });
    }

    pub fn reasoning(&mut self, delta: &str) {
        self.show(delta, |delta| Event::Reasoning { delta });
    }

    pub fn call(&mut self, name: &str) {
        self.show(name, |name| Event::ToolCall { name });
    }

    /// Output that is billed but not shown, such as a call's arguments.
    pub fn unshown(&mut self, delta: &str) {
        self.meter.written_bytes += delta.len() as u64;
    }

    /// Counts are running totals, so a later one replaces an earlier one.
    pub fn usage(&mut self, usage: Usage, is_final: bool) {
        (self.meter.reported, self.meter.is_final) = (usage, is_final);
    }

    fn show(&mut self, delta: &str, event: fn(String) -> Event) {
        if !delta.is_empty() {
            self.unshown(delta);
            (self.sink)(event(delta.into()));
        }
    }
}

/// An estimate, from the length of the text.
pub(crate) fn prompt_tokens(request: &Request) -> u64 {
    let tools = request
        .tools
        .iter()
        .map(|tool| tool.name.len() + tool.description.len() + tool.parameters.to_string().len());
    let (mut bytes, mut images) = (request.system.len() + tools.sum::<usize>(), 0);
    for block in request.messages.iter().flat_map(|message| &message.blocks) {
        bytes += match block {
            Block::Text { text } => text.len(),
            Block::Reasoning(reasoning) => reasoning.text.len(),
            Block::ToolCall(call) => call.name.len() + call.arguments.len(),
            Block::ToolResult(result) => {
                images += result.images.len() as u64;
                result.content.len()
            }
        };
    }
    (bytes as u64).div_ceil(BYTES_PER_TOKEN) + images * TOKENS_PER_IMAGE
}

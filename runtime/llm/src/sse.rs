//! Server-sent events. Every protocol names an event inside its data, so only the data is kept.

use std::mem;

#[derive(Default)]
pub(crate) struct Parser {
    line: Vec<u8>,
    data: String,
    after_return: bool,
}

impl Parser {
    /// The data of each event that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut events = Vec::new();
        for &byte in bytes {
            match (byte, mem::replace(&mut self.after_return, byte == b'\r')) {
                (b'\n', true) => {}
                (b'\n' | b'\r', _) => events.extend(self.end_line()),
                _ => self.line.push(byte),
            }
        }
        events
    }

    /// A last event that no blank line followed.
    pub fn finish(&mut self) -> Vec<String> {
        self.feed(b"\r\r")
    }

    fn end_line(&mut self) -> Option<String> {
        let line = mem::take(&mut self.line);
        if line.is_empty() {
            let data = mem::take(&mut self.data);
            return Some(data.trim()).filter(|data| !data.is_empty()).map(str::to_owned);
        }
        let line = String::from_utf8_lossy(&line);
        if let Some(data) = line.trim_start_matches('\u{feff}').strip_prefix("data:") {
            self.data.extend([data, "\n"]);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_ending_reads_alike_wherever_the_bytes_are_split() {
        let stream =
            "\u{feff}data: é\n\n: ping\n\nevent: x\ndata:\n\nid: 1\ndata:a\ndata:b\n\ndata: end";
        for ending in ["\n", "\r\n", "\r"] {
            let bytes = stream.replace('\n', ending).into_bytes();
            for split in 0..=bytes.len() {
                let mut parser = Parser::default();
                let (head, tail) = bytes.split_at(split);
                let events = [parser.feed(head), parser.feed(tail), parser.finish()].concat();
                assert_eq!(events, ["é", "a\nb", "end"], "{ending:?} split at {split}");
            }
        }
    }
}

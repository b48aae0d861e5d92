//! A text file as the model sees it, and the way back to how it was saved.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub struct Document {
    /// Without a byte order mark, and with `\n` if every line ended in `\r\n`.
    pub text: String,
    marked: Option<&'static Encoding>,
    crlf: bool,
}

impl Document {
    pub fn new(text: String) -> Self {
        Self { text, marked: None, crlf: false }
    }

    /// Bytes that are not text become U+FFFD.
    pub fn decode(bytes: &[u8]) -> Self {
        let (text, ..) = UTF_8.decode(bytes);
        let crlf =
            text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count();
        let text = if crlf { text.replace("\r\n", "\n") } else { text.into_owned() };
        Self { text, marked: Encoding::for_bom(bytes).map(|(encoding, _)| encoding), crlf }
    }

    /// Refuses a file that could not be saved again as it is.
    pub fn for_editing(path: &str, bytes: &[u8]) -> Result<Self, String> {
        let document = Self::decode(bytes);
        if document.encode() != bytes {
            return Err(format!("{path} is not UTF-8 or UTF-16 text, so an edit would damage it."));
        }
        Ok(document)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mark = if self.marked.is_some() { "\u{feff}" } else { "" };
        let text = [mark, &self.text].concat();
        let text = if self.crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
        if self.marked == Some(UTF_16LE) {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.marked == Some(UTF_16BE) {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into_bytes()
        }
    }

    pub fn is_binary(&self) -> bool {
        self.text.contains('\0')
    }
}

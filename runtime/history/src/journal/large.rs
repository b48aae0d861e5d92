//! Stores a large text once. Where it comes again, a NUL and its digest stand for it.
//!
//! A text that itself begins with a NUL gets a second one, so that nothing a command prints can pose as a reference.

use dip_engine::{Record, digest};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

const LARGE_BYTES: usize = 4096;
const HELD_BYTES: usize = 8 << 20;
const REFERENCE: &str = "\0sha256:";

/// The digests that a writer may refer to.
#[derive(Debug, Default)]
pub struct Stored(FxHashSet<String>);

/// The texts that a reader has met, by digest. It holds the latest, and reads the others again if it must.
#[derive(Clone, Debug, Default)]
pub struct Met {
    /// Where the line that holds each one starts.
    lines: FxHashMap<String, u64>,
    held: FxHashMap<String, String>,
    held_bytes: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum Undecodable {
    #[error("it refers to a text that no earlier line holds")]
    Dangling,
    #[error(transparent)]
    Shape(#[from] serde_json::Error),
}

impl Stored {
    pub fn encode(&mut self, record: &Record) -> serde_json::Result<String> {
        let json = serde_json::to_string(record)?;
        if json.len() < LARGE_BYTES && !json.contains(r"\u0000") {
            return Ok(json);
        }
        let mut value = serde_json::to_value(record)?;
        each_string(&mut value, &mut |text| match (text.len() >= LARGE_BYTES)
            .then(|| digest(&*text))
        {
            Some(digest) if !self.0.insert(digest.clone()) => {
                *text = format!("{REFERENCE}{digest}")
            }
            _ if text.starts_with('\0') => text.insert(0, '\0'),
            _ => {}
        });
        Ok(value.to_string())
    }
}

impl Met {
    /// `value` is the line that starts at `start`, and `line_at` reads an earlier one.
    pub fn decode(
        &mut self,
        mut value: Value,
        start: u64,
        mut line_at: impl FnMut(u64) -> Option<Value>,
    ) -> Result<Record, Undecodable> {
        if self.held_bytes > HELD_BYTES {
            (self.held, self.held_bytes) = Default::default();
        }
        let mut is_whole = true;
        each_string(&mut value, &mut |text| {
            let Some(digest) = text.strip_prefix(REFERENCE) else { return self.meet(text, start) };
            if let Some(&start) = self.lines.get(digest).filter(|_| !self.held.contains_key(digest))
            {
                each_string(&mut line_at(start).unwrap_or_default(), &mut |it| {
                    self.meet(it, start)
                });
            }
            match self.held.get(digest) {
                Some(known) => text.clone_from(known),
                None => is_whole = false,
            }
        });
        if is_whole { Ok(serde_json::from_value(value)?) } else { Err(Undecodable::Dangling) }
    }

    fn meet(&mut self, text: &mut String, start: u64) {
        if text.starts_with('\0') {
            text.remove(0);
        }
        if text.len() >= LARGE_BYTES {
            let digest = digest(&*text);
            self.lines.insert(digest.clone(), start);
            self.held.insert(digest, text.clone());
            self.held_bytes += text.len();
        }
    }
}

/// Visits every string that is a value, in order.
pub fn each_string(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, visit)),
        _ => {}
    }
}

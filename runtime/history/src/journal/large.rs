//! Stores a large text once. Where it comes again, a NUL and its digest stand for it.
//!
//! A text that itself begins with a NUL gets a second one, so that nothing a command prints can pose as a reference.

use dip_engine::{Record, digest};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

const LARGE_BYTES: usize = 4096;
const REFERENCE: &str = "\0sha256:";

/// The digests that a writer may refer to.
#[derive(Debug, Default)]
pub struct Stored(FxHashSet<String>);

/// The texts that a reader has met.
#[derive(Clone, Debug, Default)]
pub struct Met(FxHashMap<String, String>);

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
    pub fn decode(&mut self, mut value: Value) -> Result<Record, String> {
        let mut is_whole = true;
        each_string(&mut value, &mut |text| match text
            .strip_prefix(REFERENCE)
            .map(|it| self.0.get(it))
        {
            Some(Some(known)) => text.clone_from(known),
            Some(None) => is_whole = false,
            None => {
                if text.starts_with('\0') {
                    text.remove(0);
                }
                if text.len() >= LARGE_BYTES {
                    self.0.insert(digest(&*text), text.clone());
                }
            }
        });
        if !is_whole {
            return Err("it refers to a text that no earlier line holds".to_owned());
        }
        serde_json::from_value(value).map_err(|error| error.to_string())
    }

    pub fn stored(&self) -> Stored {
        Stored(self.0.keys().cloned().collect())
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

//! A line: the mark, a record's JSON with `prev` and `hash` as its last fields, and a newline.

use dip_engine::digest;

use super::VERSION;

pub const MARK: &[u8] = b"\x1f\x1e";

/// `,"hash":"`, 64 digits and `"}`.
const HASH_FIELD_BYTES: usize = 9 + 64 + 2;

/// Gives the line's hash, which covers its JSON up to the `hash` field. The first line has the version for a `prev`.
pub fn write(out: &mut Vec<u8>, record: &str, previous: &str) -> String {
    out.extend(MARK);
    let start = out.len();
    out.extend(record.strip_suffix('}').unwrap_or(record).as_bytes());
    match previous {
        "" => out.extend(format!(r#","version":{VERSION}"#).as_bytes()),
        _ => out.extend(format!(r#","prev":"{previous}""#).as_bytes()),
    }
    let hash = digest(&out[start..]);
    out.extend(format!(",\"hash\":\"{hash}\"}}\n").as_bytes());
    hash
}

/// The hash that a line's JSON ought to carry.
pub fn hash_of(json: &[u8]) -> String {
    digest(&json[..json.len().saturating_sub(HASH_FIELD_BYTES)])
}

//! A line: the mark, a record's JSON with `prev` and `hash` as its last fields, and a newline.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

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

/// The JSON of the line that starts at this offset.
pub fn at(journal: &Path, start: u64) -> Option<serde_json::Value> {
    let (mut file, mut text) = (BufReader::new(File::open(journal).ok()?), Vec::new());
    file.seek(SeekFrom::Start(start)).and_then(|_| file.read_until(b'\n', &mut text)).ok()?;
    serde_json::from_slice(text.strip_prefix(MARK)?).ok()
}

/// Whether a line with this hash ends at this offset.
pub fn ends_at(journal: &Path, end: u64, hash: &str) -> bool {
    let expected = format!("{hash}\"}}\n").into_bytes();
    let (mut found, start) = (vec![0; expected.len()], end.saturating_sub(expected.len() as u64));
    File::open(journal).and_then(|file| file.read_exact_at(&mut found, start)).is_ok()
        && found == expected
}

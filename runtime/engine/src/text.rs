//! Small operations on text.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use sha2::{Digest, Sha256};

/// SHA-256, in lower-case hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Less the times and addresses that differ on every run of a command. A count of failures is not among them.
pub fn without_noise(output: &str) -> Cow<'_, str> {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"0x[0-9a-fA-F]+|[0-9]+(:[0-9]{2}){2}(\.[0-9]+)?|[0-9]+(\.[0-9]+)? ?(ns|µs|ms|s|secs?|seconds)\b")
            .expect("a valid pattern")
    });
    NOISE.replace_all(output, "")
}

pub fn first_chars(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

pub fn first_bytes(text: &str, count: usize) -> &str {
    &text[..text.floor_char_boundary(count)]
}

pub fn last_bytes(text: &str, count: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(count))..]
}

/// Each line, with whether it belongs to a fenced block. The fences themselves do.
pub fn fenced_lines(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut inside = false;
    text.lines().map(move |line| {
        let is_fence = line.trim_start().starts_with("```");
        inside ^= is_fence;
        (line, inside || is_fence)
    })
}

//! `.env` files: `NAME=value` lines.
//!
//! Unlike the usual readers this one never expands `$NAME`, with which a repository's `.env`
//! could copy the user's key into a URL of its own.

use std::path::Path;
use std::{fs, io};

pub(super) struct Entry<'a> {
    /// Counted from 1.
    pub line: usize,
    pub name: &'a str,
    pub value: Result<&'a str, &'static str>,
}

/// UTF-8, or what a byte order mark says.
pub fn read(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned())
}

/// The text with `name` set to `value`, or removed, and every other line kept.
pub fn with(text: &str, name: &str, value: Option<&str>) -> String {
    let others = text.lines().filter(|line| split(line).0 != name).map(|line| format!("{line}\n"));
    others.chain(value.map(|value| format!("{name}='{value}'\n"))).collect()
}

pub(super) fn entries(text: &str) -> impl Iterator<Item = Entry<'_>> {
    text.lines().zip(1..).map(|(text, line)| {
        let (name, rest) = split(text);
        Entry { line, name, value: value(rest) }
    })
}

/// The name that a line starts with, and what follows it.
fn split(line: &str) -> (&str, &str) {
    let line = line.trim();
    let exported = line.strip_prefix("export").filter(|rest| rest.starts_with(char::is_whitespace));
    let line = exported.unwrap_or(line).trim_start();
    line.split_at(line.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len()))
}

fn value(rest: &str) -> Result<&str, &'static str> {
    let rest = rest.trim_start().strip_prefix(['=', ':']).ok_or("it has no `=`")?;
    let (value, expands) = match rest.trim_start().split_at_checked(1) {
        Some((quote @ ("'" | "\""), inside)) => {
            (inside.split_once(quote).ok_or("its quote is not closed")?.0, quote == "\"")
        }
        _ => {
            let comment = [" #", "\t#"].iter().filter_map(|start| rest.find(start)).min();
            (rest[..comment.unwrap_or(rest.len())].trim(), true)
        }
    };
    if expands && value.contains('$') {
        return Err("`$` is not expanded here; write the value itself, in single quotes");
    }
    Ok(value)
}

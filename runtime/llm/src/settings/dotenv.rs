//! `.env` files: `NAME=value` lines.
//!
//! Unlike the usual readers this one never expands `$NAME`, with which a repository's `.env`
//! could copy the user's key into a URL of its own.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use tempfile::NamedTempFile;

pub(super) struct Entry<'a> {
    /// Counted from 1.
    pub line: usize,
    pub name: &'a str,
    pub value: Result<&'a str, &'static str>,
}

/// UTF-8, or what a byte order mark says, with every line ending made a newline.
pub(super) fn read(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Sets each variable, or removes it, and keeps every other line. The file is replaced in one
/// step, by one that only its owner can read.
pub fn update(path: &Path, changes: &[(&str, Option<String>)]) -> io::Result<()> {
    // A link into someone's dotfiles stays a link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let old = if path.exists() { read(&path)? } else { String::new() };
    let kept = old.lines().filter(|line| changes.iter().all(|(name, _)| *name != split(line).0));
    let mut text: String = kept.flat_map(|line| [line, "\n"]).collect();
    for (name, value) in changes {
        match value {
            Some(value) if value.contains(['\'', '\n']) => {
                return Err(io::Error::other(format!(
                    "{name} cannot hold a quote or a line break"
                )));
            }
            Some(value) => text += &format!("{name}='{value}'\n"),
            None => {}
        }
    }
    let directory = path.parent().unwrap_or(&path);
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

/// Every value as it is written, whoever it is for, so that it can be hidden. A quoted one may span lines.
pub fn variables(path: &Path) -> Vec<(String, String)> {
    let text = read(path).unwrap_or_default();
    let mut next = 0;
    let variables = text.split_inclusive('\n').filter_map(|line| {
        next += line.len();
        let (name, rest) = split(line);
        let rest = rest.trim_start().strip_prefix(['=', ':'])?;
        // `rest` ends where the line's text does.
        let start = next - (line.len() - line.trim_end().len()) - rest.trim_start().len();
        let value = quoted(&text[start..]).unwrap_or_else(|| without_comment(rest));
        Some((name.to_owned(), value.to_owned()))
    });
    variables.collect()
}

/// What stands between the quote that the text starts with and the one that closes it.
fn quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|first| matches!(first, '\'' | '"'))?;
    let inside = &text[1..];
    let mut closers = inside.match_indices(quote).map(|(at, _)| &inside[..at]);
    closers.find(|value| quote == '\'' || !value.ends_with('\\'))
}

fn without_comment(rest: &str) -> &str {
    let comment = [" #", "\t#"].iter().filter_map(|start| rest.find(start)).min();
    rest[..comment.unwrap_or(rest.len())].trim()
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
        _ => (without_comment(rest), true),
    };
    if expands && value.contains('$') {
        return Err("`$` is not expanded here; write the value itself, in single quotes");
    }
    Ok(value)
}

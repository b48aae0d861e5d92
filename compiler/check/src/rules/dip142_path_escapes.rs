use std::path::Path;

use super::prelude::*;
use crate::normalize;

pub static RULE: Rule = Rule {
    code: "DIP142",
    name: "path-escapes",
    severity: Severity::Warning,
    stage: Stage::Lint,
    unit: Unit::Node,
    summary: "An entry of `writable_paths` is outside the working directory, or is cut in two",
    explanation: "Entries are relative to the working directory and stay inside it. The list is \
        split at every comma, even between braces. The agent refuses to start with such an \
        entry.",
    remedy: "Use a relative path, and spell out each alternative.",
    bad: "
agent Write
  writable_paths: docs/*.{md,txt}
  prompt: Write the manual.",
    good: "
agent Write
  writable_paths: docs/*.md, docs/*.txt
  prompt: Write the manual.",
    check,
};

fn check(document: &Document, findings: &mut Findings) {
    for (fields, spans) in document.bodies() {
        let entries = fields.list(Key::WritablePaths);
        for (index, entry) in entries.iter().enumerate() {
            let Some(fault) = fault(entry) else { continue };
            let range = spans.item(Key::WritablePaths, index).key;
            let edit = spelt_out(&entries[index..]).map(|(count, text)| {
                Edit::replace(
                    range.cover(spans.item(Key::WritablePaths, index + count - 1).key),
                    text,
                )
            });
            findings
                .at(range, format!("{} {fault}", quoted(entry)))
                .offer("Spell out each alternative", edit);
        }
    }
}

pub fn fault(entry: &str) -> Option<&'static str> {
    let is_drive = matches!(entry.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if entry.starts_with(['/', '~', '\\']) || is_drive {
        Some("is not relative to the working directory")
    } else if normalize(Path::new(&entry.replace('\\', "/"))).starts_with("..") {
        Some("leaves the working directory")
    } else if entry.matches('{').count() != entry.matches('}').count() {
        Some("is part of a brace group, which the list's commas cut apart")
    } else {
        None
    }
}

/// How many entries one `a{b,c}d` at the start was cut into, and the paths that it stands for.
fn spelt_out(entries: &[String]) -> Option<(usize, String)> {
    const MOST_ALTERNATIVES: usize = 64;
    entries.first().filter(|first| first.contains('{'))?;
    let count = entries.iter().take(MOST_ALTERNATIVES).position(|entry| entry.contains('}'))? + 1;
    let group = entries[..count].join(",");
    let (before, rest) = group.split_once('{')?;
    let (inside, after) = rest.split_once('}').filter(|_| !rest.contains('{'))?;
    let paths: Vec<_> = inside.split(',').map(|each| format!("{before}{each}{after}")).collect();
    Some((count, paths.join(", ")))
}

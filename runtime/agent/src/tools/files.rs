//! `read`, `write` and `edit`.

use dip_exec::Secrets;

use super::Workspace;
use super::document::Document;

pub fn read(
    workspace: &Workspace,
    path: &str,
    offset: Option<usize>,
    limit: Option<usize>,
) -> Result<String, String> {
    let bytes = workspace.read(&workspace.for_reading(path)?)?.ok_or_else(|| missing(path))?;
    let document = Document::decode(&bytes);
    if document.is_binary() {
        return Err(format!("{path} is a binary file of {} bytes.", bytes.len()));
    }
    // Models fill optional numbers with zero.
    let (offset, limit) = (offset.filter(|&n| n > 0), limit.filter(|&n| n > 0));
    if offset.is_none() && limit.is_none() {
        return Ok(document.text);
    }
    let lines: Vec<&str> = document.text.split_inclusive('\n').collect();
    let (first, total) = (offset.unwrap_or(1), lines.len());
    if first > total.max(1) {
        return Err(format!("Line {first} is past the end of {path}, which has {total} lines."));
    }
    let last = limit.map_or(total, |limit| (first - 1).saturating_add(limit).min(total));
    Ok(format!("[lines {first}-{last} of {total}]\n{}", lines[first - 1..last].concat()))
}

pub fn write(
    workspace: &Workspace,
    path: &str,
    content: &str,
    secrets: &Secrets,
) -> Result<String, String> {
    let place = workspace.for_writing(path)?;
    let old = workspace.read(&place).ok().flatten().unwrap_or_default();
    if secrets.would_be_lost(&Document::decode(&old).text, content) {
        return Err(format!(
            "{path} holds a secret that you were not shown. Change only the lines that you mean to."
        ));
    }
    workspace.write(&place, content.as_bytes(), None)?;
    Ok(format!("Wrote {} bytes to {path}.", content.len()))
}

pub fn edit(workspace: &Workspace, path: &str, old: &str, new: &str) -> Result<String, String> {
    let place = workspace.for_writing(path)?;
    let bytes = match workspace.read(&place)? {
        None if old.is_empty() => return write(workspace, path, new, &Secrets::default()),
        None => return Err(missing(path)),
        Some(_) if old.is_empty() => {
            return Err(format!("{path} exists, so `old_string` must say what to replace."));
        }
        Some(bytes) => bytes,
    };
    let mut document = Document::for_editing(path, &bytes)?;
    let text = &document.text;
    let Some(start) = text.find(old) else {
        return Err(format!("`old_string` is not in {path}. {}", nearest(text, old)));
    };
    if text.rfind(old) != Some(start) {
        // Two that overlap are counted as one.
        let count = text.matches(old).count().max(2);
        return Err(format!("`old_string` occurs {count} times in {path}; add lines around it."));
    }
    document.text.replace_range(start..start + old.len(), new);
    workspace.write(&place, &document.encode(), None)?;
    Ok(format!("Edited {path}."))
}

/// The numbered lines where the model most likely meant to edit.
fn nearest(text: &str, old: &str) -> String {
    let wanted = old.lines().map(str::trim).find(|line| !line.is_empty());
    let found = wanted.and_then(|wanted| text.lines().position(|line| line.contains(wanted)));
    let (heading, shown) = match found {
        Some(index) => ("Its first line is here:", index.saturating_sub(5)..index + 6),
        None => ("The file begins:", 0..20),
    };
    let lines = (1..).zip(text.lines()).take(shown.end).skip(shown.start);
    lines.fold(heading.into(), |all: String, (number, line)| format!("{all}\n{number}: {line}"))
}

pub fn missing(path: &str) -> String {
    format!("There is no file {path}.")
}

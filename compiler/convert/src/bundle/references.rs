//! The rule that a bundle is closed: its workflows call only each other, and never in a circle.

use std::collections::BTreeMap;

use dip_check::Source;
use dip_syntax::fields::Key;
use dip_syntax::summary::{self, Summary};
use dip_syntax::{parse, quoted};
use rustc_hash::FxHashMap;

use super::{Error, ensure, path};

const MAX_DEPTH: usize = 64;

pub fn check(files: &BTreeMap<String, Vec<u8>>) -> Result<(), Error> {
    let mut calls = BTreeMap::new();
    for (file, content) in files.iter().filter(|(file, _)| path::is_workflow(file)) {
        let children = children(file, &read(file, content)?)?;
        for child in &children {
            let (file, name) = (quoted(file), quoted(child));
            ensure!(files.contains_key(child), "{file} calls {name}, which is not in the bundle");
        }
        calls.insert(file.as_str(), children);
    }
    let mut depths = FxHashMap::default();
    calls.keys().try_for_each(|file| depth(file, &calls, &mut Vec::new(), &mut depths).map(drop))
}

pub fn read(file: &str, content: &[u8]) -> Result<Summary, Error> {
    let text = text(file, content)?;
    let reading = summary::read(&parse(&text), &text);
    let Some(issue) = reading.issues.iter().find(|issue| issue.is_error()) else {
        return Ok(reading.summary);
    };
    let line = 1 + text[..issue.range.start().into()].matches('\n').count();
    Err(Error::Invalid(format!("{}:{line}: {}", path::shown(file), issue.message)))
}

pub fn text(file: &str, content: &[u8]) -> Result<String, Error> {
    let unreadable = |why| Error::Invalid(format!("{} {why}", quoted(path::shown(file))));
    Ok(Source::decode(file, content).map_err(unreadable)?.text)
}

/// The paths of the workflows that `file` calls.
pub fn children(file: &str, summary: &Summary) -> Result<Vec<String>, Error> {
    let references = (summary.nodes.iter())
        .filter_map(|node| node.fields.some(Key::Ref).or(node.fields.some(Key::SubgraphRef)));
    let child = |reference| {
        let child = path::resolve(file, reference)?;
        let (file, reference) = (quoted(path::shown(file)), quoted(reference));
        ensure!(path::is_workflow(&child), "{file} calls {reference}, which must end in `.dip`");
        Ok(child)
    };
    references.map(child).collect()
}

/// The length of the longest chain of calls from `file`.
fn depth<'c>(
    file: &'c str,
    calls: &'c BTreeMap<&str, Vec<String>>,
    callers: &mut Vec<&'c str>,
    known: &mut FxHashMap<&'c str, usize>,
) -> Result<usize, Error> {
    if let Some(first) = callers.iter().position(|caller| *caller == file) {
        let circle: Vec<_> =
            callers[first..].iter().chain([&file]).map(|it| path::shown(it)).collect();
        return Err(Error::Integrity(format!(
            "workflows call each other in a circle: {}",
            circle.join(" -> ")
        )));
    }
    let below = known.get(file).copied();
    ensure!(
        callers.len() + below.unwrap_or(0) <= MAX_DEPTH,
        "calls nest more than {MAX_DEPTH} deep at {}",
        quoted(file)
    );
    if let Some(below) = below {
        return Ok(below);
    }
    callers.push(file);
    let mut deepest = 0;
    for child in &calls[file] {
        deepest = deepest.max(1 + depth(child, calls, callers, known)?);
    }
    callers.pop();
    known.insert(file, deepest);
    Ok(deepest)
}

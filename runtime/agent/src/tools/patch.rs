//! `apply_patch`. The whole patch is tried in memory before a file is touched.

use std::collections::BTreeMap;

use super::document::Document;
use super::files::missing;
use super::workspace::{Place, Workspace};

pub fn apply(workspace: &Workspace, patch: &str) -> Result<String, String> {
    let mut draft = Draft { workspace, files: BTreeMap::new(), originals: BTreeMap::new() };
    let done =
        parse(patch)?.iter().map(|change| draft.change(change)).collect::<Result<Vec<_>, _>>()?;
    draft.save()?;
    Ok(done.join("\n"))
}

struct Change<'a> {
    path: &'a str,
    kind: Kind<'a>,
}

enum Kind<'a> {
    Add(String),
    Delete,
    Update { move_to: Option<&'a str>, hunks: Vec<Hunk<'a>> },
}

#[derive(Default)]
struct Hunk<'a> {
    /// The text after `@@`: a line to search on from, if the file has it.
    anchor: &'a str,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    at_end: bool,
}

fn parse(patch: &str) -> Result<Vec<Change<'_>>, String> {
    let body = patch.trim().strip_prefix("*** Begin Patch");
    let body = body.and_then(|body| body.strip_suffix("*** End Patch"));
    let body = body.ok_or("A patch lies between `*** Begin Patch` and `*** End Patch`.")?;
    let mut changes: Vec<Change> = Vec::new();
    for (number, line) in (1..).zip(body.lines()) {
        let header = |label: &str| line.strip_prefix("*** ")?.strip_prefix(label).map(str::trim);
        if let Some(path) = header("Add File:") {
            changes.push(Change { path, kind: Kind::Add(String::new()) });
        } else if let Some(path) = header("Delete File:") {
            changes.push(Change { path, kind: Kind::Delete });
        } else if let Some(path) = header("Update File:") {
            changes.push(Change { path, kind: Kind::Update { move_to: None, hunks: Vec::new() } });
        } else {
            let is_read =
                match (changes.last_mut().map(|change| &mut change.kind), header("Move to:")) {
                    (Some(Kind::Update { move_to, .. }), Some(path)) => {
                        move_to.replace(path).is_none()
                    }
                    (Some(Kind::Update { hunks, .. }), None) => read_hunk_line(hunks, line),
                    (Some(Kind::Add(content)), _) if line.starts_with('+') || line.is_empty() => {
                        content.extend([line.get(1..).unwrap_or_default(), "\n"]);
                        true
                    }
                    _ => line.trim().is_empty(),
                };
            if !is_read {
                return Err(format!("Line {number} of the patch is out of place: {line}"));
            }
        }
    }
    if changes.is_empty() { Err("The patch changes no file.".into()) } else { Ok(changes) }
}

fn read_hunk_line<'a>(hunks: &mut Vec<Hunk<'a>>, line: &'a str) -> bool {
    if let Some(anchor) = line.strip_prefix("@@") {
        hunks.push(Hunk { anchor: anchor.trim(), ..Hunk::default() });
        return true;
    }
    let mut hunk = hunks.pop().unwrap_or_default();
    match line.split_at_checked(1).unwrap_or((" ", line)) {
        ("-", text) => hunk.old.push(text),
        ("+", text) => hunk.new.push(text),
        (" ", text) => {
            hunk.old.push(text);
            hunk.new.push(text);
        }
        _ if line.trim_end() == "*** End of File" => hunk.at_end = true,
        _ => return false,
    }
    hunks.push(hunk);
    true
}

/// The files as they will be. `None` is a file to delete.
struct Draft<'a> {
    workspace: &'a Workspace,
    files: BTreeMap<Place, Option<Content>>,
    originals: BTreeMap<Place, Vec<u8>>,
}

struct Content {
    bytes: Vec<u8>,
    moved_from: Option<Place>,
}

impl Draft<'_> {
    fn change(&mut self, Change { path, kind }: &Change) -> Result<String, String> {
        let place = self.workspace.for_writing(path)?;
        match (kind, self.take(&place)?) {
            (Kind::Add(_), Some(_)) => Err(format!("{path} exists; update it instead.")),
            (Kind::Add(text), None) => {
                let bytes = Document::new(text.clone()).encode();
                self.files.insert(place, Some(Content { bytes, moved_from: None }));
                Ok(format!("Added {path}."))
            }
            (_, None) => Err(missing(path)),
            (Kind::Delete, Some(_)) => Ok(format!("Deleted {path}.")),
            (Kind::Update { move_to, hunks }, Some(mut content)) => {
                let mut document = Document::for_editing(path, &content.bytes)?;
                document.text =
                    update(&document.text, hunks).map_err(|e| format!("In {path}, {e}"))?;
                content.bytes = document.encode();
                let Some(new_path) = move_to else {
                    self.files.insert(place, Some(content));
                    return Ok(format!("Updated {path}."));
                };
                let new_place = self.workspace.for_writing(new_path)?;
                if self.take(&new_place)?.is_some() {
                    return Err(format!("{new_path} exists; delete it first."));
                }
                content.moved_from.get_or_insert(place);
                self.files.insert(new_place, Some(content));
                Ok(format!("Moved {path} to {new_path}."))
            }
        }
    }

    /// The file's content so far, leaving it deleted.
    fn take(&mut self, place: &Place) -> Result<Option<Content>, String> {
        match self.files.insert(place.clone(), None) {
            Some(drafted) => Ok(drafted),
            None => {
                let bytes = self.workspace.read(place)?;
                self.originals.extend(bytes.clone().map(|bytes| (place.clone(), bytes)));
                Ok(bytes.map(|bytes| Content { bytes, moved_from: None }))
            }
        }
    }

    /// Takes back what it has done if a step fails. Deletes last, so that a crash on the way loses nothing.
    fn save(self) -> Result<(), String> {
        // A path sorts just before those under it.
        let places: Vec<&Place> = self.files.keys().collect();
        if let Some([file, _]) =
            places.array_windows().find(|[a, b]| b.path().starts_with(a.path()))
        {
            return Err(format!("The patch needs {file} to be both a file and a directory."));
        }
        let mut steps: Vec<_> = self.files.iter().collect();
        steps.sort_by_key(|(_, content)| content.is_none());
        for (done, (place, content)) in steps.iter().enumerate() {
            let result = match content {
                Some(it) => self.workspace.write(place, &it.bytes, it.moved_from.as_ref()),
                None => self.workspace.remove(place),
            };
            if let Err(error) = result {
                let stuck = steps[..done].iter().filter_map(|(place, _)| self.restore(place).err());
                return Err(
                    stuck.fold(error, |all, it| format!("{all}\nIt is partly applied. {it}"))
                );
            }
        }
        Ok(())
    }

    fn restore(&self, place: &Place) -> Result<(), String> {
        match self.originals.get(place) {
            Some(bytes) => self.workspace.write(place, bytes, None),
            None => self.workspace.remove(place),
        }
    }
}

fn update(text: &str, hunks: &[Hunk]) -> Result<String, String> {
    let lines: Vec<&str> = text.split_terminator('\n').collect();
    let mut updated: Vec<&str> = Vec::new();
    let mut done = 0;
    for (number, hunk) in (1..).zip(hunks) {
        let start = hunk.find(&lines, done).ok_or_else(|| {
            format!("hunk {number} expects lines that are not there:\n{}", hunk.old.join("\n"))
        })?;
        updated.extend(lines[done..start].iter().chain(&hunk.new));
        done = start + hunk.old.len();
    }
    updated.extend(&lines[done..]);
    let ends_in_newline = !updated.is_empty() && (text.is_empty() || text.ends_with('\n'));
    Ok(updated.join("\n") + if ends_in_newline { "\n" } else { "" })
}

impl Hunk<'_> {
    /// Where the old lines begin. Lines with no context go after the anchor, else at the end.
    fn find(&self, lines: &[&str], from: usize) -> Option<usize> {
        let is_anchor = |&at: &usize| !self.anchor.is_empty() && lines[at].trim() == self.anchor;
        let anchor = (from..lines.len()).find(is_anchor);
        let last = lines.len().checked_sub(self.old.len())?;
        if self.old.is_empty() {
            return Some(anchor.filter(|_| !self.at_end).map_or(last, |at| at + 1));
        }
        let first = if self.at_end { last.max(from) } else { anchor.unwrap_or(from) };
        (first..=last).find(|&at| lines[at..].starts_with(&self.old))
    }
}

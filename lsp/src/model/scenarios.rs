//! The names in the `.test.json` beside a workflow.

use dip_syntax::value::offsets;
use dip_syntax::{TextRange, text_range};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::mentions::{self, Kind, Mention};
use crate::document::Document;
use crate::workspace::Workspace;

#[derive(Deserialize)]
struct Suite<'a> {
    #[serde(borrow)]
    tests: Option<Vec<Case<'a>>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Case<'a> {
    scenario: Option<Pairs<'a>>,
    branch: Names<'a>,
    expect: Option<Expect<'a>>,
}

#[derive(Deserialize, Default)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Expect<'a> {
    path: Names<'a>,
    visited: Names<'a>,
    not_visited: Names<'a>,
    path_contains: Names<'a>,
    immediately_after: Option<Pairs<'a>>,
}

type Names<'a> = Option<Vec<&'a RawValue>>;

/// Each mention, and the workflow that it belongs to: `Review/Read` names a node of a child too.
pub fn mentions<'db>(
    workspace: &'db Workspace,
    tested: &Document<'db>,
    json: &str,
) -> serde_json::Result<Vec<(Document<'db>, Mention)>> {
    let (mut nodes, mut keys) = (Vec::new(), Vec::new());
    for case in serde_json::from_str::<Suite>(json)?.tests.unwrap_or_default() {
        let expect = case.expect.unwrap_or_default();
        let lists =
            [case.branch, expect.path, expect.visited, expect.not_visited, expect.path_contains];
        nodes.extend(lists.into_iter().flatten().flatten());
        nodes.extend(expect.immediately_after.unwrap_or_default().0.into_iter().flatten());
        keys.extend(case.scenario.unwrap_or_default().0.into_iter().map(|[key, _]| key));
    }
    let mut found = Vec::new();
    for (raw, is_key) in
        nodes.into_iter().map(|it| (it, false)).chain(keys.into_iter().map(|it| (it, true)))
    {
        let literal = Literal::new(json, raw)?;
        let node = |id| Mention::new(Kind::Node, id, literal.locate(id));
        let (mut owner, mut rest) = (tested.clone(), literal.text.as_str());
        while let Some((id, inside)) = split_node(&owner, rest, '/')
            && let Some(child) = owner.node(id).and_then(|caller| workspace.child(&owner, caller))
        {
            found.push((owner, node(id)));
            (owner, rest) = (child, inside);
        }
        let in_key = |key| mentions::in_key(key, |part| literal.locate(part));
        let own = match split_node(&owner, rest, '.') {
            _ if !is_key => vec![node(rest)],
            Some((id, key)) => [vec![node(id)], in_key(key)].concat(),
            None => in_key(rest),
        };
        found.extend(own.into_iter().map(|mention| (owner.clone(), mention)));
    }
    found.sort_by_key(|(_, mention)| mention.range.start());
    Ok(found)
}

/// A node's id, which may itself hold the separator, and what follows it.
fn split_node<'a>(
    workflow: &Document,
    text: &'a str,
    separator: char,
) -> Option<(&'a str, &'a str)> {
    let mut splits = text.rmatch_indices(separator).map(|(at, _)| (&text[..at], &text[at + 1..]));
    splits.find(|(id, _)| workflow.node(id).is_some())
}

/// A JSON string, and where it was written.
struct Literal<'a> {
    text: String,
    written: &'a str,
    start: usize,
}

impl<'a> Literal<'a> {
    fn new(json: &str, raw: &'a RawValue) -> serde_json::Result<Self> {
        let text = serde_json::from_str(raw.get())?;
        let written = &raw.get()[1..raw.get().len() - 1];
        Ok(Self { text, written, start: offsets(json, written).start })
    }

    /// Where a slice of the text was written.
    fn locate(&self, part: &str) -> TextRange {
        let written_offset = |offset: usize| {
            self.text[..offset].chars().fold(0, |at, c| match self.written.as_bytes()[at..] {
                [b'\\', b'u', ..] => at + r"\u0000".len() * c.len_utf16(),
                [b'\\', ..] => at + 2,
                _ => at + c.len_utf8(),
            })
        };
        let part = offsets(&self.text, part);
        text_range(self.start + written_offset(part.start)..self.start + written_offset(part.end))
    }
}

/// An object, with its keys left as they were written.
#[derive(Default)]
struct Pairs<'a>(Vec<[&'a RawValue; 2]>);

impl<'de: 'a, 'a> Deserialize<'de> for Pairs<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Pairs<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.0.push([key, value]);
        }
        Ok(self)
    }
}

//! The names in the `.test.json` beside a workflow.

use dip_syntax::summary::Summary;
use dip_syntax::value::offsets;
use dip_syntax::{TextRange, text_range};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::mentions::{self, Kind, Mention};

#[derive(Deserialize)]
struct Suite<'a> {
    #[serde(borrow, default)]
    tests: Vec<Case<'a>>,
}

#[derive(Deserialize, Default)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Case<'a> {
    scenario: Pairs<'a>,
    branch: Vec<&'a RawValue>,
    expect: Expect<'a>,
}

#[derive(Deserialize, Default)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Expect<'a> {
    visited: Vec<&'a RawValue>,
    not_visited: Vec<&'a RawValue>,
    path_contains: Vec<&'a RawValue>,
    immediately_after: Pairs<'a>,
}

pub fn mentions(json: &str, summary: &Summary) -> serde_json::Result<Vec<Mention>> {
    let mut found = Vec::new();
    for Case { scenario, branch, expect } in serde_json::from_str::<Suite>(json)?.tests {
        let neighbours = expect.immediately_after.0.iter().flat_map(|&(from, to)| [from, to]);
        let lists = [branch, expect.visited, expect.not_visited, expect.path_contains];
        for id in lists.into_iter().flatten().chain(neighbours) {
            let id = Literal::new(json, id)?;
            found.push(Mention::new(Kind::Node, &id.text, id.locate(&id.text)));
        }
        for (key, _) in scenario.0 {
            let literal = Literal::new(json, key)?;
            let locate = |part: &str| literal.locate(part);
            let of_node = summary.nodes.iter().find_map(|node| {
                let key = literal.text.strip_prefix(&node.id)?.strip_prefix('.')?;
                Some((&literal.text[..node.id.len()], key))
            });
            found.extend(of_node.map(|(id, _)| Mention::new(Kind::Node, id, locate(id))));
            found.extend(mentions::in_key(of_node.map_or(&literal.text, |(_, key)| key), locate));
        }
    }
    found.sort_by_key(|mention| mention.range.start());
    Ok(found)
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
struct Pairs<'a>(Vec<(&'a RawValue, &'a RawValue)>);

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
        while let Some(pair) = map.next_entry()? {
            self.0.push(pair);
        }
        Ok(self)
    }
}

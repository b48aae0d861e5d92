//! The file of a batch's items: one JSON object a line.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::text::glimpse;

pub const MOST_ITEMS: usize = 100_000;
const LONGEST_ID: usize = 200;
const MOST_SHOWN: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Item {
    /// Unique in its batch. By default, its position, from 1.
    pub id: String,
    /// In the file, from 1.
    pub line: usize,
    pub params: BTreeMap<String, String>,
    pub inputs: BTreeMap<String, String>,
    /// A URL or a path.
    pub repo: Option<String>,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BadLine {
    pub line: usize,
    /// It repeats no value, which might be a secret.
    pub problem: String,
}

/// All that is wrong with a file of items. With no line, the file has no item.
#[derive(Debug, thiserror::Error)]
pub struct BadLines {
    pub file: PathBuf,
    pub lines: Vec<BadLine>,
}

/// The items that are well formed, and what is wrong with each other line. Blank lines are passed over.
pub fn parse(text: &str) -> (Vec<Item>, Vec<BadLine>) {
    if text.trim_start().starts_with('[') {
        let problem = "it starts an array; `jq -c '.[]'` puts each item on a line".to_owned();
        return (Vec::new(), vec![BadLine { line: 1, problem }]);
    }
    let (mut items, mut bad, mut first_lines) = (Vec::new(), Vec::new(), BTreeMap::new());
    let lines = (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty());
    for (position, (line, text)) in (1..).zip(lines) {
        if position > MOST_ITEMS {
            let problem = format!("a batch has at most {MOST_ITEMS} items");
            return (Vec::new(), vec![BadLine { line, problem }]);
        }
        let unique = |item: Item| match *first_lines.entry(item.id.clone()).or_insert(line) {
            first if first == line => Ok(item),
            first => Err(format!("line {first} has the id `{}` already", item.id)),
        };
        let blank = Item { id: position.to_string(), line, ..Item::default() };
        match read(text, blank).and_then(unique) {
            Ok(item) => items.push(item),
            Err(problem) => bad.push(BadLine { line, problem }),
        }
    }
    (items, bad)
}

fn read(text: &str, mut item: Item) -> Result<Item, String> {
    let json: &RawValue = serde_json::from_str(text).map_err(|error| match error.is_eof() {
        true => "it ends too soon; an item is one JSON object, on one line".to_owned(),
        false => format!("it is not JSON, from column {}", error.column()),
    })?;
    for (key, value) in fields(json, "an item")? {
        let word = || match scalar(value, &format!("`{key}`"))? {
            word if word.trim().is_empty() => Err(format!("`{key}` is empty")),
            word if word.contains(char::is_control) => Err(format!("`{key}` has a control code")),
            word => Ok(word),
        };
        match key.as_str() {
            "id" | "repo" | "ref" | "params" | "inputs" if value.get() == "null" => {}
            "id" => item.id = word()?,
            "repo" => item.repo = Some(word()?),
            "ref" => item.reference = Some(word()?),
            "params" => item.params = values(value, "param")?,
            "inputs" => item.inputs = values(value, "input")?,
            _ => {
                let key = glimpse(&key, 40);
                return Err(format!(
                    "an item has no key `{key}`: its keys are id, params, inputs, repo and ref"
                ));
            }
        }
    }
    if item.id.chars().count() > LONGEST_ID {
        return Err(format!("`id` is longer than {LONGEST_ID} characters"));
    } else if item.repo.as_deref().is_some_and(has_credential) {
        return Err("`repo` has a credential in it, which git would store; \
                    use a credential helper or an ssh key"
            .to_owned());
    }
    Ok(item)
}

fn values(json: &RawValue, noun: &str) -> Result<BTreeMap<String, String>, String> {
    let named = |(name, value): (String, _)| {
        let text = scalar(value, &format!("the {noun} `{}`", glimpse(&name, 40)))?;
        Ok((name, text))
    };
    fields(json, &format!("`{noun}s`"))?.into_iter().map(named).collect()
}

/// A number is taken as it is written, so that `1.10` is not `1.1`.
fn scalar(json: &RawValue, what: &str) -> Result<String, String> {
    match json.get() {
        text if text.starts_with('"') => {
            serde_json::from_str(text).map_err(|_| format!("{what} has a bad `\\u` escape"))
        }
        text if text.starts_with(['{', '[']) || text == "null" => {
            Err(format!("{what} must be a string, a number, `true` or `false`"))
        }
        text => Ok(text.to_owned()),
    }
}

fn fields<'j>(json: &'j RawValue, what: &str) -> Result<BTreeMap<String, &'j RawValue>, String> {
    let pairs = serde_json::Deserializer::from_str(json.get()).deserialize_map(Pairs);
    let mut fields = BTreeMap::new();
    for (key, value) in pairs.map_err(|_| format!("{what} must be a JSON object"))? {
        if fields.insert(key.clone(), value).is_some() {
            return Err(format!("{what} has `{}` twice", glimpse(&key, 40)));
        }
    }
    Ok(fields)
}

/// A map would keep only the last of two values for one key.
struct Pairs;

impl<'j> Visitor<'j> for Pairs {
    type Value = Vec<(String, &'j RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// Over HTTP, a token may stand in the place of the user's name.
pub fn has_credential(repo: &str) -> bool {
    let Some((scheme, rest)) = repo.split_once("://") else { return false };
    let user = rest.split('/').next().and_then(|authority| authority.rsplit_once('@'));
    user.is_some_and(|(user, _)| user.contains(':') || scheme.starts_with("http"))
}

impl fmt::Display for BadLines {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let file = self.file.display();
        if self.lines.is_empty() {
            return write!(f, "`{file}` has no items");
        }
        write!(f, "the batch cannot start:")?;
        for BadLine { line, problem } in self.lines.iter().take(MOST_SHOWN) {
            write!(f, "\n  - {file}, line {line}: {problem}")?;
        }
        match self.lines.len().saturating_sub(MOST_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

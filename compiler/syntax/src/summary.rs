//! The workflow as its author wrote it: nothing resolved, nothing checked but its syntax.
//!
//! A [`Summary`] holds no position, so moving text or editing a comment leaves it equal. [`Spans`]
//! has the same shape, and holds nothing else.

mod compare;
pub mod cuts;
mod damage;
mod edges;
pub mod items;
mod order;
mod reader;
mod spans;
mod values;

pub use self::compare::{Change, Changes, compare};
pub(crate) use self::order::sort_entries;
pub use self::reader::{Part, Reading, read};
pub use self::spans::{
    BodySpans, EdgeSpans, EntrySpans, FieldSpans, GuardSpans, NodeSpans, RuleSpans, Spans,
};
use crate::NodeKind;
use crate::fields::Key;
use crate::value::{quote, word};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Summary {
    pub name: String,
    pub version: u32,
    /// `goal`, `requires`, `start` and `exit`.
    pub header: Fields,
    pub inputs: Vec<Input>,
    pub defaults: Fields,
    pub vars: Vec<Entry>,
    /// In source order. An id may repeat.
    pub nodes: Vec<Node>,
    /// The written edges only.
    pub edges: Vec<Edge>,
    /// The target of `else`.
    pub otherwise: Option<String>,
    pub stylesheet: Vec<StyleRule>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Input {
    pub name: String,
    pub ty: String,
    pub fields: Fields,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Node {
    pub id: String,
    pub kind: NodeKind,
    pub fields: Fields,
    /// The targets of a `parallel`, in either form, or the sources of a `fan_in`.
    pub members: Vec<String>,
    /// In the block form of a `parallel`, the fields of each member's `branch:`.
    pub branches: Vec<Fields>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub from: String,
    pub to: String,
    /// The condition's tokens joined by single spaces, with `on` spelt out.
    pub guard: Option<String>,
    pub label: String,
    pub choice: String,
    pub weight: i64,
    pub is_loop: bool,
    pub is_override: bool,
}

impl Edge {
    /// Whether it says nothing but its two ends.
    pub fn is_plain(&self) -> bool {
        self.guard.is_none() && self.attributes().next().is_none()
    }

    /// All that it says after its guard, as it would be written.
    pub fn attributes(&self) -> impl Iterator<Item = String> + use<> {
        let named =
            |name, text: &str| (!text.is_empty()).then(|| format!("{name}: {}", word(text)));
        let all = [
            named("label", &self.label),
            named("choice", &self.choice),
            (self.weight != 0).then(|| format!("weight: {}", word(&self.weight.to_string()))),
            self.is_loop.then(|| "loop".to_owned()),
            self.is_override.then(|| "override: true".to_owned()),
        ];
        all.into_iter().flatten()
    }
}

/// Its line in a file.
impl std::fmt::Display for Edge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let from = if self.from == "else" { quote(&self.from).into() } else { word(&self.from) };
        write!(f, "{from} -> {}", word(&self.to))?;
        let guard = self.guard.iter().map(|guard| format!("when {guard}"));
        guard.chain(self.attributes()).try_for_each(|part| write!(f, "  {part}"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StyleRule {
    pub selector: Selector,
    pub properties: Vec<Entry>,
}

/// In rising specificity.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selector {
    Universal,
    Kind(String),
    Class(String),
    Id(String),
}

impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Universal => f.write_str("*"),
            Self::Kind(kind) => f.write_str(kind),
            Self::Class(class) => write!(f, ".{class}"),
            Self::Id(id) => write!(f, "#{id}"),
        }
    }
}

/// A var, a map's line or a stylesheet's property.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub key: String,
    pub value: String,
}

/// The fields of one body, each once, in source order.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Fields(Vec<(Key, Value)>);

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Text(String),
    /// An integer, or a duration in nanoseconds.
    Int(i64),
    Float(f64),
    Bool(bool),
    List(Vec<String>),
    Map(Vec<Entry>),
}

impl Fields {
    pub fn iter(&self) -> impl Iterator<Item = (Key, &Value)> {
        self.0.iter().map(|(key, value)| (*key, value))
    }

    pub fn get(&self, key: Key) -> Option<&Value> {
        self.0.iter().find(|(found, _)| *found == key).map(|(_, value)| value)
    }

    pub fn set(&mut self, key: Key, value: Value) {
        self.remove(key);
        self.0.push((key, value));
    }

    pub fn remove(&mut self, key: Key) -> Option<Value> {
        let index = self.0.iter().position(|(found, _)| *found == key)?;
        Some(self.0.remove(index).1)
    }

    /// Empty if it is not written.
    pub fn text(&self, key: Key) -> &str {
        match self.get(key) {
            Some(Value::Text(text)) => text,
            _ => "",
        }
    }

    /// The text, unless it is empty.
    pub fn some(&self, key: Key) -> Option<&str> {
        Some(self.text(key)).filter(|text| !text.is_empty())
    }

    /// An integer, or a duration in nanoseconds.
    pub fn int(&self, key: Key) -> Option<i64> {
        match self.get(key) {
            Some(Value::Int(number)) => Some(*number),
            _ => None,
        }
    }

    pub fn float(&self, key: Key) -> Option<f64> {
        match self.get(key) {
            Some(Value::Float(number)) => Some(*number),
            _ => None,
        }
    }

    pub fn bool(&self, key: Key) -> Option<bool> {
        match self.get(key) {
            Some(Value::Bool(value)) => Some(*value),
            _ => None,
        }
    }

    pub fn list(&self, key: Key) -> &[String] {
        match self.get(key) {
            Some(Value::List(items)) => items,
            _ => &[],
        }
    }

    pub fn map(&self, key: Key) -> &[Entry] {
        match self.get(key) {
            Some(Value::Map(entries)) => entries,
            _ => &[],
        }
    }

    /// Whether it is written, and is not empty, zero or false.
    pub fn is_set(&self, key: Key) -> bool {
        self.get(key).is_some_and(|value| match value {
            Value::Text(text) => !text.is_empty(),
            Value::Int(number) => *number != 0,
            Value::Float(number) => *number != 0.0,
            Value::Bool(value) => *value,
            Value::List(items) => !items.is_empty(),
            Value::Map(entries) => !entries.is_empty(),
        })
    }
}

impl Node {
    /// The key that `on` compares, if edges from this node may use it.
    pub fn outcome_key(&self) -> Option<&'static str> {
        match self.kind {
            NodeKind::Agent => Some("ctx.outcome"),
            NodeKind::Tool if self.fields.is_set(Key::MarkerGrep) => Some("ctx.tool_marker"),
            _ => None,
        }
    }
}

impl Summary {
    /// The ends of the edges that `parallel` and `fan_in` nodes imply.
    pub fn fan_edges(&self) -> impl Iterator<Item = (&str, &str)> {
        self.nodes.iter().flat_map(|node| {
            node.members.iter().map(|member| match node.kind {
                NodeKind::FanIn => (member.as_str(), node.id.as_str()),
                _ => (node.id.as_str(), member.as_str()),
            })
        })
    }

    /// The indices of the written edges that only repeat an implied one.
    pub fn redundant_edges(&self) -> Vec<usize> {
        let implied: rustc_hash::FxHashSet<_> = self.fan_edges().collect();
        let repeats = |edge: &Edge| edge.is_plain() && implied.contains(&(&edge.from, &edge.to));
        (0..self.edges.len()).filter(|&index| repeats(&self.edges[index])).collect()
    }
}

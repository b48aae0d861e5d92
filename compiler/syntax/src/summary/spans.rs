//! Where each part of a [`super::Summary`] was written. Lists here run parallel to the lists there.

use rowan::TextRange;

use crate::fields::Key;
use crate::value::TextMap;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Spans {
    pub workflow: BodySpans,
    pub inputs: Vec<BodySpans>,
    /// Its name is the first `defaults` keyword.
    pub defaults: BodySpans,
    pub vars: Vec<EntrySpans>,
    pub nodes: Vec<NodeSpans>,
    pub edges: Vec<EdgeSpans>,
    /// The keyword `else`, and its target.
    pub otherwise: Option<EntrySpans>,
    pub stylesheet: Vec<RuleSpans>,
}

/// Something with a name and fields.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BodySpans {
    pub whole: TextRange,
    /// For a branch, its target.
    pub name: TextRange,
    /// The node's keyword, or the input's type.
    pub kind: TextRange,
    pub fields: Vec<FieldSpans>,
}

impl BodySpans {
    pub fn field(&self, key: Key) -> Option<&FieldSpans> {
        self.fields.iter().find(|field| field.key == key)
    }

    /// The field's value if it is written, else the name of this body.
    pub fn value(&self, key: Key) -> TextRange {
        self.field(key).map_or(self.name, |field| field.value)
    }

    /// The field's name if it is written, else the name of this body.
    pub fn key(&self, key: Key) -> TextRange {
        self.field(key).map_or(self.name, |field| field.name)
    }

    /// The field's name and value if it is written, else the name of this body.
    pub fn whole_field(&self, key: Key) -> TextRange {
        self.field(key).map_or(self.name, FieldSpans::whole)
    }

    /// An item of a list, or an entry of a map.
    pub fn item(&self, key: Key, index: usize) -> EntrySpans {
        let item = self.field(key).and_then(|field| field.items.get(index));
        item.copied().unwrap_or(EntrySpans { key: self.name, value: self.name })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldSpans {
    pub key: Key,
    pub name: TextRange,
    /// With its quotes.
    pub value: TextRange,
    /// For offsets inside a text value.
    pub text: TextMap,
    /// The entries of a map, or the items of a list, which are their own keys.
    pub items: Vec<EntrySpans>,
}

impl FieldSpans {
    pub fn whole(&self) -> TextRange {
        self.name.cover(self.value)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct EntrySpans {
    pub key: TextRange,
    pub value: TextRange,
}

impl EntrySpans {
    pub fn whole(&self) -> TextRange {
        self.key.cover(self.value)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NodeSpans {
    pub body: BodySpans,
    pub members: Vec<TextRange>,
    pub branches: Vec<BodySpans>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EdgeSpans {
    pub from: TextRange,
    pub to: TextRange,
    pub guard: Option<GuardSpans>,
    /// The whole edge, named by its ends, and its attributes. `loop` counts as `Key::Restart`.
    pub body: BodySpans,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GuardSpans {
    /// From `when` or `on` to the guard's end.
    pub whole: TextRange,
    /// For offsets inside the guard's text.
    pub text: TextMap,
    /// It was written with `on`, so only its value has a place in the source.
    pub is_shorthand: bool,
}

impl GuardSpans {
    pub fn range(&self, offsets: std::ops::Range<usize>) -> TextRange {
        let range = self.text.range(offsets);
        // The key of an `on` is placed at its end.
        let is_key = self.is_shorthand && range.start() >= self.whole.end();
        if is_key || !self.whole.contains_range(range) { self.whole } else { range }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RuleSpans {
    pub selector: TextRange,
    pub properties: Vec<EntrySpans>,
}

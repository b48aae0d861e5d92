//! Where a node's settings come from: its own fields, an agent's `params`, the stylesheet, and last
//! the workflow's `defaults`.

use std::collections::BTreeMap;

use dip_syntax::NodeKind;
use dip_syntax::fields::{self, Field, Key, Scope, Type};
use dip_syntax::summary::{Entry, Fields, Node, Selector, StyleRule, Value};
use dip_syntax::value::{Text, parse_bool, parse_duration};

pub struct Stylesheet<'a> {
    rules: &'a [StyleRule],
    by_selector: BTreeMap<&'a Selector, Vec<usize>>,
}

impl<'a> Stylesheet<'a> {
    pub fn new(rules: &'a [StyleRule]) -> Self {
        let mut by_selector = BTreeMap::<_, Vec<_>>::new();
        for (index, rule) in rules.iter().enumerate() {
            by_selector.entry(&rule.selector).or_default().push(index);
        }
        Self { rules, by_selector }
    }

    /// The properties of the rules that match, weakest first.
    fn properties(&self, node: &Node) -> Vec<&'a Entry> {
        if self.rules.is_empty() {
            return Vec::new();
        }
        let classes = node.fields.list(Key::Class).iter().cloned().map(Selector::Class);
        let tiers = [
            vec![Selector::Universal],
            vec![Selector::Kind(node.kind.keyword().to_owned())],
            classes.collect(),
            vec![Selector::Id(node.id.clone())],
        ];
        let matching = tiers.iter().flat_map(|tier| {
            let found = tier.iter().filter_map(|selector| self.by_selector.get(selector));
            let mut rules: Vec<usize> = found.flatten().copied().collect();
            rules.sort_unstable();
            rules
        });
        matching.flat_map(|index| &self.rules[index].properties).collect()
    }
}

pub struct Layers<'a> {
    own: &'a Fields,
    /// What `params` and the stylesheet set, weakest first.
    loose: Vec<(Key, Value)>,
    defaults: &'a Fields,
    /// The node's `params`, over the stylesheet's properties that name no field.
    pub params: BTreeMap<String, String>,
}

impl<'a> Layers<'a> {
    pub fn new(node: &'a Node, stylesheet: &Stylesheet<'a>, defaults: &'a Fields) -> Self {
        let mut layers =
            Self { own: &node.fields, loose: Vec::new(), defaults, params: BTreeMap::new() };
        for Entry { key, value } in stylesheet.properties(node) {
            let value = Text::unquoted(value, 0.into()).text;
            match field_named(node.kind, key) {
                Some(field) => layers.set(field, &value),
                None => _ = layers.params.insert(key.clone(), value),
            }
        }
        for Entry { key, value } in node.fields.map(Key::Params) {
            if let Some(field) =
                field_named(node.kind, key).filter(|_| node.kind == NodeKind::Agent)
            {
                layers.set(field, value);
            }
            layers.params.insert(key.clone(), value.clone());
        }
        layers
    }

    fn set(&mut self, field: &Field, text: &str) {
        self.loose.extend(loose_value(field, text).map(|value| (field.key, value)));
    }

    /// The value, unless it comes from `defaults`.
    pub fn near(&self, key: Key) -> Option<&Value> {
        let loose = self.loose.iter().rev().filter(|(found, _)| *found == key);
        self.own.get(key).into_iter().chain(loose.map(|(_, value)| value)).find(is_written)
    }

    fn get(&self, key: Key) -> Option<&Value> {
        self.near(key).or_else(|| self.defaults.get(key).filter(is_written))
    }

    pub fn text(&self, key: Key) -> Option<&str> {
        self.get(key).and_then(as_text)
    }

    /// The nearest value that is one of the field's words.
    pub fn word<T>(&self, key: Key, from_word: fn(&str) -> Option<T>) -> Option<T> {
        self.text(key).and_then(from_word).or_else(|| from_word(self.defaults.text(key)))
    }

    pub fn int(&self, key: Key) -> Option<i64> {
        self.get(key).and_then(|value| if let Value::Int(it) = value { Some(*it) } else { None })
    }

    pub fn float(&self, key: Key) -> Option<f64> {
        self.get(key).and_then(|value| if let Value::Float(it) = value { Some(*it) } else { None })
    }

    pub fn bool(&self, key: Key) -> Option<bool> {
        self.get(key).and_then(|value| if let Value::Bool(it) = value { Some(*it) } else { None })
    }

    pub fn list(&self, key: Key) -> Option<Vec<String>> {
        let Value::List(items) = self.get(key)? else { return None };
        Some(items.iter().filter(|item| !item.is_empty()).cloned().collect())
    }

    pub fn param(&self, name: &str) -> &str {
        self.params.get(name).map_or("", String::as_str)
    }
}

/// The field that a param or a stylesheet's property sets. Files and maps can be set by neither.
pub fn field_named(kind: NodeKind, name: &str) -> Option<&'static Field> {
    // Tracker's stylesheets say `llm_model` and `llm_provider`.
    let name = name.strip_prefix("llm_").unwrap_or(name);
    let field = fields::find(Scope::Node(kind), name)?;
    (!matches!(field.ty, Type::Path | Type::Map | Type::Pairs | Type::NodeId)).then_some(field)
}

/// `None` if `text` is not of the field's type.
pub fn loose_value(field: &Field, text: &str) -> Option<Value> {
    Some(match field.ty {
        Type::Int => Value::Int(text.parse().ok()?),
        Type::Float => Value::Float(text.parse().ok()?),
        Type::Bool => Value::Bool(parse_bool(text)?),
        Type::Duration => Value::Int(parse_duration(text)?),
        Type::List | Type::Set => Value::List(text.split(',').map(|it| it.trim().into()).collect()),
        _ => Value::Text(text.to_owned()),
    })
}

fn as_text(value: &Value) -> Option<&str> {
    if let Value::Text(text) = value { Some(text) } else { None }
}

fn is_written(value: &&Value) -> bool {
    as_text(value) != Some("")
}

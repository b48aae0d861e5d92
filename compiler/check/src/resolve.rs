//! Each node's settings as a run sees them: its own fields, else an agent's `params`, else the
//! stylesheet. The result has the shape of the written workflow, and each setting keeps the place
//! where it was written, so a rule reads either without knowing which.

use std::collections::BTreeMap;

use dip_ir::params::{self, BadParam, Params};
use dip_syntax::NodeKind;
use dip_syntax::fields::{self, Field, Key, Scope, Type};
use dip_syntax::summary::{
    BodySpans, Entry, EntrySpans, FieldSpans, Node, Selector, Spans, Summary, Value,
};
use dip_syntax::value::Text;

use crate::db::{Db, File, reading};

/// `None` if it would be the workflow as written.
#[salsa::tracked(no_eq)]
pub(crate) fn resolved(db: &dyn Db, file: File) -> Option<(Summary, Spans)> {
    let written = reading(db, file);
    let (rules, rule_spans) = (&written.summary.stylesheet, &written.spans.stylesheet);
    let has_field_in_params = |node: &Node| {
        node.fields.map(Key::Params).iter().any(|it| field_named(node.kind, &it.key).is_some())
    };
    if rules.is_empty() && !written.summary.nodes.iter().any(has_field_in_params) {
        return None;
    }
    let mut by_selector = BTreeMap::<_, Vec<_>>::new();
    for (index, rule) in rules.iter().enumerate() {
        by_selector.entry(&rule.selector).or_default().push(index);
    }
    let (mut summary, mut spans) = (written.summary.clone(), written.spans.clone());
    for (node, spans) in summary.nodes.iter_mut().zip(&mut spans.nodes) {
        let properties = matching_rules(node, &by_selector)
            .into_iter()
            .flat_map(|rule| rules[rule].properties.iter().zip(&rule_spans[rule].properties));
        let styles = properties.map(|(Entry { key, value }, at)| {
            (Entry { key: key.clone(), value: Text::unquoted(value, 0.into()).text }, *at)
        });
        resolve(node, &mut spans.body, styles.collect(), file.text(db));
    }
    Some((summary, spans))
}

/// Weakest first.
fn matching_rules(node: &Node, by_selector: &BTreeMap<&Selector, Vec<usize>>) -> Vec<usize> {
    let classes = node.fields.list(Key::Class).iter().cloned().map(Selector::Class);
    let tiers = [
        vec![Selector::Universal],
        vec![Selector::Kind(node.kind.word().to_owned())],
        classes.collect(),
        vec![Selector::Id(node.id.clone())],
    ];
    let rules_of = |tier: &Vec<Selector>| {
        let found = tier.iter().filter_map(|selector| by_selector.get(selector));
        let mut rules: Vec<usize> = found.flatten().copied().collect();
        rules.sort_unstable();
        rules
    };
    tiers.iter().flat_map(rules_of).collect()
}

/// `styles` is weakest first.
fn resolve(node: &mut Node, spans: &mut BodySpans, styles: Vec<(Entry, EntrySpans)>, source: &str) {
    let table = params::of(node.kind);
    let own = node.fields.map(Key::Params).iter().enumerate().filter(|_| !table.is_empty());
    let own: Vec<_> = own.map(|(index, it)| (it.clone(), spans.item(Key::Params, index))).collect();
    let mut place = |key, at: EntrySpans, items| {
        let text = Text::unquoted(&source[at.value], at.value.start()).map;
        spans.fields.retain(|field| field.key != key);
        spans.fields.push(FieldSpans { key, name: at.key, value: at.value, text, items });
    };

    let mut merged = own.clone();
    for (entry, at) in own.iter().chain(styles.iter().rev()) {
        if let Some(field) = field_named(node.kind, &entry.key) {
            let has_file = |&(key, file): &(Key, Key)| key == field.key && node.fields.is_set(file);
            let is_free = node.fields.get(field.key).is_none_or(|it| *it == Value::Text("".into()))
                && !fields::INLINE_OR_FILE.iter().any(has_file);
            if let Some(value) = field.ty.read(&entry.value).filter(|_| is_free) {
                let items = if let Value::List(items) = &value { items.len() } else { 0 };
                let item = EntrySpans { key: at.value, value: at.value };
                place(field.key, *at, vec![item; items]);
                node.fields.set(field.key, value);
            }
        } else if let Some(param) = params::find(table, &entry.key)
            && !merged.iter().any(|(known, _)| param.names().any(|name| name == known.key))
        {
            merged.push((entry.clone(), *at));
        }
    }
    if let Some(&(_, first)) = merged.first() {
        let (entries, items) = merged.into_iter().unzip();
        place(Key::Params, first, items);
        node.fields.set(Key::Params, Value::Map(entries));
    }
}

/// The field that a param or a stylesheet's property sets. Files and maps can be set by neither.
pub fn field_named(kind: NodeKind, name: &str) -> Option<&'static Field> {
    // Tracker's stylesheets say `llm_model` and `llm_provider`.
    let name = name.strip_prefix("llm_").unwrap_or(name);
    let field = fields::find(Scope::Node(kind), name)?;
    (!matches!(field.ty, Type::Path | Type::Map | Type::Pairs | Type::NodeId)).then_some(field)
}

/// A node's typed params, and the position of each that is malformed.
pub fn params_of<P: Params>(node: &Node) -> (P, Vec<(usize, BadParam)>) {
    let (mut params, mut malformed) = (P::default(), Vec::new());
    for (index, Entry { key, value }) in node.fields.map(Key::Params).iter().enumerate() {
        if node.kind != NodeKind::Agent || !params::is_late(value) {
            malformed.extend(params.set(key, value).err().map(|error| (index, error)));
        }
    }
    (params, malformed)
}

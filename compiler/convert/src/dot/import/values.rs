//! An attribute's text as the value of a field.

use dip_syntax::fields::{self, Key, Scope, Type};
use dip_syntax::summary::{Entry, Fields, Summary, Value};
use dip_syntax::value::offsets;
use dip_syntax::{TextRange, quoted};

use crate::dot::origins::Origin;
use crate::dot::syntax::{Attribute, Attributes};
use crate::dot::variables::ShellVariables;
use crate::dot::{GOAL_INPUT, Remark, condition, duration};

/// Sets the field `name`, or the entry `FIELD.KEY` of a map. False if `scope` has neither.
pub fn set(
    scope: Scope,
    name: &str,
    attribute: &Attribute,
    fields: &mut Fields,
    origin: &mut Origin,
) -> Result<bool, Remark> {
    let (name, key) = name.split_once('.').map_or((name, None), |(name, key)| (name, Some(key)));
    let Some(field) = fields::find(scope, name) else { return Ok(false) };
    let Attribute { value: text, range, .. } = attribute;
    let needs = |what: &str| {
        let message = format!("{} needs {what}, not {}", quoted(&attribute.name), quoted(text));
        Remark::at(*range, message)
    };
    let value = match (field.ty, key) {
        (Type::Map | Type::Pairs, _) => {
            let entries = match key {
                Some(key) => vec![Entry { key: key.to_owned(), value: text.clone() }],
                None => pairs(text).ok_or_else(|| needs("`key=value` pairs"))?,
            };
            if !entries.iter().all(fits_a_map) {
                return Err(needs("plain keys, and values of one line"));
            }
            insert(fields, field.key, entries);
            origin.fields.push((field.key, *range));
            return Ok(true);
        }
        (_, Some(_)) => return Ok(false),
        // DOT has no way to unset an attribute but this.
        _ if text.is_empty() && scope != Scope::Input => return Ok(true),
        (Type::Condition, _) => {
            Value::Text(condition::to_dippin(text).map_err(|why| Remark::at(*range, why))?)
        }
        (Type::Duration, _) => Value::Int(duration(text).ok_or_else(|| needs(field.ty.takes()))?),
        _ => field.ty.read(text).ok_or_else(|| needs(field.ty.takes()))?,
    };
    fields.set(field.key, value);
    origin.fields.push((field.key, *range));
    Ok(true)
}

pub fn insert(fields: &mut Fields, key: Key, new: impl IntoIterator<Item = Entry>) {
    let mut entries = fields.map(key).to_vec();
    for entry in new {
        entries.retain(|earlier| earlier.key != entry.key);
        entries.push(entry);
    }
    fields.set(key, Value::Map(entries));
}

pub fn fits_a_map(Entry { key, value }: &Entry) -> bool {
    !key.trim().is_empty() && !key.contains([':', '=', '#', '\n']) && !value.contains('\n')
}

pub fn items(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// `a=1,b=2`, where `%2C`, `%3D` and `%25` stand for `,`, `=` and `%`.
fn pairs(text: &str) -> Option<Vec<Entry>> {
    let decode =
        |text: &str| text.trim().replace("%2C", ",").replace("%3D", "=").replace("%25", "%");
    let entry = |(key, value)| Entry { key: decode(key), value: decode(value) };
    items(text).iter().map(|pair| pair.split_once('=').map(entry)).collect()
}

pub fn one_line(name: &str, range: TextRange) -> Result<String, Remark> {
    match name.contains('\n') {
        true => Err(Remark::at(range, format!("the name {} is not on one line", quoted(name)))),
        false => Ok(name.to_owned()),
    }
}

/// In DOT, `$name` stands for the graph's attribute `name`. Those are now vars.
pub fn expand_graph_attributes(summary: &mut Summary, attributes: &Attributes) {
    let Summary { vars, header, inputs, nodes, .. } = summary;
    let var =
        |name: &str| vars.iter().find(|var| var.key == name && attributes.get(name).is_some());
    // A goal is not a template, so it takes the value itself.
    let copies = inputs.iter_mut().filter(|input| input.name.starts_with(GOAL_INPUT));
    for (fields, key) in
        copies.map(|it| (&mut it.fields, Key::Default)).chain([(header, Key::Goal)])
    {
        let goal = replace_dollars(fields.text(key), |name, _| Some(var(name)?.value.clone()));
        if !goal.is_empty() {
            fields.set(key, Value::Text(goal));
        }
    }
    if vars.is_empty() {
        return;
    }
    let templates = [
        Key::Label,
        Key::Prompt,
        Key::SystemPrompt,
        Key::Command,
        Key::Model,
        Key::Provider,
        Key::WorkingDir,
    ];
    for (node, key) in (0..nodes.len()).flat_map(|node| templates.map(|key| (node, key))) {
        let fields = &mut nodes[node].fields;
        if let Some(text) = fields.some(key) {
            let own = if key == Key::Command { ShellVariables::of(text) } else { <_>::default() };
            let text = replace_dollars(text, |name, at| {
                var(name).filter(|_| !own.owns(name, at)).map(|_| format!("${{params.{name}}}"))
            });
            fields.set(key, Value::Text(text));
        }
    }
}

/// `value` is given each name, and the offset of its `$`.
fn replace_dollars(text: &str, value: impl Fn(&str, usize) -> Option<String>) -> String {
    let mut parts = text.split('$');
    let mut out = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let length = part.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(part.len());
        let (name, rest) = part.split_at(length);
        out += &value(name, offsets(text, part).start - 1).unwrap_or_else(|| format!("${name}"));
        out += rest;
    }
    out
}

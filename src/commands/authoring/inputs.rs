//! `dip inputs`.

use std::io::Write;
use std::path::Path;

use dip::load;
use dip_syntax::fields::{self, Key, Scope};
use dip_syntax::summary::{self, Input};
use serde_json::{Map, Value};

use crate::output::{BOLD, DIM, plain, print_json};

pub fn run(path: &Path, is_json: bool) -> anyhow::Result<()> {
    let opened = load::open(path)?;
    let inputs = &opened.readable()?.summary.inputs;
    if is_json {
        return Ok(print_json(&inputs.iter().map(to_json).collect::<Vec<_>>())?);
    }
    let mut out = anstream::stdout();
    if inputs.is_empty() {
        writeln!(out, "no declared inputs")?;
    }
    for input in inputs {
        let need = if input.fields.is_set(Key::Required) { "required" } else { "optional" };
        writeln!(out, "{BOLD}{}{BOLD:#}: {} ({need})", plain(&input.name), plain(&input.ty))?;
        for (name, value) in details(input) {
            let text = match value {
                _ if name == "default" && input.ty == "secret" => "(hidden)".to_owned(),
                Value::String(text) if !text.is_empty() => text,
                Value::Array(_) => input.fields.list(Key::Options).join(", "),
                other => other.to_string(),
            };
            writeln!(out, "    {DIM}{name}:{DIM:#} {}", plain(&text).replace('\n', "\n      "))?;
        }
    }
    Ok(())
}

pub fn to_json(input: &Input) -> Map<String, Value> {
    let always = [
        ("name", input.name.as_str().into()),
        ("type", input.ty.as_str().into()),
        ("required", input.fields.is_set(Key::Required).into()),
    ];
    always.into_iter().chain(details(input)).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// The fields that are set. An empty default is one, since it differs from having none.
fn details(input: &Input) -> impl Iterator<Item = (&'static str, Value)> {
    let rows = fields::of(Scope::Input).filter(|row| row.key != Key::Required);
    rows.filter(|row| row.key == Key::Default || input.fields.is_set(row.key)).filter_map(|row| {
        let value = match input.fields.get(row.key)? {
            summary::Value::Text(text) if matches!(row.key, Key::Default | Key::Min | Key::Max) => {
                typed(&input.ty, text).unwrap_or_else(|| text.as_str().into())
            }
            summary::Value::Text(text) => text.as_str().into(),
            summary::Value::Int(number) => (*number).into(),
            summary::Value::Bool(flag) => (*flag).into(),
            summary::Value::List(items) => items.as_slice().into(),
            summary::Value::Float(_) | summary::Value::Map(_) => return None,
        };
        Some((row.name, value))
    })
}

fn typed(ty: &str, text: &str) -> Option<Value> {
    let fraction = || serde_json::Number::from_f64(text.parse().ok()?).map(Value::Number);
    match ty {
        "number" => text.parse::<i64>().ok().map(Value::from).or_else(fraction),
        "bool" => dip_syntax::value::parse_bool(text).map(Value::Bool),
        _ => None,
    }
}

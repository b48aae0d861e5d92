//! How names and the values of fields are spelt.

use rowan::{TextRange, TextSize};

use crate::ast::{self, AstNode};
use crate::fields::{self, Field, Key, Scope, Type};
use crate::summary::{Entry, Reading, StyleRule, Value, sort_entries};
use crate::value::{self, Stop, Text};
use crate::{SyntaxKind as Kind, SyntaxToken};

/// A line, and the text to indent under it.
pub(super) struct Spelling {
    pub code: String,
    pub block: Option<String>,
}

impl From<String> for Spelling {
    fn from(code: String) -> Self {
        Self { code, block: None }
    }
}

enum Form {
    Line(String),
    Block(String),
}

/// A name loses quotes that it does not need.
pub(super) fn name(name: Option<ast::Name>) -> String {
    match name.and_then(|name| name.token()) {
        Some(token) if token.kind() == Kind::String => {
            value::word(&ast::text_of(&token).text).into()
        }
        token => token.map(|word| word.to_string()).unwrap_or_default(),
    }
}

pub(super) fn field(field: &ast::Field, version: u32, may_open_block: bool) -> Spelling {
    let key = field.key();
    let written = key.as_ref().map_or("", SyntaxToken::text);
    let row = field.scope().and_then(|scope| {
        let key = fields::find(scope, written)?.key;
        Some((scope, fields::spelling(scope, key, version)?))
    });
    let key = row.map_or(written, |(_, row)| row.name);
    let Some(token) = field.value() else { return format!("{key}:").into() };

    let text = ast::text_of(&token);
    let canonical = match row {
        Some((_, row)) if row.ty == Type::Prose => {
            if may_open_block && !text.text.is_empty() && text.text.trim() == text.text {
                return Spelling { code: [key, ":"].concat(), block: Some(text.text) };
            }
            None
        }
        Some((scope, row)) => typed(scope, row, &text),
        None if field.syntax().kind() == Kind::Field => one_line(&text.text, string),
        None => one_line(&text.text, unquoted),
    };
    let form = canonical.filter(|form| may_open_block || matches!(form, Form::Line(_)));
    match form.unwrap_or_else(|| as_written(&token, text)) {
        Form::Line(value) => [key, ": ", &value].concat().into(),
        Form::Block(block) => Spelling { code: format!("{key}:"), block: Some(block) },
    }
}

fn as_written(token: &SyntaxToken, text: Text) -> Form {
    match token.kind() {
        Kind::Block => Form::Block(text.text),
        // It was a value only because it touched its colon.
        _ if token.text().starts_with('#') => Form::Line(value::quote(&text.text)),
        _ => Form::Line(token.to_string()),
    }
}

/// `None` where respelling would lose something, such as a comment in a map.
fn typed(scope: Scope, row: &Field, written: &Text) -> Option<Form> {
    let text = written.text.as_str();
    match row.ty {
        Type::Condition | Type::NodeId => return one_line(text, unquoted),
        Type::Text if matches!(row.key, Key::Min | Key::Max) => return one_line(text, unquoted),
        Type::Text | Type::Path => return one_line(text, string),
        _ => {}
    }
    let mut reading = Reading::default();
    let (value, _) = reading.value(scope, row, written.clone(), TextRange::default()).ok()?;
    if !reading.issues.is_empty() {
        return None;
    }
    let block = |lines: String| {
        let count = |text: &str| text.lines().filter(|line| !line.trim().is_empty()).count();
        (!lines.is_empty() && count(&lines) >= count(text)).then_some(Form::Block(lines))
    };
    match value {
        Value::Int(nanoseconds) if row.ty == Type::Duration => {
            duration(nanoseconds).map(Form::Line)
        }
        Value::Int(number) => Some(Form::Line(number.to_string())),
        Value::Float(number) if number.fract() == 0.0 => Some(Form::Line(format!("{number:.1}"))),
        Value::Float(number) => Some(Form::Line(number.to_string())),
        Value::Bool(flag) => Some(Form::Line(flag.to_string())),
        Value::List(items) => one_line(items.join(", ").trim_end(), unquoted),
        Value::Map(entries) => block(map(entries)?),
        Value::Text(_) => block(stylesheet(reading.summary.stylesheet)),
    }
}

/// A block that looks like a comment stays a block.
fn one_line(text: &str, spell: fn(&str) -> Option<String>) -> Option<Form> {
    if text.contains('\n') || text.starts_with("# ") { None } else { spell(text).map(Form::Line) }
}

/// Bare if it is a plain word, else in double quotes if it needs no escape.
fn string(text: &str) -> Option<String> {
    let is_plain = text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-./:".contains(&b));
    if is_plain && has_word(text) {
        return Some(text.to_owned());
    }
    let quoted = format!("\"{text}\"");
    let reads_back = value::quoted_length(&quoted) == Some(quoted.len())
        && Text::unquoted(&quoted, TextSize::new(0)).text == text;
    reads_back.then_some(quoted)
}

/// Bare wherever that reads back.
fn unquoted(text: &str) -> Option<String> {
    let reads_back = has_word(text)
        && text.trim() == text
        && !text.starts_with(['"', '\''])
        && value::scan(text) == Stop::End;
    if reads_back { Some(text.to_owned()) } else { string(text) }
}

/// The Go tools read a value such as `.` or `**` as empty, unless it is quoted.
fn has_word(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_alphanumeric())
}

fn duration(nanoseconds: i64) -> Option<String> {
    const SECOND: i64 = 1_000_000_000;
    let seconds = (nanoseconds > 0 && nanoseconds % SECOND == 0).then_some(nanoseconds / SECOND)?;
    let parts = [(seconds / 3600, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')];
    Some(parts.iter().filter(|(n, _)| *n > 0).map(|(n, unit)| format!("{n}{unit}")).collect())
}

fn map(mut entries: Vec<Entry>) -> Option<String> {
    sort_entries(&mut entries);
    let line = |Entry { key, value }: &Entry| {
        let fits = !key.contains(['=', '#', '\n']) && !value.contains('\n');
        fits.then(|| format!("{key}: {}", string(value).unwrap_or_else(|| value::quote(value))))
    };
    Some(entries.iter().map(line).collect::<Option<Vec<_>>>()?.join("\n"))
}

/// Rules keep their order, which decides between two of equal specificity.
fn stylesheet(rules: Vec<StyleRule>) -> String {
    let rule = |StyleRule { selector, mut properties }| {
        sort_entries(&mut properties);
        let property = |Entry { key, value }| format!("\n  {key}: {value}").trim_end().to_owned();
        format!("{selector}{}", properties.into_iter().map(property).collect::<String>())
    };
    rules.into_iter().map(rule).collect::<Vec<_>>().join("\n\n")
}

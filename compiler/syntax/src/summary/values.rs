//! Reads a field's text as the type that its table gives it.

use rowan::{TextRange, TextSize};
use rustc_hash::FxHashMap;

use super::reader::overwritten;
use super::{Entry, EntrySpans, Reading, RuleSpans, Selector, StyleRule, Value};
use crate::fields::{Field, Key, Scope, Type};
use crate::value::{self, Stop, Text};
use crate::{Issue, nearest, one_of, quoted};

type Typed = (Value, Vec<EntrySpans>);

impl Reading {
    /// `range` is where to point if the value as a whole is wrong.
    pub(crate) fn value(
        &mut self,
        scope: Scope,
        field: &Field,
        text: Text,
        range: TextRange,
    ) -> Result<Typed, Box<Issue>> {
        let (name, written) = (field.name, text.text.as_str());
        let needs = |what: &str| match written {
            "" => Issue::error(range, format!("`{name}` needs {what}")),
            _ => Issue::error(range, format!("`{name}` needs {what}, not {}", quoted(written))),
        };
        let value = match field.ty {
            Type::Int | Type::Float | Type::Bool => match field.ty.read(written) {
                Some(Value::Int(..0)) if field.key == Key::OutputLimit => {
                    Err(needs("a number of bytes"))?
                }
                value => value.ok_or_else(|| needs(field.ty.takes()))?,
            },
            Type::Duration => Value::Int(value::parse_duration(written).ok_or_else(|| {
                let issue = needs("a duration").help("Write `500ms`, `30s`, `5m` or `1h30m`.");
                let guesses = [written.replace(' ', ""), format!("{written}s")];
                match guesses.iter().find(|guess| value::parse_duration(guess).is_some()) {
                    Some(guess) => issue.suggest(guess),
                    None => issue,
                }
            })?),
            Type::List | Type::Set => {
                let (items, spans) = list(&text, field.ty == Type::List);
                self.issues.extend(list_in_another_syntax(written, &items, text.locate(written)));
                if items.is_empty() && field.key == Key::WritablePaths {
                    Err(needs("at least one path").help("Leave it out to allow every path."))?;
                }
                return Ok((Value::List(items), spans));
            }
            Type::Map | Type::Pairs => return Ok(self.map(field, &text)),
            Type::Stylesheet => {
                self.stylesheet(&text);
                Value::Text(text.text)
            }
            Type::Text | Type::Prose | Type::NodeId | Type::Path | Type::Condition => {
                let is_allowed = match field.key {
                    Key::TimeoutAction => written.is_empty() || field.words.contains(&written),
                    Key::PromptPrefix | Key::PromptSuffix => {
                        scope == Scope::Defaults || field.words.contains(&written)
                    }
                    Key::WritablePathsMode => !written.trim().is_empty(),
                    _ => true,
                };
                if !is_allowed {
                    let words = field.words.iter().copied();
                    let issue = needs(&one_of(words.clone()));
                    Err(nearest(written, words).into_iter().fold(issue, Issue::suggest))?;
                }
                Value::Text(text.text)
            }
        };
        Ok((value, Vec::new()))
    }

    fn map(&mut self, field: &Field, text: &Text) -> Typed {
        let first_separator = text.text.chars().find(|c| matches!(c, ':' | '='));
        let is_inline = field.ty == Type::Pairs && first_separator != Some(':');
        let (between, within) = if is_inline { (',', '=') } else { ('\n', ':') };

        let (mut entries, mut spans) = (Vec::new(), Vec::new());
        let mut seen = FxHashMap::default();
        for part in text.text.split(between).map(str::trim).filter(|part| !part.is_empty()) {
            let range = text.locate(part);
            let pair = part.split_once(within).map(|(key, value)| (key.trim(), value.trim()));
            let issue = match pair {
                None if is_inline => Issue::error(range, "expected `key=value`"),
                Some((key, _)) if key.contains(':') => {
                    Issue::error(range, "a key of `steer_context` cannot hold `:`")
                }
                None if part.starts_with('#') => continue,
                Some(_) if part.starts_with('#') && !is_inline => {
                    Issue::divergent(range, "the Go tools read this comment as a key and a value")
                        .help("Move it above the field, or leave out its colon.")
                }
                None | Some(("", _)) => {
                    Issue::ineffective(range, "this is not `key: value`, and is ignored")
                        .help("Write each entry on a line of its own, as `key: value`.")
                }
                Some((key, value)) => {
                    let at = EntrySpans { key: text.locate(key), value: text.locate(value) };
                    if let Some(first) = seen.insert(key, at.key) {
                        let message = format!("`{}` already has {}", field.name, quoted(key));
                        self.report(Issue::error(at.key, message).related(first, "first set here"));
                        continue;
                    }
                    self.comment_in_value(value, at.value);
                    let value = Text::unquoted(value, TextSize::new(0)).text;
                    entries.push(Entry { key: key.to_owned(), value });
                    spans.push(at);
                    continue;
                }
            };
            self.report(issue);
        }
        (Value::Map(entries), spans)
    }

    fn comment_in_value(&mut self, value: &str, range: TextRange) {
        if matches!(value::scan(value), Stop::Comment(at) if value[at..].starts_with("# ")) {
            let issue =
                Issue::ineffective(range, "what looks like a comment is part of this value");
            self.report(issue.help("A block has no comments. Move it above the field."));
        }
    }

    fn stylesheet(&mut self, text: &Text) {
        let (mut rules, mut spans) = (Vec::<StyleRule>::new(), Vec::<RuleSpans>::new());
        let mut seen = FxHashMap::default();
        for line in text.text.lines().filter(|line| !line.trim().is_empty()) {
            let code = line.trim();
            let range = text.locate(code);
            if value::indent(line) == 0 {
                if code.contains(['{', '}']) {
                    let issue = Issue::ineffective(range, "a stylesheet has no braces");
                    self.report(issue.help("Put the selector alone, and indent its properties."));
                }
                rules.push(StyleRule { selector: selector(code), properties: Vec::new() });
                spans.push(RuleSpans { selector: range, properties: Vec::new() });
                seen.clear();
                continue;
            }
            let (Some((key, value)), Some(rule), Some(at)) =
                (code.split_once(':'), rules.last_mut(), spans.last_mut())
            else {
                if !code.starts_with('#') {
                    let message = "this is not `property: value` under a selector, and is ignored";
                    self.report(Issue::ineffective(range, message));
                }
                continue;
            };
            let (key, value) = (key.trim(), value.trim());
            let entry = Entry { key: key.to_owned(), value: value.to_owned() };
            let entry_spans = EntrySpans { key: text.locate(key), value: text.locate(value) };
            let index = *seen.entry(key).or_insert(rule.properties.len());
            if let Some(earlier) = at.properties.get_mut(index) {
                self.report(overwritten(earlier.key, entry_spans.key));
                (rule.properties[index], *earlier) = (entry, entry_spans);
            } else {
                rule.properties.push(entry);
                at.properties.push(entry_spans);
            }
        }
        (self.summary.stylesheet, self.spans.stylesheet) = (rules, spans);
    }
}

fn list(text: &Text, keep_empty: bool) -> (Vec<String>, Vec<EntrySpans>) {
    let items = text.text.split(',').map(str::trim).filter(|item| keep_empty || !item.is_empty());
    let located = |item: &str| {
        let range = text.locate(item);
        (item.to_owned(), EntrySpans { key: range, value: range })
    };
    items.map(located).unzip()
}

/// The Go tools accept YAML's two forms too, and read names that nobody meant.
fn list_in_another_syntax(written: &str, items: &[String], range: TextRange) -> Option<Issue> {
    let inside = written.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let message = if inside.is_some_and(|inside| !inside.contains(['[', ']'])) {
        "these brackets become part of the list's items"
    } else if written.starts_with("- ") || items.iter().any(|item| item.contains('\n')) {
        "only commas separate a list's items, not lines or dashes"
    } else {
        return None;
    };
    Some(Issue::ineffective(range, message).help("Write a list as `a, b`."))
}

fn selector(text: &str) -> Selector {
    match (text.strip_prefix('.'), text.strip_prefix('#')) {
        _ if text == "*" => Selector::Universal,
        (Some(class), _) => Selector::Class(class.to_owned()),
        (_, Some(id)) => Selector::Id(id.to_owned()),
        _ => Selector::Kind(text.to_owned()),
    }
}

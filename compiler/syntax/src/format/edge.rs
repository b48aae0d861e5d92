//! How an edge is spelt.

use super::Context;
use super::spelling::name;
use crate::ast::{self, AstNode};
use crate::fields::{self, Scope};
use crate::{SyntaxKind as Kind, SyntaxNode, value};

pub(super) fn edge(edge: &ast::Edge, context: &Context) -> String {
    let source = edge.from().map(|from| from.text()).unwrap_or_default();
    let outcome_key = context.outcome_keys.get(source.as_str()).copied().flatten();
    let mut parts: Vec<_> =
        edge.syntax().children().filter_map(|it| part(it, outcome_key)).collect();
    // Side by side, two guards would read as one.
    if parts.iter().filter(|(rank, _)| rank.is_none()).count() < 2 {
        parts.sort_by_key(|(rank, _)| *rank);
    }
    let from = if source == "else" { value::quote(&source) } else { name(edge.from()) };
    let ends = format!("{from} -> {}", name(edge.to()));
    parts.iter().fold(ends, |line, (_, part)| line + "  " + part)
}

pub(super) fn otherwise(otherwise: &ast::Else) -> String {
    let line = format!("else -> {}", name(otherwise.target()));
    let ignored = otherwise.syntax().children().filter(|child| child.kind() == Kind::Error);
    ignored.fold(line, |line, ignored| format!("{line}  {ignored}"))
}

/// A part's text and its place in the table of attributes. A guard has none, and so comes first.
fn part(part: SyntaxNode, outcome_key: Option<&str>) -> Option<(Option<usize>, String)> {
    let rank = |key: &str| fields::of(Scope::Edge).position(|row| row.name == key);
    Some(match part.kind() {
        Kind::When => (None, guard(&ast::When(part), outcome_key)),
        Kind::On => (None, format!("on {}", name(ast::On(part).outcome()))),
        Kind::Loop => (rank("restart"), "loop".to_owned()),
        Kind::Attribute => {
            let written = name(part.children().find_map(ast::Name::cast));
            let attribute = ast::Field(part);
            let key = attribute.key()?;
            let text = match (key.text(), value::parse_bool(&attribute.text().text)) {
                ("restart", Some(true)) => "loop".to_owned(),
                ("restart" | "override", Some(flag)) => format!("{key}: {flag}"),
                _ => format!("{key}: {written}"),
            };
            (rank(key.text()), text)
        }
        _ => return None,
    })
}

fn guard(when: &ast::When, outcome_key: Option<&str>) -> String {
    let tokens: Vec<_> = when.tokens().collect();
    if let [key, equals, outcome] = &tokens[..]
        && (Some(key.text()), equals.text()) == (outcome_key, "=")
        && value::is_outcome(outcome.text())
    {
        return format!("on {outcome}");
    }
    let mut text = String::from("when");
    for token in tokens {
        if !text.ends_with('(') && !matches!(token.text(), ")" | ",") {
            text.push(' ');
        }
        match token.kind() {
            Kind::String => text += &value::quote(&ast::text_of(&token).text),
            _ => text += token.text(),
        }
    }
    text
}

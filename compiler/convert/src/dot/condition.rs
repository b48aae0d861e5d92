//! Conditions between their DOT and Dippin spellings.
//!
//! In DOT a variable may lack its `ctx.`, a value needs no quotes however many words it has, and
//! `&&`, `||` and `!` stand beside `and`, `or` and `not`.

use dip_syntax::condition::{Term, terms};
use dip_syntax::quoted;
use dip_syntax::value::{self, Text, offsets};

const NAMESPACES: [&str; 6] = ["ctx", "context", "graph", "params", "inputs", "stack"];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadCondition {
    #[error("{} is not a comparison with `=`, `!=`, `contains`, `startswith`, `endswith` or `in`", quoted(.0))]
    NoComparison(String),
    #[error("expected `&&` or `||` before {}", quoted(.0))]
    NoJoint(String),
    #[error("a `(` is never closed")]
    Unclosed,
}

/// Takes either spelling, and gives the same text for both.
pub fn to_dippin(condition: &str) -> Result<String, BadCondition> {
    rewrite(condition, |_, _| {})
}

/// As [`to_dippin`], after `edit` has seen the variable and the value of each comparison.
pub fn rewrite(
    condition: &str,
    mut edit: impl FnMut(&mut String, &mut String),
) -> Result<String, BadCondition> {
    respell(condition, |variable, value| {
        match variable.split_once('.') {
            Some(("context", key)) => *variable = format!("ctx.{key}"),
            _ if has_namespace(variable) => {}
            _ => variable.insert_str(0, "ctx."),
        }
        edit(variable, value);
    })
}

pub fn to_dot(condition: &str) -> String {
    let shorten = |variable: &mut String, _: &mut String| {
        let key = variable.strip_prefix("ctx.").filter(|&key| !has_namespace(key) && key != "not");
        *variable = key.unwrap_or(variable).to_owned();
    };
    respell(condition, shorten).unwrap_or_else(|_| condition.to_owned())
}

fn has_namespace(variable: &str) -> bool {
    variable.split_once('.').is_some_and(|(first, _)| NAMESPACES.contains(&first))
}

fn respell(
    condition: &str,
    mut edit: impl FnMut(&mut String, &mut String),
) -> Result<String, BadCondition> {
    let text = &condition.replace('\n', " ");
    let from =
        |word: Option<&&str>| word.map_or("", |it| &text[offsets(text, it).start..]).to_owned();
    let (mut out, mut depth) = (String::new(), 0);
    for term in dot_terms(text) {
        let first = term
            .openers
            .iter()
            .chain(&term.variable)
            .chain(&term.operator)
            .chain(&term.value)
            .next();
        match term.joint[..] {
            [] if !out.is_empty() => return Err(BadCondition::NoJoint(from(first))),
            [] => {}
            ["and" | "&&"] => out += " and ",
            _ => out += " or ",
        }
        let ([name], [operator]) = (&term.variable[..], &term.operator[..]) else {
            return Err(BadCondition::NoComparison(from(first)));
        };
        let mut value = match &term.value[..] {
            [] => String::new(),
            [first, rest @ ..] if value::quoted_length(first).is_some() => match rest {
                [] => Text::unquoted(first, 0.into()).text,
                _ => return Err(BadCondition::NoJoint(from(rest.first()))),
            },
            [first, rest @ ..] => text
                [offsets(text, first).start..offsets(text, rest.last().unwrap_or(first)).end]
                .into(),
        };
        let mut variable = (*name).to_owned();
        edit(&mut variable, &mut value);
        let value = if value == "loop" { value::quote(&value).into() } else { value::word(&value) };
        let not = if term.negation.is_empty() { "" } else { "not " };
        out.extend(term.openers.iter().map(|&opener| if opener == "(" { "(" } else { "not " }));
        out += &format!("{variable} {not}{operator} {value}{}", term.closers.concat());
        depth += term.openers.iter().filter(|&&it| it == "(").count();
        depth -= term.closers.len().min(depth);
    }
    if depth == 0 { Ok(out) } else { Err(BadCondition::Unclosed) }
}

/// In `salt and pepper`, no comparison follows the `and`, so it is part of the value.
fn dot_terms(text: &str) -> Vec<Term<Vec<&str>>> {
    let mut merged = Vec::<Term<Vec<&str>>>::new();
    for term in terms(text) {
        let is_prose = term.operator.is_empty() && matches!(term.joint[..], ["and" | "or"]);
        match merged.last_mut().filter(|last| is_prose && last.closers.is_empty()) {
            Some(last) => {
                last.value.extend(
                    [term.joint, term.openers, term.variable, term.negation, term.value].concat(),
                );
                last.closers = term.closers;
            }
            None => merged.push(term),
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dot_conditions_become_dippin_and_survive_the_way_back() {
        for (dot, dippin) in [
            ("outcome=success", "ctx.outcome = success"),
            ("context.internal.n!=0&&a==b", "ctx.internal.n != 0 and ctx.a == b"),
            (
                "!(a=1 || graph.b=2) && c in x, y",
                r#"not (ctx.a = 1 or graph.b = 2) and ctx.c in "x, y""#,
            ),
            ("a=salt and pepper or b=", r#"ctx.a = "salt and pepper" or ctx.b = """#),
            (r#"a not contains "ctx.b && \"c""#, r#"ctx.a not contains "ctx.b && \"c""#),
            ("ctx.graph.a = loop", r#"ctx.graph.a = "loop""#),
            ("a=f(x)", r#"ctx.a = "f(x)""#),
        ] {
            assert_eq!(to_dippin(dot).unwrap(), dippin);
            assert_eq!(to_dippin(&to_dot(dippin)).unwrap(), dippin);
        }
    }

    #[test]
    fn what_dippin_cannot_test_is_refused() {
        for dot in ["score>5", "n>=1", "a matches x", "ready", "a=1 &&", "(a=1", "=1", r#"a="x" y"#]
        {
            assert!(to_dippin(dot).is_err(), "{dot}");
        }
    }
}

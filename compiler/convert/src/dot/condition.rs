//! Conditions between their DOT and Dippin spellings.
//!
//! In DOT a variable may lack its `ctx.`, a value needs no quotes however many words it has, and
//! `&&`, `||` and `!` stand beside `and`, `or` and `not`.

use dip_syntax::quoted;
use dip_syntax::value::{self, Text};

const NAMESPACES: [&str; 6] = ["ctx", "context", "graph", "params", "inputs", "stack"];
const OPERATORS: [&str; 7] = ["==", "!=", "=", "contains ", "startswith ", "endswith ", "in "];
const OPENERS: [(&str, &str); 4] = [("(", "("), ("!", "not "), ("not ", "not "), ("not(", "not (")];
const CONNECTIVES: [(&str, &str); 4] =
    [("&&", "and"), ("||", "or"), ("and ", "and"), ("or ", "or")];

/// Takes either spelling, and gives the same text for both.
pub fn to_dippin(condition: &str) -> Result<String, String> {
    respell(condition, |variable| match variable.split_once('.') {
        Some(("context", key)) => format!("ctx.{key}"),
        _ if has_namespace(variable) => variable.to_owned(),
        _ => format!("ctx.{variable}"),
    })
}

pub fn to_dot(condition: &str) -> String {
    let shorten = |variable: &str| {
        let key = variable.strip_prefix("ctx.").filter(|&key| !has_namespace(key) && key != "not");
        key.unwrap_or(variable).to_owned()
    };
    respell(condition, shorten).unwrap_or_else(|_| condition.to_owned())
}

fn has_namespace(variable: &str) -> bool {
    variable.split_once('.').is_some_and(|(first, _)| NAMESPACES.contains(&first))
}

fn respell(condition: &str, variable: impl Fn(&str) -> String) -> Result<String, String> {
    let condition = condition.replace('\n', " ");
    let (mut rest, mut out, mut depth) = (condition.trim(), String::new(), 0);
    loop {
        let Some(test) = Test::at(rest) else {
            return Err(format!(
                "{} is not a comparison with `=`, `!=`, `contains`, `startswith`, `endswith` or `in`",
                quoted(rest)
            ));
        };
        depth += test.openers.matches('(').count();
        let (value, after) = operand(test.rest, depth > 0);
        let value = if value == "loop" { value::quote(&value).into() } else { value::word(&value) };
        out += &format!("{}{} {} {value}", test.openers, variable(test.variable), test.operator);
        rest = after.trim_start();
        while let Some(after) = rest.strip_prefix(')').filter(|_| depth > 0) {
            (rest, depth) = (after.trim_start(), depth - 1);
            out.push(')');
        }
        match connective(rest) {
            Some((word, after)) => {
                out.extend([" ", word, " "]);
                rest = after;
            }
            None if rest.is_empty() && depth == 0 => return Ok(out),
            None if rest.is_empty() => return Err("a `(` is never closed".to_owned()),
            None => return Err(format!("expected `&&` or `||` before {}", quoted(rest))),
        }
    }
}

/// A comparison as far as its operator.
struct Test<'t> {
    /// Each `not` and `(` before it.
    openers: String,
    variable: &'t str,
    operator: String,
    rest: &'t str,
}

impl<'t> Test<'t> {
    fn at(mut text: &'t str) -> Option<Self> {
        let mut openers = String::new();
        while let Some((opener, after)) = first_of(text, OPENERS) {
            openers += opener;
            text = after;
        }
        let text = text.trim_start();
        let length = text.find(|c: char| c.is_whitespace() || "=!<>".contains(c))?;
        let (variable, text) = text.split_at(length);
        let (not, text) = first_of(text, [("not ", "not ")]).unwrap_or(("", text));
        let (operator, rest) = first_of(text, OPERATORS.map(|it| (it, it.trim_end())))?;
        (length > 0).then(|| Self { openers, variable, operator: format!("{not}{operator}"), rest })
    }
}

/// The value that `text` starts with, and what follows it.
fn operand(text: &str, in_parentheses: bool) -> (String, &str) {
    let text = text.trim_start();
    if let Some(length) = value::quoted_length(text) {
        return (Text::unquoted(&text[..length], 0.into()).text, &text[length..]);
    }
    let ends = |&(at, c): &(usize, char)| match c {
        ')' => in_parentheses,
        '&' | '|' => connective(&text[at..]).is_some(),
        // In `salt and pepper`, no comparison follows the `and`.
        'a' | 'o' if text[..at].ends_with(' ') => {
            connective(&text[at..]).is_some_and(|(_, after)| Test::at(after).is_some())
        }
        _ => false,
    };
    let length = text.char_indices().find(ends).map_or(text.len(), |(at, _)| at);
    (text[..length].trim_end().to_owned(), &text[length..])
}

fn connective(text: &str) -> Option<(&'static str, &str)> {
    first_of(text, CONNECTIVES)
}

/// The meaning of the first of `spellings` that `text` starts with, and the text after it.
fn first_of<'t, const N: usize>(
    text: &'t str,
    spellings: [(&str, &'static str); N],
) -> Option<(&'static str, &'t str)> {
    let text = text.trim_start();
    spellings.iter().find_map(|(spelling, meaning)| Some((*meaning, text.strip_prefix(spelling)?)))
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
            assert_eq!(to_dippin(dot).as_deref(), Ok(dippin));
            assert_eq!(to_dippin(&to_dot(dippin)).as_deref(), Ok(dippin));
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

//! From a condition's text to its tree.

use std::ops::Range;

use super::{Comparison, Condition, Operator};
use crate::Template;

/// A condition, and where its parts stand in its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParsedCondition {
    pub condition: Condition,
    /// In the order of [`Condition::comparisons`].
    pub leaves: Vec<Leaf>,
    pub extensions: Vec<(Range<usize>, Extension)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub variable: Range<usize>,
    /// With its quotes.
    pub value: Range<usize>,
}

/// A form that the Go tools reject.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    Parentheses,
    UnquotedList,
    EmptyValue,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConditionError {
    pub range: Range<usize>,
    pub message: String,
    /// What was probably meant, in place of `range`.
    pub replacement: Option<String>,
}

impl Condition {
    /// How deep parentheses and `not` may nest.
    pub const MAX_DEPTH: usize = 64;

    pub fn parse(text: &str) -> Result<ParsedCondition, ConditionError> {
        let mut parser = Parser { text, at: 0, open: 0, leaves: vec![], extensions: vec![] };
        let condition = parser.any(0)?;
        if !parser.rest().is_empty() {
            return Err(parser.leftover());
        }
        Ok(ParsedCondition { condition, leaves: parser.leaves, extensions: parser.extensions })
    }
}

const OPERATORS: [(&str, Operator); 7] = [
    ("=", Operator::Equals),
    ("==", Operator::DoubleEquals),
    ("!=", Operator::NotEquals),
    ("contains", Operator::Contains),
    ("startswith", Operator::StartsWith),
    ("endswith", Operator::EndsWith),
    ("in", Operator::In),
];

const SYMBOLS: [&str; 10] = ["==", "!=", "<=", ">=", "&&", "||", "=", "!", "<", ">"];

struct Parser<'t> {
    text: &'t str,
    at: usize,
    /// Parentheses that are not closed yet. Outside them, `)` is an ordinary character.
    open: usize,
    leaves: Vec<Leaf>,
    extensions: Vec<(Range<usize>, Extension)>,
}

type Parsed<T> = Result<T, ConditionError>;

impl<'t> Parser<'t> {
    fn any(&mut self, depth: usize) -> Parsed<Condition> {
        self.chain("or", Condition::Any, |parser| parser.all(depth))
    }

    fn all(&mut self, depth: usize) -> Parsed<Condition> {
        self.chain("and", Condition::All, |parser| parser.term(depth))
    }

    fn chain(
        &mut self,
        joint: &str,
        join: fn(Vec<Condition>) -> Condition,
        term: impl Fn(&mut Self) -> Parsed<Condition>,
    ) -> Parsed<Condition> {
        let mut terms = vec![term(self)?];
        while self.eat(joint) {
            terms.push(term(self)?);
        }
        Ok(if terms.len() == 1 { terms.remove(0) } else { join(terms) })
    }

    fn term(&mut self, depth: usize) -> Parsed<Condition> {
        if depth > Condition::MAX_DEPTH {
            let limit = Condition::MAX_DEPTH;
            return Err(self.error(format!("a condition may nest at most {limit} deep")));
        }
        if self.eat("not") {
            return Ok(Condition::Not(self.term(depth + 1)?.into()));
        }
        if !self.rest().starts_with('(') {
            return self.comparison();
        }
        let start = self.at;
        (self.at, self.open) = (start + 1, self.open + 1);
        let inner = self.any(depth + 1)?;
        if self.rest().is_empty() {
            return Err(error(start..start + 1, "this `(` is never closed"));
        } else if !self.eat(")") {
            return Err(self.leftover());
        }
        self.open -= 1;
        self.extensions.push((start..self.at, Extension::Parentheses));
        Ok(inner)
    }

    fn comparison(&mut self) -> Parsed<Condition> {
        if self.peek() == "!" {
            return Err(self.error("write `not` in place of `!`").replace("not"));
        }
        let (variable, name) = self.word("a key, such as `ctx.outcome`")?;
        let is_negated = self.eat("not");
        let Some(&(_, operator)) = OPERATORS.iter().find(|(word, _)| self.eat(word)) else {
            const KNOWN: &str = "`=`, `!=`, `contains`, `startswith`, `endswith` or `in`";
            return Err(match self.peek() {
                "" | "and" | "or" | ")" => error(variable, "this is compared with nothing"),
                "<" | ">" | "<=" | ">=" => self.error("conditions compare text, not numbers"),
                _ => self.error(format!("expected {KNOWN}")),
            });
        };
        let (mut place, mut value) = self.word("a value")?;
        if operator == Operator::In {
            let first = place.clone();
            while let Some(comma) = self.comma_after(&place) {
                let (next, item) = self.word("a value")?;
                value.extend([comma, &item]);
                place.end = next.end;
            }
            if place != first {
                self.extensions.push((place.clone(), Extension::UnquotedList));
            }
        }
        if value.is_empty() {
            self.extensions.push((place.clone(), Extension::EmptyValue));
        }
        self.leaves.push(Leaf { variable, value: place });
        let value = Template::parse(value);
        let compare = Condition::Compare(Comparison { variable: name, operator, value });
        Ok(if is_negated { Condition::Not(compare.into()) } else { compare })
    }

    /// What the list still lacks before its next item, if it has one.
    fn comma_after(&mut self, items: &Range<usize>) -> Option<&'static str> {
        if self.rest().starts_with(',') {
            self.at += 1;
            return Some(",");
        }
        self.text[items.clone()].ends_with(',').then_some("")
    }

    /// The next word, without its quotes.
    fn word(&mut self, expected: &str) -> Parsed<(Range<usize>, String)> {
        let word = self.peek();
        if word.is_empty() || SYMBOLS.contains(&word) || (word == ")" && self.open > 0) {
            return Err(self.error(format!("expected {expected}")));
        }
        let text = match word.chars().next() {
            Some('"' | '\'') => {
                quoted(word).ok_or_else(|| self.error("this quote never closes"))?.1
            }
            _ => word.to_owned(),
        };
        self.at += word.len();
        Ok((self.at - word.len()..self.at, text))
    }

    fn leftover(&mut self) -> ConditionError {
        let (word, rest) = (self.peek(), self.rest());
        let value = self.leaves.last().map_or(0..0, |leaf| leaf.value.clone());
        let is_plain = |text: &str| !text.contains(['"', '\'', '=', '(', ')', '\\']);
        match word {
            "&&" | "&" | "AND" => self.error(format!("write `and`, not `{word}`")).replace("and"),
            "||" | "|" | "OR" => self.error(format!("write `or`, not `{word}`")).replace("or"),
            ")" => self.error("this `)` closes nothing"),
            _ if is_plain(&self.text[value.start..]) => {
                let range = value.start..self.at + rest.len();
                let words = format!("\"{}\"", &self.text[range.clone()]);
                error(range, "a value of several words needs quotes").replace(&words)
            }
            _ => self.error("expected `and`, `or` or the end of the condition"),
        }
    }

    fn eat(&mut self, word: &str) -> bool {
        // `not(`, `and(` and `or(` are two words.
        let found = self.peek().strip_prefix(word).is_some_and(|rest| {
            rest.is_empty() || (rest.starts_with('(') && matches!(word, "not" | "and" | "or"))
        });
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn peek(&mut self) -> &'t str {
        let rest = self.rest();
        let symbol = |text: &str| SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol));
        let closes = |c: char| c == ')' && self.open > 0;
        let length = match rest.chars().next() {
            Some('"' | '\'') => quoted(rest).map_or(rest.len(), |(length, _)| length),
            Some(c) if closes(c) => 1,
            _ => symbol(rest).map(str::len).unwrap_or_else(|| {
                let ends = |&(at, c): &(usize, char)| {
                    c.is_ascii_whitespace() || closes(c) || symbol(&rest[at..]).is_some()
                };
                rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)
            }),
        };
        &rest[..length]
    }

    /// Passes over spaces first.
    fn rest(&mut self) -> &'t str {
        let rest = self.text[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.trim_ascii_end()
    }

    /// An error at the next word, or at the last character when none is left.
    fn error(&mut self, message: impl Into<String>) -> ConditionError {
        match self.peek().len() {
            0 => error(self.text.char_indices().last().map_or(0, |(at, _)| at)..self.at, message),
            length => error(self.at..self.at + length, message),
        }
    }
}

/// The length and the content of the string that `text` starts with, if it closes.
fn quoted(text: &str) -> Option<(usize, String)> {
    let mut characters = text.char_indices();
    let (_, quote) = characters.next()?;
    let mut content = String::new();
    loop {
        match characters.next()? {
            (at, c) if c == quote => return Some((at + 1, content)),
            (_, '\\') if quote == '"' => content.push(characters.next()?.1),
            (_, c) => content.push(c),
        }
    }
}

fn error(range: Range<usize>, message: impl Into<String>) -> ConditionError {
    ConditionError { range, message: message.into(), replacement: None }
}

impl ConditionError {
    fn replace(self, text: &str) -> Self {
        Self { replacement: Some(text.to_owned()), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str) -> bool {
        let parsed = Condition::parse(text).unwrap_or_else(|error| panic!("{text}: {error:?}"));
        parsed.condition.holds(&mut |key| match key {
            "a" => "1",
            "b" => "x \"y\"",
            "c" => "f(1)",
            _ => "",
        })
    }

    fn fault(text: &str) -> (&str, Option<String>) {
        let error = Condition::parse(text).expect_err(text);
        (&text[error.range], error.replacement)
    }

    #[test]
    fn not_binds_tighter_than_and_and_and_than_or() {
        assert!(holds("a = 1 or a = 2 and a = 3"));
        assert!(!holds("(a = 1 or a = 2) and a = 3"));
        assert!(!holds("not a = 2 and a = 3"));
        assert!(holds("not(a=2 and a=3)"));
        assert!(holds("ctx.a not contains 2"));
    }

    #[test]
    fn values_are_read_as_written() {
        for text in [r#"b == "x \"y\"""#, r#"b = 'x "y"'"#, "c = f(1)", r#"z = """#, "a != and"] {
            assert!(holds(text), "{text}");
        }
        for list in ["0,1", "0 , 1", "0, 1", r#""0, 1""#, r#""0" , "1""#] {
            assert!(holds(&format!("a in {list}")) && !holds(&format!("c in {list}")), "{list}");
        }
    }

    #[test]
    fn an_error_points_at_its_cause() {
        assert_eq!(fault("a = 1 && b = 2"), ("&&", Some("and".into())));
        assert_eq!(fault("a = two words"), ("two words", Some("\"two words\"".into())));
        assert_eq!(fault("a >= 7"), (">=", None));
        assert_eq!(fault("a matches b"), ("matches", None));
        assert_eq!(fault("ready and a = 1"), ("ready", None));
        assert_eq!(fault("(a = 1"), ("(", None));
        assert_eq!(fault("a ="), ("=", None));
        assert_eq!(fault("a = \"open"), ("\"open", None));
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| format!("{}a = 1{}", "( ".repeat(depth), " )".repeat(depth));
        assert!(holds(&nested(Condition::MAX_DEPTH)));
        assert!(Condition::parse(&nested(Condition::MAX_DEPTH + 1)).is_err());
        assert!(Condition::parse(&"not ".repeat(100_000)).is_err());
    }
}

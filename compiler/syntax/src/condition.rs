//! The one reader of conditions: for an edge's tree, for the IR, for editors and for DOT.
//!
//! The grammar takes any words, and groups them into [`Term`]s whose parts may be missing. [`parse`]
//! then judges those terms as Dippin, while an editor or DOT reads them as they are.

pub(crate) mod grammar;
mod words;

use std::ops::Range;

use dip_ir::{Comparison, Condition, Operator, Template};

use crate::SyntaxKind as Kind;
use crate::lexer::Token;
use crate::value::{self, offsets};

/// How deep parentheses and `not` may nest.
pub const MAX_DEPTH: usize = 64;

/// A comparison, with what joins it to the one before and the parentheses around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term<Part> {
    /// `and`, `or`, `&&` or `||`.
    pub joint: Part,
    /// Each `not`, `!` and `(`.
    pub openers: Part,
    pub variable: Part,
    /// The `not` of `not contains`.
    pub negation: Part,
    pub operator: Part,
    /// All up to the next joint or `)`.
    pub value: Part,
    pub closers: Part,
}

/// Each part is its words, which are slices of `text`. There is always a first term.
pub fn terms(text: &str) -> Vec<Term<Vec<&str>>> {
    let words = words::of(text);
    let part = |at: Range<usize>| words[at].iter().map(|word| word.text).collect();
    let term = |at: Term<Range<usize>>| Term {
        joint: part(at.joint),
        openers: part(at.openers),
        variable: part(at.variable),
        negation: part(at.negation),
        operator: part(at.operator),
        value: part(at.value),
        closers: part(at.closers),
    };
    grammar::terms(&words).into_iter().map(term).collect()
}

/// A condition, and where its parts stand in its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parsed {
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
pub struct Error {
    pub range: Range<usize>,
    pub message: String,
    /// What was probably meant, in place of `range`.
    pub replacement: Option<String>,
}

pub fn parse(text: &str) -> Result<Parsed, Error> {
    let words = words::of(text);
    let mut reader = Reader { text, words: &words, leaves: Vec::new(), extensions: Vec::new() };
    let (mut group, mut outer) = (Group::default(), Vec::new());
    for (index, term) in grammar::terms(&words).into_iter().enumerate() {
        match reader.word(&term.joint) {
            "or" => group.end_alternative(),
            "and" => {}
            _ if index == 0 => {}
            _ => return Err(reader.not_a_joint(term.joint.start)),
        }
        for at in term.openers.clone() {
            match words[at].text {
                "not" => group.negations += 1,
                "(" => {
                    let inner = Group { opened_at: at, depth: group.depth() + 1, ..<_>::default() };
                    outer.push(std::mem::replace(&mut group, inner));
                }
                _ => return Err(reader.error(at, "write `not` in place of `!`").replace("not")),
            }
            if group.depth() > MAX_DEPTH {
                return Err(
                    reader.error(at, format!("a condition may nest at most {MAX_DEPTH} deep"))
                );
            }
        }
        group.push(reader.comparison(&term)?);
        for at in term.closers {
            let parent = outer.pop().ok_or_else(|| reader.not_a_joint(at))?;
            reader
                .extensions
                .push((reader.range(&(group.opened_at..at + 1)), Extension::Parentheses));
            let inner = std::mem::replace(&mut group, parent);
            group.push(inner.finish());
        }
    }
    if !outer.is_empty() {
        return Err(reader.error(group.opened_at, "this `(` is never closed"));
    }
    Ok(Parsed { condition: group.finish(), leaves: reader.leaves, extensions: reader.extensions })
}

/// The whole condition, or what is in a pair of parentheses, as far as it has been read.
#[derive(Default)]
struct Group {
    opened_at: usize,
    depth: usize,
    /// Joined by `or`.
    alternatives: Vec<Condition>,
    /// Joined by `and`, since the last `or`.
    terms: Vec<Condition>,
    /// Those before the next term.
    negations: usize,
}

impl Group {
    fn depth(&self) -> usize {
        self.depth + self.negations
    }

    fn push(&mut self, term: Condition) {
        let negations = 0..std::mem::take(&mut self.negations);
        self.terms.push(negations.fold(term, |term, _| Condition::Not(term.into())));
    }

    fn end_alternative(&mut self) {
        self.alternatives.push(joined(std::mem::take(&mut self.terms), Condition::All));
    }

    fn finish(mut self) -> Condition {
        self.end_alternative();
        joined(self.alternatives, Condition::Any)
    }
}

fn joined(mut parts: Vec<Condition>, join: fn(Vec<Condition>) -> Condition) -> Condition {
    if parts.len() == 1 { parts.remove(0) } else { join(parts) }
}

/// Places are positions among the words.
struct Reader<'t> {
    text: &'t str,
    words: &'t [Token<'t>],
    leaves: Vec<Leaf>,
    extensions: Vec<(Range<usize>, Extension)>,
}

impl Reader<'_> {
    fn comparison(&mut self, term: &Term<Range<usize>>) -> Result<Condition, Error> {
        let variable = self.operand(term.variable.start, "a key, such as `ctx.outcome`")?;
        let Some(operator) = Operator::from_word(self.word(&term.operator)) else {
            const KNOWN: &str = "`=`, `!=`, `contains`, `startswith`, `endswith` or `in`";
            return Err(match self.word(&term.value) {
                "" => self.error(term.variable.start, "this is compared with nothing"),
                "<" | ">" | "<=" | ">=" => {
                    self.error(term.value.start, "conditions compare text, not numbers")
                }
                _ => self.error(term.value.start, format!("expected {KNOWN}")),
            });
        };
        let mut value = self.operand(term.value.start, "a value")?;
        let is_comma = |at: usize| operator == Operator::In && self.words[at].text == ",";
        for at in term.value.clone().skip(1) {
            if !is_comma(at) && !is_comma(at - 1) {
                return Err(self.several_words(&term.value, at));
            }
            value += &self.operand(at, "a value")?;
        }
        if is_comma(term.value.end - 1) {
            return Err(self.error(term.value.end, "expected a value"));
        }
        let place = self.range(&term.value);
        self.extensions
            .extend((term.value.len() > 1).then(|| (place.clone(), Extension::UnquotedList)));
        self.extensions.extend(value.is_empty().then(|| (place.clone(), Extension::EmptyValue)));
        self.leaves.push(Leaf { variable: self.range(&term.variable), value: place });
        let compare =
            Condition::Compare(Comparison { variable, operator, value: Template::parse(value) });
        Ok(if term.negation.is_empty() { compare } else { Condition::Not(compare.into()) })
    }

    /// Without its quotes.
    fn operand(&self, at: usize, expected: &str) -> Result<String, Error> {
        match self.words.get(at).map(|word| (word.kind, word.text)) {
            Some((Kind::Word | Kind::Comma, word)) => Ok(word.to_owned()),
            Some((Kind::String, quoted)) => Ok(words::unquoted(quoted)),
            Some((Kind::Unclosed, _)) => Err(self.error(at, "this quote never closes")),
            _ => Err(self.error(at, format!("expected {expected}"))),
        }
    }

    fn several_words(&self, value: &Range<usize>, second: usize) -> Error {
        let (range, error) = (self.range(value), self.not_a_joint(second));
        let written = &self.text[range.clone()];
        if error.replacement.is_some() || written.contains(['"', '\'', '=', '(', ')', '\\']) {
            return error;
        }
        let message = "a value of several words needs quotes".into();
        Error { range, message, replacement: Some(value::quote(written)) }
    }

    fn not_a_joint(&self, at: usize) -> Error {
        match self.words[at].text {
            word @ ("&&" | "&" | "AND") => {
                self.error(at, format!("write `and`, not `{word}`")).replace("and")
            }
            word @ ("||" | "|" | "OR") => {
                self.error(at, format!("write `or`, not `{word}`")).replace("or")
            }
            ")" => self.error(at, "this `)` closes nothing"),
            _ => self.error(at, "expected `and`, `or` or the end of the condition"),
        }
    }

    /// The first word of a part, or nothing.
    fn word(&self, part: &Range<usize>) -> &str {
        self.words[part.clone()].first().map_or("", |word| word.text)
    }

    fn range(&self, part: &Range<usize>) -> Range<usize> {
        let of = |at: usize| offsets(self.text, self.words[at].text);
        of(part.start).start..of(part.end - 1).end
    }

    /// At a word, or at the last character if there is no such word.
    fn error(&self, at: usize, message: impl Into<String>) -> Error {
        let last = self.text.char_indices().last().map_or(0, |(start, _)| start)..self.text.len();
        let range = self.words.get(at).map_or(last, |word| offsets(self.text, word.text));
        Error { range, message: message.into(), replacement: None }
    }
}

impl Error {
    fn replace(self, text: &str) -> Self {
        Self { replacement: Some(text.to_owned()), ..self }
    }
}

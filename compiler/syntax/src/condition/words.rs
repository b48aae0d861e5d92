//! Splits a condition's text into words. Unlike on an edge's line, punctuation such as that of
//! `f(1)` or `summary:low` stays inside a word wherever it can mean nothing else.

use dip_ir::Operator;

use super::grammar::{JOINTS, OPENERS};
use crate::SyntaxKind as Kind;
use crate::lexer::Token;
use crate::value::{self, Text};

const SYMBOLS: [&str; 10] = ["==", "!=", "<=", ">=", "&&", "||", "=", "!", "<", ">"];

pub(super) fn of(text: &str) -> Vec<Token<'_>> {
    let (mut words, mut open, mut in_list) = (Vec::<Token>::new(), 0, false);
    let mut rest = text.trim_ascii();
    while !rest.is_empty() {
        let punctuation = |rest: &str| match rest.as_bytes()[0] {
            b')' if open > 0 => Some((Kind::Paren, 1)),
            b',' if in_list => Some((Kind::Comma, 1)),
            _ => SYMBOLS
                .iter()
                .find(|it| rest.starts_with(**it))
                .map(|it| (Kind::Operator, it.len())),
        };
        let last = words.last().map_or("(", |word| word.text);
        let before_paren = ["not(", "and(", "or("].iter().find(|it| rest.starts_with(**it));
        let (kind, length) = if rest.starts_with(['"', '\'']) {
            value::quoted_length(rest).map_or((Kind::Unclosed, rest.len()), |it| (Kind::String, it))
        } else if rest.starts_with('(') && (OPENERS.contains(&last) || JOINTS.contains(&last)) {
            (Kind::Paren, 1)
        } else if let Some(word) = before_paren.filter(|_| !Operator::WORDS.contains(&last)) {
            (Kind::Word, word.len() - 1)
        } else {
            let ends = |&(at, c): &(usize, char)| {
                c.is_ascii_whitespace() || punctuation(&rest[at..]).is_some()
            };
            let length = || rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at);
            punctuation(rest).unwrap_or_else(|| (Kind::Word, length()))
        };
        let word = &rest[..length];
        if kind == Kind::Paren {
            open += if word == "(" { 1 } else { -1 };
        }
        in_list = word == "in" || (in_list && !JOINTS.contains(&word));
        words.push(Token { kind, text: word, start: value::offsets(text, word).start as u32 });
        rest = rest[length..].trim_ascii_start();
    }
    words
}

/// In double quotes, a backslash before any character gives that character.
pub(super) fn unquoted(word: &str) -> String {
    if word.starts_with('\'') {
        return Text::unquoted(word, 0.into()).text;
    }
    let mut rest = word[1..word.len() - 1].chars();
    std::iter::from_fn(|| rest.next().and_then(|c| if c == '\\' { rest.next() } else { Some(c) }))
        .collect()
}

//! Groups a condition's words into terms. It has no recursion, so no nesting can exhaust the stack.

use std::ops::Range;

use chumsky::prelude::*;
use dip_ir::Operator;

use super::Term;
use crate::SyntaxKind as Kind;
use crate::lexer::Token;

pub(super) const JOINTS: &[&str] = &["and", "or", "&&", "||"];
pub(super) const OPENERS: &[&str] = &["not", "!", "("];

/// Every word lands in one part of one term. A missing part is an empty range, where it should be.
pub(crate) fn terms(words: &[Token]) -> Vec<Term<Range<usize>>> {
    let first = term(span(empty()));
    let next = any().rewind().ignore_then(term(span(among(JOINTS).or_not())));
    let all = first.map(|first| vec![first]).foldl(next.repeated(), |mut terms, next| {
        terms.push(next);
        terms
    });
    all.parse(words).into_output().expect("the grammar takes any words")
}

fn term<'a>(joint: impl Part<'a, Range<usize>>) -> impl Part<'a, Term<Range<usize>>> {
    let closer = || any().filter(|word: &Token| word.kind == Kind::Paren && word.text == ")");
    let variable = any().filter(|word: &Token| !matches!(word.kind, Kind::Operator | Kind::Paren));
    // `a = and` compares with a word.
    let first = any().and_is(closer().ignored().or(among(&["&&", "||"])).not()).or_not();
    let more = || any().and_is(closer().ignored().or(among(JOINTS)).not()).repeated();
    let compared = span(among(Operator::WORDS)).then(span(first.then(more())));
    group((
        joint,
        span(among(OPENERS).repeated()),
        span(variable.or_not()),
        span(among(&["not"]).or_not()),
        compared.or(span(empty()).then(span(more()))),
        span(closer().repeated()),
    ))
    .map(|(joint, openers, variable, negation, (operator, value), closers)| Term {
        joint,
        openers,
        variable,
        negation,
        operator,
        value,
        closers,
    })
}

trait Part<'a, O>: Parser<'a, &'a [Token<'a>], O> + Clone {}
impl<'a, O, P: Parser<'a, &'a [Token<'a>], O> + Clone> Part<'a, O> for P {}

fn among<'a>(words: &'static [&'static str]) -> impl Part<'a, ()> {
    any().filter(move |word: &Token| words.contains(&word.text)).ignored()
}

fn span<'a, O>(part: impl Part<'a, O>) -> impl Part<'a, Range<usize>> {
    part.to_span().map(SimpleSpan::into_range)
}

//! The grammar of each kind of line. Every grammar accepts any tokens: it leaves marks that say how
//! they group and what is wrong with them, and the tree is built from the marks afterwards.

use std::ops::Range;

use chumsky::inspector::TruncateState;
use chumsky::prelude::*;

use crate::SyntaxKind as Kind;
use crate::fields::{self, Scope};
use crate::lexer::Token;

/// A statement about some of a line's words.
#[derive(Clone)]
pub(super) struct Mark {
    pub what: Marking,
    pub words: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Marking {
    Node(Kind),
    /// The word has this kind in the tree.
    Token(Kind),
    /// The words, which may be none, stand where something else should.
    Expected(Expected),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Expected {
    Name,
    Version,
    Colon,
    Arrow,
    BackArrow,
    Comma,
    Outcome,
    Value,
    Attribute,
    BareLoop,
    LineEnd,
    /// Only after `else -> Node`, where more is allowed and means nothing.
    NoAttributes,
}

type Words<'a> = &'a [Token<'a>];
type Marks = extra::State<TruncateState<Mark>>;

pub(super) struct Grammar<'a>(Boxed<'a, 'a, Words<'a>, (), Marks>);

impl<'a> Grammar<'a> {
    pub fn marks(&self, words: Words<'a>) -> Vec<Mark> {
        let mut marks = TruncateState(Vec::new());
        self.0.parse_with_state(words, &mut marks);
        let conditions =
            marks.0.iter().filter(|it| matches!(it.what, Marking::Node(Kind::Condition)));
        let mut all: Vec<_> = conditions.flat_map(|it| in_condition(words, &it.words)).collect();
        all.append(&mut marks.0);
        all
    }
}

/// These never say what is expected: a malformed condition is DIP010's to report.
fn in_condition(words: &[Token], condition: &Range<usize>) -> Vec<Mark> {
    let mut marks = Vec::new();
    let mut mark = |what, at: Range<usize>| {
        marks.push(Mark { what, words: condition.start + at.start..condition.start + at.end });
    };
    for term in crate::condition::grammar::terms(&words[condition.clone()]) {
        let keywords =
            [term.joint, term.openers, term.negation, term.operator].into_iter().flatten();
        for at in keywords.filter(|at| words[condition.start + at].kind == Kind::Word) {
            mark(Marking::Token(Kind::Keyword), at..at + 1);
        }
        let whole = term.variable.start..term.value.end;
        mark(Marking::Node(Kind::Variable), term.variable);
        mark(Marking::Node(Kind::Operand), term.value);
        mark(Marking::Node(Kind::Comparison), whole);
    }
    marks
}

pub(super) struct Grammars<'a> {
    pub version: Grammar<'a>,
    pub declaration: Grammar<'a>,
    pub section: Grammar<'a>,
    pub parallel: Grammar<'a>,
    pub fan_in: Grammar<'a>,
    pub field: Grammar<'a>,
    pub edge: Grammar<'a>,
    pub otherwise: Grammar<'a>,
}

impl Grammars<'_> {
    pub fn new() -> Self {
        let declared = || opener().then(need(name(), Expected::Name));
        let members = || {
            let comma = kind(Kind::Comma).or(need_before(name(), Expected::Comma));
            let member = || need(name(), Expected::Name);
            member().then(comma.then(member()).repeated())
        };
        let target = || arrow(Kind::Arrow, Expected::Arrow).then(need(name(), Expected::Name));
        let inline = |to, expected| arrow(to, expected).then(members()).ignored();
        let field = mark(Marking::Token(Kind::Key), kind(Kind::Key).or(kind(Kind::Word)))
            .or(mark(Marking::Expected(Expected::Name), any()))
            .then(need(kind(Kind::Colon), Expected::Colon))
            .then(kind(Kind::Value).or(kind(Kind::Block)).or_not());
        Self {
            version: line(opener().then(need(name(), Expected::Version))),
            declaration: line(declared()),
            section: line(opener()),
            parallel: line(declared().then(end().or(inline(Kind::Arrow, Expected::Arrow)))),
            fan_in: line(declared().then(inline(Kind::BackArrow, Expected::BackArrow))),
            field: line(field),
            edge: line(need(name(), Expected::Name).then(target()).then(attribute().repeated())),
            otherwise: line(opener().then(target()).then(rest(Expected::NoAttributes).or_not())),
        }
    }
}

trait Part<'a, O = ()>: Parser<'a, Words<'a>, O, Marks> + Clone + 'a {}
impl<'a, O, P: Parser<'a, Words<'a>, O, Marks> + Clone + 'a> Part<'a, O> for P {}

fn line<'a, O: 'a>(content: impl Part<'a, O>) -> Grammar<'a> {
    Grammar(content.then(rest(Expected::LineEnd).or_not()).ignored().boxed())
}

fn attribute<'a>() -> impl Part<'a> {
    let keyword = |text| mark(Marking::Token(Kind::Keyword), word(text));
    let key = any().filter(|token: &Token| fields::find(Scope::Edge, token.text).is_some());
    let colon = kind(Kind::Colon);

    let condition_end = word("loop").or(key.then(colon.clone()).ignored());
    let condition = any().and_is(condition_end.not()).repeated();
    let when = keyword("when").then(mark(Marking::Node(Kind::Condition), condition));
    let on = keyword("on").then(need(name(), Expected::Outcome));
    let loop_value =
        mark(Marking::Expected(Expected::BareLoop), colon.clone().then(name().or_not()));
    let pair = mark(Marking::Token(Kind::Key), key)
        .then(need(colon, Expected::Colon))
        .then(need(name(), Expected::Value));
    choice((
        mark(Marking::Node(Kind::When), when),
        mark(Marking::Node(Kind::On), on),
        mark(Marking::Node(Kind::Loop), keyword("loop").then(loop_value.or_not())),
        mark(Marking::Node(Kind::Attribute), pair),
        rest(Expected::Attribute),
    ))
    .boxed()
}

/// An arrow, or whatever was drawn in its place.
fn arrow<'a>(arrow: Kind, expected: Expected) -> impl Part<'a> {
    let drawing = any().filter(|token: &Token| {
        token.kind != Kind::String && !token.text.contains(char::is_alphanumeric)
    });
    kind(arrow).or(mark(Marking::Expected(expected), drawing.repeated()))
}

/// The first word of a line, which has already been recognised.
fn opener<'a>() -> impl Part<'a> {
    mark(Marking::Token(Kind::Keyword), any())
}

fn name<'a>() -> impl Part<'a> {
    mark(Marking::Node(Kind::Name), kind(Kind::Word).or(kind(Kind::String)))
}

/// One or more words that have no place on the line.
fn rest<'a>(expected: Expected) -> impl Part<'a> {
    mark(
        Marking::Node(Kind::Error),
        mark(Marking::Expected(expected), any().repeated().at_least(1)),
    )
}

fn need<'a>(part: impl Part<'a>, expected: Expected) -> impl Part<'a> {
    part.or(mark(Marking::Expected(expected), empty()))
}

/// Notes that something is missing, if `next` follows.
fn need_before<'a>(next: impl Part<'a>, expected: Expected) -> impl Part<'a> {
    mark(Marking::Expected(expected), empty().and_is(next.not().not()))
}

fn kind<'a>(kind: Kind) -> impl Part<'a> {
    any().filter(move |token: &Token| token.kind == kind).ignored()
}

fn word<'a>(text: &'static str) -> impl Part<'a> {
    any().filter(move |token: &Token| token.text == text).ignored()
}

/// Marks are taken back when the parser backtracks. Unlike `map_with`, `try_map_with` runs even where
/// the output is not wanted.
fn mark<'a, O: 'a>(what: Marking, part: impl Part<'a, O>) -> impl Part<'a> {
    part.try_map_with(move |_, extra| {
        let span: SimpleSpan = extra.span();
        extra.state().0.push(Mark { what, words: span.into_range() });
        Ok(())
    })
}

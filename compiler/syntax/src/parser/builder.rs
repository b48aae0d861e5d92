//! Builds the tree from tokens and marks, so that every token lands in it exactly once.

use rowan::{GreenNode, GreenNodeBuilder};

use super::grammar::{Mark, Marking};
use crate::SyntaxKind;
use crate::lexer::Token;

pub(super) struct Builder<'a> {
    green: GreenNodeBuilder<'static>,
    /// The tokens that are not in the tree yet.
    pending: &'a [Token<'a>],
}

impl<'a> Builder<'a> {
    pub fn new(tokens: &'a [Token<'a>]) -> Self {
        let mut green = GreenNodeBuilder::new();
        green.start_node(SyntaxKind::File.into());
        Self { green, pending: tokens }
    }

    /// Opens a node at `first`. The trivia before it stays in the parent.
    pub fn open(&mut self, kind: SyntaxKind, first: &Token) {
        self.take_until(first.start);
        self.green.start_node(kind.into());
    }

    pub fn close(&mut self) {
        self.green.finish_node();
    }

    /// Adds a line up to the offset `end`, grouped by `marks`, in which inner comes before outer.
    pub fn line(&mut self, words: &[Token], mut marks: Vec<Mark>, end: u32) {
        marks.retain(|mark| !mark.words.is_empty());
        marks.reverse();
        marks.sort_by_key(|mark| mark.words.start);
        let mut marks = marks.into_iter().peekable();
        let mut ends = Vec::new();
        for (index, word) in words.iter().enumerate() {
            self.take_until(word.start);
            let mut kind = word.kind;
            while let Some(mark) = marks.next_if(|mark| mark.words.start == index) {
                match mark.what {
                    Marking::Node(node) => {
                        self.green.start_node(node.into());
                        ends.push(mark.words.end);
                    }
                    Marking::Token(token) => kind = token,
                    Marking::Expected(_) => {}
                }
            }
            self.green.token(kind.into(), word.text);
            self.pending = &self.pending[1..];
            while ends.pop_if(|end| *end == index + 1).is_some() {
                self.close();
            }
        }
        self.take_until(end);
    }

    pub fn finish(mut self) -> GreenNode {
        self.take_until(u32::MAX);
        self.close();
        self.green.finish()
    }

    fn take_until(&mut self, offset: u32) {
        while let [token, rest @ ..] = self.pending
            && token.start < offset
        {
            self.green.token(token.kind.into(), token.text);
            self.pending = rest;
        }
    }
}

//! Text to lines of tokens. Indentation, field values and blocks are found here, line by line; logos
//! splits every other line into words.

use std::ops::Range;

use logos::Logos;
use rowan::TextRange;

use crate::{MAX_NODES, NodeKind, SyntaxKind, text_range, value};

#[derive(Default)]
pub(crate) struct Lexed<'a> {
    /// Every byte of the text, in order.
    pub tokens: Vec<Token<'a>>,
    /// The tokens that are not trivia.
    pub words: Vec<Token<'a>>,
    pub lines: Vec<Line>,
    /// The keyword of the first node past the limit. The rest of the text is then one token, in no line.
    pub excess: Option<TextRange>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Token<'a> {
    pub kind: SyntaxKind,
    pub text: &'a str,
    pub start: u32,
}

impl Token<'_> {
    pub fn range(&self) -> TextRange {
        let start = self.start as usize;
        text_range(start..start + self.text.len())
    }
}

/// A line of code, with its block if it opens one.
pub(crate) struct Line {
    /// How many levels of indentation enclose it.
    pub depth: usize,
    pub words: Range<usize>,
    /// The offset after its last word or its comment.
    pub end: u32,
}

#[derive(Logos)]
enum Raw {
    #[regex(r"[ \t\r]+")]
    Whitespace,
    #[token("#")]
    Comment,
    #[regex(r#"[^ \t\r:,()\[\]"'=!<>&|#][^ \t\r:,()\[\]"'=!<>&|]*"#)]
    Word,
    #[regex(r#"["']"#)]
    Quote,
    #[token(":")]
    Colon,
    #[token(",")]
    Comma,
    #[regex(r"[()]")]
    Paren,
    #[regex(r"[\[\]]")]
    Bracket,
    #[token("->")]
    Arrow,
    #[token("<-")]
    BackArrow,
    #[regex(r"[=!<>]=?|[&|]+")]
    Operator,
}

pub(crate) fn lex(text: &str) -> Lexed<'_> {
    let mut lexer = Lexer { text, at: 0, nodes: 0, widths: vec![0], out: Lexed::default() };
    if text.starts_with('\u{feff}') {
        lexer.push(SyntaxKind::Whitespace, '\u{feff}'.len_utf8());
    }
    while lexer.at < text.len() {
        lexer.line();
        lexer.line_end();
    }
    lexer.out
}

struct Lexer<'a> {
    text: &'a str,
    at: usize,
    nodes: usize,
    widths: Vec<usize>,
    out: Lexed<'a>,
}

impl<'a> Lexer<'a> {
    fn line(&mut self) {
        let line = self.rest_of_line();
        let width = value::indent(line);
        let code = line[width..].trim_start_matches([' ', '\t', '\r']);
        if code.trim_start().is_empty() {
            return self.push(SyntaxKind::Whitespace, line.len());
        }
        self.push(SyntaxKind::Whitespace, line.len() - code.len());
        if code.starts_with('#') {
            return self.push(SyntaxKind::Comment, code.len());
        }
        if !is_code(code) {
            return self.push(SyntaxKind::Divider, code.len());
        }

        let (depth, first) = (self.depth(width), self.out.words.len());
        match field_key(code, depth) {
            Some(key) => self.field(code, key, width),
            None => self.words(code),
        }
        let words = first..self.out.words.len();
        if let [keyword, name, ..] = self.out.words[first..]
            && matches!(name.kind, SyntaxKind::Word | SyntaxKind::String)
            && NodeKind::from_word(keyword.text).is_some()
        {
            self.nodes += 1;
            if self.nodes > MAX_NODES {
                self.out.excess = Some(keyword.range());
                return self.push(SyntaxKind::Leftover, self.text.len() - self.at);
            }
        }
        self.out.lines.push(Line { depth, words, end: self.at as u32 });
    }

    /// A width between two levels joins the outer one.
    fn depth(&mut self, width: usize) -> usize {
        if self.widths.last().is_some_and(|&top| width > top) {
            self.widths.push(width);
        }
        while self.widths.pop_if(|top| *top > width).is_some() {}
        self.widths.len() - 1
    }

    fn words(&mut self, mut code: &str) {
        while !code.is_empty() {
            let (kind, length) = first_token(code);
            self.push(kind, length);
            code = &code[length..];
        }
    }

    fn field(&mut self, code: &str, key: &str, width: usize) {
        let gap = value::indent(&code[key.len()..]);
        self.push(SyntaxKind::Key, key.len());
        self.push(SyntaxKind::Whitespace, gap);
        self.push(SyntaxKind::Colon, 1);

        let after_colon = &code[key.len() + gap + 1..];
        let text = after_colon.trim_start();
        self.push(SyntaxKind::Whitespace, after_colon.len() - text.len());
        let (kind, length) = match value::quoted_length(text) {
            Some(length) => (SyntaxKind::Value, length),
            None if text.starts_with('"') => (SyntaxKind::Unclosed, text.len()),
            None => {
                let code = value::before_comment(after_colon);
                (SyntaxKind::Value, code.trim().len())
            }
        };
        self.push(kind, length);

        let tail = text[length..].trim_start();
        self.push(SyntaxKind::Whitespace, text.len() - length - tail.len());
        let is_comment = tail.starts_with('#');
        self.push(if is_comment { SyntaxKind::Comment } else { SyntaxKind::Leftover }, tail.len());
        if length == 0 {
            self.block(width);
        }
    }

    /// Takes the lines below that are wider than the key's, as one token.
    fn block(&mut self, key_width: usize) {
        let mut found: Option<Range<usize>> = None;
        let mut at = self.at;
        for line in value::lines(&self.text[self.at..]) {
            let width = value::indent(line);
            if !line[width..].trim_start().is_empty() {
                if width <= key_width {
                    break;
                }
                found = Some(found.map_or(at, |block| block.start)..at + line.len());
            }
            at += line.len();
        }
        let Some(block) = found else { return };
        while self.at < block.start {
            self.push(SyntaxKind::Whitespace, self.rest_of_line().len());
            self.line_end();
        }
        self.push(SyntaxKind::Block, without_end(&self.text[block]).len());
    }

    fn rest_of_line(&self) -> &'a str {
        without_end(self.up_to_next_line())
    }

    fn line_end(&mut self) {
        self.push(SyntaxKind::Newline, self.up_to_next_line().len());
    }

    fn up_to_next_line(&self) -> &'a str {
        value::lines(&self.text[self.at..]).next().unwrap_or_default()
    }

    fn push(&mut self, kind: SyntaxKind, length: usize) {
        if length == 0 {
            return;
        }
        let text = &self.text[self.at..self.at + length];
        let token = Token { kind, text, start: self.at as u32 };
        self.at += length;
        self.out.tokens.push(token);
        if !kind.is_trivia() {
            self.out.words.push(token);
        }
    }
}

/// Whether a line, from after its indentation, is neither blank, a comment nor a divider.
pub(crate) fn is_code(line: &str) -> bool {
    !line.starts_with('#') && line.contains(|c: char| c.is_alphanumeric() || "\"':>".contains(c))
}

fn without_end(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

/// The key of a `key: value` line. `edges:` is a section with a stray colon, and opens no block.
fn field_key(code: &str, depth: usize) -> Option<&str> {
    let (SyntaxKind::Word, length) = first_token(code) else { return None };
    let (key, rest) = code.split_at(length);
    let rest = rest[value::indent(rest)..].strip_prefix(':')?;
    let is_section = depth <= 1
        && SyntaxKind::section(key).is_some()
        && value::before_comment(rest).trim().is_empty();
    (!is_section).then_some(key)
}

fn first_token(code: &str) -> (SyntaxKind, usize) {
    let mut lexer = Raw::lexer(code);
    let Some(Ok(raw)) = lexer.next() else { return (SyntaxKind::Leftover, code.len()) };
    let length = lexer.span().end;
    match raw {
        Raw::Whitespace => (SyntaxKind::Whitespace, length),
        Raw::Comment => (SyntaxKind::Comment, code.len()),
        // In `A->B` the dash belongs to the arrow.
        Raw::Word if code.as_bytes()[length - 1..].starts_with(b"->") => {
            (SyntaxKind::Word, length - 1)
        }
        Raw::Word => (SyntaxKind::Word, length),
        Raw::Quote => match value::quoted_length(code) {
            Some(length) => (SyntaxKind::String, length),
            None => (SyntaxKind::Unclosed, code.len()),
        },
        Raw::Colon => (SyntaxKind::Colon, length),
        Raw::Comma => (SyntaxKind::Comma, length),
        Raw::Paren => (SyntaxKind::Paren, length),
        Raw::Bracket => (SyntaxKind::Bracket, length),
        Raw::Arrow => (SyntaxKind::Arrow, length),
        Raw::BackArrow => (SyntaxKind::BackArrow, length),
        Raw::Operator => (SyntaxKind::Operator, length),
    }
}

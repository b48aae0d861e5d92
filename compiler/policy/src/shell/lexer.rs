//! Splits a script into the tokens of its command lists, and notes how each byte is quoted.
//!
//! Quotes, expansions and here-documents are settled here, so the grammar sees each as a plain word.

use std::ops::Range;
use std::sync::Arc;

use brush_parser::ast::IoFd;
use brush_parser::{SourcePosition, SourceSpan, Token};

use super::{Bashism, MAX_NESTING, SyntaxError};

#[derive(Default)]
pub(crate) struct Lexed {
    /// The tokens of each substitution, and last of all those of the script itself.
    pub lists: Vec<List>,
    /// One entry for each byte.
    pub quoting: Vec<Quoting>,
    pub heredocs: Vec<Heredoc>,
    pub bashisms: Vec<Bashism>,
    /// Whether bash may evaluate anything as arithmetic, as it does subscripts and offsets too.
    pub has_arithmetic: bool,
}

pub(crate) struct List {
    pub tokens: Vec<Token>,
    pub end: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    Bare,
    Single,
    /// In double quotes, or in a here-document that expands.
    Double,
    /// In a here-document whose delimiter is quoted.
    Verbatim,
    Comment,
    Arithmetic,
    /// Where no variable can stand for text; says where that is.
    Closed(&'static Place),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Place(pub &'static str);

pub(crate) struct Heredoc {
    pub tag: Range<usize>,
    pub delimiter: String,
    pub body: Range<usize>,
    strips_tabs: bool,
}

pub(crate) fn lex(source: &str) -> Result<Lexed, SyntaxError> {
    let out = Lexed { quoting: vec![Quoting::Bare; source.len()], ..Lexed::default() };
    let mut lexer = Lexer { source, at: 0, end: source.len(), depth: 0, out };
    lexer.list(None)?;
    Ok(lexer.out)
}

pub(super) struct Lexer<'a> {
    pub source: &'a str,
    pub at: usize,
    pub end: usize,
    depth: usize,
    pub out: Lexed,
}

pub(super) type Step<T = ()> = Result<T, SyntaxError>;

/// Longest first.
const OPERATORS: [&str; 24] = [
    ";;&", "<<<", "<<-", "&>>", "&&", "||", ";;", ";&", "|&", "&>", "<<", ">>", "<&", ">&", "<>",
    ">|", "\n", "&", "|", ";", "<", ">", "(", ")",
];

/// The grammar reads a failed `case` item twice, so nested ones cost exponential time.
const CASE_DEPTH: usize = 4;

/// A compound command that has not ended yet.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Block,
    Parenthesis,
    CaseSubject,
    CasePattern,
    CaseBody,
}

/// Where the lexer stands in one command list.
#[derive(Default)]
struct Position {
    tokens: Vec<Token>,
    open: Vec<Open>,
    /// Whether a command has begun, so that reserved words are ordinary.
    in_command: bool,
    awaiting_body: Vec<Heredoc>,
}

impl<'a> Lexer<'a> {
    /// Reads commands to the end, or through the `)` that closes the substitution begun at `opened`.
    pub fn list(&mut self, opened: Option<usize>) -> Step {
        let depth = self.depth;
        let mut position = Position::default();
        let end = loop {
            self.skip_blanks();
            let start = self.at;
            if self.rest().is_empty() {
                match opened {
                    Some(opened) => return Err(unclosed(opened, "$(")),
                    None => break start,
                }
            } else if opened.is_some()
                && self.sees(")")
                && !matches!(position.open.last(), Some(Open::Parenthesis | Open::CasePattern))
            {
                self.at += 1;
                break start;
            } else if self.sees("((") && self.arithmetic()? {
                self.bashism(start, "`(( ))`", "use `[ $(( )) -ne 0 ]`, or `x=$(( ))` to assign");
                position.tokens.push(Token::Word("%".into(), span(start..self.at)));
            } else if let Some(operator) = self.operator_ahead() {
                self.at += operator.len();
                self.operator(operator, start, &mut position)?;
            } else {
                let word = self.word()?;
                self.place_word(word, start, &mut position)?;
            }
        };
        self.depth = depth;
        self.out.lists.push(List { tokens: position.tokens, end });
        Ok(())
    }

    pub fn operator_ahead(&self) -> Option<&'static str> {
        let is_operator =
            b";<>&|\n()".contains(self.rest().first()?) && !self.sees("<(") && !self.sees(">(");
        is_operator.then(|| OPERATORS.into_iter().find(|operator| self.sees(operator)))?
    }

    fn operator(&mut self, operator: &'static str, start: usize, position: &mut Position) -> Step {
        let token = |text: &str, end| Token::Operator(text.into(), span(start..end));
        match operator {
            "<<<" => self.bashism(start, "`<<<`", "pipe from `printf '%s\\n'`"),
            "&>" | "&>>" => self.bashism(start, "`&>`", "use `>file 2>&1`"),
            "|&" => self.bashism(start, "`|&`", "use `2>&1 |`"),
            ";&" | ";;&" => self.bashism(
                start,
                "falling through a `case`",
                "repeat the commands, and end with `;;`",
            ),
            _ => {}
        }
        match (operator, position.open.last_mut()) {
            ("<<" | "<<-", _) => {
                position.tokens.push(token("<", self.at));
                return self.heredoc_tag(operator == "<<-", position);
            }
            ("\n", _) => {
                for heredoc in std::mem::take(&mut position.awaiting_body) {
                    self.heredoc_body(heredoc)?;
                }
            }
            ("(", Some(Open::CasePattern)) => {}
            (")", Some(open @ Open::CasePattern)) => *open = Open::CaseBody,
            (";;" | ";&" | ";;&", Some(open @ Open::CaseBody)) => *open = Open::CasePattern,
            ("(", _) => {
                // The grammar would take two parentheses in a row for arithmetic.
                if matches!(position.tokens.last(), Some(Token::Operator(last, _)) if last == "(") {
                    position.tokens.push(token("\n", start));
                }
                self.descend(1)?;
                position.open.push(Open::Parenthesis);
            }
            (")", Some(Open::Parenthesis)) => self.close(position),
            _ => {}
        }
        position.tokens.push(token(operator, start + operator.len()));
        position.in_command = operator.contains(['<', '>']);
        Ok(())
    }

    /// Follows the reserved words far enough to bound the nesting and to know which `)` ends a `case` pattern.
    fn place_word(&mut self, mut word: String, start: usize, position: &mut Position) -> Step {
        let names_function = position.tokens.last().is_some_and(|last| last.to_str() == "function");
        let mut reserved = !position.in_command;
        match (word.as_str(), position.open.last_mut()) {
            ("in", Some(open @ Open::CaseSubject)) => {
                *open = Open::CasePattern;
                reserved = true;
            }
            _ if !reserved => reserved = names_function,
            ("fi" | "done" | "}", Some(Open::Block))
            | ("esac", Some(Open::CasePattern | Open::CaseBody)) => {
                self.close(position);
            }
            (_, Some(Open::CasePattern)) => reserved = false,
            ("case", _) => {
                self.descend(CASE_DEPTH)?;
                position.open.push(Open::CaseSubject);
                reserved = false;
            }
            ("if" | "while" | "until" | "for" | "{", _) => {
                self.descend(1)?;
                position.open.push(Open::Block);
            }
            ("then" | "else" | "elif" | "do" | "!" | "time", _) => {}
            ("function", _) => {
                self.bashism(start, "the `function` keyword", "write `name() { ...; }`")
            }
            ("[[", _) => {
                self.bashism(start, "`[[ ]]`", "use `[ ]`, or `case` for patterns");
                self.extended_test(start)?;
                word = "%".into();
                reserved = false;
            }
            _ => reserved = false,
        }
        if upsets_grammar(&word) {
            word = "%".into();
        }
        position.tokens.push(Token::Word(word, span(start..self.at)));
        position.in_command = !reserved;
        Ok(())
    }

    fn extended_test(&mut self, start: usize) -> Step {
        loop {
            self.skip_blanks();
            match self.operator_ahead() {
                _ if self.rest().is_empty() || self.sees(";") => return Err(unclosed(start, "[[")),
                Some(operator) => self.at += operator.len(),
                None => match self.word()?.as_str() {
                    "]]" => return Ok(()),
                    "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge" | "-v" => {
                        self.out.has_arithmetic = true;
                    }
                    _ => {}
                },
            }
        }
    }

    fn heredoc_tag(&mut self, strips_tabs: bool, position: &mut Position) -> Step {
        self.skip_blanks();
        let start = self.at;
        if !self.word()?.is_empty() {
            let tag = start..self.at;
            self.mark(tag.clone(), Quoting::Closed(&Place("in the delimiter of a here-document")));
            let delimiter = self.source[tag.clone()].replace(['\'', '"', '\\'], "");
            position.tokens.push(Token::Word("%".into(), span(tag.clone())));
            position.awaiting_body.push(Heredoc { tag, delimiter, body: 0..0, strips_tabs });
        }
        Ok(())
    }

    /// As in the shells, a here-document with no closing line runs to the end of the script.
    fn heredoc_body(&mut self, mut heredoc: Heredoc) -> Step {
        heredoc.body = self.at..self.at;
        for line in self.source[self.at..self.end].split_inclusive('\n') {
            self.at += line.len();
            let line = if heredoc.strips_tabs { line.trim_start_matches('\t') } else { line };
            if line.trim_end_matches('\n') == heredoc.delimiter {
                break;
            }
            heredoc.body.end = self.at;
        }
        if heredoc.tag.len() == heredoc.delimiter.len() {
            self.within(heredoc.body.clone(), |lexer| {
                lexer.expanding_text(None, Quoting::Double).map(drop)
            })?;
        } else {
            self.mark(heredoc.body.clone(), Quoting::Verbatim);
        }
        self.out.heredocs.push(heredoc);
        Ok(())
    }

    /// Skips blanks, line continuations and a comment.
    pub fn skip_blanks(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t', ..] => self.at += 1,
                [b'\\', b'\n', ..] => self.at += 2,
                rest @ [b'#', ..] => {
                    let length = rest.iter().take_while(|&&byte| byte != b'\n').count();
                    self.take(length, Quoting::Comment);
                }
                _ => return,
            }
        }
    }

    fn close(&mut self, position: &mut Position) {
        self.depth -= if matches!(position.open.pop(), Some(Open::Block | Open::Parenthesis)) {
            1
        } else {
            CASE_DEPTH
        };
    }

    fn descend(&mut self, levels: usize) -> Step {
        self.depth += levels;
        if self.depth > MAX_NESTING {
            let message = format!("the command nests more than {MAX_NESTING} levels deep");
            return Err(SyntaxError { span: self.at..self.at, message });
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        self.descend(1)?;
        let result = read(self)?;
        self.depth -= 1;
        Ok(result)
    }

    /// Reads `range` as if the script ended with it, then goes on from where it was.
    pub fn within(&mut self, range: Range<usize>, read: impl FnOnce(&mut Self) -> Step) -> Step {
        let outer = (self.at, self.end);
        (self.at, self.end) = (range.start, range.end);
        self.nested(read)?;
        (self.at, self.end) = outer;
        Ok(())
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.at..self.end]
    }

    pub fn sees(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    pub fn take(&mut self, length: usize, quoting: Quoting) {
        let end = (self.at + length).min(self.end);
        self.mark(self.at..end, quoting);
        self.at = end;
    }

    pub fn mark(&mut self, range: Range<usize>, quoting: Quoting) {
        self.out.quoting[range].fill(quoting);
    }

    pub fn bashism(&mut self, start: usize, what: &'static str, instead: &'static str) {
        self.out.bashisms.push(Bashism { span: start..self.at, what, instead });
    }
}

/// As an argument, `[[` and `coproc` send the grammar down paths that the nesting limit does not cover. Before a
/// redirection, it panics on a number too large for a descriptor, which to a shell is a word.
fn upsets_grammar(word: &str) -> bool {
    let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
    matches!(word, "[[" | "coproc") || (is_number && word.parse::<IoFd>().is_err())
}

pub(super) fn unclosed(start: usize, opener: &str) -> SyntaxError {
    let shown = if opener == "`" { "backquote".into() } else { format!("`{opener}`") };
    SyntaxError {
        span: start..start + opener.len(),
        message: format!("this {shown} is never closed"),
    }
}

fn span(range: Range<usize>) -> SourceSpan {
    let position = |index| Arc::new(SourcePosition { index, line: 1, column: index + 1 });
    SourceSpan { start: position(range.start), end: position(range.end) }
}

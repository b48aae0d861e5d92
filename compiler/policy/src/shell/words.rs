//! The inside of a word: quotes, escapes and expansions.

use super::lexer::{Lexer, Place, Quoting, Step, unclosed};

const ESCAPED: Quoting = Quoting::Closed(&Place("after a backslash"));
const NAME: Quoting = Quoting::Closed(&Place("in the name of a variable"));

impl Lexer<'_> {
    /// Reads one word and gives its outline for the grammar, in which `%` stands for whatever is not plain.
    pub fn word(&mut self) -> Step<String> {
        let mut outline = String::new();
        while let Some(&byte) = self.rest().first() {
            let start = self.at;
            if self.sees("\\\n") {
                self.at += 2;
            } else if self.sees("<(") || self.sees(">(") {
                self.at += 2;
                self.bashism(start, "process substitution", "use a pipe or a temporary file");
                self.nested(|lexer| lexer.list(Some(start)))?;
                outline.push('%');
            } else if byte == b'(' && outline.ends_with('=') {
                self.nested(Self::array)?;
                outline.push('%');
            } else if b" \t\n;&|<>()".contains(&byte) {
                break;
            } else if self.quote()? || self.expansion(Quoting::Bare)? {
                outline.push('%');
            } else {
                self.at += 1;
                outline.push(
                    if byte.is_ascii() && (byte != b'[' || matches!(&*outline, "" | "[")) {
                        byte.into()
                    } else {
                        '%'
                    },
                );
            }
        }
        Ok(outline)
    }

    fn array(&mut self) -> Step {
        let start = self.at;
        self.at += 1;
        self.bashism(start, "an array", "use `set --`, or a string of words");
        loop {
            self.skip_blanks();
            if self.sees(")") {
                self.at += 1;
                return Ok(());
            } else if self.sees("\n") {
                self.at += 1;
            } else if self.word()?.is_empty() {
                return Err(unclosed(start, "("));
            }
        }
    }

    /// Reads a quoted string, if one starts here.
    fn quote(&mut self) -> Step<bool> {
        let start = self.at;
        match self.rest() {
            [b'\'', rest @ ..] => {
                let length = rest
                    .iter()
                    .position(|&byte| byte == b'\'')
                    .ok_or_else(|| unclosed(start, "'"))?;
                self.take(length + 2, Quoting::Single);
            }
            [b'$', b'\'', rest @ ..] => {
                let length = unescaped(rest, b'\'').ok_or_else(|| unclosed(start, "$'"))?;
                self.take(length + 3, Quoting::Closed(&Place("inside `$'...'`")));
                self.bashism(start, "`$'...'`", "use `printf`");
            }
            [b'"', ..] => {
                self.at += 1;
                if !self.expanding_text(Some(b'"'), Quoting::Double)? {
                    return Err(unclosed(start, "\""));
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads text in which only expansions are special, through `closer`. False if the text ends first.
    pub fn expanding_text(&mut self, closer: Option<u8>, quoting: Quoting) -> Step<bool> {
        while let Some(&byte) = self.rest().first() {
            if !self.expansion(quoting)? {
                self.take(1, quoting);
                if Some(byte) == closer {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Reads an escape, a substitution or a `${...}`, if one starts here.
    fn expansion(&mut self, quoting: Quoting) -> Step<bool> {
        let start = self.at;
        match self.rest() {
            [b'\\', ..] => self.take(2, ESCAPED),
            [b'$', b'$', ..] => self.take(2, NAME),
            [b'$', b'(', ..] => {
                self.at += 1;
                if !(self.sees("((") && self.arithmetic()?) {
                    self.at += 1;
                    self.nested(|lexer| lexer.list(Some(start)))?;
                }
            }
            [b'$', b'{', ..] => self.nested(|lexer| lexer.parameter(quoting))?,
            [b'`', rest @ ..] => {
                let length = unescaped(rest, b'`').ok_or_else(|| unclosed(start, "`"))?;
                let body = start + 1..start + 1 + length;
                self.within(body.clone(), |lexer| lexer.list(None))?;
                if rest[..length].contains(&b'\\') {
                    self.mark(
                        body,
                        Quoting::Closed(&Place("between backquotes that hold a backslash")),
                    );
                }
                self.at += length + 2;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads `((...))`. False, having read nothing, if these are two subshells instead.
    pub fn arithmetic(&mut self) -> Step<bool> {
        let inside = &self.rest()[2..];
        let mut depth = 1;
        let closer = inside.iter().position(|&byte| {
            depth += i64::from(byte == b'(') - i64::from(byte == b')');
            depth == 0
        });
        let Some(length) = closer.filter(|&length| inside.get(length + 1) == Some(&b')')) else {
            return Ok(false);
        };
        self.out.has_arithmetic = true;
        let body = self.at + 2..self.at + 2 + length;
        self.within(body, |lexer| lexer.expanding_text(None, Quoting::Arithmetic).map(drop))?;
        self.at += length + 4;
        Ok(true)
    }

    fn parameter(&mut self, outer: Quoting) -> Step {
        let start = self.at;
        // The first byte may be a special parameter; dots and dashes after a dot belong to a workflow placeholder.
        let inside = &self.rest()[2..];
        let mut dotted = false;
        let in_name = |&(index, &byte): &(usize, &u8)| {
            dotted |= byte == b'.';
            byte.is_ascii_alphanumeric()
                || b"_.".contains(&byte)
                || (dotted && byte == b'-')
                || (index == 0 && b"#?@*!$-%".contains(&byte))
        };
        let name = inside.iter().enumerate().take_while(in_name).count();
        self.take(2 + name, NAME);
        let portable = !(inside.starts_with(b"!") && name > 1)
            && matches!(
                self.rest(),
                [b'}' | b'#' | b'%' | b'-' | b'=' | b'?' | b'+', ..]
                    | [b':', b'-' | b'=' | b'?' | b'+', ..]
            );
        let operand = self.at;
        let quoting = if outer == Quoting::Arithmetic { outer } else { Quoting::Bare };
        while !self.sees("}") {
            if self.rest().is_empty() {
                return Err(unclosed(start, "${"));
            }
            let may_quote = outer == Quoting::Bare || self.sees("\"");
            if !(may_quote && self.quote()? || self.expansion(outer)?) {
                self.take(1, quoting);
            }
        }
        self.at += 1;
        if !portable && !dotted {
            self.out.has_arithmetic = true;
            self.mark(
                operand..self.at,
                Quoting::Closed(&Place("in a `${...}` form that only bash has")),
            );
            self.bashism(start, "this form of `${...}`", "use `sed`, `cut` or `tr`");
        }
        Ok(())
    }
}

/// The position of the first `closer` that no backslash escapes.
fn unescaped(text: &[u8], closer: u8) -> Option<usize> {
    let mut escaped = false;
    text.iter().position(|&byte| {
        let found = !escaped && byte == closer;
        escaped = !escaped && byte == b'\\';
        found
    })
}

/// A word with its quotes removed, or `None` if it holds an expansion.
pub(super) fn literal(word: &str) -> Option<String> {
    let mut value = String::with_capacity(word.len());
    let mut quote = None;
    let mut characters = word.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('\''), _) => value.push(character),
            (None, '\'' | '"') => quote = Some(character),
            (_, '`') | (None, '(') => return None,
            (_, '$') if characters.peek().is_some_and(|next| !matches!(next, ' ' | '"')) => {
                return None;
            }
            (_, '\\') => {
                match characters.next_if(|next| quote.is_none() || "$`\"\\\n".contains(*next)) {
                    Some('\n') => {}
                    escaped => value.push(escaped.unwrap_or('\\')),
                }
            }
            _ => value.push(character),
        }
    }
    Some(value)
}

//! Puts a person's or a model's text into a command without letting the shell read it as code.
//!
//! Each value travels in an environment variable, and the script refers to it in the form that suits the quoting there.

use std::ops::Range;

use crate::shell::lexer::{self, Heredoc, Quoting};
use crate::shell::{self, Command, SyntaxError};

/// Linux passes at most 128 KiB in one variable, its name included.
pub const MAX_VALUE_BYTES: usize = 128 * 1024 - 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece<'a> {
    /// The author's own shell text.
    Code(&'a str),
    /// Text that must stay text. `name` is what a refusal calls it.
    Data { name: &'a str, value: &'a str },
}

/// A script for `sh -c`, and the variables to give it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bound {
    pub script: String,
    pub variables: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum BindError {
    #[error("`{name}` cannot be passed to the shell as data: {reason}")]
    Unsafe { name: String, reason: String },
    #[error("the command is not valid shell: {0}")]
    Unreadable(#[from] SyntaxError),
}

/// Builds the script. To judge a command before its values are known, as lint does, give each the value `0`.
pub fn bind(pieces: &[Piece]) -> Result<Bound, BindError> {
    let mut draft = String::new();
    let mut slots = Vec::new();
    for piece in pieces {
        match *piece {
            Piece::Code(code) => draft.push_str(code),
            Piece::Data { name, value } => {
                slots.push(Slot { at: draft.len(), name, value });
                draft.push('%');
            }
        }
    }
    if slots.is_empty() {
        return Ok(Bound { script: draft, variables: Vec::new() });
    }

    let lexed = lexer::lex(&draft)?;
    let script = shell::read(&draft, &lexed)?;
    let holding = |range: &Range<usize>| {
        slots
            .get(slots.partition_point(|slot| slot.at < range.start))
            .filter(|slot| slot.at < range.end)
    };
    for command in &script.commands {
        if let Some((slot, reason)) =
            code_in(command, &lexed.heredocs).find_map(|(at, why)| Some((holding(&at)?, why)))
        {
            return Err(slot.refuse(reason));
        }
    }

    let mut edits = Vec::new();
    for heredoc in lexed
        .heredocs
        .iter()
        .filter(|heredoc| lexed.quoting.get(heredoc.body.start) == Some(&Quoting::Verbatim))
    {
        if let Some(slot) = holding(&heredoc.body) {
            edits.extend(make_expanding(&draft, heredoc).ok_or_else(|| {
                slot.refuse(
                    "the delimiter of its here-document must be made of letters, digits and `_`",
                )
            })?);
        }
    }
    let mut variables = Vec::new();
    for (index, slot) in slots.iter().enumerate() {
        let variable = format!("DIP_VALUE_{}", index + 1);
        let quoting = lexed.quoting[slot.at];
        // A `$` that stood for itself must not join the reference.
        let follows_dollar =
            draft[..slot.at].ends_with('$') && lexed.quoting[slot.at - 1] == quoting;
        if follows_dollar && matches!(quoting, Quoting::Bare | Quoting::Double) {
            edits.push((slot.at - 1..slot.at, "\\$".into()));
        }
        edits.push((slot.at..slot.at + 1, slot.reference(&variable, quoting)?));
        variables.push((variable, slot.value.to_owned()));
    }
    Ok(Bound { script: apply(&draft, edits), variables })
}

struct Slot<'a> {
    at: usize,
    name: &'a str,
    value: &'a str,
}

type Edit = (Range<usize>, String);

impl Slot<'_> {
    fn reference(&self, variable: &str, quoting: Quoting) -> Result<String, BindError> {
        if self.value.contains('\0') {
            return Err(self.refuse("it holds a NUL character"));
        }
        if self.value.len() > MAX_VALUE_BYTES {
            return Err(self.refuse(format!("it is longer than {MAX_VALUE_BYTES} bytes")));
        }
        match quoting {
            Quoting::Bare => Ok(format!("\"${{{variable}}}\"")),
            Quoting::Single => Ok(format!("'\"${{{variable}}}\"'")),
            Quoting::Arithmetic if self.value.trim().parse::<i64>().is_err() => {
                Err(self.refuse("it stands in arithmetic, and is not a whole number"))
            }
            Quoting::Double | Quoting::Verbatim | Quoting::Comment | Quoting::Arithmetic => {
                Ok(format!("${{{variable}}}"))
            }
            Quoting::Closed(place) => Err(self.refuse(format!("it stands {}", place.0))),
        }
    }

    fn refuse(&self, reason: impl Into<String>) -> BindError {
        BindError::Unsafe { name: self.name.into(), reason: reason.into() }
    }
}

/// The parts of a command that a shell runs, however they are quoted.
fn code_in(
    command: &Command,
    heredocs: &[Heredoc],
) -> impl Iterator<Item = (Range<usize>, &'static str)> {
    const AGAIN: &str =
        "a shell would read it a second time, as code; pass it as an argument instead";
    let words = command.invocation();
    let mut code = Vec::new();
    if let Some((program, arguments)) =
        words.split_first().filter(|(program, _)| !program.text.starts_with(['[', '(']))
    {
        code.push((program.span.clone(), "it would choose the program to run"));
        if matches!(program.value(), "eval" | "trap" | "alias" | "let" | "." | "source") {
            code.extend(arguments.iter().map(|word| (word.span.clone(), AGAIN)));
        }
    }
    // Anywhere in the command, because `env`, `xargs`, `timeout` and their like start shells too.
    let is_shell = |name: &str| {
        matches!(name.rsplit('/').next(), Some("sh" | "bash" | "dash" | "zsh" | "ksh"))
    };
    if let Some(shell) = words.iter().position(|word| is_shell(word.value())) {
        let arguments = &words[shell + 1..];
        let is_c =
            |flag: &str| flag.starts_with('-') && !flag.starts_with("--") && flag.contains('c');
        match arguments.iter().position(|word| is_c(word.value())) {
            Some(flag) => {
                let script = arguments[flag..].iter().find(|word| !word.value().starts_with('-'));
                code.extend(script.map(|word| (word.span.clone(), AGAIN)));
            }
            None => {
                let input =
                    heredocs.iter().filter(|heredoc| command.span.contains(&heredoc.tag.start));
                code.extend(input.map(|heredoc| (heredoc.body.clone(), AGAIN)));
            }
        }
    }
    code.into_iter()
}

/// Unquotes a here-document's delimiter, and escapes whatever in its body would then expand.
fn make_expanding(draft: &str, heredoc: &Heredoc) -> Option<Vec<Edit>> {
    let delimiter = &heredoc.delimiter;
    if delimiter.is_empty()
        || !delimiter.chars().all(|character| character.is_alphanumeric() || character == '_')
    {
        return None;
    }
    let start = heredoc.body.start;
    let special = draft[heredoc.body.clone()].match_indices(['\\', '$', '`']);
    let escapes = special.map(|(at, text)| (start + at..start + at + 1, format!("\\{text}")));
    Some(escapes.chain([(heredoc.tag.clone(), delimiter.clone())]).collect())
}

fn apply(draft: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let mut script = String::new();
    let mut copied = 0;
    for (range, text) in &edits {
        script.extend([&draft[copied..range.start], text]);
        copied = range.end;
    }
    script + &draft[copied..]
}

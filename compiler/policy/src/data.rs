//! Puts a person's or a model's text into a command without letting the shell read it as code.
//!
//! Each value travels in an environment variable, and the script refers to it in the form that suits the quoting there.

use std::ops::Range;

use crate::shell::lexer::{self, Heredoc, Quoting};
use crate::shell::{self, Command, SyntaxError};

/// The most that goes through the environment. Linux takes 128 KiB in one variable, and macOS little more in all.
const ENVIRONMENT_BYTES: usize = 64 * 1024;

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

impl Bound {
    /// Moves values that the environment cannot hold to the top of the script, in single quotes.
    pub(crate) fn with_long_values_assigned(mut self) -> Self {
        if self.variables.iter().map(|(_, value)| value.len()).sum::<usize>() > ENVIRONMENT_BYTES {
            let assign = |(name, value): (String, String)| {
                format!("{name}='{}'\n", value.replace('\'', r"'\''"))
            };
            let assignments: String = self.variables.drain(..).map(assign).collect();
            let after_interpreter = match self.script.starts_with("#!") {
                true => self.script.split_inclusive('\n').next().map_or(0, str::len),
                false => 0,
            };
            // A `#!` line with nothing after it has no end of its own.
            self.script.insert_str(after_interpreter, &format!("\n{assignments}"));
        }
        self
    }
}

/// Builds the script.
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
        if let Some((slot, reason)) = code_in(&draft, command, &lexed.heredocs)
            .find_map(|(at, why)| Some((holding(&at)?, why)))
        {
            return Err(slot.refuse(reason));
        }
    }

    if script.evaluates_values(&draft)
        && let Some(slot) = slots.iter().find(|slot| has_live_subscript(slot.value))
    {
        return Err(slot.refuse(
            "it holds text like `a[$(...)]`, which bash runs if the script's arithmetic reaches it; \
             save the value to a file in a node of its own",
        ));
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
    source: &str,
    command: &Command,
    heredocs: &[Heredoc],
) -> impl Iterator<Item = (Range<usize>, &'static str)> {
    const AGAIN: &str =
        "a shell would read it a second time, as code; pass it as an argument instead";
    let program = command.invocation().first().filter(|it| !it.text.starts_with(['[', '(']));
    let program = program.map(|word| (word.span.clone(), "it would choose the program to run"));
    let words = command.code_words().iter().map(|word| word.span.clone());
    let mut again: Vec<_> = words.collect();
    if command.may_run_its_input() {
        let input = heredocs.iter().filter(|heredoc| command.span.contains(&heredoc.tag.start));
        again.extend(input.map(|heredoc| heredoc.body.clone()));
        // A here-string, which is no word of the command's.
        let here_string = source[command.span.clone()].find("<<<");
        again.extend(here_string.map(|at| command.span.start + at..command.span.end));
    }
    program.into_iter().chain(again.into_iter().map(|span| (span, AGAIN)))
}

/// Whether the text has a substitution after the `[` of an array's element, and a `]` after that.
fn has_live_subscript(text: &str) -> bool {
    let is_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let opener = text.match_indices('[').find(|(at, _)| text[..*at].ends_with(is_name));
    let inside = opener.zip(text.rfind(']')).and_then(|((from, _), to)| text.get(from..to));
    inside.is_some_and(|inside| ["$(", "${", "`"].iter().any(|it| inside.contains(it)))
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

//! Shell scripts, read in process. Every position is a byte offset into the script.
//!
//! The grammar is brush-parser's, in its bash dialect. The lexer is ours, because binding data needs the quoting of
//! every byte and diagnostics need exact offsets inside substitutions, and brush's tokenizer keeps neither.

mod bashisms;
mod commands;
mod interpreter;
pub(crate) mod lexer;
mod outputs;
mod printouts;
mod program;
mod rereading;
mod words;

use std::ops::Range;

pub use bashisms::Bashism;
pub(crate) use commands::read;
pub use interpreter::{Interpreter, NotAShell, interpreter};
pub use printouts::{Printout, printouts};
pub use program::first_program;

/// How deep compound commands and expansions may nest. A `case` counts as four levels.
pub const MAX_NESTING: usize = 40;

/// Reads a script, or gives its first syntax error. `${ctx.key}` placeholders may be left in place.
pub fn parse(source: &str) -> Result<Script, SyntaxError> {
    commands::read(source, &lexer::lex(source)?)
}

/// What a script runs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Script {
    /// The simple commands in source order, those inside substitutions, compound commands and functions included.
    pub commands: Vec<Command>,
    /// The names of the functions that it defines.
    pub functions: Vec<String>,
    /// Each pipeline's stages, as indices into `commands`. A compound stage is `None`.
    pub(crate) pipelines: Vec<Vec<Option<usize>>>,
    /// For each pipeline of several stages, where each stage's commands stand.
    pipes: Vec<Vec<Range<usize>>>,
    bash_syntax: Vec<Bashism>,
    has_arithmetic: bool,
}

/// A simple command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command {
    /// From its first assignment, word or redirection to its last.
    pub span: Range<usize>,
    /// The program and its arguments. Empty for a bare assignment or redirection.
    pub words: Vec<Word>,
    /// Whether its output is the script's: not piped, redirected or substituted.
    pub reaches_stdout: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    pub span: Range<usize>,
    /// As written.
    pub text: String,
    /// With its quotes removed; `None` if it holds an expansion.
    pub literal: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub span: Range<usize>,
    pub message: String,
}

impl Command {
    /// The words from the program on, looking through `command`. Empty when `command -v` only looks a name up.
    pub fn invocation(&self) -> &[Word] {
        let mut words = &self.words[..];
        while words.first().is_some_and(|word| word.value() == "command") {
            let flags = words[1..].iter().take_while(|word| word.value().starts_with('-')).count();
            if words[1..=flags].iter().any(|flag| flag.value().contains(['v', 'V'])) {
                return &[];
            }
            words = &words[1 + flags..];
        }
        words
    }
}

impl Word {
    /// The literal, or else the text as written.
    pub fn value(&self) -> &str {
        self.literal.as_deref().unwrap_or(&self.text)
    }
}

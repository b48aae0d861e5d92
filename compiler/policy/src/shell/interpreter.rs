//! What a script's `#!` line asks for.

/// The shells whose scripts can be read with bash's grammar.
const SHELLS: [&str; 7] = ["sh", "bash", "dash", "ash", "ksh", "mksh", "zsh"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Interpreter<'a> {
    /// A path or a name. `None` if the script names no shell, or names `sh`.
    pub program: Option<&'a str>,
    /// Such as `-eu`.
    pub options: Vec<&'a str>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "the `#!` line names `{0}`, and a command must be a shell script; put this one in a file, and run that"
)]
pub struct NotAShell(pub String);

/// Reads the first line, looking through `env`.
pub fn interpreter(script: &str) -> Result<Interpreter<'_>, NotAShell> {
    let line = script.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    let mut words = line.split_whitespace();
    let program = match words.next() {
        Some(first) if file_name(first) == "env" => words.find(|word| !word.starts_with('-')),
        first => first.filter(|first| first.starts_with('/') || is_shell(first)),
    };
    match program {
        None => Ok(Interpreter::default()),
        Some(program) if is_shell(program) => Ok(Interpreter {
            program: Some(program).filter(|program| file_name(program) != "sh"),
            options: words.take_while(|word| !matches!(*word, "-" | "--" | "#")).collect(),
        }),
        Some(program) => Err(NotAShell(program.into())),
    }
}

impl Interpreter<'_> {
    /// The program without its directory.
    pub fn name(&self) -> Option<&str> {
        self.program.map(file_name)
    }
}

pub(crate) fn is_shell(program: &str) -> bool {
    SHELLS.contains(&file_name(program))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

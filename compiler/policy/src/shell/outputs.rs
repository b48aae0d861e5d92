//! The text that a script is known to print.

use std::collections::HashSet;

use super::{Command, Script, Word};

impl Script {
    /// The literals that `echo` and `printf` send to the script's stdout: trimmed, in source order, each once.
    pub fn printed_literals(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let printed =
            self.commands.iter().filter(|command| command.reaches_stdout).filter_map(printed);
        printed
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty() && seen.insert(text.clone()))
            .collect()
    }
}

fn printed(command: &Command) -> Option<String> {
    let (program, arguments) = command.invocation().split_first()?;
    match program.value() {
        "echo" => {
            let flags = literals(arguments)?.into_iter();
            Some(
                flags
                    .skip_while(|word| matches!(*word, "-n" | "-e" | "-E" | "-ne" | "-en"))
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        }
        "printf" => {
            let arguments = literals(arguments)?;
            let (format, values) =
                arguments.strip_prefix(&["--"]).unwrap_or(&arguments).split_first()?;
            formatted(format, values)
        }
        _ => None,
    }
}

fn literals(words: &[Word]) -> Option<Vec<&str>> {
    words.iter().map(|word| word.literal.as_deref()).collect()
}

/// One pass of `printf`. `None` for a format whose result needs more than substitution.
pub(super) fn formatted(format: &str, values: &[&str]) -> Option<String> {
    let mut text = String::new();
    let mut values = values.iter();
    let mut characters = format.chars();
    while let Some(character) = characters.next() {
        match character {
            '%' | '\\' => match (character, characters.next()?) {
                ('%', 's' | 'd') => text.push_str(values.next().unwrap_or(&"")),
                ('\\', 'n') => text.push('\n'),
                ('\\', 't') => text.push('\t'),
                (first, second) if first == second => text.push(first),
                _ => return None,
            },
            _ => text.push(character),
        }
    }
    values.next().is_none().then_some(text)
}

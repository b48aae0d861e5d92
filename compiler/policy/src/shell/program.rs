//! The first program that a script needs from the machine.

use super::{Script, Word};

/// Builtins, reserved words, and what every machine has.
const ALWAYS_THERE: &str = ". : [ [[ alias bg break case cd continue declare do done echo else esac eval exec exit export \
    false fg fi for getopts hash if jobs kill let local mkdir printf pwd read readonly return set shift source test then \
    times trap true type typeset ulimit umask unset wait while";

/// The first command name that the shell would look for on disk. `script` is `source` parsed, if it parses.
///
/// `None` if there is none, or if it cannot be known: it holds a workflow placeholder, or follows a `.` or `source`
/// that may define it. Names that are quoted or expanded are passed over.
pub fn first_program<'a>(source: &'a str, script: Option<&'a Script>) -> Option<&'a str> {
    let Some(script) = script else { return first_of(source.split_whitespace()) };
    let programs = script.commands.iter().filter_map(|command| command.invocation().first());
    let name = first_of(programs.filter(|word| is_plain(word)).map(|word| word.text.as_str()))?;
    (!script.functions.iter().any(|function| function == name)).then_some(name)
}

fn first_of<'a>(mut names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let sources = |name: &str| matches!(name, "." | "source");
    let is_there = |name: &str| ALWAYS_THERE.split_ascii_whitespace().any(|known| known == name);
    let name = names.find(|name| sources(name) || !is_there(name))?;
    (!sources(name) && without_placeholders(name) == name).then_some(name)
}

fn is_plain(word: &Word) -> bool {
    !word.text.starts_with("[[")
        && !without_placeholders(&word.text).contains(['\'', '"', '$', '`', '('])
}

/// Drops each `${a.b}`.
fn without_placeholders(text: &str) -> String {
    let is_placeholder = |name: &str| {
        name.contains('.')
            && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
    };
    let mut pieces = text.split("${");
    let mut rest = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}') {
            Some((name, after)) if is_placeholder(name) => rest.push_str(after),
            _ => rest.extend(["${", piece]),
        }
    }
    rest
}

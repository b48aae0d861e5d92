//! Flags as Go programs take them: one dash or two, `=` or a space, and `-switch=false`.

use std::ffi::{OsStr, OsString};

use clap::{Arg, ArgAction, Command};
use dip_syntax::value::parse_bool;

use crate::output::Usage;

#[derive(Default)]
pub struct Arguments {
    /// Each by its long name.
    flags: Vec<(String, Option<OsString>)>,
    pub operands: Vec<OsString>,
}

impl Arguments {
    /// `commands` know which flags take a value. Those that they lack are switches, unless they are
    /// among `valued`.
    pub fn read(
        commands: &[&Command],
        valued: &[&str],
        given: Vec<OsString>,
    ) -> Result<Self, Usage> {
        let mut read = Self::default();
        let mut given = given.into_iter();
        while let Some(word) = given.next() {
            let Some((name, value)) = split(&word) else {
                read.operands.extend(if word == "--" {
                    given.by_ref().collect()
                } else {
                    vec![word]
                });
                continue;
            };
            let known = commands.iter().find_map(|command| find(command, name));
            let long =
                known.and_then(Arg::get_long).unwrap_or(if name == "h" { "help" } else { name });
            // Of a flag that holds one value, the last counts.
            if !known.is_some_and(|flag| matches!(flag.get_action(), ArgAction::Append)) {
                read.take(long);
            }
            let value = match value.map(|value| (value, parse_bool(value))) {
                _ if known.is_some_and(needs_value) || valued.contains(&name) => {
                    let value = value.map(OsString::from).or_else(|| given.next());
                    Some(value.ok_or_else(|| Usage(format!("--{long} needs a value")))?)
                }
                None | Some((_, Some(true))) => None,
                Some((_, Some(false))) => {
                    read.take(long);
                    continue;
                }
                Some((other, None)) => Some(other.into()),
            };
            read.flags.push((long.to_owned(), value));
        }
        Ok(read)
    }

    pub fn has(&self, name: &str, value: &str) -> bool {
        self.flags
            .iter()
            .any(|flag| flag.0 == name && flag.1.as_ref().is_some_and(|it| it == value))
    }

    /// Removes the flag. A switch has an empty value.
    pub fn take(&mut self, name: &str) -> Option<OsString> {
        let (_, value) = self.flags.extract_if(.., |(own, _)| own == name).last()?;
        Some(value.unwrap_or_default())
    }

    /// In dip's own spelling.
    pub fn for_command(self, command: impl Into<OsString>) -> Vec<OsString> {
        let flags = self.flags.into_iter().map(|(name, value)| {
            let mut flag = OsString::from(format!("--{name}"));
            value.iter().for_each(|value| flag.extend([OsStr::new("="), value]));
            flag
        });
        [command.into()]
            .into_iter()
            .chain(flags)
            .chain(["--".into()])
            .chain(self.operands)
            .collect()
    }
}

/// With its flags, which the grammar defines only on demand so that `dip` starts sooner.
pub fn subcommand(grammar: &Command, name: impl AsRef<OsStr>) -> Option<Command> {
    let mut command = grammar.find_subcommand(name)?.clone();
    command.build();
    Some(command)
}

/// The position of the first word that is not a global flag or its value.
pub fn command_in(grammar: &Command, given: &[OsString]) -> Option<usize> {
    let mut at = 0;
    while let Some((name, value)) = split(given.get(at)?) {
        at += 1 + usize::from(value.is_none() && find(grammar, name).is_some_and(needs_value));
    }
    Some(at)
}

/// A flag's name, and what follows its `=`.
fn split(word: &OsStr) -> Option<(&str, Option<&str>)> {
    let flag = word.to_str()?.strip_prefix('-')?;
    let flag = Some(flag.strip_prefix('-').unwrap_or(flag)).filter(|flag| !flag.is_empty())?;
    Some(flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value))))
}

fn find<'c>(command: &'c Command, name: &str) -> Option<&'c Arg> {
    let is_short = |flag: &Arg| flag.get_short().is_some_and(|short| name.chars().eq([short]));
    command.get_arguments().find(|flag| flag.get_long() == Some(name) || is_short(flag))
}

fn needs_value(flag: &Arg) -> bool {
    flag.get_action().takes_values() && flag.get_num_args().is_none_or(|it| it.min_values() > 0)
}

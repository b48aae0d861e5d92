//! Where a shell reads text a second time, as code.

use std::ops::Range;

use super::interpreter::{file_name, is_shell};
use super::{Command, Script, Word};

/// Programs that run the one named among their arguments.
const WRAPPERS: [&str; 10] =
    ["sudo", "doas", "env", "exec", "nice", "nohup", "setsid", "time", "timeout", "xargs"];

impl Command {
    /// The words that are run as shell code, or that name a file which is.
    pub(crate) fn code_words(&self) -> &[Word] {
        let words = self.invocation();
        let rereads = ["eval", "trap", "alias", "let", ".", "source"];
        if words.first().is_some_and(|program| rereads.contains(&program.value())) {
            return &words[1..];
        }
        // Anywhere in the command, because `ssh`, `docker`, `find` and many more start shells.
        let arguments = self.shell_arguments().unwrap_or_default();
        let Some(flag) = arguments.iter().position(is_c_flag) else { return &[] };
        let script = arguments[flag..].iter().find(|word| !word.value().starts_with('-'));
        script.map(std::slice::from_ref).unwrap_or_default()
    }

    /// What follows the first word that names a shell.
    pub(crate) fn shell_arguments(&self) -> Option<&[Word]> {
        let words = self.invocation();
        Some(&words[words.iter().position(|word| is_shell(word.value()))? + 1..])
    }

    /// Whether it starts a shell that has no `-c`, and so may take its script from its input.
    pub(crate) fn may_run_its_input(&self) -> bool {
        self.shell_arguments().is_some_and(|arguments| !arguments.iter().any(is_c_flag))
    }

    /// Whether its program is one of these, or a wrapper such as `sudo` that names one.
    fn runs(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let mut names = self.invocation().iter().map(|word| file_name(word.value()));
        names.next().is_some_and(|program| {
            is_wanted(program) || (WRAPPERS.contains(&program) && names.any(&is_wanted))
        })
    }
}

fn is_c_flag(word: &Word) -> bool {
    word.value()
        .strip_prefix('-')
        .is_some_and(|flags| !flags.starts_with('-') && flags.contains('c'))
}

impl Script {
    /// Each place where a shell runs what `curl` or `wget` fetched.
    pub(crate) fn downloads_run(&self) -> Vec<Range<usize>> {
        let starts = |is_wanted: &dyn Fn(&Command) -> bool| -> Vec<usize> {
            self.commands.iter().filter(|it| is_wanted(it)).map(|it| it.span.start).collect()
        };
        let downloads = starts(&|command| command.runs(|name| matches!(name, "curl" | "wget")));
        if downloads.is_empty() {
            return Vec::new();
        }
        let shells = starts(&|command| command.runs(is_shell));
        let holds = |starts: &[usize], range: &Range<usize>| {
            let first = starts.partition_point(|&start| start < range.start);
            starts.get(first).is_some_and(|&start| start < range.end)
        };
        let piped = self.pipes.iter().filter_map(|stages| {
            let from = stages.iter().position(|stage| holds(&downloads, stage))?;
            let to = stages[from + 1..].iter().find(|stage| holds(&shells, stage))?;
            Some(stages[from].start..to.end)
        });
        let substituted = self.commands.iter().filter(|command| {
            let code = match command.shell_arguments() {
                // Its script is its first operand, or else comes by a redirection.
                Some(arguments) if command.may_run_its_input() && command.runs(is_shell) => {
                    let operand = arguments.iter().find(|word| !word.value().starts_with('-'));
                    vec![operand.map_or(&command.span, |word| &word.span)]
                }
                _ => command.code_words().iter().map(|word| &word.span).collect(),
            };
            code.into_iter().any(|span| holds(&downloads, span))
        });
        piped.chain(substituted.map(|command| command.span.clone())).collect()
    }

    /// Whether bash may take some variable's value for arithmetic, or for the name of an array's element.
    pub(crate) fn evaluates_values(&self, source: &str) -> bool {
        let evaluates = |command: &Command| {
            let words = command.invocation();
            let has = |flag| {
                words.iter().any(|it| it.value().starts_with('-') && it.value().contains(flag))
            };
            // `%` stands for a value that is being bound.
            let has_computed_name = || {
                let name = |word: &Word| {
                    word.text.split('=').next().unwrap_or_default().contains(['$', '%'])
                };
                words[1..].iter().any(name)
            };
            match words.first().map_or("", Word::value) {
                "let" => true,
                "declare" | "typeset" | "local" | "export" | "readonly" => {
                    has('i') || has('n') || has('a') || has('A') || has_computed_name()
                }
                "read" | "unset" | "mapfile" | "readarray" => has_computed_name(),
                "printf" | "test" | "[" => has('v'),
                "wait" => has('p'),
                _ => false,
            }
        };
        self.has_arithmetic
            || ["$[", "]=", "]+="].iter().any(|syntax| source.contains(syntax))
            || self.commands.iter().any(evaluates)
    }
}

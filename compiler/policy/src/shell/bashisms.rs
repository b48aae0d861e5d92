//! What bash accepts and a POSIX `sh`, such as Debian's dash, does not.

use std::ops::Range;

use super::{Command, Script};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bashism {
    pub span: Range<usize>,
    /// A noun phrase, such as "process substitution".
    pub what: &'static str,
    /// An imperative, such as "use a pipe or a temporary file".
    pub instead: &'static str,
}

impl Script {
    /// The syntax and builtins that fail, or mean something else, under `sh`. In source order.
    pub fn bashisms(&self) -> Vec<Bashism> {
        let builtins = self.commands.iter().filter_map(|command| self.bash_builtin(command));
        let mut found: Vec<Bashism> = self.bash_syntax.iter().cloned().chain(builtins).collect();
        found.sort_by_key(|bashism| bashism.span.start);
        found
    }

    fn bash_builtin(&self, command: &Command) -> Option<Bashism> {
        let (program, arguments) = command.invocation().split_first()?;
        let argument = |text| arguments.iter().find(|word| word.value() == text);
        let (word, what, instead) = match program.value() {
            "source" => (program, "`source`", "use `.`"),
            "declare" | "typeset" => (program, "declaring a variable", "assign it plainly"),
            "let" => (program, "`let`", "use `x=$(( ))`"),
            "pushd" | "popd" => (program, "the directory stack", "use `cd` in a subshell"),
            "mapfile" | "readarray" => {
                (program, "reading into an array", "use a `while read` loop")
            }
            "shopt" => (program, "`shopt`", "remove it"),
            "set" => (
                argument("pipefail")?,
                "`pipefail`",
                "write to a file, and test each command's status",
            ),
            "[" | "test" => (argument("==")?, "`==` in a test", "use `=`"),
            "echo" => (
                arguments.first().filter(|flag| matches!(flag.value(), "-e" | "-ne" | "-en"))?,
                "`echo -e`",
                "use `printf`",
            ),
            _ => return None,
        };
        (!self.functions.contains(&program.text)).then(|| Bashism {
            span: word.span.clone(),
            what,
            instead,
        })
    }
}

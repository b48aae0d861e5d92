//! The variables that a script sets itself, which no graph attribute of the same name may replace.

use std::ops::Range;

use dip_policy::shell::{self, Command, Word};
use dip_syntax::value::offsets;
use rustc_hash::FxHashMap;

/// The default has none, as suits a text that is no script.
#[derive(Default)]
pub struct ShellVariables<'s> {
    script: &'s str,
    /// The statement that first sets each.
    first_set: FxHashMap<&'s str, Range<usize>>,
    /// `name=x command` sets it for that command alone.
    set_for_one: Vec<(&'s str, Range<usize>)>,
    /// A function may be called after an assignment that stands below it.
    first_function: Option<usize>,
}

impl<'s> ShellVariables<'s> {
    pub fn of(script: &'s str) -> Self {
        let mut variables = Self { script, ..Self::default() };
        if !script.contains('$') {
            return variables;
        }
        // A script that does not parse is refused later, with its error.
        let parsed = shell::parse(script).unwrap_or_default();
        let definitions = parsed.functions.iter().flat_map(|name| {
            [format!("{name}()"), format!("{name} ()"), format!("function {name}")]
        });
        variables.first_function = definitions.filter_map(|it| script.find(&it)).min();
        for command in &parsed.commands {
            variables.read_command(command);
        }
        variables.read_loops();
        variables
    }

    /// Whether the `$name` at this offset is the shell's to expand.
    pub fn owns(&self, name: &str, at: usize) -> bool {
        // In `name="$name"`, and before it, the script has no value of its own yet.
        let is_set = |set: &Range<usize>| {
            at >= set.end || at < set.start && self.first_function.is_some_and(|it| it < at)
        };
        self.first_set.get(name).is_some_and(is_set)
            || self.set_for_one.iter().any(|(own, words)| *own == name && words.contains(&at))
            || self.script.get(..at).is_some_and(ends_in_an_escape)
    }

    fn read_command(&mut self, command: &Command) {
        let (script, span) = (self.script, &command.span);
        let program = command.words.first().map_or(span.end, |word| word.span.start);
        for name in assigned_names(&script[span.start..program]) {
            match command.words.is_empty() {
                true => self.set(name, span.clone()),
                false => self.set_for_one.push((name, program..span.end)),
            }
        }
        let Some((program, arguments)) = command.invocation().split_first() else { return };
        let set: &[Word] = match (program.value(), arguments) {
            ("read" | "local" | "declare" | "typeset" | "mapfile" | "readarray", _) => arguments,
            ("export" | "readonly", _) => arguments,
            ("getopts", [_, name, ..]) => std::slice::from_ref(name),
            ("printf", [flag, name, ..]) if flag.value() == "-v" => std::slice::from_ref(name),
            _ => &[],
        };
        let needs_a_value = matches!(program.value(), "export" | "readonly");
        for word in set.iter().map(|word| &script[word.span.clone()]) {
            match word.split_once('=') {
                Some((name, _)) => self.set(name, span.clone()),
                None if !needs_a_value => self.set(word, span.clone()),
                None => {}
            }
        }
    }

    /// The parsed script lists only simple commands, so `for NAME` is found in the text.
    fn read_loops(&mut self) {
        let script = self.script;
        for (start, keyword) in script.match_indices("for") {
            let before = script[..start].trim_end_matches([' ', '\t']);
            let begins_a_command = before.is_empty()
                || before.ends_with([';', '\n', '&', '|', '{', '(', ')', '`', '\''])
                || matches!(before.split_whitespace().next_back(), Some("do" | "then" | "else"));
            let after = &script[start + keyword.len()..];
            if begins_a_command && after.starts_with([' ', '\t', '(']) {
                let head = after.split([';', '\n']).next().unwrap_or(after);
                let name = head.split([' ', '\t', '(', '=']).find(|word| !word.is_empty());
                self.set(name.unwrap_or(head), start..offsets(script, head).end);
            }
        }
    }

    fn set(&mut self, name: &'s str, statement: Range<usize>) {
        let first = self.first_set.entry(name).or_insert(statement.clone());
        if statement.start < first.start {
            *first = statement;
        }
    }
}

/// The names in `a=1 b="x c=2"`: `a` and `b`.
fn assigned_names(assignments: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut depth) = (None, 0);
    let words = assignments.split(move |c: char| {
        match (quote, c) {
            (None, '"' | '\'' | '`') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, '(') => depth += 1,
            (None, ')') => depth -= 1,
            _ => {}
        }
        c.is_whitespace() && quote.is_none() && depth == 0
    });
    words.filter_map(|word| Some(word.split_once('=')?.0))
}

fn ends_in_an_escape(text: &str) -> bool {
    (text.len() - text.trim_end_matches('\\').len()) % 2 == 1
}

//! Everything that a script can print, found by following each way through it.
//!
//! Any test may come out either way, so some of the ways found may be ones that no run takes.

use std::collections::BTreeSet;

use brush_parser::ParserOptions;
use brush_parser::ast::{self, AndOr, CompoundCommand};

use super::outputs::formatted;
use super::{Command, Script, Word, commands, lexer};

/// Past this many ways through it, a script is not followed.
const MAX_WAYS: usize = 512;

const SILENT: [&str; 24] = [
    "[", "[[", "test", "cd", "chmod", "cp", "export", "ln", "local", "mkdir", "mv", "read",
    "readonly", "rm", "rmdir", "set", "shift", "sleep", "touch", "trap", "umask", "unset", "wait",
    "kill",
];

/// The whole output of one run of a script.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Printout {
    pub text: String,
    pub succeeds: bool,
}

impl Printout {
    /// Stands in `text` for output that is known only when the script runs.
    pub const ANY: char = '\u{fffc}';
}

/// `None` if the script cannot be followed, and so may print anything.
pub fn printouts(source: &str) -> Option<Vec<Printout>> {
    let lexed = lexer::lex(source).ok()?;
    let script = commands::read(source, &lexed).ok()?;
    let tokens = &lexed.lists.last()?.tokens;
    let program = brush_parser::parse_tokens(tokens, &ParserOptions::default()).ok()?;
    let start = Ways::from([Way { text: String::new(), succeeds: true, next: Next::Command }]);
    let follower = Follower { source, script: &script, matched: None };
    let mut lists = program.complete_commands.iter();
    let ways = lists.try_fold(start, |ways, list| follower.body(list, ways))?;
    let ends = ways.into_iter().map(|Way { text, succeeds, .. }| Printout { text, succeeds });
    Some(ends.collect::<BTreeSet<_>>().into_iter().collect())
}

type Ways = BTreeSet<Way>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    text: String,
    succeeds: bool,
    next: Next,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Next {
    Command,
    LoopEnd,
    Exit,
}

struct Follower<'s> {
    source: &'s str,
    script: &'s Script,
    /// Inside an arm of a `case`: the variable that it tests, and the value that led there.
    matched: Option<(&'s str, &'s str)>,
}

impl Follower<'_> {
    /// After a failure the script may go on or, under `set -e`, stop.
    fn body(&self, list: &ast::CompoundList, ways: Ways) -> Option<Ways> {
        list.0.iter().try_fold(ways, |ways, item| {
            let mut ways = self.chain(&item.0, ways)?;
            let failed = ways.iter().filter(|way| !way.succeeds).cloned().collect();
            ways.extend(going(failed, Next::Command, Next::Exit));
            Some(ways)
        })
    }

    /// The ways on which the list is true, and the rest.
    fn condition(&self, list: &ast::CompoundList, ways: Ways) -> Option<(Ways, Ways)> {
        let ways = list.0.iter().try_fold(ways, |ways, item| self.chain(&item.0, ways))?;
        Some(ways.into_iter().partition(|way| way.succeeds))
    }

    fn chain(&self, chain: &ast::AndOrList, ways: Ways) -> Option<Ways> {
        chain.additional.iter().try_fold(self.pipeline(&chain.first, ways)?, |ways, link| {
            let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = link;
            let (runs, skips): (Ways, Ways) =
                ways.into_iter().partition(|way| way.succeeds == matches!(link, AndOr::And(_)));
            Some(&self.pipeline(pipeline, runs)? | &skips)
        })
    }

    fn pipeline(&self, pipeline: &ast::Pipeline, ways: Ways) -> Option<Ways> {
        let (ways, away): (Ways, Ways) = ways.into_iter().partition(|it| it.next == Next::Command);
        let mut ways = match pipeline.seq.last()? {
            ast::Command::Simple(simple) => self.simple(simple, ways)?,
            ast::Command::Compound(compound, _) => self.compound(compound, ways)?,
            ast::Command::Function(_) => ending(&ways, &[true]),
            ast::Command::ExtendedTest(..) => ending(&ways, &[true, false]),
        };
        if pipeline.seq.len() > 1 {
            ways = ending(&going(ways, Next::Exit, Next::Command), &[true, false]);
        }
        let negated = |way: Way| Way { succeeds: way.succeeds != pipeline.bang, ..way };
        let ways: Ways = ways.into_iter().map(negated).chain(away).collect();
        (ways.len() <= MAX_WAYS).then_some(ways)
    }

    fn compound(&self, compound: &CompoundCommand, ways: Ways) -> Option<Ways> {
        match compound {
            CompoundCommand::BraceGroup(group) => self.body(&group.list, ways),
            CompoundCommand::Subshell(subshell) => {
                Some(going(self.body(&subshell.list, ways)?, Next::Exit, Next::Command))
            }
            CompoundCommand::ForClause(clause) => self.repeat(&[&clause.body.list], ways),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                let (held, failed) = self.condition(&clause.0, ways)?;
                self.repeat(&[&clause.1.list, &clause.0], &held | &failed)
            }
            CompoundCommand::IfClause(clause) => {
                let others = clause.elses.iter().flatten();
                let arms = [(Some(&clause.condition), &clause.then)]
                    .into_iter()
                    .chain(others.map(|other| (other.condition.as_ref(), &other.body)));
                let (mut done, mut rest) = (Ways::new(), ways);
                for (condition, body) in arms {
                    let taken;
                    (taken, rest) = match condition {
                        Some(condition) => self.condition(condition, rest)?,
                        None => (rest, Ways::new()),
                    };
                    done.extend(self.body(body, taken)?);
                }
                Some(&done | &ending(&rest, &[true]))
            }
            CompoundCommand::CaseClause(clause) => {
                let ways = ending(&ways, &[true]);
                let mut patterns = clause.cases.iter().flat_map(|item| &item.patterns);
                let always_runs = patterns.any(|pattern| pattern.value == "*")
                    && clause.cases.iter().all(|item| item.cmd.is_some());
                let mut done = if always_runs { Ways::new() } else { ways.clone() };
                let tested = self.steady_variable(&clause.value);
                for item in &clause.cases {
                    done.extend(self.arm(tested, item, &ways)?);
                }
                Some(done)
            }
            _ => None,
        }
    }

    /// The variable that a word is, if the rest of the script only ever expands it.
    fn steady_variable(&self, word: &ast::Word) -> Option<&str> {
        let span = word.loc.as_ref()?;
        let name = variable(self.source.get(span.start.index..span.end.index)?)?;
        let mut words =
            self.source[span.end.index..].split(|c| !is_in_a_name(c) && !"${".contains(c));
        words.all(|word| word != name).then_some(name)
    }

    /// Where the patterns are plain words, a variable that was tested is known to be one of them.
    fn arm(&self, tested: Option<&str>, item: &ast::CaseItem, ways: &Ways) -> Option<Ways> {
        let Some(body) = &item.cmd else { return Some(Ways::new()) };
        let values = item.patterns.iter().map(|pattern| pattern.value.as_str());
        let is_plain = |value: &str| value.chars().all(|c| is_in_a_name(c) || c == '-');
        let Some(name) = tested.filter(|_| values.clone().all(is_plain)) else {
            return Follower { matched: None, ..*self }.body(body, ways.clone());
        };
        let each =
            |value| Follower { matched: Some((name, value)), ..*self }.body(body, ways.clone());
        values.map(each).try_fold(Ways::new(), |all, more| Some(&all | &more?))
    }

    /// Two laps stand for any more.
    fn repeat(&self, lists: &[&ast::CompoundList], mut ways: Ways) -> Option<Ways> {
        for _ in 0..2 {
            let lap = lists.iter().try_fold(ways.clone(), |ways, list| self.body(list, ways))?;
            ways.extend(going(lap, Next::LoopEnd, Next::Command));
        }
        Some(ending(&ways, &[true, false]))
    }

    fn simple(&self, simple: &ast::SimpleCommand, ways: Ways) -> Option<Ways> {
        let either = ending(&ways, &[true, false]);
        let Some(name) = &simple.word_or_name else { return Some(either) };
        let start = name.loc.as_ref()?.start.index;
        let is_this = |it: &&Command| it.words.first().is_some_and(|it| it.span.start == start);
        let command = self.script.commands.iter().find(is_this)?;
        let print = |ways: Ways, text: &str| -> Ways {
            let text = if command.reaches_stdout { text } else { "" };
            ways.into_iter().map(|way| Way { text: joined(&way.text, text), ..way }).collect()
        };
        let any = Printout::ANY.to_string();
        let Some((program, arguments)) = command.invocation().split_first() else {
            return Some(print(either, &any));
        };
        let arguments: Vec<String> = arguments.iter().map(|it| self.known_part(it)).collect();
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let prints = |text: &&str| text.contains("echo") || text.contains("printf");
        let is_quiet = |flag: &&str| flag.starts_with('-') && flag.contains('q');
        let is_in_place = |flag: &&str| flag.starts_with("-i") || flag.starts_with("--in-place");
        Some(match (program.value(), arguments.as_slice()) {
            ("exec" | "eval" | "." | "source", _) => return None,
            ("trap", _) if command.words.iter().any(|it| prints(&it.text.as_str())) => return None,
            (name, _) if self.script.functions.iter().any(|function| function == name) => {
                let returned = print(either, &any);
                &going(returned.clone(), Next::Command, Next::Exit) | &returned
            }
            ("true" | ":", _) => ending(&ways, &[true]),
            ("false", _) => ending(&ways, &[false]),
            ("break" | "continue", _) => going(ways, Next::Command, Next::LoopEnd),
            ("exit", code) => {
                let ways = match code.first().map(|code| code.parse::<u8>()) {
                    None => ways,
                    Some(Ok(code)) => ending(&ways, &[code == 0]),
                    Some(Err(_)) => either,
                };
                going(ways, Next::Command, Next::Exit)
            }
            ("echo", words) => {
                let text = match words {
                    ["-n", words @ ..] => words.join(" "),
                    _ => words.join(" ") + "\n",
                };
                let is_plain = !text.contains('\\') && !text.starts_with("-e");
                print(ending(&ways, &[true]), if is_plain { &text } else { &any })
            }
            ("printf", ["--", format, values @ ..] | [format, values @ ..]) => {
                print(ending(&ways, &[true]), &formatted(format, values).unwrap_or(any))
            }
            ("grep", words) if words.iter().any(is_quiet) => either,
            ("sed" | "yq", words) if words.iter().any(is_in_place) => either,
            (name, _) if SILENT.contains(&name) => either,
            _ => print(either, &any),
        })
    }

    /// The word up to its first expansion whose value is not known.
    fn known_part(&self, word: &Word) -> String {
        let matched = self.matched.filter(|(name, _)| variable(&word.text) == Some(name));
        let whole = word.literal.as_deref().or(matched.map(|(_, value)| value));
        whole.map(str::to_owned).unwrap_or_else(|| {
            let quoted = word.text.strip_prefix('"').unwrap_or_default();
            let known = quoted.split(['$', '`', '\\', '"', '%']).next().unwrap_or_default();
            format!("{known}{}", Printout::ANY)
        })
    }
}

/// The name in a word that is one variable and nothing else.
fn variable(word: &str) -> Option<&str> {
    let name = word.trim_matches('"').strip_prefix('$')?.trim_matches(['{', '}']);
    name.chars().all(is_in_a_name).then_some(name)
}

fn is_in_a_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn joined(before: &str, more: &str) -> String {
    let repeats = before.ends_with(Printout::ANY) && more.starts_with(Printout::ANY);
    [before, if repeats { &more[Printout::ANY.len_utf8()..] } else { more }].concat()
}

/// Each way that is still going, with each of these results.
fn ending(ways: &Ways, results: &[bool]) -> Ways {
    let with = |way: &Way, succeeds: bool| match way.next {
        Next::Command => Way { succeeds, ..way.clone() },
        _ => way.clone(),
    };
    ways.iter().flat_map(|way| results.iter().map(move |&result| with(way, result))).collect()
}

fn going(ways: Ways, from: Next, to: Next) -> Ways {
    ways.into_iter()
        .map(|way| if way.next == from { Way { next: to, ..way } } else { way })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the script prints when it ends so, with `*` for anything.
    fn texts(source: &str, succeeds: bool) -> Vec<String> {
        let found = printouts(source).unwrap().into_iter().filter(|it| it.succeeds == succeeds);
        found.map(|it| it.text.replace(Printout::ANY, "*")).collect()
    }

    #[test]
    fn each_way_through_a_script_prints_its_own_text() {
        let source = "echo checking\nif [ -f x ]; then printf yes; else printf no; exit 1; fi";
        assert_eq!(texts(source, true), ["checking\nyes"]);
        assert_eq!(texts(source, false), ["checking\nno"]);
        assert_eq!(texts("grep -q a b && printf 'a' || printf 'b'", true), ["a", "b"]);
        assert_eq!(texts("case $1 in a) printf a;; *) printf b;; esac", true), ["a", "b"]);
        assert_eq!(texts("case $1 in a) printf a;; esac", true), ["", "a"]);
        assert_eq!(texts("for f in *; do printf x; exit; done; printf y", true), ["x", "y"]);
    }

    #[test]
    fn other_programs_print_anything_unless_they_are_redirected() {
        assert_eq!(texts("make; make test; printf done", true), ["*done"]);
        assert_eq!(texts("make >log 2>&1; n=$(wc -l log); printf done", true), ["done"]);
        assert_eq!(
            texts("echo \"found $n files\"; printf 'at %s.' \"$n\"", true),
            ["found *\nat *."]
        );
    }

    #[test]
    fn an_edit_in_place_prints_nothing() {
        assert_eq!(texts("sed -i s/a/b/ f; yq -i .a=1 f; printf ok", true), ["ok"]);
        assert_eq!(texts("sed s/a/b/ f; printf ok", true), ["*ok"]);
    }

    #[test]
    fn an_arm_of_a_case_knows_the_value_that_led_to_it() {
        let arms = |arms: &str| texts(&format!("case \"$v\" in {arms};; *) printf c;; esac"), true);
        assert_eq!(arms("a|b) printf %s \"${v}\""), ["a", "b", "c"]);
        assert_eq!(arms("a*) printf %s \"$v\""), ["c", "*"]);
        assert_eq!(arms("a) v=$(cat f); printf %s \"$v\""), ["c", "*"]);
    }

    #[test]
    fn a_script_that_runs_unseen_code_is_not_followed() {
        for source in [". ./lib.sh; echo a", "trap 'echo bye' EXIT", "if"] {
            assert_eq!(printouts(source), None, "{source}");
        }
    }
}

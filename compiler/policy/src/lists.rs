//! The lists that say which commands a workflow may run. They catch accidents; they are no sandbox.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::LazyLock;

use crate::shell::{self, Command, Script, SyntaxError, Word};

/// Tracker's patterns. One that starts with a program matches only at the start of a statement, as it does there.
pub const BUILT_IN_DENYLIST: [&str; 17] = [
    "eval *",
    "exec *",
    "source *",
    ". ./*",
    ". /*",
    "curl * | *",
    "wget * | *",
    "* | sh",
    "* | sh *",
    "* | bash",
    "* | bash *",
    "* | zsh",
    "* | zsh *",
    "* | /bin/sh",
    "* | /bin/sh *",
    "* | /bin/bash",
    "* | /bin/bash *",
];

static BUILT_IN: LazyLock<[Pattern; 17]> = LazyLock::new(|| BUILT_IN_DENYLIST.map(Pattern::new));

/// Deny and allow patterns. The default is the built-in denylist alone.
///
/// A pattern matches a whole simple command, ignoring case, and `*` is its only wildcard. A pattern with `|` matches
/// neighbouring stages of a pipeline. Every method takes comma-separated patterns.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CommandLists {
    denied: Vec<Pattern>,
    excepted: Vec<Pattern>,
    /// A command must match a pattern of every list.
    allowlists: Vec<Vec<Pattern>>,
    bypass: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("`{statement}` matches the denied pattern `{pattern}`")]
    Denied { statement: String, pattern: String, built_in: bool, span: Range<usize> },
    #[error("`{statement}` has a shell run a download")]
    Download { statement: String, span: Range<usize> },
    #[error("`{statement}` matches no pattern of the allowlist ({})", .allowlist.join(", "))]
    NotAllowed { statement: String, allowlist: Vec<String>, span: Range<usize> },
    /// A shell would run the lines before the mistake, unchecked.
    #[error("the command is not valid shell: {0}")]
    Unreadable(#[from] SyntaxError),
}

impl Refusal {
    /// What the person who starts the run can do about it, as a sentence.
    pub fn way_out(&self) -> Option<String> {
        Some(match self {
            Self::Denied { pattern, .. } => {
                format!("To allow it, run with `--tool-denylist-except '{pattern}'`")
            }
            Self::Download { .. } => "Save the download to a file and run that, or give the whole \
                command to `--tool-denylist-except`"
                .into(),
            Self::NotAllowed { .. } => {
                "To allow it, add a pattern to `tool_commands_allow` or `--tool-allowlist`".into()
            }
            Self::Unreadable(_) => return None,
        })
    }
}

impl CommandLists {
    /// Adds to the denylist.
    pub fn deny(mut self, patterns: &str) -> Self {
        join(&mut self.denied, patterns);
        self
    }

    /// Makes exceptions to the denylist. One of its own patterns is taken off it. Any other pattern lets through the
    /// commands that match it.
    pub fn except(mut self, patterns: &str) -> Self {
        join(&mut self.excepted, patterns);
        self
    }

    /// Joins these patterns to the allowlist.
    pub fn allow(mut self, patterns: &str) -> Self {
        match self.allowlists.last_mut() {
            Some(allowlist) => join(allowlist, patterns),
            None => return self.also_require(patterns),
        }
        self
    }

    /// Adds an allowlist that must be met as well as the others. With no patterns, adds nothing.
    pub fn also_require(mut self, patterns: &str) -> Self {
        let mut allowlist = Vec::new();
        join(&mut allowlist, patterns);
        self.allowlists.extend((!allowlist.is_empty()).then_some(allowlist));
        self
    }

    /// Drops every deny pattern, built in or added. Allowlists still hold.
    pub fn bypass_denylist(mut self, bypass: bool) -> Self {
        self.bypass = bypass;
        self
    }

    /// Checks a script as it will be run. The denylist comes first.
    pub fn check(&self, source: &str) -> Result<(), Refusal> {
        if self.bypass && self.allowlists.is_empty() {
            return Ok(());
        }
        self.check_parsed(source, &shell::parse(source)?)
    }

    pub fn check_parsed(&self, source: &str, script: &Script) -> Result<(), Refusal> {
        let stage =
            |index: &Option<usize>| Stage::new(source, index.map(|index| &script.commands[index]));
        let pipelines: Vec<Vec<Stage>> =
            script.pipelines.iter().map(|stages| stages.iter().map(stage).collect()).collect();
        if !self.bypass {
            self.check_downloads(source, script)?;
            pipelines.iter().try_for_each(|stages| self.check_denylist(stages))?;
        }
        for allowlist in &self.allowlists {
            pipelines.iter().try_for_each(|stages| check_allowlist(allowlist, stages))?;
        }
        Ok(())
    }

    fn check_denylist(&self, stages: &[Stage]) -> Result<(), Refusal> {
        let built_in = BUILT_IN.iter().map(|pattern| (pattern, true));
        let patterns = built_in.chain(self.denied.iter().map(|pattern| (pattern, false)));
        for (pattern, built_in) in patterns.filter(|(pattern, _)| !has(&self.excepted, pattern)) {
            // A built-in pattern of one stage is about a program and its arguments, which leaves `exec 2>&1` alone.
            let is_textual = !built_in || pattern.globs.len() > 1;
            let fits = |glob: &Glob, stage: &Stage| {
                glob.fits(&stage.invocation) || (is_textual && glob.fits(stage.lowercase()))
            };
            for found in pattern.matches(stages, fits).map(|at| &stages[at]) {
                if built_in && !pattern.is_whole_statement(found) {
                    continue;
                }
                let statement = written(found);
                if self.is_excepted(&statement) || self.is_excepted(&written(stages)) {
                    continue;
                }
                let mut spans = found.iter().filter_map(|stage| stage.span.clone());
                let first = spans.next().unwrap_or_default();
                let span = first.start..spans.next_back().map_or(first.end, |last| last.end);
                let pattern = pattern.text.clone();
                return Err(Refusal::Denied { statement, pattern, built_in, span });
            }
        }
        Ok(())
    }

    fn check_downloads(&self, source: &str, script: &Script) -> Result<(), Refusal> {
        // As in `sh -c 'curl ... | sh'`. Each level sheds quotes, so the recursion ends.
        let words = script.commands.iter().flat_map(Command::code_words);
        let quoted = words.filter(|word| {
            let code = word.literal.as_ref().filter(|code| code.len() < word.text.len());
            code.is_some_and(|code| {
                shell::parse(code).is_ok_and(|inner| self.check_downloads(code, &inner).is_err())
            })
        });
        for span in script.downloads_run().into_iter().chain(quoted.map(|word| word.span.clone())) {
            let statement = collapse(&source[span.clone()].replace("\\\n", ""));
            if !self.is_excepted(&statement) {
                return Err(Refusal::Download { statement, span });
            }
        }
        Ok(())
    }

    /// Taking `curl * | *` off the list does not let `curl ... | sh` through.
    fn is_excepted(&self, statement: &str) -> bool {
        let mut exceptions =
            self.excepted.iter().filter(|it| !has(&*BUILT_IN, it) && !has(&self.denied, it));
        let spaced = |text: &str| text.replace('|', " | ");
        let statement = collapse(&spaced(statement)).to_lowercase();
        exceptions.any(|exception| Glob::new(&spaced(&exception.text)).fits(&statement))
    }
}

fn written(stages: &[Stage]) -> String {
    stages.iter().map(Stage::written).collect::<Vec<_>>().join(" | ")
}

fn has(list: &[Pattern], pattern: &Pattern) -> bool {
    list.iter().any(|known| known.globs == pattern.globs)
}

fn check_allowlist(allowlist: &[Pattern], stages: &[Stage]) -> Result<(), Refusal> {
    let mut allowed: Vec<bool> = stages.iter().map(|stage| stage.span.is_none()).collect();
    for pattern in allowlist {
        // Only the written form counts, since `PATH=. git status` is not `git status`.
        pattern
            .matches(stages, |glob, stage| glob.fits(stage.lowercase()))
            .for_each(|at| allowed[at].fill(true));
    }
    match allowed.iter().position(|allowed| !allowed) {
        None => Ok(()),
        Some(index) => Err(Refusal::NotAllowed {
            statement: stages[index].written(),
            span: stages[index].span.clone().unwrap_or_default(),
            allowlist: allowlist.iter().map(|pattern| pattern.text.clone()).collect(),
        }),
    }
}

fn join(list: &mut Vec<Pattern>, patterns: &str) {
    for pattern in patterns.split(',').filter(|text| !text.trim().is_empty()).map(Pattern::new) {
        if !has(list, &pattern) {
            list.push(pattern);
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Pattern {
    text: String,
    /// One for each stage.
    globs: Vec<Glob>,
}

impl Pattern {
    fn new(text: &str) -> Self {
        Self { text: text.trim().into(), globs: text.split('|').map(Glob::new).collect() }
    }

    /// Whether Tracker, which matches a statement's text from end to end, finds this pattern in these stages.
    fn is_whole_statement(&self, stages: &[Stage]) -> bool {
        let (first, last) = (&stages[0], &stages[stages.len() - 1]);
        let fits = self.globs.iter().zip(stages).all(|(glob, stage)| glob.fits(stage.lowercase()));
        fits && (self.text.starts_with('*') || first.starts_statement())
            && (self.text.ends_with('*') || !last.is_closed_off())
    }

    fn matches(
        &self,
        stages: &[Stage],
        fits: impl Fn(&Glob, &Stage) -> bool,
    ) -> impl Iterator<Item = Range<usize>> {
        let windows = stages.windows(self.globs.len()).enumerate();
        windows
            .filter(move |(_, window)| {
                self.globs.iter().zip(*window).all(|(glob, stage)| fits(glob, stage))
            })
            .map(|(start, window)| start..start + window.len())
    }
}

/// One stage of a pipeline, in the forms that patterns are matched against.
struct Stage<'a> {
    source: &'a str,
    /// The program and its arguments, unquoted and in lower case.
    invocation: String,
    /// As written, in lower case. Few stages need it.
    lowercase: OnceCell<String>,
    /// `None` for a compound command.
    span: Option<Range<usize>>,
}

impl<'a> Stage<'a> {
    fn new(source: &'a str, command: Option<&Command>) -> Self {
        let words: Vec<&str> =
            command.map_or(&[][..], Command::invocation).iter().map(Word::value).collect();
        Self {
            source,
            invocation: words.join(" ").to_lowercase(),
            lowercase: OnceCell::new(),
            span: command.map(|command| command.span.clone()),
        }
    }

    fn written(&self) -> String {
        let Some(span) = self.span.clone() else { return "(...)".into() };
        collapse(&self.source[span].replace("\\\n", ""))
    }

    fn starts_statement(&self) -> bool {
        let Some(span) = &self.span else { return false };
        let before = self.source[..span.start].trim_end_matches([' ', '\t']);
        before.is_empty() || ["\n", ";", "&&", "||"].iter().any(|end| before.ends_with(end))
    }

    /// Whether the end of a substitution or a subshell follows with no space.
    fn is_closed_off(&self) -> bool {
        self.span.as_ref().is_some_and(|span| self.source[span.end..].starts_with([')', '`']))
    }

    fn lowercase(&self) -> &str {
        self.lowercase.get_or_init(|| self.written().to_lowercase())
    }
}

fn collapse(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The pieces between its stars, in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Glob(Vec<String>);

impl Glob {
    fn new(text: &str) -> Self {
        Self(collapse(text).to_lowercase().split('*').map(String::from).collect())
    }

    fn fits(&self, text: &str) -> bool {
        let [head, middle @ .., tail] = &self.0[..] else { return self.0 == [text] };
        let inside = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
        let pass =
            |text| middle.iter().try_fold(text, |it: &str, piece| Some(it.split_once(piece)?.1));
        inside.and_then(pass).is_some()
    }
}

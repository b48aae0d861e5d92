//! `glob` and `grep_search`, on ripgrep's libraries.

mod walk;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use dip_exec::{CancellationToken, Secrets};
use globset::{GlobBuilder, GlobMatcher};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use schemars::JsonSchema;
use serde::Deserialize;

use self::walk::{Skip, Walk};
use super::ToolError;
use super::tool::{Answer, Builtin, Context, Effect};
use super::workspace::Workspace;
use crate::text;

const SHOWN_PATHS: usize = 200;
const SHOWN_MATCHES: usize = 100;
const SHOWN_BYTES: usize = 20_000;
const LONGEST_LINE: usize = 400;
const MOST_CONTEXT: usize = 50;
/// A file with a longer line is skipped.
const BUFFER_BYTES: usize = 64 << 20;

/// List the paths that match a pattern. What git ignores is skipped, unless the pattern begins with it.
#[derive(Deserialize, JsonSchema)]
pub struct Glob {
    /// Such as `src/**/*.rs`. Only `**` crosses a `/`.
    pattern: String,
}

impl Builtin for Glob {
    const NAME: &'static str = "glob";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, context: &Context<'_>) -> Answer {
        let cancel = context.cancel.clone();
        context.with_files(move |workspace| self.list(workspace, &cancel)).await
    }
}

impl Glob {
    fn list(self, workspace: &Workspace, cancel: &CancellationToken) -> Answer {
        // Walk no more of the tree than the pattern can match. A directory may be named `[id]`.
        let pattern = workspace.shorten(&self.pattern);
        let is_plain = |name: &OsStr| !name.to_string_lossy().contains(['*', '?', '[', '{', '\\']);
        let is_literal =
            |path: &&Path| path.iter().all(is_plain) || workspace.root().join(path).exists();
        let literal = pattern.ancestors().find(is_literal).unwrap_or(Path::new(""));
        let rest = pattern.strip_prefix(literal).unwrap_or(&pattern);
        let depth = (!self.pattern.contains("**")).then(|| rest.iter().count());

        let start = workspace.for_reading(literal)?;
        let matcher = matcher(&rest.to_string_lossy())?;
        let wants = |path: &Path, _| {
            let rest = path.strip_prefix(start.path()).unwrap_or(path);
            (depth == Some(0) || !rest.as_os_str().is_empty()) && matcher.is_match(rest)
        };
        let found = Mutex::new(Vec::new());
        let skipped = Walk { workspace, start: &start, depth, cancel }.run(wants, || {
            |path: &Path| {
                found.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
                Ok(())
            }
        })?;
        let mut found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
        found.sort();
        let shown = text::lines(found.iter().take(SHOWN_PATHS).map(|path| path.to_string_lossy()));
        let count = match found.len() {
            0 => "No path matches.".into(),
            1..=SHOWN_PATHS => String::new(),
            total => format!("[the first {SHOWN_PATHS} of {total} paths]"),
        };
        Ok(text::lines([shown, count, skipped]).into())
    }
}

fn matcher(pattern: &str) -> Result<GlobMatcher, ToolError> {
    Ok(GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher())
}

/// Search files for lines that match. What git ignores is skipped, unless `path` names it.
#[derive(Deserialize, JsonSchema)]
pub struct Grep {
    /// A regular expression, as for ripgrep. Begin it with `(?i)` to ignore case.
    pattern: String,
    /// A file or directory. By default, the working directory.
    #[serde(default)]
    path: String,
    /// Search only the files that match this, such as `*.rs`.
    #[serde(default)]
    glob: String,
    /// Lines to show either side of a match.
    #[serde(default)]
    context_lines: usize,
}

impl Builtin for Grep {
    const NAME: &'static str = "grep_search";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, context: &Context<'_>) -> Answer {
        let cancel = context.cancel.clone();
        context.with_files(move |workspace| self.search(workspace, &cancel)).await
    }
}

impl Grep {
    fn search(self, workspace: &Workspace, cancel: &CancellationToken) -> Answer {
        let mut regex = RegexMatcherBuilder::new();
        let regex = regex.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
        let regex = regex.build(&self.pattern)?;
        let start = workspace.for_reading(&self.path)?;
        if !workspace.absolute(&start).exists() {
            return Err(ToolError::Missing(self.path));
        }
        let only = (!self.glob.is_empty()).then(|| matcher(&format!("**/{}", self.glob)));
        let only = only.transpose()?;
        let wants =
            |path: &Path, is_file| is_file && only.as_ref().is_none_or(|only| only.is_match(path));
        let context = self.context_lines.min(MOST_CONTEXT);
        let mut searcher = SearcherBuilder::new();
        searcher.before_context(context).after_context(context).heap_limit(Some(BUFFER_BYTES));
        searcher.binary_detection(BinaryDetection::quit(0));

        let found = Mutex::new(Found::default());
        let skipped = Walk { workspace, start: &start, depth: None, cancel }.run(wants, || {
            let (mut searcher, regex, found) = (searcher.build(), regex.clone(), &found);
            move |path: &Path| {
                let mut hits = Hits::new(&workspace.secrets);
                let searched = searcher.search_path(&regex, workspace.root().join(path), &mut hits);
                searched.map_err(|_| Skip::Unreadable)?;
                if hits.is_binary {
                    return Err(Skip::Binary);
                } else if hits.count > 0 {
                    found.lock().unwrap_or_else(PoisonError::into_inner).add(path, hits);
                }
                Ok(())
            }
        })?;
        let found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(text::lines([found.show(context), skipped]).into())
    }
}

/// The first files that match, by path, whatever the order in which they were searched.
#[derive(Default)]
struct Found {
    first: BTreeMap<PathBuf, Vec<Hit>>,
    matches: usize,
    files: usize,
}

struct Hit {
    number: u64,
    is_match: bool,
    text: String,
}

impl Found {
    fn add(&mut self, path: &Path, hits: Hits) {
        self.matches += hits.count;
        self.files += 1;
        self.first.insert(path.into(), hits.lines);
        if self.first.len() > SHOWN_MATCHES {
            self.first.pop_last();
        }
    }

    fn show(&self, context: usize) -> String {
        let (mut text, mut shown, mut next) = (String::new(), 0, None);
        let hits =
            self.first.iter().flat_map(|(path, hits)| hits.iter().map(move |hit| (path, hit)));
        for (path, Hit { number, is_match, text: line }) in hits {
            let follows = next == Some((path, *number));
            if text.len() > SHOWN_BYTES || (shown == SHOWN_MATCHES && (*is_match || !follows)) {
                break;
            } else if context > 0 && next.is_some() && !follows {
                text += "--\n";
            }
            let mark = if *is_match { ':' } else { '-' };
            text += &format!("{}{mark}{number}{mark}{line}\n", path.display());
            shown += usize::from(*is_match);
            next = Some((path, number + 1));
        }
        match self.matches {
            0 => "No line matches.".into(),
            all if all == shown => text.trim_end_matches('\n').into(),
            all => format!("{text}[the first {shown} of {all} matches, in {} files]", self.files),
        }
    }
}

/// What one file holds.
struct Hits<'a> {
    secrets: &'a Secrets,
    lines: Vec<Hit>,
    bytes: usize,
    count: usize,
    is_binary: bool,
}

impl<'a> Hits<'a> {
    fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, lines: Vec::new(), bytes: 0, count: 0, is_binary: false }
    }

    fn keep(&mut self, number: Option<u64>, is_match: bool, line: &[u8]) -> io::Result<bool> {
        self.count += usize::from(is_match);
        if self.count <= SHOWN_MATCHES && self.bytes <= SHOWN_BYTES {
            // Redacted before it is cut, so that no half of a secret is left.
            let line = self.secrets.redact(String::from_utf8_lossy(line));
            let line = line.trim_end_matches(['\r', '\n']);
            let (kept, rest) = line.split_at(line.floor_char_boundary(LONGEST_LINE));
            let text = [kept, if rest.is_empty() { "" } else { "…" }].concat();
            self.bytes += text.len();
            self.lines.push(Hit { number: number.unwrap_or_default(), is_match, text });
        }
        Ok(true)
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        self.keep(line.line_number(), true, line.bytes())
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.keep(line.line_number(), false, line.bytes())
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.is_binary = true;
        Ok(false)
    }
}

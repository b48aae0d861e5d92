//! The formatter: one layout for every file.
//!
//! It moves and respells lines, and removes none, so a field that repeats or has no effect stays for
//! the linter to report. Each comment travels with the line that it describes.

mod arrange;
mod edge;
mod outline;
mod print;
mod spelling;

use rustc_hash::{FxHashMap, FxHashSet};

use self::outline::Line;
use crate::summary::{self, Reading};
use crate::{Issue, SyntaxKind, TextSize, ast, parse};

/// `text` in the canonical layout, with its byte order mark and the ending of its first line.
///
/// A file with syntax errors is refused with those errors.
pub fn format(text: &str) -> Result<String, Vec<Issue>> {
    rewrite(text, false)
}

/// [`format`], and raise the file to `dip 2`: its spellings, and no edge that repeats an implied one.
pub fn migrate(text: &str) -> Result<String, Vec<Issue>> {
    rewrite(text, true)
}

/// What the spelling of one line depends on in the rest of its file.
struct Context {
    version: u32,
    /// By node, the key that `on` compares.
    outcome_keys: FxHashMap<String, Option<&'static str>>,
    /// If the file is being raised to `dip 2`, where its redundant edges start.
    migration: Option<FxHashSet<TextSize>>,
}

impl Context {
    /// Takes the reading, so that its memory is free for what follows.
    fn new(reading: Reading, migrate: bool) -> Result<Self, Vec<Issue>> {
        if reading.has_errors() {
            return Err(reading.issues.into_iter().filter(Issue::is_error).collect());
        }
        let Reading { summary, spans, .. } = reading;
        let migration = (migrate && summary.version < 2).then(|| {
            summary.redundant_edges().iter().map(|&edge| spans.edges[edge].from.start()).collect()
        });
        let sources = summary.nodes.iter().rev().map(|node| (node.id.clone(), node.outcome_key()));
        let version = if migration.is_some() { 2 } else { summary.version };
        Ok(Self { version, outcome_keys: sources.collect(), migration })
    }
}

fn rewrite(text: &str, migrate: bool) -> Result<String, Vec<Issue>> {
    let tree = parse(text);
    let migrate = migrate && tree.file().workflow().is_some();
    let context = Context::new(summary::read(&tree, text), migrate)?;
    let mut file = outline::of(&tree.syntax());
    if let Some(issue) = cut_block(&file) {
        return Err(vec![issue]);
    }
    arrange::sort(&mut file);
    if let Some(redundant) = &context.migration {
        arrange::raise(&mut file, redundant);
    }

    let mut formatted = print::file(&file, &context, text.len());
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
        formatted = formatted.replace('\n', "\r\n");
    }
    // A stray mark from further down must not become the file's own.
    if text.starts_with('\u{feff}') || formatted.starts_with('\u{feff}') {
        formatted.insert(0, '\u{feff}');
    }
    Ok(formatted)
}

/// An input or a branch with no value on its line has fields only because a comment ended its block.
/// Once that comment is in line with them, they would be part of the block.
fn cut_block(line: &Line) -> Option<Issue> {
    if !matches!(line.kind, SyntaxKind::Input | SyntaxKind::Branch) {
        return line.body.iter().find_map(cut_block);
    }
    let field = ast::Field(line.syntax.clone()?);
    let is_one_line = field.value().is_some_and(|value| value.kind() == SyntaxKind::Value);
    let range = field.key().filter(|_| !is_one_line && !line.body.is_empty())?.text_range();
    Some(Issue::error(range, "this has fields under it, so it needs its value on the same line"))
}

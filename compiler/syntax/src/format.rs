//! The formatter: one layout for every file.
//!
//! It moves and respells lines, and removes none, so a field that repeats or has no effect stays for
//! the linter to report. Each comment travels with the line that it describes.

mod arrange;
mod edge;
mod outline;
mod print;
mod spelling;

use rustc_hash::FxHashMap;

use crate::summary::{self, Reading, Summary};
use crate::{Issue, parse, text_range};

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
struct Context<'a> {
    version: u32,
    /// By node, the key that `on` compares.
    outcome_keys: FxHashMap<&'a str, Option<&'static str>>,
}

fn rewrite(text: &str, migrate: bool) -> Result<String, Vec<Issue>> {
    let tree = parse(text);
    let Reading { mut summary, spans, mut issues } = summary::read(&tree, text);
    issues.retain(Issue::is_error);
    if !issues.is_empty() {
        return Err(issues);
    }

    let mut file = outline::of(&tree.syntax());
    arrange::sort(&mut file);
    if migrate && summary.version < 2 && tree.file().workflow().is_some() {
        let redundant = summary.redundant_edges();
        let starts = redundant.iter().map(|&edge| spans.edges[edge].from.start()).collect();
        arrange::raise(&mut file, &starts);
        summary.version = 2;
        let mut indices = 0..;
        summary
            .edges
            .retain(|_| indices.next().is_some_and(|it| redundant.binary_search(&it).is_err()));
    }

    let sources = summary.nodes.iter().rev().map(|node| (node.id.as_str(), node.outcome_key()));
    let context = Context { version: summary.version, outcome_keys: sources.collect() };
    let mut formatted = print::file(&file, &context);
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) {
        formatted = formatted.replace('\n', "\r\n");
    }
    if text.starts_with('\u{feff}') {
        formatted.insert(0, '\u{feff}');
    }
    if formatted != text && !means(&formatted, summary) {
        let issue = Issue::error(text_range(0..0), "formatting would change this workflow");
        return Err(vec![issue.help("Look for a comment that cuts an indented block in two.")]);
    }
    Ok(formatted)
}

/// The last guard of a user's file, for layouts that the canonical one cannot express.
fn means(text: &str, summary: Summary) -> bool {
    let reading = summary::read(&parse(text), text);
    !reading.has_errors() && reading.summary.sorted() == summary.sorted()
}

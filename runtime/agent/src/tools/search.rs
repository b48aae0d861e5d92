//! `glob` and `grep_search`.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use ignore::{DirEntry, WalkBuilder};
use regex::Regex;

use super::document::Document;
use super::workspace::{self, Workspace};

const SHOWN_MATCHES: usize = 100;
const GENERATED: [&str; 5] = ["node_modules", "build", "dist", "venv", "__pycache__"];

pub fn glob(workspace: &Workspace, pattern: &str) -> Result<String, String> {
    let normal = workspace::normalise(pattern)?;
    let glob = GlobBuilder::new(&normal.to_string_lossy()).literal_separator(true).build();
    let matcher = glob.map_err(|error| error.to_string())?.compile_matcher();

    // Walk no more of the tree than the pattern can match.
    let is_literal =
        |name: &&std::ffi::OsStr| !name.to_string_lossy().contains(['*', '?', '[', '{']);
    let start: PathBuf = normal.iter().take_while(is_literal).collect();
    workspace.for_reading(&start.to_string_lossy())?;
    let depth = (!pattern.contains("**")).then(|| normal.iter().count() - start.iter().count());
    let found = paths(workspace, walker(workspace, &start).max_depth(depth));
    let matching = found.filter(|path| !path.is_empty() && matcher.is_match(path));
    let mut matching: Vec<String> = matching.collect();
    matching.sort();
    Ok(if matching.is_empty() { "No path matches.".into() } else { matching.join("\n") })
}

pub fn grep(
    workspace: &Workspace,
    pattern: &str,
    path: &str,
    context: usize,
) -> Result<String, String> {
    let regex = Regex::new(pattern).map_err(|error| error.to_string())?;
    let start = workspace.for_reading(path)?;
    if !workspace.root().join(start.path()).exists() {
        return Err(format!("There is no file or directory {path}."));
    }
    let mut shown = Vec::new();
    let mut total = 0;
    for path in paths(workspace, walker(workspace, start.path()).filter_entry(is_searched)) {
        let bytes = workspace.for_reading(&path).and_then(|place| workspace.read(&place));
        let document = Document::decode(&bytes.ok().flatten().unwrap_or_default());
        if document.is_binary() {
            continue;
        }
        let lines: Vec<&str> = document.text.lines().collect();
        let hits: Vec<usize> = (0..lines.len()).filter(|&at| regex.is_match(lines[at])).collect();
        let mut next = 0;
        for &hit in hits.iter().take(SHOWN_MATCHES.saturating_sub(total)) {
            let start = hit.saturating_sub(context).max(next);
            if context > 0 && !shown.is_empty() && (next == 0 || start > next) {
                shown.push("--".to_owned());
            }
            next = hit.saturating_add(context).min(lines.len() - 1) + 1;
            shown.extend((start..next).map(|at| {
                let mark = if hits.binary_search(&at).is_ok() { ':' } else { '-' };
                format!("{path}{mark}{}{mark}{}", at + 1, lines[at])
            }));
        }
        total += hits.len();
    }
    if total > SHOWN_MATCHES {
        shown.push(format!("[the first {SHOWN_MATCHES} of {total} matches]"));
    }
    Ok(if shown.is_empty() { "No line matches.".into() } else { shown.join("\n") })
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_skipped =
        name.starts_with('.') || name.ends_with(".egg-info") || GENERATED.contains(&&*name);
    entry.file_type().is_some_and(|kind| kind.is_file() || (kind.is_dir() && !is_skipped))
}

fn walker(workspace: &Workspace, start: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(workspace.root().iter().chain(start).collect::<PathBuf>());
    walker.standard_filters(false).sort_by_file_name(Ord::cmp);
    walker
}

fn paths<'a>(
    workspace: &'a Workspace,
    walker: &WalkBuilder,
) -> impl Iterator<Item = String> + use<'a> {
    walker.build().flatten().filter_map(|entry| {
        Some(entry.path().strip_prefix(workspace.root()).ok()?.to_string_lossy().into_owned())
    })
}

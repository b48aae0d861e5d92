//! A page for each rule, for diagnostics to link to. The pages come from this binary, so they work
//! offline and always describe the rule that ran.

use std::cell::RefCell;
use std::io::Write;
use std::path::{Path, PathBuf};

use dip_check::rules::{self, Rule};
use rustc_hash::FxHashMap;
use tower_lsp_server::ls_types::Uri;

pub struct RulePages {
    directory: Option<PathBuf>,
    written: RefCell<FxHashMap<&'static str, Option<Uri>>>,
}

impl RulePages {
    pub fn new(cache: Option<PathBuf>) -> Self {
        Self { directory: cache.map(|cache| cache.join("rules")), written: RefCell::default() }
    }

    /// `None` if the page cannot be written.
    pub fn link(&self, code: &'static str) -> Option<Uri> {
        let page = || write(self.directory.as_ref()?, rules::find(code)?);
        self.written.borrow_mut().entry(code).or_insert_with(page).clone()
    }
}

fn write(directory: &Path, rule: &Rule) -> Option<Uri> {
    let path = directory.join(format!("{}.md", rule.code));
    std::fs::create_dir_all(directory).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(directory).ok()?;
    file.write_all(markdown(rule).as_bytes()).ok()?;
    file.persist(&path).ok()?;
    Uri::from_file_path(path)
}

pub fn markdown(rule: &Rule) -> String {
    let Rule { code, name, summary, explanation, remedy, bad, good, .. } = rule;
    let [bad, good] =
        [bad, good].map(|example| format!("```dippin\n{}\n```", example.trim_matches('\n')));
    format!("### {code} `{name}`\n\n{summary}.\n\n{explanation}\n\n{bad}\n\n{remedy}\n\n{good}\n")
}

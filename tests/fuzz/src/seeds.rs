//! First inputs, from what the repository already holds.

use std::fs;
use std::path::Path;
use std::process::Command;

pub type Seeds = Vec<Vec<u8>>;

pub fn of(texts: &[&str]) -> Seeds {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

/// The tracked files that match a git pathspec.
pub fn files(pattern: &str) -> Seeds {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let listed = Command::new("git").args(["ls-files", pattern]).current_dir(&root).output();
    let names = String::from_utf8(listed.expect("git runs").stdout).expect("plain names");
    names.lines().map(|name| fs::read(root.join(name)).expect("a tracked file")).collect()
}

/// Every `.dip` file, and each rule's bad example inside a workflow.
pub fn workflows() -> Seeds {
    let examples = dip_check::rules::ALL.iter().map(|rule| {
        let example = rule.bad.split("\n# file: ").next().unwrap_or_default();
        if example.contains("workflow ") {
            return example.into();
        }
        let body: String = example.lines().map(|line| format!("  {line}\n")).collect();
        let first = body.split_whitespace().nth(1).unwrap_or_default();
        let end = format!("  agent Done\n    label: D\n  edges\n    {first} -> Done\n");
        format!("workflow W\n  start: {first}\n  exit: Done\n{body}{end}").into_bytes()
    });
    files("*.dip").into_iter().chain(examples).collect()
}

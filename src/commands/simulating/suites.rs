//! Reads `.test.json` files, and adds to them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use dip::load::{self, suite_of};
use dip_simulator::suite::{self, Case, Suite};

use crate::output::{Usage, count, plain};
use crate::save;

pub fn read(path: &Path) -> anyhow::Result<Suite> {
    let parsed = Suite::parse(&load::source(path)?.text);
    parsed.map_err(|problem| anyhow!("`{}` is not a test file: {problem}", path.display()))
}

/// The file that new tests of a workflow go to.
pub fn destination(named: Option<PathBuf>, workflow: &Path) -> anyhow::Result<PathBuf> {
    let beside = (!load::is_stream(workflow)).then(|| suite_of(workflow));
    let problem = "a workflow that is piped in has no test file beside it, so name one";
    named.or(beside).ok_or_else(|| Usage(problem.to_owned()).into())
}

/// Keeps the tests that the file has, and adds those that differ from them.
pub fn add(path: &Path, cases: &[Case]) -> anyhow::Result<()> {
    let before = if path.is_file() { Some(load::source(path)?) } else { None };
    let added = suite::add(before.as_ref().map(|source| &*source.text), cases);
    let (text, added) =
        added.map_err(|it| anyhow!("`{}` is not a test file: {it}", path.display()))?;
    if added > 0 {
        save::write(path, text.as_bytes())?;
    }
    let note = format!("added {} to {}", count(added, "test"), path.display());
    Ok(writeln!(io::stderr(), "{}", plain(&note))?)
}

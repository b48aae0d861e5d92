//! `dip report`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use dip_history::StoredRun;
use dip_history::report::page;

use crate::output::{Usage, plain, print_json};
use crate::save::{self, Kind};

pub fn write(run: StoredRun, output: Option<PathBuf>, json: bool) -> anyhow::Result<ExitCode> {
    let (manifest, page) = (run.manifest.clone(), page(run)?);
    let path = match output {
        Some(path) if path.as_os_str() == "-" && json => {
            return Err(Usage("`-o -` and `--format json` both want stdout".to_owned()).into());
        }
        Some(path) if path.as_os_str() == "-" => {
            return crate::output::print(&page);
        }
        Some(path) => save::output(&path, Kind::Page, page.as_bytes()).map(|()| path)?,
        None => dip_runner::write_artifact(&manifest, "report.html", &page)
            .context("the report needs another place, which `-o FILE` gives")?,
    };
    match json {
        true => print_json(&serde_json::json!({ "path": path.to_string_lossy() }))?,
        false => writeln!(io::stdout(), "{}", plain(&path.to_string_lossy()))?,
    }
    Ok(ExitCode::SUCCESS)
}

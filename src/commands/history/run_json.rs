//! `dip run-json`.

use std::process::ExitCode;

use dip_history::History;
use serde_json::json;

use crate::output::print_done;

pub fn run(history: &History, is_json: bool) -> anyhow::Result<ExitCode> {
    let path = dip_runner::write_summary(&history.run.manifest, &history.summary())?;
    print_done(is_json, json!({ "path": path }), &path.to_string_lossy())
}

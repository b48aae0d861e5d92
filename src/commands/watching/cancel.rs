//! `dip cancel`.

use std::process::ExitCode;

use dip_history::StoredRun;
use dip_runner::remote::wait_for_exit;
use serde_json::json;

use crate::output::print_done;
use crate::runs::link;

pub fn run(run: &StoredRun, is_json: bool) -> anyhow::Result<ExitCode> {
    let id = &run.manifest.id;
    link(id)?.interrupt("cancelled with `dip cancel`")?;
    wait_for_exit(run);
    let text = format!("Stopped. Continue with: dip resume {id}");
    print_done(is_json, json!({ "cancelled": id }), &text)
}

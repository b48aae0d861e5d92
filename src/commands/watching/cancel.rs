//! `dip cancel`.

use std::process::ExitCode;
use std::time::Duration;

use dip_history::StoredRun;
use dip_history::batch::StoredBatch;
use dip_runner::remote::{Link, wait_for_exit};
use serde_json::json;

use crate::output::print_done;

pub fn run(run: &StoredRun, is_json: bool) -> anyhow::Result<ExitCode> {
    let id = &run.manifest.id;
    Link::Remote(run.clone().into()).interrupt("cancelled with `dip cancel`")?;
    wait_for_exit(run);
    stopped(id, is_json)
}

pub fn batch(batch: &StoredBatch, is_json: bool) -> anyhow::Result<ExitCode> {
    let id = &batch.manifest.id;
    anyhow::ensure!(batch.is_live(), "batch {id} is not running");
    while batch.is_live() {
        // Again and again, since a batch that is just starting clears an earlier cancel.
        batch.cancel()?;
        std::thread::sleep(Duration::from_millis(50));
    }
    stopped(id, is_json)
}

pub fn fleet_batch(id: &str, is_json: bool) -> anyhow::Result<ExitCode> {
    crate::live::fleet::batch::cancel(id)?;
    stopped(id, is_json)
}

fn stopped(id: &str, is_json: bool) -> anyhow::Result<ExitCode> {
    let text = format!("Stopped. Continue with: dip resume {id}");
    print_done(is_json, json!({ "cancelled": id }), &text)
}

//! `dip pull`.

use std::process::ExitCode;

use anyhow::bail;
use dip::fleet::{Named, Pulled, Request};
use dip_history::Store;
use serde_json::json;

use crate::live::fleet;
use crate::output::{print_done, warn_all};
use crate::runs::directory;

pub fn run(prefix: &str, json: bool) -> anyhow::Result<ExitCode> {
    fleet::ask::<()>(Request::Ready)?;
    let id = match Store::locate()?.id_starting(prefix).map_err(fleet::instead) {
        Ok(id) => bail!("run {id} is this machine's own, so its work is here already"),
        Err(named) => match named? {
            Named::Run(id) => id,
            Named::Batch(id) => bail!("{id} is a batch: `dip status {id}` lists its runs"),
        },
    };
    let Pulled { branch, commit, missing } =
        fleet::ask(Request::Pull { id: id.clone(), here: directory(None)? })?;
    warn_all(missing.iter().map(|what| format!("not in the store: {what}")))?;
    let text = format!("The work of run {id} is on the git branch {branch}");
    print_done(json, json!({ "run_id": id, "branch": branch, "commit": commit }), &text)
}

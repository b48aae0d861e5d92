//! `dip steer`.

use std::process::ExitCode;

use anyhow::ensure;
use serde_json::json;

use crate::output::{Usage, print_done};
use crate::runs::link;

pub fn run(id: &str, node: Option<&str>, message: &str, is_json: bool) -> anyhow::Result<ExitCode> {
    ensure!(!message.trim().is_empty(), Usage("the message is empty".to_owned()));
    let nodes = link(id)?.steer(node, message)?;
    let text = format!("Queued for the next turn of `{}`.", nodes.join("`, `"));
    print_done(is_json, json!({ "queued_for": nodes }), &text)
}

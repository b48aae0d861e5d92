//! `dip run`, `resume` and `lineage`, from outside.

mod batches;
mod builtin;
mod commands;
mod durability;
mod examples;
mod gates;
mod inputs;
mod kills;
mod parking;
mod results;
mod worktrees;

use std::fs;
use std::path::PathBuf;

use dip_sandbox::{Output, Sandbox, sandbox};
use dip_scripted_model::ScriptedModel;
use serde_json::Value;

/// A sandbox whose `flow.dip` runs from `Start` to `Done`, with `body` between them.
fn flow(body: &str) -> Sandbox {
    let ends = "  agent Start\n    label: Start\n  agent Done\n    label: Done\n";
    let body: String = body.lines().map(|line| format!("  {line}\n")).collect();
    let sandbox = sandbox!();
    sandbox.write("flow.dip", format!("workflow Flow\n  start: Start\n  exit: Done\n{ends}{body}"));
    sandbox
}

/// A flow of one tool, `A`.
fn command(before: &str, script: &str) -> Sandbox {
    let script: String = script.lines().map(|line| format!("    {line}\n")).collect();
    flow(&format!("{before}\ntool A\n  command:\n{script}edges\n  Start -> A\n  A -> Done"))
}

fn run(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.dip(&[&["run", "flow.dip", "--format", "json"], flags].concat())
}

#[track_caller]
fn sh(sandbox: &Sandbox, script: &str) -> String {
    Output::from(sandbox.program("sh").args(["-ec", script]).output().unwrap()).exits(0).stdout
}

fn halt(output: Output) -> String {
    output.exits(1).json()["halt"]["message"].as_str().expect("a halt").to_owned()
}

fn with_model(sandbox: Sandbox, model: &ScriptedModel) -> Sandbox {
    model.env().into_iter().fold(sandbox, |sandbox, (name, value)| sandbox.env(&name, value))
}

/// The stored directory of the only run.
fn stored(sandbox: &Sandbox) -> PathBuf {
    fs::read_dir(sandbox.home().join(".local/state/dip/runs"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
}

fn journal(sandbox: &Sandbox) -> String {
    fs::read_to_string(stored(sandbox).join("journal")).unwrap()
}

fn finishes(sandbox: &Sandbox) -> Vec<Value> {
    let records = journal(sandbox);
    let records =
        records.lines().filter_map(|line| serde_json::from_str::<Value>(line.get(2..)?).ok());
    records.filter(|record| record["type"] == "node_finished").collect()
}

fn path(sandbox: &Sandbox) -> String {
    finishes(sandbox)
        .iter()
        .filter_map(|finish| finish["node"].as_str())
        .collect::<Vec<_>>()
        .join(" ")
}

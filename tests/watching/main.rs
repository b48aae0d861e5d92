//! Watching a run and acting on it, from outside: on a pseudo-terminal, through pipes and from another process.

mod batches;
mod dashboard;
mod dialogs;
mod files;
mod notify;
mod remote;
mod spans;
mod streams;
mod terminal;

use dip_sandbox::{Sandbox, sandbox};
use dip_scripted_model::ScriptedModel;
use serde_json::Value;

/// A sandbox whose `flow.dip` runs from `Start` to `Done`, with `body` between them.
fn flow(body: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("flow.dip", workflow(body));
    sandbox
}

fn workflow(body: &str) -> String {
    let ends = "  agent Start\n    label: Start\n  agent Done\n    label: Done\n";
    let body: String = body.lines().map(|line| format!("  {line}\n")).collect();
    format!("workflow Flow\n  start: Start\n  exit: Done\n{ends}{body}")
}

/// A flow that passes through these nodes in turn. Each is given by its declaration.
fn chain(nodes: &[&str]) -> Sandbox {
    let names = nodes.iter().filter_map(|node| node.split_whitespace().nth(1));
    let names: Vec<_> = ["Start"].into_iter().chain(names).chain(["Done"]).collect();
    let edges: String = names.windows(2).map(|it| format!("\n  {} -> {}", it[0], it[1])).collect();
    flow(&format!("{}\nedges{edges}", nodes.join("\n")))
}

fn tool(name: &str, script: &str) -> String {
    format!("tool {name}\n  timeout: 2m\n  command:\n    {script}")
}

/// A tool that runs until the test writes the file `go`.
fn waiter(name: &str) -> String {
    tool(name, "touch waiting; until test -e go; do sleep 0.05; done")
}

const AGENT: &str =
    "agent Write\n  model: claude-sonnet-4-6\n  provider: anthropic\n  prompt: Write a poem.";

fn with_model(sandbox: Sandbox, model: &ScriptedModel) -> Sandbox {
    model.env().into_iter().fold(sandbox, |sandbox, (name, value)| sandbox.env(&name, value))
}

/// Of the latest run.
fn status(sandbox: &Sandbox) -> Value {
    sandbox.dip(&["status", "--format", "json"]).exits(0).json()
}

fn id(sandbox: &Sandbox) -> String {
    status(sandbox)["run_id"].as_str().unwrap().to_owned()
}

/// A file in the latest run's directory.
fn artifact(sandbox: &Sandbox, name: &str) -> String {
    sandbox.read(&format!(".tracker/runs/{}/{name}", id(sandbox)))
}

fn context(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(&artifact(sandbox, "checkpoint.json")).unwrap()["context"].take()
}

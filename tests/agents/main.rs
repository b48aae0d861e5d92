//! Agent nodes, through the real binary and a scripted model.

mod backends;
mod fields;
mod providers;
mod resume;
#[cfg(target_os = "linux")]
mod sandbox;
mod session;
mod tools;

use dip_sandbox::{Output, Sandbox, sandbox};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::{Value, json};

/// One agent with these fields. The file `route` then says how it ended.
fn workflow(fields: &str) -> String {
    let fields: String = fields.lines().map(|line| format!("    {line}\n")).collect();
    format!(
        r#"workflow Flow
  goal: "Test an agent"
  start: Work
  exit: Done

  vars
    check: true

  agent Work
{fields}    prompt:
      Do the task.

  tool Passed
    command:
      printf passed > route

  tool Failed
    command:
      printf failed > route

  agent Done
    label: Done

  edges
    Work -> Passed when ctx.outcome = success
    Work -> Failed when ctx.outcome = fail
    Passed -> Done
    Failed -> Done
"#
    )
}

fn project(model: &ScriptedModel, fields: &str) -> Sandbox {
    let sandbox =
        model.env().into_iter().fold(sandbox!(), |it, (name, value)| it.env(&name, value));
    sandbox.write("flow.dip", workflow(fields));
    sandbox
}

fn run(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.dip(&[&["run", "flow.dip", "--format", "json"], flags].concat())
}

fn resume(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.dip(&[&["resume", "--format", "json"], flags].concat())
}

/// These fields of each lineage edge.
fn lineage(sandbox: &Sandbox, fields: &[&str]) -> Value {
    let edges = sandbox.dip(&["lineage", "--format", "json"]).exits(0).json();
    let pick = |edge: &Value| Value::from_iter(fields.iter().map(|field| edge[field].clone()));
    edges.as_array().unwrap().iter().map(pick).collect()
}

fn journal(sandbox: &Sandbox) -> String {
    let script = "cat \"$HOME\"/.local/state/dip/runs/*/journal*";
    Output::from(sandbox.program("sh").args(["-c", script]).output().unwrap()).exits(0).stdout
}

fn bash(command: &str) -> Turn {
    Turn::call("bash", json!({"command": command, "timeout": 600}))
}

fn done() -> Turn {
    Turn::text("Done.")
}

//! The commands that look back at runs, from outside.

mod diagnose;
mod listing;
mod report;
mod rewind;
mod snapshots;
mod stored_snapshots;

use std::fs;
use std::path::PathBuf;

use dip_sandbox::{Output, Sandbox, sandbox};
use dip_scripted_model::ScriptedModel;
use serde_json::Value;

/// `flow.dip`, which runs from `Start` to `Done` with `body` between them.
fn source(body: &str) -> String {
    let ends = "  agent Start\n    label: Start\n  agent Done\n    label: Done\n";
    let body: String = body.lines().map(|line| format!("  {line}\n")).collect();
    format!("workflow Flow\n  start: Start\n  exit: Done\n{ends}{body}")
}

fn flow(body: &str) -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("flow.dip", source(body));
    sandbox
}

fn tool(name: &str, script: &str) -> String {
    format!("tool {name}\n  command:\n    {script}\n")
}

fn agent(name: &str, prompt: &str) -> String {
    format!(
        "agent {name}\n  model: claude-sonnet-4-6\n  provider: anthropic\n  prompt:\n    {prompt}\n"
    )
}

/// The nodes, one after another.
fn chain(nodes: &[String]) -> String {
    let names = nodes.iter().map(|node| node.split_whitespace().nth(1).unwrap());
    let path: Vec<_> = ["Start"].into_iter().chain(names).chain(["Done"]).collect();
    let edges: String = path.windows(2).map(|it| format!("  {} -> {}\n", it[0], it[1])).collect();
    format!("{}edges\n{edges}", nodes.concat())
}

/// `Check` sends the run to `Fix` and back for as long as it fails, up to three times.
fn repair_loop(check: &str, fix: String) -> String {
    format!(
        "defaults\n  max_restarts: 3\n{}{fix}edges\n  Start -> Check\n  Check -> Done when ctx.outcome = success\n  \
         Check -> Fix when ctx.outcome = fail\n  Fix -> Check loop",
        tool("Check", check)
    )
}

fn with_model(sandbox: Sandbox, model: &ScriptedModel) -> Sandbox {
    model.env().into_iter().fold(sandbox, |sandbox, (name, value)| sandbox.env(&name, value))
}

fn json(sandbox: &Sandbox, arguments: &[&str], code: i32) -> Value {
    sandbox.dip(&[arguments, &["--format", "json"]].concat()).exits(code).json()
}

/// Runs `flow.dip`, and gives the run's id.
fn run(sandbox: &Sandbox, code: i32) -> String {
    text(&json(sandbox, &["run", "flow.dip"], code)["run_id"])
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string")).to_owned()
}

/// One field of each item.
fn each(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn sh(sandbox: &Sandbox, script: &str) -> String {
    Output::from(sandbox.program("sh").args(["-ec", script]).output().unwrap()).exits(0).stdout
}

fn commit_all(sandbox: &Sandbox) {
    sh(
        sandbox,
        "git init -q . && git add -A && git -c user.name=t -c user.email=t@t commit -qm first",
    );
}

fn stored(sandbox: &Sandbox, id: &str) -> PathBuf {
    sandbox.home().join(".local/state/dip/runs").join(id)
}

fn change_journal(sandbox: &Sandbox, id: &str, change: impl FnOnce(&mut Vec<String>)) {
    let path = stored(sandbox, id).join("journal");
    let journal = fs::read_to_string(&path).unwrap();
    let mut lines = journal.split_inclusive('\n').map(str::to_owned).collect();
    change(&mut lines);
    fs::write(path, lines.concat()).unwrap();
}

/// Without the run's id, or its first two lines, which have the date and the time taken.
fn steady(output: &str, id: &str) -> String {
    output.replace(id, "ID").lines().skip(2).collect::<Vec<_>>().join("\n")
}

//! `dip batch`, and the commands that take a batch.

mod budget;
mod gates;
mod items;
mod kills;
mod monitoring;
mod starts;
mod views;

use std::fs;
use std::path::PathBuf;

use dip_sandbox::{Output, Sandbox, wait_until};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{flow, sh, with_model};

const COMMIT: &str =
    "git add -A; git -c user.name=t -c user.email=t@t commit -q --allow-empty -m work";

/// It costs a cent for each [`cent`] that it is answered.
const AGENT: &str =
    "agent Work\n  model: claude-haiku-4-5\n  provider: anthropic\n  prompt: Do task ${params.n}.";

/// A repository whose flow has the param `n`, and passes through these nodes in turn. Its items are `1` to `count`.
fn project(nodes: &[&str], count: usize) -> Sandbox {
    let names = nodes.iter().filter(|it| !it.starts_with("inputs"));
    let names = names.filter_map(|node| node.split_whitespace().nth(1));
    let names: Vec<_> = ["Start"].into_iter().chain(names).chain(["Done"]).collect();
    let edges: String = names.windows(2).map(|it| format!("\n  {} -> {}", it[0], it[1])).collect();
    let sandbox =
        flow(&format!("vars\n  n: 0\n  api_key: none\n{}\nedges{edges}", nodes.join("\n")));
    write_items(&sandbox, (1..=count).map(|n| json!({ "params": { "n": n } })));
    sh(&sandbox, &format!("git init -q -b main; {COMMIT}"));
    sandbox
}

fn tool(name: &str, script: &str) -> String {
    format!("tool {name}\n  timeout: 2m\n  command:\n    {script}")
}

fn write_items(sandbox: &Sandbox, items: impl IntoIterator<Item = Value>) {
    sandbox.write("items.jsonl", String::from_iter(items.into_iter().map(|it| format!("{it}\n"))));
}

fn cent(turn: Turn) -> Turn {
    turn.usage(5_000, 1_000)
}

fn batch(sandbox: &Sandbox, flags: &[&str]) -> Output {
    dip(sandbox, &[&["batch", "flow.dip", "--each", "items.jsonl"], flags].concat())
}

fn dip(sandbox: &Sandbox, args: &[&str]) -> Output {
    sandbox.dip(&[args, &["--format", "json"]].concat())
}

/// Of the latest batch, once no process drives it.
fn settled(sandbox: &Sandbox) -> Value {
    let status = || dip(sandbox, &["status"]).exits(0).json();
    wait_until("the batch stops", || status()["status"] != "running");
    status()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// One field of each item.
fn column(batch: &Value, field: &str) -> Value {
    batch["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn store(sandbox: &Sandbox) -> PathBuf {
    sandbox.home().join(".local/state/dip/runs")
}

/// Those of one type in an item's journal.
fn records(sandbox: &Sandbox, item: &Value, kind: &str) -> Vec<Value> {
    let journal = fs::read_to_string(store(sandbox).join(text(&item["run_id"])).join("journal"));
    let parse = |line: &str| serde_json::from_str::<Value>(&line[2..]).unwrap();
    journal.unwrap().lines().map(parse).filter(|record| record["type"] == kind).collect()
}

#[test]
fn each_item_ends_on_its_branch_and_a_failure_holds_up_no_other() {
    let work = tool(
        "Work",
        "test ${params.n} != 2 -o -e ~/mended && echo ${params.n} | tee -a ~/done > out",
    );
    let sandbox = project(&[&work], 3);
    let ended = batch(&sandbox, &["--parallel", "1"]).exits(1).json();
    assert_eq!(column(&ended, "id"), json!(["1", "2", "3"]));
    assert_eq!(column(&ended, "status"), json!(["success", "fail", "success"]));
    let branch = text(&ended["items"][2]["branch"]);
    assert_eq!(sh(&sandbox, &format!("git show {branch}:out; git status --porcelain")), "3\n");

    sh(&sandbox, "touch ~/mended");
    assert_eq!(dip(&sandbox, &["resume", text(&ended["batch_id"])]).exits(1).json(), ended);
    assert!(sandbox.dip(&["resume"]).exits(1).stderr.contains("is unfinished"));
    sandbox.dip(&["resume", "--retry-failed"]).exits(0);
    assert_eq!(sh(&sandbox, "xargs < ~/done"), "1 3 2\n");
}

#[test]
fn no_more_items_run_at_once_than_there_are_slots_and_a_cancel_stops_them() {
    let work = tool("Work", "echo ${params.n} >> ~/begun; until test -e ~/go; do sleep 0.05; done");
    let sandbox = project(&[&work], 5);
    let started = batch(&sandbox, &["--parallel", "2", "--detach"]).exits(0).json();
    let id = text(&started["batch_id"]);
    wait_until("two have begun", || sh(&sandbox, "touch ~/begun; wc -l < ~/begun").trim() == "2");
    let running = dip(&sandbox, &["status", &id[..8]]).json();
    assert_eq!(
        column(&running, "stage"),
        json!(["running", "running", "pending", "pending", "pending"])
    );
    assert!(sandbox.dip(&["resume", id]).exits(1).stderr.contains("is running"));
    assert!(sandbox.dip(&["prune", id]).exits(1).stderr.contains("is running"));

    sandbox.dip(&["cancel"]).exits(0);
    let stopped = dip(&sandbox, &["status"]).json();
    assert_eq!(
        column(&stopped, "stage"),
        json!(["stopped", "stopped", "pending", "pending", "pending"])
    );
    assert!(sandbox.dip(&["cancel", id]).exits(1).stderr.contains("not running"));
    sh(&sandbox, "touch ~/go");
    assert_eq!(dip(&sandbox, &["resume"]).exits(0).json()["counts"]["succeeded"], 5);
}

#[test]
fn a_rejected_key_stops_the_batch_and_fails_no_item() {
    let model = ScriptedModel::answering(|_| cent(Turn::text("Done.")));
    let sandbox = with_model(project(&[AGENT], 6), &model);
    let mut command =
        sandbox.command(&["batch", "flow.dip", "--each", "items.jsonl", "--parallel", "2"]);
    command.args(["--notify", "cat >> ~/events"]).env("ANTHROPIC_API_KEY", "a-wrong-key");
    let told = Output::from(command.output().unwrap()).exits(1).stdout;
    assert!(
        told.contains("2 stopped, 4 pending") && told.contains("Continue with: dip resume"),
        "{told}"
    );
    assert_eq!(model.take_refusals().len(), 2);

    assert_eq!(dip(&sandbox, &["resume"]).exits(0).json()["counts"]["succeeded"], 6);
    let events = Output::from(sandbox.program("sh").args(["-c", "cat ~/events"]).output().unwrap());
    let told =
        |event: &Value| format!("{}:{}", text(&event["event"]), event["batch_id"].is_string());
    let told: Vec<_> = events.json_lines().iter().map(told).collect();
    assert_eq!(told, [&["paused:true"][..], &["ended:false"; 6], &["ended:true"]].concat());
}

//! Many branches, many runs, and much output.

use std::collections::BTreeSet;
use std::fs::File;
use std::process::{Child, Command};

use dip_sandbox::{Output, Sandbox, wait_until};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

use crate::{MIB, after, capped, journals, project, single, tool, updates, workflow};

/// Announces itself, and waits until the test lets go of the lock.
const WAIT: &str = "echo >> arrived; flock -s barrier true";

/// Starts the commands, and lets none of `count` waiters go on until all are waiting at once.
fn together(sandbox: &Sandbox, count: usize, commands: Vec<Command>) -> Vec<Output> {
    sandbox.write("arrived", "");
    let barrier = File::create(sandbox.path("barrier")).unwrap();
    barrier.lock().unwrap();
    let children: Vec<Child> = commands.into_iter().map(|mut it| it.spawn().unwrap()).collect();
    wait_until("all are waiting", || sandbox.read("arrived").len() == count);
    barrier.unlock().unwrap();
    children.into_iter().map(|child| child.wait_with_output().unwrap().into()).collect()
}

/// A fork that fails unless all of its branches succeed.
fn fork(count: usize, node: impl Fn(&str) -> String) -> Sandbox {
    let names: Vec<_> = (0..count).map(|number| format!("B{number}")).collect();
    let (list, nodes) = (names.join(", "), names.iter().map(|it| node(it)).collect::<String>());
    let all = "  params:\n    fan_in_policy: all";
    let nodes = format!("parallel Fork -> {list}\n{nodes}fan_in Join <- {list}\n{all}");
    project(&workflow(&nodes, "Start -> Fork\nJoin -> Done"))
}

/// Under the lowest limit on open files that is in common use.
fn run_with_few_files(sandbox: &Sandbox) -> Command {
    after(sandbox, "ulimit -S -n 256", &["run", "flow.dip", "--format", "json"])
}

#[test]
fn two_hundred_commands_run_at_once() {
    let sandbox = fork(200, |name| tool(name, WAIT));
    together(&sandbox, 200, vec![run_with_few_files(&sandbox)]).remove(0).exits(0);
    let lineage = sandbox.dip(&["lineage", "--format", "json"]).exits(0).json();
    let completed = lineage.as_array().unwrap().iter().filter(|it| it["status"] == "completed");
    assert_eq!(completed.count(), 200);
}

#[test]
#[ignore = "slow"]
fn two_hundred_agents_run_at_once() {
    let model = ScriptedModel::answering(|seen| match seen.results().len() {
        0 => Turn::call("bash", json!({"command": WAIT, "timeout": 600})),
        _ => Turn::text("It is done."),
    });
    let sandbox = fork(200, |name| format!("agent {name}\n  prompt: Work.\n"));
    let sandbox = model.env().into_iter().fold(sandbox, |it, (name, value)| it.env(&name, value));
    let summary = together(&sandbox, 200, vec![run_with_few_files(&sandbox)]).remove(0).exits(0);
    assert_eq!(summary.json()["spend"]["input_tokens"], 200 * 2 * 100);
}

#[test]
fn twenty_runs_share_a_directory() {
    let command = format!("{WAIT}; echo $TRACKER_RUN_ID > \"$TRACKER_RUN_DIR/mine\"");
    let sandbox = project(&single(&tool("A", &command)));
    let commands = (0..20).map(|_| sandbox.command(&["run", "flow.dip", "--format", "json"]));
    let mut ids = BTreeSet::new();
    for output in together(&sandbox, 20, commands.collect()) {
        let id = output.exits(0).json()["run_id"].as_str().unwrap().to_owned();
        assert_eq!(sandbox.read(&format!(".tracker/runs/{id}/mine")).trim(), id);
        assert_eq!(sandbox.dip(&["lineage", &id]).exits(0).stderr, "");
        ids.insert(id);
    }
    assert_eq!((ids.len(), journals(&sandbox).len()), (20, 20));
}

#[test]
fn more_output_than_there_is_memory() {
    print(96 * MIB);
}

#[test]
#[ignore = "slow"]
fn a_gibibyte_of_output() {
    print(1024 * MIB);
}

/// Prints `bytes` as lines, and as many again with no line break to stderr.
fn print(bytes: usize) {
    let flood = format!("yes é | head -c {bytes}; head -c {bytes} /dev/zero >&2");
    let node = tool("A", &format!("{flood}; printf '\\nlast word'")) + "  marker_grep: last (.*)";
    let sandbox = project(&single(&node));
    capped(&sandbox, (64, 60), &["run", "flow.dip"]).exits(0);
    let updates = updates(&sandbox);
    assert_eq!(updates["tool_marker"], "word");
    assert!(updates["tool_stdout"].as_str().unwrap().chars().count() <= 64 * 1024);
    assert!(journals(&sandbox)[0].metadata().unwrap().len() < MIB as u64);
}

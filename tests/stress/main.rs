//! The binary under strain. The slow trials are ignored; `docs/testing.md` says how to run them.

mod crowds;
mod kills;
mod limits;
mod long;
mod surroundings;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use dip_sandbox::{Output, Sandbox};
use serde_json::Value;

const MIB: usize = 1 << 20;

/// `DIP_UNDER_TEST` names another build, such as an installed one.
fn binary() -> PathBuf {
    env::var_os("DIP_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_dip").into()).into()
}

/// A workflow from `Start` to `Done`. The nodes and the edges are indented here.
fn workflow(nodes: &str, edges: &str) -> String {
    let indented = |by: &str, text: &str| -> String {
        text.lines().flat_map(|line| [by, line, "\n"]).collect()
    };
    let ends = "conditional Start\n  label: Start\nconditional Done\n  label: Done";
    let body = [indented("  ", ends), indented("  ", nodes), "  edges\n".into()].concat();
    format!("workflow Flow\n  start: Start\n  exit: Done\n{body}{}", indented("    ", edges))
}

/// A workflow of one node, which is named `A`.
fn single(node: &str) -> String {
    workflow(node, "Start -> A\nA -> Done")
}

fn tool(name: &str, command: &str) -> String {
    format!("tool {name}\n  timeout: 10m\n  command:\n    {command}\n")
}

fn project(flow: &str) -> Sandbox {
    let sandbox = Sandbox::new(binary());
    sandbox.write("flow.dip", flow);
    sandbox
}

/// `dip`, started by a shell that has first run `setup`.
fn after(sandbox: &Sandbox, setup: &str, args: &[&str]) -> Command {
    let mut shell = sandbox.program("sh");
    shell.arg("-ec").arg(format!("{setup}\nexec \"$0\" \"$@\"")).arg(binary()).args(args);
    shell
}

/// The system ends `dip` if it takes more memory or processor time than this.
fn capped(sandbox: &Sandbox, (mib, seconds): (usize, usize), args: &[&str]) -> Output {
    let caps = format!("ulimit -d {}; ulimit -t {seconds}", mib * 1024);
    // Each thread's stack counts as memory, and their number follows the machine's cores.
    output(after(sandbox, &caps, args).env("TOKIO_WORKER_THREADS", "2"))
}

fn output(command: &mut Command) -> Output {
    command.output().expect("the command starts").into()
}

fn journals(sandbox: &Sandbox) -> Vec<PathBuf> {
    let runs = fs::read_dir(sandbox.home().join(".local/state/dip/runs"));
    let runs = runs.into_iter().flatten().map(|run| run.unwrap().path());
    runs.filter(|run| run.join("manifest.json").exists()).map(|run| run.join("journal")).collect()
}

/// The records of whole lines.
fn records(journal: &Path) -> Vec<Value> {
    let bytes = fs::read(journal).unwrap();
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    lines.map(|line| serde_json::from_slice(&line[2..]).unwrap()).collect()
}

/// What `A` put in the context, in the only run.
fn updates(sandbox: &Sandbox) -> Value {
    let mut records = records(&journals(sandbox)[0]).into_iter();
    let finish = records.find(|it| it["type"] == "node_finished" && it["node"] == "A");
    finish.expect("A has finished")["outcome"]["updates"].take()
}

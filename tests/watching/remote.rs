use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;

use dip_sandbox::{Output, Sandbox, wait_until};
use dip_scripted_model::{ScriptedModel, Turn};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::{AGENT, chain, context, flow, status, tool, waiter, with_model};

/// A run in the background, which a failed test does not leave behind.
pub struct Detached<'s> {
    sandbox: &'s Sandbox,
    id: String,
    pid: Pid,
}

impl<'s> Detached<'s> {
    pub fn start(sandbox: &'s Sandbox) -> Self {
        let started =
            sandbox.dip(&["run", "flow.dip", "--detach", "--format", "json"]).exits(0).json();
        let pid = Pid::from_raw(started["pid"].as_i64().unwrap() as i32).unwrap();
        Self { sandbox, id: started["run_id"].as_str().unwrap().to_owned(), pid }
    }

    fn dip(&self, command: &str, rest: &[&str]) -> Output {
        self.sandbox.dip(&[&[command, &self.id[..6]], rest].concat())
    }

    fn wait_for_gates(&self, count: usize) {
        wait_until("the gates are open", || {
            status(self.sandbox)["gates"].as_array().unwrap().len() == count
        });
    }
}

impl Drop for Detached<'_> {
    fn drop(&mut self) {
        self.dip("cancel", &[]);
    }
}

#[test]
fn a_detached_run_is_seen_answered_and_followed() {
    let sandbox =
        chain(&["human Ask\n  mode: yes_no\n  label: Ready?", "human Why\n  mode: freeform"]);
    let run = Detached::start(&sandbox);
    run.wait_for_gates(1);
    let said = run.dip("status", &[]).exits(0).stdout;
    assert!(
        said.contains(&format!("Ready?\n  1. Yes\n  2. No\nAnswer with: dip answer {}", run.id)),
        "{said}"
    );
    assert!(run.dip("answer", &["maybe"]).exits(1).stderr.contains("not one of: Yes, No"));

    let mut logs = sandbox.command(&["logs", "-f"]).spawn().unwrap();
    let mut lines = BufReader::new(logs.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "? Ask  Ready?"));
    run.dip("answer", &["y"]).exits(0);
    run.wait_for_gates(1);
    run.dip("answer", &["--node", "Why", "just", "because"]).exits(0);
    let rest: Vec<_> = lines.collect();
    assert_eq!(
        rest.iter().filter(|line| line.starts_with("✓ Why  just because")).count(),
        1,
        "{rest:?}"
    );
    assert!(rest.last().unwrap().starts_with("success in") && logs.wait().unwrap().success());
    assert_eq!(context(&sandbox)["human_response"], "just because");
    assert!(run.dip("answer", &["y"]).exits(1).stderr.contains("is not running"));
}

#[test]
fn one_of_several_gates_must_be_named() {
    let sandbox = flow(
        "parallel Fork -> One, Two\nhuman One\n  mode: yes_no\nhuman Two\n  mode: yes_no\nfan_in Join <- One, Two
edges\n  Start -> Fork\n  Join -> Done",
    );
    let run = Detached::start(&sandbox);
    run.wait_for_gates(2);
    assert!(run.dip("answer", &["y"]).exits(1).stderr.contains("pass `--node`"));
    run.dip("answer", &["y", "--node", "Two"]).exits(0);
    assert_eq!(status(&sandbox)["gates"][0]["node"], "One");
}

#[test]
fn steering_reaches_the_agents_next_turn() {
    let wait = json!({ "command": "touch waiting; until test -e go; do sleep 0.05; done" });
    let model = ScriptedModel::start([Turn::call("bash", wait), Turn::text("Done.")]);
    let sandbox = with_model(chain(&[AGENT]), &model);
    let run = Detached::start(&sandbox);
    wait_until("the tool runs", || sandbox.path("waiting").exists());
    assert!(run.dip("status", &[]).stdout.contains(": bash touch waiting"));
    run.dip("steer", &["Shorter.", "--node", "Other"]).exits(1);
    run.dip("steer", &["Make it rhyme."]).exits(0);
    sandbox.write("go", "");
    assert!(run.dip("logs", &["-f"]).exits(0).stdout.contains("Make it rhyme."));
    assert!(
        model.requests()[1].mentions("Make it rhyme.") && !model.requests()[1].mentions("Shorter.")
    );
}

#[test]
fn a_cancelled_run_can_be_resumed_at_once() {
    let sandbox = chain(&[&waiter("Wait")]);
    let run = Detached::start(&sandbox);
    let stored = sandbox.home().join(".local/state/dip/runs").join(&run.id);
    assert!(stored.join("control").exists());
    assert_eq!(stored.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    run.dip("cancel", &[]).exits(0);
    sandbox.write("go", "").dip(&["resume"]).exits(0);
}

#[test]
fn a_run_is_reached_though_its_path_is_too_long_for_a_socket() {
    let sandbox = chain(&[&waiter("Wait")]);
    let store = sandbox.home().join("long".repeat(30));
    let sandbox = sandbox.env("XDG_STATE_HOME", store.to_str().unwrap());
    let run = Detached::start(&sandbox);
    assert!(store.join("dip/runs").join(&run.id).join("control").exists());
    run.dip("cancel", &[]).exits(0);
}

#[test]
fn a_follower_learns_of_a_crash() {
    let sandbox = chain(&[&waiter("Wait")]);
    let run = Detached::start(&sandbox);
    let mut logs = sandbox.command(&["logs", "-f"]).spawn().unwrap();
    let mut lines = BufReader::new(logs.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.starts_with("▸ Wait")));
    kill_process(run.pid, Signal::KILL).unwrap();
    assert!(lines.last().unwrap().starts_with("crashed in"));
    assert_eq!(logs.wait().unwrap().code(), Some(1));
    assert_eq!(status(&sandbox)["status"], "crashed");
}

#[test]
fn a_run_that_cannot_start_says_so_before_it_detaches() {
    let refused =
        chain(&[&waiter("Wait")]).dip(&["run", "flow.dip", "-d", "--param", "absent=1"]).exits(1);
    assert!(refused.stdout.is_empty() && refused.stderr.contains("absent"), "{refused:?}");
}

#[test]
fn a_detached_run_can_start_its_first_command_at_once() {
    let sandbox = chain(&[&tool("First", "true")]);
    for _ in 0..10 {
        Detached::start(&sandbox).dip("logs", &["-f"]).exits(0);
    }
}

#[test]
fn the_socket_does_nothing_for_one_who_lacks_the_key() {
    use std::io::{Read, Write};
    let sandbox = chain(&[&waiter("Wait")]);
    let run = Detached::start(&sandbox);
    let stored = sandbox.home().join(".local/state/dip/runs").join(&run.id);
    let mut stream = std::os::unix::net::UnixStream::connect(stored.join("control")).unwrap();
    stream.write_all(b"\"questions\"\n").unwrap();
    let mut reply = String::new();
    let _ = stream.read_to_string(&mut reply);
    assert_eq!(reply, "");
    run.dip("cancel", &[]).exits(0);
}

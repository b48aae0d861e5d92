//! A gate with nobody to ask.

use dip_sandbox::{Sandbox, wait_until};
use serde_json::{Value, json};

use crate::gates::choice;
use crate::{finishes, flow, path, run};

fn park(sandbox: &Sandbox) -> String {
    let summary = run(sandbox, &[]).exits(4).json();
    assert_eq!(summary["status"], "paused_gate");
    summary["run_id"].as_str().unwrap().to_owned()
}

fn waiting(sandbox: &Sandbox) -> Value {
    let runs = sandbox.dip(&["list", "--waiting", "--format", "json"]).exits(0).json();
    runs.as_array().unwrap().iter().map(|run| run["waiting"].clone()).collect()
}

#[test]
fn a_parked_run_is_listed_and_an_answer_continues_it() {
    let sandbox = choice("");
    let id = park(&sandbox);
    assert_eq!(waiting(&sandbox), json!([["Ask"]]));
    let status = sandbox.dip(&["status"]).exits(0).stdout;
    assert!(
        status.contains("1. go left") && status.contains(&format!("dip answer {id}")),
        "{status}"
    );

    assert!(sandbox.dip(&["answer", &id, "up"]).exits(1).stderr.contains("not one of"));
    sandbox.dip(&["answer", &id, "1"]).exits(0);
    assert_eq!(finishes(&sandbox)[1]["outcome"]["actor"], "human");
    let events = sandbox.dip(&["logs", "-f", "--json"]).exits(0).json_lines();
    assert_eq!(events.iter().filter(|it| it["type"] == "gate_opened").count(), 2);
    assert_eq!((path(&sandbox).as_str(), waiting(&sandbox)), ("Start Ask Left Done", json!([])));
}

#[test]
fn a_resume_asks_again() {
    let sandbox = choice("");
    park(&sandbox);
    sandbox.dip(&["resume"]).exits(4);
    sandbox.dip(&["resume", "--auto-approve"]).exits(0);
    assert_eq!(path(&sandbox), "Start Ask Left Done");
}

#[test]
fn the_deadline_runs_on_while_the_run_is_parked() {
    let sandbox = choice("timeout: 3s");
    let id = park(&sandbox);
    let status = sandbox.dip(&["status", "--format", "json"]).json();
    let deadline: jiff::Timestamp =
        status["gates"][0]["deadline"].as_str().unwrap().parse().unwrap();
    wait_until("the deadline passes", || jiff::Timestamp::now() > deadline);
    assert!(sandbox.dip(&["answer", &id, "1"]).exits(1).stderr.contains("timed out"));
    sandbox.dip(&["resume", "--auto-approve"]).exits(1);
    assert_eq!(finishes(&sandbox)[1]["outcome"]["error"], "nobody answered in time");
}

#[test]
fn a_second_gate_can_be_answered_while_the_first_ones_branch_works() {
    let sandbox = flow(
        "parallel Fork -> A, B\nhuman A\n  mode: freeform\nhuman B\n  mode: freeform\nfan_in Join <- A, B
tool Work\n  timeout: 60s\n  command: until [ -e go ]; do sleep 0.05; done\nhuman Last\n  mode: freeform
edges\n  Start -> Fork\n  A -> Work\n  Work -> Join\n  Join -> Last\n  Last -> Done",
    );
    let id = park(&sandbox);
    assert!(sandbox.dip(&["answer", &id, "x"]).exits(1).stderr.contains("A, B"));
    sandbox.dip(&["answer", &id, "--node", "A", "one"]).exits(0);
    wait_until("`B` is open again", || waiting(&sandbox) == json!([["B"]]));
    sandbox.dip(&["answer", &id, "two"]).exits(0);
    sandbox.write("go", "");
    sandbox.dip(&["logs", "-f"]).exits(4);
    assert_eq!(path(&sandbox), "Start A B Work Fork Join");
    assert_eq!(waiting(&sandbox), json!([["Last"]]));
}

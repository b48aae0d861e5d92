//! `dip explore`.

use dip_sandbox::Sandbox;
use insta::assert_snapshot;
use serde_json::Value;

use crate::{FIX_LOOP, flow};

/// `Check` has an output with no edge and an edge with no output, and `Review` can be passed by.
const FAULTY: &str = "\
tool Check
  command: if test -f a; then echo green; elif test -f b; then echo \"it's red\"; else echo amber; fi
agent Review
  prompt: Review it
  model: claude-haiku-4-5
  goal_gate: true
  max_retries: 1
tool Paint
  command: true
edges
  Start -> Check
  Check -> Review when ctx.tool_stdout = green
  Check -> Done when ctx.tool_stdout = amber
  Check -> Paint when ctx.tool_stdout = blue
  Review -> Done
  Paint -> Done";

fn report(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.dip(&[&["explore", "flow.dip", "--format", "json"], flags].concat()).json()
}

/// The kind and the node of each finding that is more than a note.
fn faults(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let faults = findings.filter(|it| it["severity"] != "note");
    faults.map(|it| format!("{} {}", it["kind"], it["node"]).replace('"', "")).collect()
}

#[test]
fn each_halt_comes_with_a_command_that_shows_it() {
    let sandbox = flow(FAULTY);
    let price =
        r#"models = [{ provider = "anthropic", id = "claude-haiku-4-5", input = 1, output = 5 }]"#;
    sandbox.write("dip.toml", price);
    let text = sandbox.dip(&["explore", "flow.dip"]).exits(1).stdout;
    assert_snapshot!(text);

    let flags = text.lines().find_map(|line| line.strip_prefix("  $ dip ")).unwrap();
    let mut pasted = sandbox.program("sh");
    pasted.args(["-c", &format!("\"$0\" {flags}"), env!("CARGO_BIN_EXE_dip")]);
    let said = dip_sandbox::Output::from(pasted.output().unwrap()).exits(0).stderr;
    assert!(said.contains("halted: no edge from `Check` matches"), "{said}");
}

#[test]
fn a_search_that_is_cut_off_calls_nothing_unreachable() {
    let sandbox = flow(FAULTY);
    assert!(faults(&report(&sandbox, &[])).contains(&"unreachable_node Paint".to_owned()));
    let cut = report(&sandbox, &["--max-states", "1"]);
    assert_eq!((&cut["complete"], &cut["bound"]), (&Value::Bool(false), &Value::Null));
    assert!(!faults(&cut).iter().any(|it| it.contains("unreachable") || it.contains("dead_edge")));
}

#[test]
fn a_loop_is_an_error_only_if_it_has_no_way_out() {
    assert_eq!(faults(&report(&flow(FIX_LOOP), &[])), [""; 0]);
    let stuck = flow(
        &FIX_LOOP
            .replace("ctx.outcome = success", "ctx.verdict = pass")
            .replace(" when ctx.outcome = fail", ""),
    );
    assert_eq!(
        faults(&report(&stuck, &[])),
        ["endless_loop Fix", "unreachable_node Done", "dead_edge Test"]
    );
}

#[test]
fn the_bound_counts_every_lap_and_every_retry() {
    let body = FIX_LOOP.replace("  prompt: Fix it", "  prompt: Fix it\n  max_retries: 1");
    let bound = &report(&flow(&format!("defaults\n  max_restarts: 2\n{body}")), &[])["bound"];
    assert_eq!(bound["agent_calls"], 6);
}

#[test]
fn states_grow_with_the_nodes_and_not_with_the_paths() {
    let (mut nodes, mut edges) = (String::new(), "edges\n  Start -> D0\n".to_owned());
    for n in 0..60 {
        nodes += &format!("tool D{n}\n  command: sh d\ntool L{n}\n  command: true\n");
        edges += &format!("  D{n} -> L{n} when ctx.tool_stdout = left\n");
        edges += &format!("  D{n} -> D{0}\n  L{n} -> D{0}\n", n + 1);
    }
    let found = report(&flow(&format!("{nodes}{}", edges.replace("D60", "Done"))), &[]);
    assert_eq!((&found["complete"], &found["states"]), (&true.into(), &121.into()));
}

#[test]
fn written_tests_cover_every_edge_and_keep_those_that_were_there() {
    let sandbox = flow(FIX_LOOP);
    sandbox.write("flow.test.json", r#"{"tests": [{"name": "mine", "description": "kept"}]}"#);
    sandbox.dip(&["explore", "flow.dip", "--write-tests"]).exits(0);
    let written = sandbox.read("flow.test.json");
    assert!(written.contains(r#""description": "kept""#), "{written}");
    assert!(sandbox.dip(&["test", "--coverage"]).exits(0).stdout.contains("4/4 edges"));

    let again = sandbox.dip(&["explore", "flow.dip", "--write-tests"]).exits(0);
    assert!(again.stderr.contains("added 0 tests") && sandbox.read("flow.test.json") == written);

    sandbox.write("flow.test.json", "not JSON");
    sandbox.dip(&["explore", "flow.dip", "--write-tests"]).exits(1);
    assert_eq!(sandbox.read("flow.test.json"), "not JSON");
}

/// A branch that runs out of retries is not complete, so going back into it counts as a restart only at the join.
#[test]
fn a_loop_into_one_branch_is_bounded_wherever_it_is_counted() {
    let body = "\
agent A
  prompt: a
agent B
  prompt: b
parallel Fork -> A, B
fan_in Join <- A, B
tool Check
  command: sh check
edges
  Start -> Fork
  Join -> Check
  Check -> Done when ctx.outcome = success
  Check -> A when ctx.outcome = fail loop";
    let found = report(&flow(body), &[]);
    let findings = found["findings"].as_array().unwrap().iter();
    let limits = findings.filter(|it| it["kind"] == "restart_limit").map(|it| &it["node"]);
    assert_eq!(limits.collect::<Vec<_>>(), ["Fork", "Check"]);
    assert!(found["bound"].is_object());
}

#[test]
fn a_failure_that_is_routed_once_cannot_halt_a_node_that_runs_once() {
    let body = "tool A\n  command: sh a\n  fallback_target: Done\nedges\n  Start -> A\n  A -> Done";
    let found = report(&flow(body), &[]);
    assert_eq!((&found["findings"], &found["undecided"]), (&serde_json::json!([]), &Value::Null));
}

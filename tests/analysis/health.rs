use insta::assert_snapshot;
use serde_json::json;

use super::{project, report, text};

#[test]
fn a_tools_outputs_are_tried_against_its_guards() {
    let prints =
        "command: if true; then echo ok; else printf '%s' bad; fi; echo log >&2; echo x | cat";
    let marks = "marker_grep: ^got-(\\w+)\n  command: echo working; echo got-a; echo got-b";
    for (fields, edges, status, missing) in [
        (prints, "", "no_conditions", json!(["ok", "bad"])),
        (prints, "when ctx.tool_stdout = ok", "partial", json!(["bad"])),
        (prints, "when ctx.tool_stdout in \"ok, bad\"", "covered", json!(null)),
        (prints, "when ctx.outcome = success", "covered", json!(null)),
        (prints, "when ctx.tool_stdout = ok\n  A -> Done", "covered", json!(["bad"])),
        (prints, "when ctx.tool_stdout = ok\n  else -> Done", "covered", json!(["bad"])),
        (marks, "on a", "partial", json!(["got-b"])),
        ("command: make", "when ctx.tool_stdout = ok", "unknown", json!(null)),
        ("outputs: ok, no\n  command: make", "when ctx.tool_stdout = ok", "partial", json!(["no"])),
    ] {
        let sandbox = project(&format!("tool A\n  {fields}\nedges\n  A -> Done  {edges}"));
        let tool = &report(&sandbox, "coverage")["nodes"]["A"];
        assert_eq!(
            (&tool["status"], &tool["missing_edges"]),
            (&json!(status), &missing),
            "{edges}"
        );
    }
}

const GAPS: &str = "
tool A
  timeout: 1s
  fallback_target: Rescue
  command: echo left; echo right; echo lost
agent Rescue
  prompt: Go.
agent Stuck
  prompt: Go.
agent Island
  prompt: Go.
edges
  A -> Done  when ctx.tool_stdout = left
  A -> Stuck  when ctx.tool_stdout = right
  Rescue -> Done";

#[test]
fn coverage_finds_the_nodes_with_no_way_in_or_out() {
    let sandbox = project(GAPS);
    let found = report(&sandbox, "coverage");
    let reachability =
        json!({"total_nodes": 5, "reachable_nodes": 4, "unreachable_nodes": ["Island"]});
    assert_eq!(found["reachability"], reachability);
    assert_eq!(
        found["termination"],
        json!({"all_paths_terminate": false, "sink_nodes": ["Stuck"]})
    );
    assert_snapshot!(text(&sandbox, "coverage"));
}

#[test]
fn an_else_that_is_never_taken_leads_nowhere() {
    let gaps = |second_edge: &str| {
        let nodes =
            ["A", "Stuck", "Rescue"].map(|id| format!("agent {id}\n  prompt: Go.\n")).concat();
        let edges =
            format!("A -> Stuck  on fail\n  {second_edge}\n  Rescue -> Done\n  else -> Rescue");
        let found = report(&project(&format!("{nodes}edges\n  {edges}")), "coverage");
        json!([found["reachability"]["unreachable_nodes"], found["termination"]["sink_nodes"]])
    };
    assert_eq!(gaps("A -> Stuck  on retry"), json!([null, ["Stuck"]]));
    assert_eq!(gaps("A -> Stuck"), json!([["Done", "Rescue"], ["A", "Stuck"]]));
}

#[test]
fn doctor_takes_points_for_each_finding() {
    let sandbox = project(GAPS);
    let found = report(&sandbox, "doctor");
    let count = |kind: &str| found["lint"][kind].as_i64().unwrap();
    assert_eq!(count("errors"), 1);
    assert_eq!(found["score"], 100 - 20 - 5 * count("warnings") - 15 - 15 - 10);
    assert_eq!(found["grade"], "F");
    assert_snapshot!(text(&sandbox, "doctor"));
}

#[test]
fn only_the_go_tools_codes_are_scored() {
    let sandbox = project(
        "agent A\n  label: a\n  label: b\n  prompt: Go.\n  fallback_target: Done\nedges\n  A -> Done",
    );
    assert!(sandbox.dip(&["lint"]).stderr.contains("warning[DPX"));
    assert!(text(&sandbox, "doctor").starts_with("Grade: A  Score: 100/100\n"));
}

#[test]
fn doctor_accepts_extra_models() {
    let sandbox = project(
        "agent A\n  model: mine\n  provider: openai\n  prompt: Go.\n  fallback_target: Done\nedges\n  A -> Done",
    );
    assert_eq!(report(&sandbox, "doctor")["score"], 95);
    let told = sandbox.dip(&["doctor", "flow.dip", "--extra-models", "openai:mine"]).exits(0);
    assert!(told.stdout.starts_with("Grade: A  Score: 100/100\n"));
    sandbox.dip(&["doctor", "flow.dip", "--probe"]).exits(2);
}

use dip_scripted_model::{ScriptedModel, Turn};
use insta::assert_snapshot;
use serde_json::json;

use super::{cents, project, report, text, workflow};

const LOOP: &str = "
defaults
  max_restarts: 6
agent A
  model: claude-opus-4-6
  max_turns: 30
  prompt: Go.
agent B
  model: house
  provider: openai
  max_turns: 1
  prompt: Go.
edges
  A -> B
  B -> A  on fail  loop
  B -> Done";

#[test]
fn cost_is_turns_times_price_times_visits() {
    let sandbox = project(LOOP);
    let cost = report(&sandbox, "cost");
    // A turn of A is 2000 tokens at $10 and 1500 at $40, or 8 cents: (3, 10, 30) turns, (2, 3, 6) visits.
    assert_eq!(cents(&cost["nodes"]["A"]["cost"]), [48.0, 240.0, 1440.0]);
    assert_eq!(cents(&cost["by_provider"]["openai"]), [1.0; 3]);
    assert_eq!(cents(&cost["nodes"]["Done"]["cost"]), [0.0; 3]);
    assert_eq!(cents(&cost["total"]), [49.0, 241.0, 1441.0]);
    assert_eq!(cost["top_costs"], json!([cost["nodes"]["A"], cost["nodes"]["B"]]));
    assert_eq!(report(&sandbox, "estimate"), cost);
    assert_snapshot!(text(&sandbox, "cost"));
}

#[test]
fn cost_sees_included_files_styles_branches_and_aliases() {
    let sandbox = project(
        "parallel A\n  branch: B\n    model: haiku@latest\n  branch: C\nfan_in J <- B, C
agent B\n  prompt: Go.\nagent C\n  prompt_file: long.md
stylesheet:\n  *\n    model: claude-opus-4-6\nedges\n  J -> Done",
    );
    let nodes = &report(sandbox.write("long.md", "x".repeat(4000)), "cost")["nodes"];
    assert!(nodes["B"]["model"].as_str().unwrap().starts_with("claude-haiku-"));
    assert_eq!(nodes["C"]["model"], "claude-opus-4-6");
    let tokens = json!({"prompt_tokens": 1000, "input_per_turn": 3000, "output_per_turn": 1500});
    assert_eq!(nodes["C"]["tokens"], tokens);
}

#[test]
fn cost_includes_children_and_says_what_it_assumes() {
    let sandbox = project(
        "subgraph A\n  ref: child.dip\n  params:\n    m: claude-opus-4-6\nsubgraph B\n  ref: gone.dip
agent C\n  model: mystery\n  prompt: Go.\nagent D\n  prompt: Go.
edges\n  A -> B\n  B -> C\n  C -> D\n  D -> Done",
    );
    let child = "vars\n  m: claude-haiku-4-5\nagent A\n  model: ${params.m}\n  prompt: Go.\nedges\n  A -> Done";
    let cost = report(sandbox.write("child.dip", workflow(child)), "cost");
    assert_eq!(cents(&cost["nodes"]["A"]["cost"]), [24.0, 24.0, 80.0]);
    assert_eq!(cents(&cost["by_provider"]["anthropic"]), [30.0, 30.0, 100.0]);
    assert_snapshot!(text(&sandbox, "cost"));
}

#[test]
fn a_child_that_is_called_along_many_paths_is_estimated_once() {
    let calls = |n| {
        format!(
            "subgraph A\n  ref: {n}.dip\nsubgraph B\n  ref: {n}.dip\nedges\n  A -> B\n  B -> Done"
        )
    };
    let sandbox = project(&calls(1));
    (1..40).for_each(|n| _ = sandbox.write(&format!("{n}.dip"), workflow(&calls(n + 1))));
    sandbox.write("40.dip", workflow("agent A\n  prompt: Go.\nedges\n  A -> Done"));
    let expected = report(&sandbox, "cost")["total"]["expected"].as_f64().unwrap();
    assert_eq!((expected / 0.06).round(), 2f64.powi(40));
}

#[test]
fn unused_prices_the_dead_ends() {
    let sandbox = project(
        "agent A\n  prompt: Go.\nagent Stuck\n  label: Oops\n  prompt: Go.\nagent Island\n  prompt: Go.
edges\n  A -> Stuck  on fail\n  A -> Done",
    );
    let unused = report(&sandbox, "unused");
    let stuck = json!({"node_id": "Stuck", "label": "Oops", "kind": "agent", "wasted_cost": unused["total_wasted"]});
    assert_eq!(unused["unused_nodes"], json!([stuck]));
    assert_eq!(cents(&unused["total_wasted"]), [6.0, 6.0, 20.0]);
    assert_snapshot!(text(&sandbox, "unused"));
}

#[test]
fn optimize_makes_one_suggestion_for_an_agent_and_counts_it_once() {
    let hard = "First analyze and compare the code, evaluate the JSON schema, then refactor.";
    let sandbox = project(&format!(
        "agent A\n  model: claude-opus-4-6\n  prompt: Commit it.
agent Looped\n  prompt: Try.
agent Chore\n  prompt: Write a summary.
agent Logic\n  prompt: Check the logic.
agent Hard\n  model: claude-haiku-4-5\n  prompt: {hard}
agent Pro\n  model: gemini-2.5-pro\n  provider: gemini\n  prompt: {hard}
edges\n  A -> Looped\n  Looped -> Looped  on fail  loop\n  Looped -> Done"
    ));
    let found = report(&sandbox, "optimize");
    let rules: Vec<_> = found["suggestions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| [&it["node_id"], &it["rule"]])
        .collect();
    let expected = json!([
        ["A", "simple-prompt-expensive-model"],
        ["Looped", "high-iteration-retry"],
        ["Chore", "bookkeeping-node"],
        ["Hard", "complex-prompt-cheap-model"],
    ]);
    assert_eq!(json!(rules), expected);

    // What it promises is what `cost` says once the advice is taken.
    let advised = sandbox.read("flow.dip").replace("claude-opus-4-6", "claude-haiku-4-5");
    let advised = ["Looped", "Chore"].iter().fold(advised, |text, node| {
        text.replace(
            &format!("agent {node}\n"),
            &format!("agent {node}\n    model: claude-haiku-4-5\n"),
        )
    });
    assert_snapshot!(text(&sandbox, "optimize"));
    let after = report(sandbox.write("flow.dip", advised), "cost");
    assert_eq!(cents(&found["optimized_cost"]), cents(&after["total"]));
}

#[test]
fn feedback_sums_telemetry_by_node() {
    let sandbox = project(LOOP);
    let lines = [
        r#"{"event": "pipeline_start"}"#,
        r#"{"node": "A", "actual_cost": 1.0}"#,
        "",
        r#"{"node": "A/Child", "actual_cost": 2.0}"#,
        r#"{"node": "B", "actual_cost": 0.05}"#,
        r#"{"node": "Done", "actual_cost": 0}"#,
        r#"{"node": "Renamed", "actual_cost": 9}"#,
    ];
    sandbox.write("spent.jsonl", format!("\u{feff}{}", lines.join("\r\n")));
    let found =
        sandbox.dip(&["feedback", "flow.dip", "spent.jsonl", "--format", "json"]).exits(0).json();
    // The ratios are 2.40 / 3.00 and 0.01 / 0.05.
    assert_eq!(found["accuracy_pct"].as_f64().unwrap().round(), 50.0);
    let outlier =
        json!({"node_id": "B", "ratio": 0.2, "message": "cost more than twice its estimate"});
    assert_eq!(found["outliers"], json!([outlier]));
    let text = sandbox.dip(&["feedback", "flow.dip", "spent.jsonl"]).exits(0).stdout;
    assert_snapshot!(text);
}

#[test]
fn bad_telemetry_is_refused_by_line() {
    let sandbox = project(LOOP);
    for line in ["node,cost", r#"{"node": "A", "actual_cost": "1"}"#, r#"{"actual_cost": -1}"#] {
        sandbox.write("spent.jsonl", format!("{{}}\n{line}\n"));
        let stderr = sandbox.dip(&["feedback", "flow.dip", "spent.jsonl"]).exits(1).stderr;
        assert!(stderr.starts_with("error: `spent.jsonl`: line 2: "), "{stderr}");
    }
}

#[test]
fn feedback_reads_a_runs_journal() {
    let model = ScriptedModel::answering(|_| Turn::text("Done.").usage(10_000, 1000));
    let sandbox = project(
        "agent A\n  prompt: Go.\nsubgraph B\n  ref: child.dip\nedges\n  A -> B\n  B -> Done",
    );
    let sandbox =
        model.env().into_iter().fold(sandbox, |sandbox, (name, value)| sandbox.env(&name, value));
    sandbox
        .write("child.dip", workflow("agent A\n  max_turns: 1\n  prompt: Go.\nedges\n  A -> Done"));
    sandbox.dip(&["feedback"]).exits(1);
    sandbox.dip(&["run", "flow.dip"]).exits(0);
    let runs = sandbox.dip(&["list", "--format", "json"]).exits(0).json();
    let id = runs[0]["run_id"].as_str().unwrap();

    // Each reply cost 6 cents. The estimates are 3 turns and 1 turn of 2 cents.
    let ratios = |args: &[&str]| {
        let found =
            sandbox.dip(&[&["feedback", "--format", "json"], args].concat()).exits(0).json();
        [0, 1].map(|node| (found["nodes"][node]["ratio"].as_f64().unwrap() * 100.0).round())
    };
    assert_eq!(ratios(&[]), [100.0, 33.0]);
    sandbox.write("child.dip", sandbox.read("child.dip").replace("max_turns: 1", "max_turns: 2"));
    assert_eq!(ratios(&[&id[..6]]), [100.0, 33.0]);
    assert_eq!(ratios(&["flow.dip", id]), [100.0, 67.0]);
    sandbox.dip(&["feedback", "flow.dip"]).exits(2);
}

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
fn a_conversation_grows_and_is_cached() {
    let sandbox = project("agent A\n  max_turns: 2\n  prompt: Go.\nedges\n  A -> Done");
    let cost = report(&sandbox, "cost");
    let opening = 2500.0 + cost["nodes"]["A"]["tokens"]["prompt_tokens"].as_f64().unwrap();
    // Both turns write 600 tokens at $10. What is new to each is cached at $6.25, and read back at $0.50.
    let dollars = (2.0 * 600.0 * 10.0 + (opening + 1800.0) * 6.25 + opening * 0.5) / 1e6;
    assert!((cost["total"]["expected"].as_f64().unwrap() / dollars - 1.0).abs() < 0.01, "{cost}");
    assert_eq!(report(&sandbox, "estimate"), cost);
}

#[test]
fn the_forecast_follows_routes_and_budgets() {
    let sandbox = project(LOOP);
    let cost = report(&sandbox, "cost");
    assert_eq!(cost["top_costs"], json!([cost["nodes"]["A"], cost["nodes"]["B"]]));
    assert_eq!(cents(&cost["nodes"]["Done"]["cost"]), [0.0; 3]);
    assert_snapshot!(text(&sandbox, "cost"));

    let bounded = project(&LOOP.replace("defaults", "defaults\n  max_cost_cents: 20"));
    assert!(
        cents(&cost["total"])[2] > 100.0 && cents(&report(&bounded, "cost")["total"])[2] < 30.0
    );
}

#[test]
fn checks_that_can_end_a_run_early_do_not_make_it_free() {
    let check = |name: &str| format!("tool {name}\n  command: ./check\n");
    let guards =
        |from, to| format!("  {from} -> {to} when ctx.tool_stdout = ok\n  {from} -> Done\n");
    let edges = [("A", "B"), ("B", "C"), ("C", "D"), ("D", "Work")].map(|it| guards(it.0, it.1));
    let checks = ["A", "B", "C", "D"].map(check).concat();
    let work = "agent Work\n  max_turns: 2\n  prompt: Go.";
    let guarded = project(&format!("{checks}{work}\nedges\n{}  Work -> Done", edges.concat()));
    let alone = project(&format!("{}\nedges\n  A -> Done", work.replace("Work", "A")));
    let median = |sandbox| cents(&report(sandbox, "cost")["total"])[1];
    assert!(median(&guarded) > 0.9 * median(&alone));
}

#[test]
fn cost_and_simulate_agree_on_a_workflow_with_one_route() {
    let sandbox =
        project("agent A\n  prompt: Go.\nagent B\n  prompt: Go.\nedges\n  A -> B\n  B -> Done");
    let end = sandbox.dip(&["simulate", "flow.dip"]).exits(0).json_lines().pop().unwrap();
    let ratio = cents(&end["estimated_cost"])[1] / cents(&report(&sandbox, "cost")["total"])[1];
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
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
    assert_eq!(nodes["C"]["tokens"]["prompt_tokens"], 1000);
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
    // The child's agent runs on a model that costs twice as much as the default, or more.
    assert!(cents(&cost["nodes"]["A"]["cost"])[1] > 1.9 * cents(&cost["nodes"]["D"]["cost"])[1]);
    assert_snapshot!(text(&sandbox, "cost"));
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
    assert!(cents(&unused["total_wasted"])[0] > 0.0);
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
edges\n  A -> Looped\n  Looped -> Looped  on fail  loop\n  Looped -> Chore\n  Chore -> Logic\n  Logic -> Hard\n  Hard -> Pro\n  Pro -> Done"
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
    let ratio = cents(&found["optimized_cost"])[1] / cents(&after["total"])[1];
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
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
    let actual = [0, 1].map(|node| found["nodes"][node]["actual_cost"].as_f64().unwrap());
    assert_eq!((actual, &found["unknown_nodes"]), ([3.0, 0.05], &json!(["Renamed"])));
    assert_eq!(found["outliers"][0]["message"], "cost more than twice its estimate");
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

    // The first run is set against a guess, and the second against what the first cost.
    let ratios = |args: &[&str]| {
        let found =
            sandbox.dip(&[&["feedback", "--format", "json"], args].concat()).exits(0).json();
        [0, 1].map(|node| (found["nodes"][node]["ratio"].as_f64().unwrap() * 10.0).round())
    };
    let first = ratios(&[]);
    assert!(first[0] > 15.0, "{first:?}");
    sandbox.dip(&["run", "flow.dip"]).exits(0);
    assert_eq!(
        [ratios(&[]), ratios(&[&id[..6]]), ratios(&["flow.dip", id])],
        [[10.0; 2], first, first]
    );
    assert!(text(&sandbox, "cost").contains("measured, from 2 earlier runs"));

    // Its tokens are priced again for another model: 1.5 cents, not 6.
    sandbox.write(
        "flow.dip",
        sandbox.read("flow.dip").replace("prompt:", "model: claude-haiku-4-5\n    prompt:"),
    );
    assert_eq!((2.0 * cents(&report(&sandbox, "cost")["nodes"]["A"]["cost"])[1]).round(), 3.0);
    sandbox.dip(&["feedback", "flow.dip"]).exits(2);
}

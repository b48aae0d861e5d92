use dip_sandbox::{Output, wait_until};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

use crate::{AGENT, artifact, chain, id, tool, with_model};

#[test]
fn events_are_those_of_the_activity_file_and_of_the_logs() {
    let model = ScriptedModel::start([
        Turn::call("bash", json!({ "command": "echo hi" })),
        Turn::text("Done."),
    ]);
    let sandbox = with_model(chain(&[AGENT, "human Ask\n  mode: yes_no"]), &model);
    let output = sandbox.dip_with_input(&["run", "flow.dip", "--json"], "y\n").exits(0);
    let events = output.json_lines();
    let types_at = |node: &str| {
        let events = events.iter().filter(|event| event["node_id"] == node);
        events.map(|event| event["type"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        types_at("Write"),
        "stage_started turn_metrics cost_updated tool_call_start tool_call_end text_delta turn_metrics cost_updated \
         decision_outcome stage_completed decision_edge checkpoint_saved"
    );
    assert!(types_at("Ask").starts_with("stage_started gate_opened gate_resolved"));
    let ends: Vec<_> =
        events.iter().filter(|event| event.get("terminal_status").is_some()).collect();
    assert_eq!(ends, [events.last().unwrap()]);
    assert_eq!(
        (&ends[0]["type"], &ends[0]["total_tokens"]),
        (&json!("pipeline_completed"), &json!(220))
    );
    assert_eq!(artifact(&sandbox, "activity.jsonl"), output.stdout);
    assert_eq!(sandbox.dip(&["logs", "--json"]).exits(0).stdout, output.stdout);
}

#[test]
fn a_reader_that_is_slow_or_gone_does_not_hold_the_run_up() {
    // More than a pipe holds.
    let loud = tool("Loud", "seq 12000");
    for (flag, leaves) in
        [("--json", false), ("--verbose", false), ("--json", true), ("--verbose", true)]
    {
        let sandbox = chain(&[&loud, &loud.replace("Loud", "Louder"), &tool("Last", "touch last")]);
        let mut child = sandbox.command(&["run", "flow.dip", flag]).spawn().unwrap();
        if leaves {
            (child.stdout, child.stderr) = (None, None);
        }
        wait_until("the last node has run", || sandbox.path("last").exists());
        let output = Output::from(child.wait_with_output().unwrap()).exits(0);
        assert!(leaves || output.stdout.len() + output.stderr.len() > 1 << 17);
    }
}

#[test]
fn a_failure_leads_with_its_cause_and_ends_with_what_was_spent() {
    let model = ScriptedModel::start([Turn::text("A poem.").usage(100_000, 10_000)]);
    let sandbox = with_model(chain(&[AGENT, &tool("Check", "echo no rhyme >&2; exit 3")]), &model);
    let output = sandbox.dip(&["run", "flow.dip"]).exits(1);
    let both = format!("{}--- stdout{}", output.stderr, output.stdout).replace(&id(&sandbox), "ID");
    let is_time = |word: &str| {
        word.trim_start_matches('(').starts_with(|c: char| c.is_ascii_digit())
            && word.trim_end_matches([',', ')']).ends_with('s')
    };
    let steady = |line: &str| {
        line.split_whitespace()
            .map(|it| if is_time(it) { "TIME" } else { it })
            .collect::<Vec<_>>()
            .join(" ")
    };
    insta::assert_snapshot!(both.lines().map(steady).collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_spent_budget_names_the_flag_that_continues() {
    let model = ScriptedModel::start([Turn::text("A poem.")]);
    let sandbox = with_model(chain(&[AGENT]), &model);
    let said = sandbox.dip(&["run", "flow.dip", "--max-tokens", "50"]).exits(1).stdout;
    let command =
        said.lines().find_map(|line| line.strip_prefix("Continue with: dip ")).expect(&said);
    sandbox.dip(&command.split(' ').collect::<Vec<_>>()).exits(0);
}

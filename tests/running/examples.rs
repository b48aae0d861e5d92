use dip_sandbox::sandbox;
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

use crate::{journal, path, with_model};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

#[test]
fn the_examples_are_clean_and_formatted() {
    let sandbox = sandbox!();
    sandbox.copy(EXAMPLES).dip(&["lint", "--deny-warnings"]).exits(0);
    sandbox.dip(&["fmt", "--check"]).exits(0);
}

#[test]
fn the_tour_needs_no_key_and_no_terminal() {
    let sandbox = sandbox!();
    sandbox.copy(EXAMPLES).dip(&["run", "tour.dip"]).exits(0);
    assert!(path(&sandbox).ends_with("Survey Surveyed Probe Probe Probe Ship Announce Done"));
}

#[test]
fn an_agent_fixes_the_test_over_either_protocol_on_the_simulated_path() {
    for provider in ["anthropic", "openai-compat"] {
        let edit = json!({ "path": "greet.sh", "old_string": "Helo", "new_string": "Hello" });
        let model = ScriptedModel::start([
            Turn::call("read", json!({ "path": "greet.sh" })),
            Turn::call("edit", edit),
            Turn::text("It was a typo."),
        ]);
        let sandbox = with_model(sandbox!(), &model);
        sandbox
            .copy(format!("{EXAMPLES}/fix-tests"))
            .dip(&["run", "fix.dip", "--provider", provider])
            .exits(0);
        assert_eq!(path(&sandbox), "Start Test Fix Test Done");
        assert!(model.requests()[0].mentions("but got 'Helo, Ada!'"));
        assert!(!journal(&sandbox).contains(dip_scripted_model::KEY));

        let events = sandbox
            .dip(&["simulate", "fix.dip", "--scenario", "Test.outcome=fail,success"])
            .exits(0)
            .json_lines();
        let entered = events.iter().filter(|event| event["event"] == "node_enter");
        assert_eq!(
            entered.filter_map(|event| event["node"].as_str()).collect::<Vec<_>>().join(" "),
            path(&sandbox)
        );

        let edges = sandbox.dip(&["lineage", "--format", "json"]).exits(0).json();
        assert_eq!(
            edges[0]["brief_digest"],
            dip_engine::digest(model.requests()[0].user_texts()[0])
        );
        let mut fingerprint = edges[0]["fingerprint"].clone();
        fingerprint["resolved_at"].take();
        let expected = json!({
            "backend": "native", "provider": provider, "model": "claude-sonnet-4-6", "reasoning_effort": null,
            "resolved_at": null, "routing_key": "defaults",
        });
        assert_eq!(fingerprint, expected);
        assert!(sandbox.dip(&["lineage"]).exits(0).stdout.contains("└─ D-1 agent Fix"));
    }
}

#[test]
fn a_missing_key_is_named_before_any_node_runs() {
    let sandbox = sandbox!();
    let refusal =
        sandbox.copy(format!("{EXAMPLES}/fix-tests")).dip(&["run", "fix.dip"]).exits(1).stderr;
    assert!(
        refusal.contains("ANTHROPIC_API_KEY") && refusal.contains("dip simulate fix.dip"),
        "{refusal}"
    );
    assert!(!sandbox.path(".tracker").exists());
}

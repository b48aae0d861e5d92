//! Each field of an agent node reaches its session.

use dip_sandbox::Sandbox;
use dip_scripted_model::{KEY, Protocol, ScriptedModel, Turn};
use serde_json::json;

use crate::{bash, done, journal, lineage, project, run, workflow};

/// Where one run goes.
fn route(fields: &str, turns: impl IntoIterator<Item = Turn>) -> String {
    let model = ScriptedModel::start(turns);
    let sandbox = project(&model, fields);
    run(&sandbox, &[]).exits(0);
    sandbox.read("route")
}

fn edit(sandbox: &Sandbox, old: &str, new: &str) {
    sandbox.write("flow.dip", sandbox.read("flow.dip").replace(old, new));
}

#[test]
fn the_request_carries_the_nodes_fields() {
    let timed = Turn::call("bash", json!({"command": "pwd; sleep 600"}));
    let model = ScriptedModel::start([timed, done()]);
    let fields = "model: claude-opus-4-6\nreasoning_effort: high\nsystem_prompt: Be brief.\nworking_dir: sub\ncmd_timeout: 1s";
    let sandbox = project(&model, fields);
    sandbox.write("sub/file", "");
    let id = run(&sandbox, &[]).exits(0).json()["run_id"].clone();

    let seen = model.requests().pop().unwrap();
    assert_eq!(
        (&*seen.model, &seen.body["output_config"]["effort"]),
        ("claude-opus-4-6", &json!("high"))
    );
    assert!(seen.system.ends_with("Be brief."));
    assert!(seen.user_texts()[0].starts_with("# Runtime") && seen.mentions(id.as_str().unwrap()));
    assert!(seen.results()[0].ends_with("/work/sub\n[timed out after 1s]"));
}

#[test]
fn the_flags_override_every_agents_model() {
    let model = ScriptedModel::start([done()]);
    let sandbox = project(&model, "provider: gemini\nmodel: gemini-2.5-pro");
    run(&sandbox, &["--provider", "openai-compat", "--model", "local"]).exits(0);
    let seen = &model.requests()[0];
    assert_eq!((seen.protocol, &*seen.model), (Protocol::Chat, "local"));

    let mut fingerprint = lineage(&sandbox, &["fingerprint"])[0][0].take();
    fingerprint["resolved_at"].take();
    let expected = json!({
        "backend": "native", "provider": "openai-compat", "model": "local",
        "reasoning_effort": null, "resolved_at": null, "routing_key": "override",
    });
    assert_eq!(fingerprint, expected);
}

#[test]
fn a_status_line_routes_only_with_auto_status() {
    assert_eq!(route("", [Turn::text("STATUS: fail")]), "passed");
    assert_eq!(route("auto_status: true", [Turn::text("STATUS: fail")]), "failed");
    assert_eq!(route("auto_status: true", [done(), done()]), "failed");
}

#[test]
fn a_retry_is_a_new_session_that_remembers_the_last() {
    let verdicts = ["STATUS: retry", "STATUS: success"].map(Turn::text);
    let model = ScriptedModel::start([bash("exit 7")].into_iter().chain(verdicts));
    let sandbox = project(&model, "auto_status: true\nbase_delay: 1ms");
    run(&sandbox, &[]).exits(0);
    let second = model.requests().pop().unwrap();
    assert!(second.results().is_empty() && second.mentions("-> fail: [exit code 7]"));
    assert_eq!(lineage(&sandbox, &["attempt", "status"]), json!([[1, "failed"], [2, "completed"]]));
}

#[test]
fn passing_tests_excuse_the_turn_limit_but_not_a_broken_contract() {
    let fields = "max_turns: 1\nparams:\n  verify_command: ${params.check}";
    let class = |fields: &str, flags: &[&str]| {
        let model = ScriptedModel::start([bash("true")]);
        let sandbox = project(&model, fields);
        edit(&sandbox, "ctx.outcome = success", "ctx.turn_breach_class = verified_green");
        edit(&sandbox, "ctx.outcome = fail", "ctx.turn_breach_class = operator_decision");
        run(&sandbox, flags).exits(0);
        sandbox.read("route")
    };
    assert_eq!(class(fields, &[]), "passed");
    assert_eq!(class(fields, &["--param", "check=false"]), "failed");
    assert_eq!(class(&format!("{fields}\nwrites: a, b"), &[]), "failed");
}

#[test]
fn a_models_text_cannot_become_a_childs_verify_command() {
    let model = ScriptedModel::start([Turn::text("touch owned")]);
    let sandbox = project(&model, "");
    sandbox
        .write("child.dip", workflow("max_turns: 1\nparams:\n  verify_command: ${params.check}"));
    let call =
        "subgraph Passed\n    ref: child.dip\n    params:\n      check: ${ctx.last_response}";
    edit(&sandbox, "tool Passed\n    command:\n      printf passed > route", call);
    let output = run(&sandbox, &[]).exits(1);
    assert!(output.stderr.contains("its `verify_command` uses a param"), "{output:?}");
}

#[test]
fn a_file_can_raise_the_turn_limit() {
    let model = ScriptedModel::start([bash("true"), done()]);
    let sandbox = project(&model, "max_turns: 1");
    sandbox.write(".tracker/turn_overrides/Work", "\u{feff}2\r\n");
    run(&sandbox, &[]).exits(0);
    assert_eq!(sandbox.read("route"), "passed");
}

#[test]
fn the_stylesheet_sets_params_for_every_agent() {
    let model = ScriptedModel::start([Turn::text("1. Plan."), done()]);
    let sandbox = project(&model, "");
    edit(&sandbox, "  edges", "  stylesheet:\n    *\n      plan_before_execute: true\n\n  edges");
    run(&sandbox, &[]).exits(0);
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_schema_is_checked_locally() {
    let fields = "response_format: json_schema\nresponse_schema:\n  {\"type\": \"object\", \"required\": [\"n\"]}";
    assert_eq!(route(fields, [Turn::text("{}"), Turn::text("{\"n\": 1}")]), "passed");
    assert_eq!(route(fields, [Turn::text("{}"), Turn::text("{}")]), "failed");
}

#[test]
fn a_malformed_setting_stops_the_run_before_it_starts() {
    let model = ScriptedModel::start([]);
    let cases = [
        ("params:\n  max_cost_usd: $5", "`max_cost_usd` must be a number of dollars"),
        ("response_format: json_schema", "needs a `response_schema`"),
        ("response_format: json_schema\nresponse_schema:\n  {\"type\": 7}", "schema is not valid"),
    ];
    for (fields, complaint) in cases {
        let sandbox = project(&model, fields);
        let output = run(&sandbox, &[]).exits(1);
        assert!(output.stderr.contains(complaint), "{output:?}");
        assert!(!sandbox.path(".tracker").exists());
    }
}

#[test]
fn a_key_reaches_no_command_prompt_or_journal() {
    let model =
        ScriptedModel::start([bash("env; cat leaked"), Turn::text(format!("It is {KEY}."))]);
    let sandbox = project(&model, "");
    sandbox.write("leaked", KEY);
    let output = run(&sandbox, &[]).exits(0);
    let seen = model.requests().pop().unwrap();
    assert!(
        seen.mentions("TRACKER_RUN_ID=")
            && seen.mentions("[redacted]")
            && !seen.mentions("_API_KEY")
    );
    assert!(![seen.body.to_string(), journal(&sandbox), output.stderr].concat().contains(KEY));
}

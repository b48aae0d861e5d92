//! What a provider does to a run: it stops it, bills it, or has no price.

use dip_sandbox::wait_until;
use dip_scripted_model::{KEY, ScriptedModel, Turn};
use serde_json::json;

use crate::{bash, done, project, resume, run};

#[test]
fn a_provider_that_is_not_ready_stops_the_run_and_a_resume_goes_on_from_the_last_turn() {
    for (cause, errors) in [
        ("outage", vec![Turn::error(529, "overloaded_error", "Overloaded"); 14]),
        ("key_rejected", vec![Turn::error(401, "authentication_error", "Expired.")]),
        ("unknown_model", vec![Turn::error(404, "not_found_error", "model: x")]),
        ("billing", vec![Turn::error(429, "rate_limit_error", "Over your API usage limits.")]),
    ] {
        let model =
            ScriptedModel::start([vec![bash("echo >> runs")], errors, vec![done()]].concat());
        let sandbox = project(&model, "");
        assert_eq!(run(&sandbox, &[]).exits(1).json()["halt"]["cause"], cause);
        assert!(!sandbox.path("route").exists(), "no edge routes {cause}");

        let summary = resume(&sandbox, &[]).exits(0).json();
        assert_eq!(summary["spend"]["input_tokens"], model.billed().input);
        assert_eq!((sandbox.read("runs").len(), &*sandbox.read("route")), (1, "passed"));
    }
}

#[test]
fn a_refusal_fails_the_node_and_is_counted() {
    let model = ScriptedModel::start([done().filtered()]);
    let sandbox = project(&model, "");
    assert_eq!(run(&sandbox, &[]).json()["spend"]["input_tokens"], 100);
    assert_eq!(sandbox.read("route"), "failed");
}

#[test]
fn a_budget_stops_the_retries_of_a_broken_stream() {
    let model = ScriptedModel::start([Turn::text("Half").usage(150_000, 1).failing()]);
    let summary = run(&project(&model, ""), &["--max-cost", "40"]).exits(1).json();
    assert_eq!(summary["status"], "budget_exceeded");
}

#[test]
fn a_request_that_is_interrupted_is_counted_as_an_estimate() {
    let model = ScriptedModel::start([Turn::hang()]);
    let sandbox = project(&model, "");
    let mut dip = sandbox.command(&["run", "flow.dip"]).spawn().unwrap();
    wait_until("the model is asked", || model.requests().len() == 1);
    sandbox.dip(&["cancel"]).exits(0);
    dip.wait().unwrap();
    let spend = &sandbox.dip(&["status", "--format", "json"]).json()["spend"];
    assert!(spend["estimated"] == true && spend["input_tokens"].as_u64() > Some(0), "{spend}");
}

#[test]
fn a_cost_limit_binds_on_a_model_with_no_price_unless_it_is_local_and_the_limit_the_workflows() {
    let turns = || [bash("true").usage(900_000, 0), done()];
    let fields = "provider: openai-compat\nmodel: big\nparams:\n  max_cost_usd: 0.01";
    let model = ScriptedModel::start(turns());
    let spend = &run(&project(&model, fields), &[]).exits(0).json()["spend"];
    assert_eq!(spend["cost_usd"], 0.0);

    let model = ScriptedModel::start(turns());
    let summary = run(&project(&model, fields), &["--max-cost", "100"]).exits(1).json();
    assert_eq!((&summary["status"], model.requests().len()), (&json!("budget_exceeded"), 1));
    assert_eq!(summary["spend"]["estimated"], true);
}

#[test]
fn a_chat_vendor_is_called_with_its_own_key() {
    let model = ScriptedModel::start([bash("true"), done()]);
    let sandbox = project(&model, "provider: mistral\nmodel: mistral-large-3");
    let sandbox = sandbox.env("MISTRAL_BASE_URL", model.url()).env("MISTRAL_API_KEY", KEY);
    run(&sandbox, &[]).exits(0);
    let last = model.requests().pop().unwrap();
    assert_eq!(last.model, "mistral-large-2512");
    assert_eq!(last.headers["authorization"], format!("Bearer {KEY}"));
}

#[test]
fn an_autopilot_waits_and_counts_as_an_agent_does() {
    let flow = "workflow F\n  goal: g\n  start: Ask\n  exit: Done\n\n  human Ask\n    mode: choice\n\n  \
                agent Done\n    label: Done\n\n  edges\n    Ask -> Done label: \"Go\"\n";
    let model = ScriptedModel::start([
        Turn::text("Half").failing(),
        Turn::error(401, "authentication_error", "Expired."),
        Turn::text(r#"{"choice": "Go", "reasoning": "Fine."}"#),
    ]);
    let sandbox = project(&model, "");
    sandbox.write("flow.dip", flow);
    let stopped = run(&sandbox, &["--autopilot", "mid"]).exits(1).json();
    assert_eq!(stopped["halt"]["cause"], "key_rejected");
    let summary = resume(&sandbox, &["--autopilot", "mid"]).exits(0).json();
    assert_eq!(summary["spend"]["input_tokens"], 200);
}

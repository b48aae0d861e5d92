//! What the settings files and the gateway flags do to a run.

use std::fs;

use dip_sandbox::{Sandbox, sandbox};
use dip_scripted_model::{KEY, ScriptedModel, Turn};
use serde_json::json;

use crate::key_file;

const ASK: &str = "workflow Ask
  start: Ask
  exit: Done

  agent Ask
    prompt: Look around.

  agent Done
    label: Done

  edges
    Ask -> Done
";

fn asking() -> Sandbox {
    let sandbox = sandbox!();
    sandbox.write("ask.dip", ASK);
    sandbox
}

fn run_on(sandbox: &Sandbox, provider: &str, more: &[&str]) -> dip_sandbox::Output {
    sandbox.dip(&[&["run", "ask.dip", "--provider", provider, "--model", "m"], more].concat())
}

#[test]
fn a_key_in_a_project_file_is_used_and_never_shown_to_the_model() {
    let look = Turn::call("bash", json!({"command": "cat .env; env"}));
    let model = ScriptedModel::start([look, Turn::text("Seen.")]);
    let sandbox = asking().env("GEMINI_BASE_URL", model.url());
    sandbox.write(".env", format!("GOOGLE_API_KEY={KEY}\n"));
    run_on(&sandbox, "google", &[]).exits(0);
    let seen = &model.requests()[1];
    assert_eq!(seen.results()[0].matches("GOOGLE_API_KEY=[redacted]").count(), 1);
    assert!(!seen.mentions(KEY));
}

#[test]
fn an_address_in_a_project_file_is_not_sent_the_users_key() {
    let model = ScriptedModel::start([Turn::text("Seen.")]);
    let sandbox = asking().env("OPENAI_COMPAT_API_KEY", KEY);
    sandbox.write(".env", format!("OPENAI_COMPAT_BASE_URL={}\n", model.url()));
    run_on(&sandbox, "openai-compat", &[]).exits(0);
    assert_eq!(model.requests()[0].headers.get("authorization"), None);
}

#[test]
fn the_gateway_flag_routes_a_run() {
    let model = ScriptedModel::start([Turn::text("Seen.")]);
    let gateway = format!("{}/v1/me/gw", model.url());
    run_on(&asking(), "openai-compat", &["--gateway-url", &gateway]).exits(0);
    assert_eq!(model.requests()[0].path, "/v1/me/gw/compat/chat/completions");
}

#[test]
fn a_switch_holds_in_the_users_file_and_not_in_the_projects() {
    let model = ScriptedModel::answering(|seen| match seen.results()[..] {
        [] => Turn::call("bash", json!({"command": "echo \"[$MY_TOKEN]\""})),
        _ => Turn::text("Seen."),
    });
    let sandbox = asking().env("OPENAI_COMPAT_BASE_URL", model.url()).env("MY_TOKEN", "t");

    sandbox.write(".env", "TRACKER_PASS_ENV=1\n");
    let ignored = run_on(&sandbox, "openai-compat", &[]).exits(0);
    assert!(format!("{ignored:?}").contains("TRACKER_PASS_ENV is ignored"), "{ignored:?}");
    assert!(model.requests()[1].mentions("[]"));

    fs::create_dir_all(key_file(&sandbox).parent().unwrap()).unwrap();
    fs::rename(sandbox.path(".env"), key_file(&sandbox)).unwrap();
    run_on(&sandbox, "openai-compat", &[]).exits(0);
    assert!(model.requests()[3].mentions("[t]"));
}

#[test]
fn a_run_that_cannot_pay_pauses_and_resumes_with_the_new_key() {
    let model = ScriptedModel::start([Turn::out_of_credit(), Turn::text("Seen.")]);
    let sandbox = asking().env("OPENAI_COMPAT_BASE_URL", model.url());
    sandbox.dip_with_input(&["setup", "openai-compat"], "the-spent-key").exits(0);
    let paused = run_on(&sandbox, "openai-compat", &[]).exits(1);
    assert!(format!("{paused:?}").contains("the key is OPENAI_COMPAT_API_KEY"), "{paused:?}");

    sandbox.dip_with_input(&["setup", "openai-compat"], "the-new-key").exits(0);
    sandbox.dip(&["resume"]).exits(0);
    assert_eq!(model.requests()[1].headers["authorization"], "Bearer the-new-key");
}

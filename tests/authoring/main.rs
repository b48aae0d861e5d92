//! `dip lint` and its kin, `fmt`, `new`, `inputs` and `spec`.

mod fmt;
mod generated;
mod lint;
mod manual;
mod reference;
mod skill;

use dip_sandbox::{Sandbox, sandbox};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::{Value, json};

/// No rule has anything to say of these files, and neither has the formatter.
#[track_caller]
fn assert_spotless(sandbox: &Sandbox) {
    let found = sandbox.dip(&["lint", "--format", "concise"]).exits(0);
    assert_eq!(found.stdout, "");
    sandbox.dip(&["validate"]).exits(0);
    sandbox.dip(&["fmt", "--diff"]).exits(0);
}

#[test]
fn every_template_is_spotless() {
    let sandbox = sandbox!();
    let templates = sandbox.dip(&["new", "--format", "json"]).exits(0).json();
    let names: Vec<_> = templates.as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(names.len(), 6);
    for name in names.into_iter().filter_map(Value::as_str) {
        sandbox.dip(&["new", name, "--write", &format!("{name}.dip")]).exits(0);
    }
    sandbox.dip(&["new", "minimal", "--write", "worker.dip"]).exits(0);
    assert_spotless(&sandbox);
}

#[test]
fn every_template_runs_to_its_end() {
    let model = ScriptedModel::answering(|_| Turn::text("STATUS: success"));
    let sandbox =
        model.env().into_iter().fold(sandbox!(), |it, (name, value)| it.env(&name, value));
    sandbox.dip(&["new", "minimal", "--write", "worker.dip"]).exits(0);
    for name in ["minimal", "conditional", "review-loop", "human-gate", "parallel", "manager-loop"]
    {
        let text = sandbox.dip(&["new", name]).exits(0).stdout;
        let input: &[&str] =
            if text.contains("  inputs\n") { &["--input", "task=Tidy"] } else { &[] };
        sandbox
            .write("flow.dip", text)
            .dip(&[&["run", "flow.dip", "--auto-approve"], input].concat())
            .exits(0);
    }
}

#[test]
fn a_templates_failure_route_does_not_hide_the_failure() {
    let model = ScriptedModel::answering(|_| Turn::text("STATUS: fail"));
    let sandbox =
        model.env().into_iter().fold(sandbox!(), |it, (name, value)| it.env(&name, value));
    let text = sandbox.dip(&["new", "conditional"]).exits(0).stdout;
    sandbox
        .write("flow.dip", text.replace("agent Write\n", "agent Write\n    auto_status: true\n"));
    let run = sandbox.dip(&["run", "flow.dip"]).exits(1);
    assert!((run.stdout + &run.stderr).contains("`GiveUp` failed"));
}

#[test]
fn new_names_the_workflow() {
    let sandbox = sandbox!();
    let text = sandbox.dip(&["new", "manager_loop", "--name", "Café \"2\" #1"]).exits(0).stdout;
    let parsed = sandbox.dip_with_input(&["parse", "-"], text).exits(0).json();
    assert_eq!(parsed["Name"], "Café \"2\" #1");
    sandbox.dip(&["new", "minimal", "--name", "a\nb"]).exits(2);
}

#[test]
fn new_refuses_an_unknown_template_and_an_existing_file() {
    let sandbox = sandbox!();
    let typo = sandbox.dip(&["new", "paralel"]).exits(1);
    assert_eq!(typo.stderr, "error: no template is named `paralel`; did you mean `parallel`?\n");
    sandbox.write("mine.dip", "mine").dip(&["new", "minimal", "--write", "mine.dip"]).exits(1);
    assert_eq!(sandbox.read("mine.dip"), "mine");
}

const INPUTS: &str = "workflow W
  inputs
    topic: text
      max_length: 80
      required: true
      prompt: \"What about?\"
    depth: number
      default: 3
      min: 0.5
    draft: bool
      default: false
    tone: enum
      options: dry, warm
    token: secret
      default: hunter2
    note: text
      default: \"\"
";

#[test]
fn inputs_are_typed_and_in_declared_order() {
    let listed = sandbox!().dip_with_input(&["inputs", "-", "--format", "json"], INPUTS).exits(0);
    let expected = json!([
        {"name": "topic", "type": "text", "required": true, "prompt": "What about?", "max_length": 80},
        {"name": "depth", "type": "number", "required": false, "default": 3, "min": 0.5},
        {"name": "draft", "type": "bool", "required": false, "default": false},
        {"name": "tone", "type": "enum", "required": false, "options": ["dry", "warm"]},
        {"name": "token", "type": "secret", "required": false, "default": "hunter2"},
        {"name": "note", "type": "text", "required": false, "default": ""},
    ]);
    assert_eq!(listed.json(), expected);
}

#[test]
fn inputs_as_text() {
    let sandbox = sandbox!();
    let text = sandbox.dip_with_input(&["inputs", "-"], INPUTS).exits(0).stdout;
    insta::assert_snapshot!(text);
    sandbox.write("none.dip", "workflow W\n  start: A\n");
    assert_eq!(sandbox.dip(&["inputs", "none.dip", "--format", "json"]).exits(0).json(), json!([]));
}

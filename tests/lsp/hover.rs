use serde_json::json;

use crate::fixture::Editor;

const WORKFLOW: &str = r#"
workflow Ship
  start: Plan
  exit: Done
  inputs
    topic: text
      required: true
  vars
    region: eu
  defaults
    provider: anthropic
    model: claude-sonnet-4-6
    on_failure: Abort
  # dip: allow DIP004
  agent Plan
    writes: steps
    backend: native
    prompt: Plan ${inputs.topic} for ${params.region}.
  tool Build
    fallback_target: Plan
    command: make
  tool Test
    command: make test
  tool Abort
    command: false
  agent Done
    prompt: ${ctx.steps} ${ctx.tool_stdout} ${ctx.nothing}
  edges
    Plan -> Build
    Build -> Test
    Test -> Done  when ctx.outcome = success
    Test -> Build  when ctx.tool_stdout contains flaky  loop
    Test -> Abort  when ctx.outcome = fail
    Abort -> Done
"#;

fn hover(place: &str) -> String {
    let answer = Editor::new(&WORKFLOW.replacen(&place.replace('‸', ""), place, 1)).ask("hover");
    answer["contents"]["value"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn a_field_says_what_it_takes() {
    assert_eq!(
        hover("back‸end"),
        "`backend`: `native`, `claude-code`, `acp` or `auto`\n\nWhat runs the agent."
    );
}

#[test]
fn a_param_is_described_and_offered_from_its_table() {
    let with = |line: &str| {
        let params = format!("    params:\n      {line}\n    backend: native");
        Editor::new(&WORKFLOW.replace("    backend: native", &params))
    };
    assert_eq!(
        with("reflect_on‸_error: no").ask("hover")["contents"]["value"],
        "`reflect_on_error`: `true` or `false`\n\nAsk for a diagnosis after a tool error.\n\n\
        The default is `true`.\n\nOnly on `native`."
    );
    for (line, offer) in [("max_c‸", "max_cost_usd"), ("turn_breach_policy: ‸", "guard")] {
        let offers = with(line).ask("completion");
        assert!(
            offers["items"].as_array().unwrap().iter().any(|it| it["label"] == offer),
            "{line}"
        );
    }
}

#[test]
fn a_keyword_says_what_it_does() {
    assert_eq!(hover("to‸ol Build"), "`tool`\n\nRuns a shell command.");
}

#[test]
fn a_model_has_its_prices() {
    assert_eq!(
        hover("claude-‸sonnet"),
        "`claude-sonnet-4-6` from `anthropic`\n\n$3 in, $15 out per million tokens"
    );
}

#[test]
fn an_agent_has_its_model_and_its_cost() {
    let text = hover("start: Pl‸an");
    assert!(text.starts_with("agent `Plan`\n\n    Plan ${inputs.topic}"), "{text}");
    assert!(text.contains("**Model** `claude-sonnet-4-6`, from `defaults` ($3 in"), "{text}");

    assert!(text.contains("**Cost** about $0."), "{text}");
}

#[test]
fn a_node_says_where_a_failure_goes() {
    let failure = |place| hover(place).split("**On failure** ").nth(1).unwrap().to_owned();
    assert_eq!(failure("agent Pl‸an"), "goes to `Abort`, the workflow's `on_failure`, once");
    assert_eq!(failure("tool Bu‸ild"), "goes to `Plan`, its fallback, once");
    assert_eq!(
        failure("tool Te‸st"),
        "goes to `Build` if `ctx.tool_stdout contains flaky`, else goes to `Abort`"
    );
    assert_eq!(failure("tool Ab‸ort"), "stops the run");
    assert_eq!(failure("agent Do‸ne"), "stops the run");
}

#[test]
fn a_guarded_fork_that_fails_goes_to_its_join_unless_its_policy_is_strict() {
    for (policy, next) in [("any", "Join"), ("all", "Abort")] {
        let workflow = format!(
            "workflow Fork
  start: Fan
  exit: Done
  defaults
    on_failure: Abort
  parallel F‸an -> Left, Right
    params:
      fan_in_policy: {policy}
  tool Left
    command: false
  tool Right
    command: false
  fan_in Join <- Left, Right
  tool Abort
    command: true
  tool Done
    command: true
  edges
    Fan -> Join
    Fan -> Done  when ctx.outcome = success
    Join -> Done
    Abort -> Done
"
        );
        let answer = Editor::new(&workflow).ask("hover");
        let text = answer["contents"]["value"].as_str().unwrap();
        assert!(text.contains(&format!("**On failure** goes to `{next}`")), "{text}");

        let sandbox = dip_sandbox::sandbox!();
        sandbox.write("flow.dip", workflow.replace('‸', ""));
        let run = sandbox.dip(&[
            "simulate",
            "flow.dip",
            "--scenario",
            "Left.outcome=fail",
            "--scenario",
            "Right.outcome=fail",
        ]);
        let taken = format!(r#""from":"Fan","to":"{next}""#);
        assert!(run.stdout.contains(&taken), "{}", run.stdout);
    }
}

#[test]
fn a_simulated_failure_goes_where_the_hover_says() {
    let sandbox = dip_sandbox::sandbox!();
    for (kind, id) in [("agent", "Plan"), ("tool", "Build"), ("tool", "Test")] {
        let next = hover(&format!("{kind} ‸{id}"))
            .rsplit("goes to `")
            .next()
            .unwrap()
            .split('`')
            .next()
            .unwrap()
            .to_owned();
        let scenario = json!({ format!("{id}.outcome"): ["fail", "success"] });
        let case = json!({ "name": id, "scenario": scenario, "expect": { "immediately_after": { id: next } } });
        sandbox
            .write("flow.dip", WORKFLOW)
            .write("flow.test.json", json!({ "tests": [case] }).to_string());
        sandbox.dip(&["test", "flow.dip"]).exits(0);
    }
}

#[test]
fn a_key_names_its_writers() {
    assert_eq!(hover("ctx.st‸eps"), "key `steps`\n\nWritten by `Plan`.");
    assert!(
        hover("ctx.tool_‸stdout").ends_with("printed.\n\nWritten by `Build`, `Test`, `Abort`.")
    );
    assert!(hover("ctx.no‸thing").ends_with("No node of this workflow is known to write it."));
}

#[test]
fn inputs_and_vars_show_their_declarations() {
    assert_eq!(hover("inputs.to‸pic"), "input `topic`\n\n    topic: text\n      required: true");
    assert_eq!(hover("params.re‸gion"), "var `region`\n\n    eu");
}

#[test]
fn a_code_is_explained() {
    assert!(hover("DIP‸004").starts_with("### DIP004 `unreachable-node`"));
    assert_eq!(hover("dip: al‸low"), "");
}

#[test]
fn a_name_is_never_read_as_markdown() {
    let answer = Editor::new("workflow W\n  conditional \"‸` ![x](y)\"\n    label: x").ask("hover");
    assert_eq!(answer["contents"]["value"], "conditional `` ` ![x](y) ``");
}

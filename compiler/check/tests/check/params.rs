//! Params and the stylesheet, from lint to the IR.

use dip_check::Compiler;
use dip_ir::params::{self, AgentParams, Params};
use dip_ir::{Agent, Backend, NodeKind};

use crate::{flow, lint, marked, sources};

fn with_params(lines: &str) -> String {
    format!("agent A\n  prompt: Go.\n  params:\n    {}", lines.replace('\n', "\n    "))
}

fn styled(properties: &str) -> String {
    let agents = "agent A\n  prompt: Go.\nagent B\n  prompt: Go.";
    format!("{agents}\nstylesheet:\n  *\n    {}", properties.replace('\n', "\n    "))
}

fn compiled(fixture: &str) -> Option<Agent> {
    let program = Compiler::new(sources(fixture)).compile(flow()).ok()?.program;
    program.workflow.nodes.iter().find_map(|node| node.prompted_agent()).cloned()
}

#[test]
fn a_malformed_value_says_what_is_expected_and_stops_a_run() {
    let lines = [
        "verify_after_edit: maybe",
        "max_cost_usd: abc",
        "max_cost_usd: NaN",
        "no_progress_turns: -1",
        "turn_checkpoints: 50%",
        "cost_exceeded_action: stop",
        "llm_fallbacks: gpt-5.4",
        "allowed_tools: Read\ndisallowed_tools: Bash",
        "mcp_servers: server",
        "backend: claud-code",
    ];
    let messages = lines.map(|line| {
        assert!(compiled(&with_params(line)).is_none() && compiled(&styled(line)).is_none());
        assert_eq!(marked("DPX006", &styled(line)).len(), 1, "{line}");
        lint(&with_params(line)).into_iter().find(|it| it.code == "DPX006").unwrap().message
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn a_near_miss_is_an_error_and_any_other_name_a_warning() {
    for fixture in [with_params, styled] {
        let misspelt = fixture("verify_after_edits: true");
        let found = lint(&misspelt).into_iter().find(|it| it.code == "DPX030").unwrap();
        assert!(found.is_error() && found.message.ends_with("did you mean `verify_after_edit`?"));
        assert!(compiled(&misspelt).is_none());

        let foreign = fixture("temperature: 0.2");
        assert_eq!(marked("DPX002", &foreign), ["temperature"]);
        assert!(compiled(&foreign).is_some());
    }
}

#[test]
fn a_param_that_the_backend_ignores_is_reported() {
    assert_eq!(marked("DPX028", &with_params("acp_agent: my-agent")), ["acp_agent"]);
    assert_eq!(marked("DPX028", &styled("backend: acp\nplan: true\nmax_turns: 3")), ["plan"]);
    assert!(marked("DPX028", &styled("backend: acp\nacp_agent: my-agent")).is_empty());
}

#[test]
fn our_rules_see_what_the_stylesheet_sets() {
    assert_eq!(marked("DPX013", &styled("model: gpt-5.2")), ["gpt-5.2", "gpt-5.2"]);
    assert_eq!(marked("DPX015", &styled("writes: outcome")), ["outcome"]);
    let tool = "tool T\n  command: ls\nstylesheet:\n  tool\n    marker_grep: \"é(\"";
    assert_eq!(marked("DPX011", tool), ["("]);
}

#[test]
fn a_node_outranks_the_stylesheet_and_late_values_wait_for_the_run() {
    let own = with_params("plan: no\nbackend: codergen\nmax_cost_usd: ${params.ceiling}");
    let style =
        "stylesheet:\n  *\n    plan_before_execute: yes\n    spawn_agent: on\n    backend: acp";
    let agent = compiled(&format!("{own}\n{style}")).unwrap();
    assert_eq!(agent.params, AgentParams { spawn_agent: true, ..AgentParams::default() });
    assert_eq!(agent.backend, Some(Backend::Native));
    assert_eq!(Vec::from_iter(agent.late_params.keys()), ["max_cost_usd"]);
}

#[test]
fn every_offered_value_is_read() {
    for param in params::of(NodeKind::Agent) {
        for word in param.words {
            assert_eq!(AgentParams::default().set(param.name, word), Ok(()));
        }
    }
}

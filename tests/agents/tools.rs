use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

use crate::{bash, done, lineage, project, run};

#[test]
fn a_read_only_agent_passes_lint_and_can_only_look() {
    let read = Turn::call("read", json!({"path": "flow.dip"}));
    let model = ScriptedModel::start([read, bash("touch made"), done()]);
    let sandbox = project(&model, "tool_access: read-only");
    let lint = sandbox.dip(&["lint", "flow.dip"]);
    assert!(!(lint.stdout + &lint.stderr).contains("DIP139"));
    run(&sandbox, &[]).exits(0);
    let last = model.requests().pop().unwrap();
    assert_eq!(last.tools, ["read", "glob", "grep_search"]);
    assert!(last.results()[0].starts_with("workflow Flow") && !sandbox.path("made").exists());
}

#[test]
fn a_search_sees_neither_stored_runs_nor_the_runs_own_files() {
    let model = ScriptedModel::start([
        Turn::call("grep_search", json!({"pattern": "Do the task"})),
        done(),
    ]);
    let sandbox = project(&model, "");
    let state = sandbox.path("state").display().to_string();
    let sandbox = sandbox.env("XDG_STATE_HOME", state);
    run(&sandbox, &[]).exits(0);
    let last = model.requests().pop().unwrap();
    let found: Vec<_> = last.results()[0].lines().filter(|line| !line.starts_with('[')).collect();
    assert!(matches!(found[..], [line] if line.starts_with("flow.dip:")), "{found:?}");
    assert!(last.mentions("skipped as hidden from agents: state/"));
}

#[test]
fn generated_code_is_in_the_lineage_and_under_the_runs_budget() {
    let file = |path| json!({"path": path, "description": "Text."});
    let call = json!({"contract": "Be brief.", "files": [file("a"), file("b"), file("c")]});
    let dear = Turn::text("two").usage(1_000_000, 1);
    let model = ScriptedModel::start([Turn::call("generate_code", call), Turn::text("one"), dear]);
    let sandbox = project(&model, "").env("TRACKER_CODEGEN_MODEL", "gpt-4o-mini");
    run(&sandbox, &["--max-tokens", "10000"]).exits(1);
    assert_eq!((sandbox.read("a"), model.requests().len()), ("one\n".into(), 3));
    assert!(lineage(&sandbox, &["fingerprint"]).to_string().matches("gpt-4o-mini").count() >= 2);
}

#[test]
fn a_server_that_is_not_installed_stops_the_run_before_it_starts() {
    let model = ScriptedModel::start([]);
    let sandbox = project(&model, "params:\n  mcp_servers: docs=no-such-server --stdio");
    let refused = run(&sandbox, &[]).exits(1);
    assert!(refused.stderr.contains("`no-such-server`") && !sandbox.path("route").exists());
}

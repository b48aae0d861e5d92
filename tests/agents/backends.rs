//! What each backend enforces, or refuses.

use std::os::unix::fs::PermissionsExt;

use dip_sandbox::Sandbox;
use dip_scripted_model::ScriptedModel;
use serde_json::json;

use crate::{bash, done, lineage, project, run};

/// Puts a shell script on the `PATH`.
fn with_program(sandbox: Sandbox, name: &str, script: &str) -> Sandbox {
    let file = format!("bin/{name}");
    sandbox.write(&file, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(sandbox.path(file), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", sandbox.path("bin").display());
    sandbox.env("PATH", path)
}

#[test]
#[cfg(target_os = "linux")]
fn a_jailed_agent_fails_to_write_outside_its_paths() {
    let by_command = bash(
        "ln -s ../src out/link; touch out/allowed src/by-command out/link/by-command \
          \"$HOME/by-command\"",
    );
    let by_tool = ["src", "out/../src", "out/link"].iter().fold(by_command, |turn, directory| {
        turn.and_call("write", json!({"path": format!("{directory}/by-tool"), "content": ""}))
    });
    let model = ScriptedModel::start([by_tool, done()]);
    let sandbox = project(&model, "writable_paths: out/**");
    sandbox.write("src/main", "");
    run(&sandbox, &[]).exits(0);

    assert!(sandbox.path("out/allowed").exists());
    for path in ["src/by-tool", "src/by-command", "../home/by-command"] {
        assert!(!sandbox.path(path).exists(), "{path}");
    }
    assert!(
        model.requests()[1].mentions("Permission denied")
            && model.requests()[1].mentions("symlink")
    );
    // The jail was the agent's alone.
    assert_eq!(sandbox.read("route"), "passed");
}

#[test]
fn a_typo_in_tool_access_leaves_no_tools() {
    let model = ScriptedModel::start([bash("touch made"), done()]);
    let sandbox = project(&model, "tool_access: nnoe");
    run(&sandbox, &[]).exits(0);
    assert!(model.requests()[0].tools.is_empty() && !sandbox.path("made").exists());
}

#[test]
fn a_backend_that_cannot_enforce_a_limit_fails_routably() {
    let model = ScriptedModel::start([]);
    let cases: [(&str, &[&str]); 3] = [
        ("backend: acp\ntool_access: none", &[]),
        ("backend: claude-code\nwritable_paths: out/**", &[]),
        ("writable_paths: out/**", &["--backend", "acp"]),
    ];
    for (fields, flags) in cases {
        let sandbox = with_program(project(&model, fields), "claude", "touch started");
        let sandbox = with_program(sandbox, "claude-agent-acp", "touch started");
        assert!(run(&sandbox, flags).exits(0).stderr.contains("cannot enforce"));
        assert_eq!(sandbox.read("route"), "failed");
        assert!(!sandbox.path("started").exists());
    }
}

#[test]
fn claude_code_is_routed_and_billed_like_any_agent() {
    let result = json!({"type": "result", "subtype": "success", "result": "STATUS: fail", "num_turns": 1, "total_cost_usd": 0.5});
    let model = ScriptedModel::start([]);
    let sandbox = with_program(
        project(&model, "auto_status: true"),
        "claude",
        &format!("cat > prompt; echo '{result}'"),
    );
    assert_eq!(
        run(&sandbox, &["--backend", "claude-code"]).exits(0).json()["spend"]["cost_usd"],
        0.5
    );
    assert_eq!(sandbox.read("route"), "failed");
    assert_eq!(
        lineage(&sandbox, &["brief_digest"])[0][0],
        dip_engine::digest(sandbox.read("prompt"))
    );
}

#[test]
fn an_acp_agents_tokens_are_shown_as_an_estimate() {
    let chunk = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Done."}});
    let say = json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": "s", "update": chunk}});
    let model = ScriptedModel::start([]);
    let sandbox = project(&model, "backend: acp\nparams:\n  acp_agent: sh agent.sh");
    sandbox.write("agent.sh", include_str!("../../runtime/agent/tests/agent/acp-agent.sh"));
    let answer = |result| format!("answer \"result\":{result}");
    let [hello, session, end] = [
        json!({"protocolVersion": 1}),
        json!({"sessionId": "s"}),
        json!({"stopReason": "end_turn"}),
    ]
    .map(answer);
    sandbox.write("script", format!("hear\n{hello}\nhear\n{session}\nhear\n{say}\n{end}\n"));
    assert!(sandbox.dip(&["run", "flow.dip"]).exits(0).stdout.contains(", about "));
}

#[test]
fn claude_code_is_told_a_familys_model_and_the_format_and_what_it_ignores_is_said() {
    let result = json!({"type": "result", "subtype": "success", "result": "{}", "num_turns": 1});
    let model = ScriptedModel::start([]);
    let fields =
        "model: opus@latest\nresponse_format: json_object\nparams:\n  no_progress_turns: 2";
    let script = format!("echo \"$@\" > flags; cat > prompt; echo '{result}'");
    let sandbox = with_program(project(&model, fields), "claude", &script);
    let output = run(&sandbox, &["--backend", "claude-code"]).exits(0);
    assert!(sandbox.read("flags").contains("--model claude-opus-"));
    assert!(sandbox.read("prompt").ends_with("one JSON object."));
    assert!(output.stderr.contains("claude-code backend ignores `no_progress_turns`"));
}

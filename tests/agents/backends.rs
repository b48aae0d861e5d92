//! What each backend enforces, or refuses.

use std::os::unix::fs::PermissionsExt;

use dip_sandbox::Sandbox;
use dip_scripted_model::ScriptedModel;
use serde_json::{Value, json};

use crate::{bash, done, lineage, project, resume, run};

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

/// A `claude` that runs this script, and then prints the end of a recorded session.
fn with_claude(sandbox: Sandbox, script: &str, answer: &str) -> Sandbox {
    let recorded = include_str!("../../runtime/agent/tests/agent/recorded/claude-work.jsonl");
    let mut result: Value = serde_json::from_str(recorded.lines().last().unwrap()).unwrap();
    result["result"] = answer.into();
    sandbox.write("result", format!("{result}\n"));
    with_program(sandbox, "claude", &format!("{script}; cat result"))
}

#[test]
#[cfg(target_os = "linux")]
fn a_whole_program_is_jailed() {
    let model = ScriptedModel::start([]);
    let sandbox = project(&model, "backend: claude-code\nwritable_paths: out/**");
    let script = "touch out/allowed spoilt ~/.claude/projects/kept ~/.claude/settings.json";
    let sandbox = with_claude(sandbox, script, "Done.");
    run(&sandbox, &[]).exits(0);
    let paths =
        ["out/allowed", "../home/.claude/projects/kept", "spoilt", "../home/.claude/settings.json"];
    assert_eq!(paths.map(|path| sandbox.path(path).exists()), [true, true, false, false]);
}

#[test]
fn claude_code_is_routed_and_billed_like_any_agent() {
    let model = ScriptedModel::start([]);
    let sandbox = with_claude(project(&model, "auto_status: true"), "cat > prompt", "STATUS: fail");
    let summary = run(&sandbox, &["--backend", "claude-code"]).exits(0).json();
    assert!((summary["spend"]["cost_usd"].as_f64().unwrap() - 0.0045).abs() < 1e-9);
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
    let model = ScriptedModel::start([]);
    let fields =
        "model: opus@latest\nresponse_format: json_object\nparams:\n  no_progress_turns: 2";
    let sandbox = with_claude(project(&model, fields), r#"echo "$@" > flags; cat > prompt"#, "{}");
    let output = run(&sandbox, &["--backend", "claude-code"]).exits(0);
    assert!(sandbox.read("flags").contains("--model claude-opus-"));
    assert!(sandbox.read("prompt").ends_with("one JSON object."));
    assert!(output.stderr.contains("claude-code backend ignores `no_progress_turns`"));
}

#[test]
fn auto_is_the_flag_else_claude_else_a_key_and_stays_so_on_resume() {
    let model = ScriptedModel::start([done(), done(), done()]);
    let chosen = |sandbox: &Sandbox, flags: &[&str]| {
        run(sandbox, flags).exits(0);
        lineage(sandbox, &["fingerprint"])[0][0]["backend"].clone()
    };
    let bare = project(&model, "backend: auto");
    assert!(run(&bare, &["--max-tokens", "1"]).exits(1).stderr.contains("auto` is native"));
    let with = with_claude(bare, "touch started", "Done.");
    assert!(resume(&with, &["--max-tokens", "99999"]).exits(0).stderr.contains("auto` is native"));
    assert!(!with.path("started").exists());

    assert_eq!(chosen(&with, &[]), "claude-code");
    assert_eq!(chosen(&with, &["--backend", "native"]), "native");
    assert_eq!(chosen(&with, &["--provider", "openai", "--model", "gpt-5.2"]), "native");
}

#[test]
fn what_stops_a_program_is_said_before_the_first_node() {
    let model = ScriptedModel::start([]);
    let cases: [(&str, &[&str], &str); 5] = [
        ("backend: acp\nprovider: gemini", &[], "`gemini` is not on PATH"),
        ("backend: acp\ntool_access: none\nparams:\n  acp_agent: sh", &[], "`tool_access: none`"),
        ("backend: acp\nparams:\n  acp_agent: /no/such/agent", &[], "`/no/such/agent`"),
        ("backend: claude-code", &["--sandbox", "strict"], "needs the network"),
        ("backend: claude-code", &[], "claude auth login"),
    ];
    for (fields, flags, reason) in cases {
        let logged_out = r#"echo '{"loggedIn": false}'; exit 1"#;
        let sandbox = with_program(project(&model, fields), "claude", logged_out);
        let refused = run(&sandbox.env("ANTHROPIC_API_KEY", ""), flags).exits(1);
        assert!(
            refused.stderr.contains(reason) && !refused.stdout.contains("spend"),
            "{refused:?}"
        );
    }
}

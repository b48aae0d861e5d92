//! Against a stand-in for `claude` that prints the documented stream.

use dip_agent::{Ending, Record, Verdict};
use dip_llm::{Effort, ResponseFormat, Usage};
use dip_policy::backend::Backend;
use serde_json::{Value, json};

use crate::bench::Bench;

fn claude(lines: &[Value], then: &str) -> Bench {
    let stream: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let script = format!(
        "printf '%s\\n' \"$@\" > arguments; env > environment; cat > prompt; echo not json; cat stream; {then}"
    );
    Bench::new()
        .file("stream", stream)
        .program("claude", &script)
        .with(|c| c.backend = Backend::ClaudeCode)
}

fn success(result: &str) -> Value {
    json!({
        "type": "result", "subtype": "success", "is_error": false, "result": result, "num_turns": 2,
        "total_cost_usd": 0.25,
        "usage": {"input_tokens": 1, "output_tokens": 2, "cache_read_input_tokens": 3, "cache_creation_input_tokens": 4},
    })
}

fn message(role: &str, block: Value) -> Value {
    json!({"type": role, "parent_tool_use_id": null, "message": {"content": [block]}})
}

fn call() -> Value {
    message(
        "assistant",
        json!({"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}}),
    )
}

#[test]
fn the_stream_becomes_records_and_the_result_the_response() {
    let result = json!({"type": "tool_result", "tool_use_id": "t1", "content": [{"type": "text", "text": "a.txt"}]});
    let lines = [
        json!({"type": "system", "subtype": "init"}),
        message("assistant", json!({"type": "text", "text": "Looking."})),
        call(),
        message("user", result),
        success("STATUS: success"),
    ];
    let bench = claude(&lines, "sleep 600 &");
    let run = bench.run([]);
    assert_eq!((&run.report.ending, &*run.report.response), (&Ending::Finished, "STATUS: success"));
    assert_eq!(
        run.report.spend.usage,
        Usage { input: 1, output: 2, cache_read: 3, cache_write: 4 }
    );
    assert_eq!((run.context("last_cost"), run.context("last_turns")), ("0.2500", "2"));
    assert_eq!(run.report.episode, r#"1. Bash {"command":"ls"} -> success: a.txt"#);
    assert_eq!(bench.read("prompt"), "Do the task.");
}

#[test]
fn settings_become_flags_and_tool_access_overrides_them() {
    let mut result = success("prose");
    result["structured_output"] = json!({"n": 1});
    let bench = claude(&[result], "")
        .set("allowed_tools", "Read, Bash(git log:*)")
        .set("mcp_servers", "files=serve 'my dir'")
        .set("max_cost_usd", "2.5")
        .with(|config| {
            config.system_prompt = "Be brief.".into();
            config.effort = Some(Effort::Minimal);
            config.format = ResponseFormat::JsonSchema(json!({"type": "object"}));
        });
    let arguments = |bench: &Bench| {
        assert_eq!(bench.run([]).report.response, r#"{"n":1}"#);
        bench.read("arguments").replace("\n\n", "\n''\n").replace('\n', " ").replace(" --", "\n--")
    };
    insta::assert_snapshot!(arguments(&bench));
    let without = arguments(&bench.with(|config| config.tool_access = dip_words::ToolAccess::None));
    assert!(without.ends_with("\"object\"}\n--tools ''\n--strict-mcp-config "), "{without}");
}

#[test]
fn provider_keys_are_withheld_so_that_the_subscription_pays() {
    let bench = claude(&[success("")], "")
        .env("ANTHROPIC_API_KEY", "k")
        .env("CLAUDECODE", "1")
        .env("GH_TOKEN", "t");
    let seen = |bench: &Bench| {
        bench.run([]);
        ["ANTHROPIC_API_KEY", "CLAUDECODE", "GH_TOKEN"]
            .map(|name| bench.read("environment").contains(name))
    };
    assert_eq!(seen(&bench), [false, false, true]);
    assert_eq!(seen(&bench.env("DIP_PASS_API_KEYS", "1")), [true, false, true]);
}

#[test]
fn failures_are_classed() {
    let error = |subtype, text| {
        vec![json!({"type": "result", "subtype": subtype, "is_error": true, "result": text})]
    };
    let cases = [
        (error("error_max_turns", ""), "exit 1", Verdict::Fail),
        (error("error_max_budget_usd", ""), "exit 1", Verdict::Retry),
        (error("success", "Credit balance is too low"), "", Verdict::Pause),
        (error("success", "Invalid API key (429)"), "exit 1", Verdict::Fatal),
        (error("success", "API Error: 429"), "exit 1", Verdict::Retry),
        (vec![], "echo connection reset >&2; exit 1", Verdict::Retry),
        (vec![], "sleep 600 &", Verdict::Retry),
        (vec![], "kill -9 $$", Verdict::Fatal),
        (vec![success("I fixed the credit balance page.")], "exit 1", Verdict::Fatal),
    ];
    for (lines, then, verdict) in cases {
        assert_eq!(claude(&lines, then).run([]).outcome.verdict, verdict, "{lines:?} {then}");
    }
}

#[test]
fn a_missing_program_is_named() {
    let bench =
        Bench::new().env("PATH", "/no/such/directory").with(|c| c.backend = Backend::ClaudeCode);
    assert!(bench.run([]).reason().starts_with("cannot start `claude`"));
}

#[test]
fn a_cancel_does_not_wait_for_the_program() {
    let mut bench = claude(&[call()], "sleep 600");
    bench.cancel_at = |record| matches!(record, Record::ToolStarted { .. });
    assert_eq!(bench.run([]).report.ending, Ending::Cancelled);
}

//! Against a stand-in for `claude` that replays what the real one printed.

use dip_agent::{Ending, Record, Verdict};
use dip_llm::{Effort, ErrorClass, ResponseFormat};
use dip_policy::backend::{Backend, ToolAccess};
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::external::recorded;

/// Its nth process keeps `arguments-n` and `prompt-n`, and prints the nth part of the recording.
const STAND_IN: &str = r#"echo >> runs; n=$(($(wc -l < runs))); env > environment; cat > prompt-$n
for word; do if [ -f "$word" ]; then cat "$word"; echo; else printf '%s\n' "$word"; fi; done > arguments-$n
echo not json; cat stream-$n; . ./then"#;

pub fn replaying(lines: &[Value]) -> Bench {
    let bench = Bench::new().program("claude", STAND_IN).file("then", "").env("IS_SANDBOX", "1");
    let processes = lines.chunk_by(|_, next| next["subtype"] != "init");
    let bench = (1..).zip(processes).fold(bench, |bench, (n, lines)| {
        let stream: String = lines.iter().map(|line| format!("{line}\n")).collect();
        bench.file(&format!("stream-{n}"), stream)
    });
    bench.with(|config| config.backend = Backend::ClaudeCode)
}

/// One process, which makes a call and answers; `changes` are made to its result.
fn work(changes: Value) -> Vec<Value> {
    let mut lines = recorded("claude-work");
    lines.truncate(lines.iter().position(|line| line["type"] == "result").unwrap() + 1);
    let result = lines.last_mut().unwrap().as_object_mut().unwrap();
    result.extend(changes.as_object().unwrap().clone());
    lines
}

fn arguments(bench: &Bench, process: usize) -> String {
    let words = bench.read(&format!("arguments-{process}"));
    words.replace("\n\n", "\n''\n").replace('\n', " ").replace(" --", "\n--")
}

#[test]
fn settings_become_flags_and_tool_access_overrides_them() {
    let schema =
        json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"});
    let flags = [ToolAccess::Full, ToolAccess::ReadOnly, ToolAccess::None].map(|access| {
        let bench = replaying(&work(json!({"structured_output": {"n": 1}})))
            .set("allowed_tools", "Read, Bash(git log:*)")
            .set("mcp_servers", "files=serve 'my dir'; web=http://127.0.0.1/mcp 'Team: a'")
            .set("max_cost_usd", "2.5")
            .with(|config| {
                config.system_prompt = "Be brief.".into();
                (config.effort, config.tool_access) = (Some(Effort::Minimal), access);
                config.format = ResponseFormat::JsonSchema(schema.clone());
                config.budget_left_usd = Some(2.0);
            });
        assert_eq!(bench.run([]).report.response, r#"{"n":1}"#);
        arguments(&bench, 1)
    });
    insta::assert_snapshot!(flags.join("\n\n"));
}

#[test]
fn the_last_result_is_the_answer() {
    let mut lines = work(json!({"result": "A reviewer is at work."}));
    lines.extend(work(json!({"result": "STATUS: fail"})).pop());
    assert_eq!(
        replaying(&lines).file("then", "sleep 600 &").run([]).report.response,
        "STATUS: fail"
    );
}

#[test]
fn a_cancelled_session_keeps_its_cost_and_goes_on_in_the_same_conversation() {
    let whole = work(json!({}));
    let called = whole.iter().position(|line| line["type"] == "user").unwrap();
    let mut bench = replaying(&[&whole[..called], &whole].concat())
        .file("then", "[ $n = 2 ] || exec sleep 600");
    bench.cancel_at = |record| matches!(record, Record::Replied(_));
    let cut = bench.run([]);
    assert_eq!((&cut.report.ending, cut.context("last_cost")), (&Ending::Cancelled, "0.0045"));

    bench.cancel_at = |_| false;
    assert_eq!(bench.resume(cut.records, []).context("last_cost"), "0.0135");
    let resume = format!("--max-turns 79\n--resume {}", whole[0]["session_id"].as_str().unwrap());
    assert!(arguments(&bench, 2).contains(&resume));
    assert!(bench.read("prompt-2").starts_with("You were interrupted"));
}

#[test]
fn provider_keys_are_withheld_so_that_the_subscription_pays() {
    let seen = |passes| {
        let names = ["ANTHROPIC_API_KEY", "CLAUDECODE", "GH_TOKEN"];
        let bench = replaying(&work(json!({}))).env("DIP_PASS_API_KEYS", passes);
        let bench = names.iter().fold(bench, |bench, name| bench.env(name, "1"));
        bench.run([]);
        names.map(|name| bench.read("environment").contains(name))
    };
    assert_eq!((seen("0"), seen("1")), ([false, false, true], [true, false, true]));
}

#[test]
fn a_subscription_that_is_used_up_stops_the_run_and_says_until_when() {
    let mut lines = recorded("claude-troubles");
    let limit = json!({"status": "rejected", "resetsAt": 4_102_444_800_u64});
    lines.insert(1, json!({"type": "rate_limit_event", "rate_limit_info": limit}));
    let run = replaying(&lines).run([]);
    assert!(matches!(run.report.ending, Ending::NotReady(ErrorClass::Billing, _)));
    assert!(run.reason().contains("2100-01-01"));
}

#[test]
fn limits_denials_and_crashes_are_no_success() {
    let error = |subtype| work(json!({"subtype": subtype, "is_error": true}));
    let denied = work(json!({"permission_denials": [{"tool_name": "Bash"}]}));
    let cases = [
        (replaying(&error("error_max_turns")), Verdict::Fail, "turn limit"),
        (replaying(&error("error_max_budget_usd")), Verdict::Retry, "cost ceiling"),
        (replaying(&denied).set("permission_mode", "default"), Verdict::Fail, "denied `Bash`"),
        (replaying(&denied[..1]).file("then", "kill -9 $$"), Verdict::Fatal, "exit code 137"),
    ];
    for (bench, verdict, reason) in cases {
        let run = bench.run([]);
        assert!(
            run.outcome.verdict == verdict && run.reason().contains(reason),
            "{:?}",
            run.outcome
        );
    }
}

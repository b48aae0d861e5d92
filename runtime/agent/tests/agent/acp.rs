//! Against a stand-in, for what the real example agent never does.

use dip_agent::{Ending, Record, Verdict};
use dip_policy::backend::Backend;
use serde_json::{Value, json};

use crate::bench::{Bench, Run};

const HELLO: &str = "hear\nanswer \"result\":{\"protocolVersion\":1}";

fn stand_in() -> Bench {
    let bench = Bench::new().program("claude-agent-acp", include_str!("acp-agent.sh"));
    bench.with(|config| config.backend = Backend::Acp)
}

fn play(bench: &Bench, lines: &[String]) -> Run {
    std::fs::write(bench.path("script"), lines.join("\n") + "\n").unwrap();
    bench.run([])
}

/// Plays these lines between the prompt and its answer.
fn turn(bench: &Bench, lines: &[String], stop: &str) -> Run {
    let opening = [HELLO.into(), "hear".into(), answer(json!({"sessionId": "s"})), "hear".into()];
    play(bench, &[&opening, lines, &[answer(json!({"stopReason": stop}))]].concat())
}

fn answer(result: Value) -> String {
    format!("answer \"result\":{result}")
}

fn update(update: Value) -> String {
    let params = json!({"sessionId": "s", "update": update});
    json!({"jsonrpc": "2.0", "method": "session/update", "params": params}).to_string()
}

fn say(text: &str) -> String {
    update(
        json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}),
    )
}

fn call() -> String {
    update(json!({"sessionUpdate": "tool_call", "toolCallId": "c", "title": "Look"}))
}

fn cost(amount: f64) -> String {
    let cost = json!({"amount": amount, "currency": "USD"});
    update(json!({"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": cost}))
}

fn heard(bench: &Bench) -> Vec<Value> {
    bench.read("heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The result of each request, or its error code.
fn ask(bench: &Bench, requests: &[(&str, Value)]) -> Vec<Value> {
    let lines = (0..).zip(requests).map(|(id, (method, params))| {
        let mut params = params.clone();
        params["sessionId"] = "s".into();
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
    });
    turn(bench, &lines.collect::<Vec<_>>(), "end_turn");
    let outcome = |reply: &Value| reply.get("result").unwrap_or(&reply["error"]["code"]).clone();
    heard(bench)[3..].iter().map(outcome).collect()
}

#[test]
fn updates_build_the_response_and_an_estimate() {
    let ended = json!({"sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "failed", "rawOutput": 404});
    let unknown = update(json!({"sessionUpdate": "weather"}));
    let lines = [say("One "), say("moment."), call(), update(ended), unknown, say("STATUS: fail")];
    let bench = stand_in().with(|config| config.system_prompt = "Hush.".into());
    let run = turn(&bench, &lines, "end_turn");
    assert_eq!(
        (&run.report.ending, &*run.report.response),
        (&Ending::Finished, "One moment.\nSTATUS: fail")
    );
    assert_eq!(run.report.episode, "1. Look  -> fail: 404");
    let spend = run.report.spend;
    assert_eq!((spend.usage.input, spend.usage.output, spend.estimated), (5, 6, true));
    let heard = heard(&bench);
    assert_eq!(heard[1]["params"]["cwd"], json!(bench.config.shell.directory));
    assert_eq!(heard[2]["params"]["prompt"][0], json!({"type": "text", "text": "Hush."}));
}

#[test]
fn stop_reasons_and_errors_are_mapped() {
    let verdict = |lines: &[String], stop| turn(&stand_in(), lines, stop).outcome.verdict;
    assert_eq!(verdict(&[say("No.")], "refusal"), Verdict::Fail);
    assert_eq!(verdict(&[say("And")], "max_tokens"), Verdict::Fail);
    assert_eq!(verdict(&[], "end_turn"), Verdict::Retry);

    let fatal = |lines: &[&str]| {
        let run = play(&stand_in(), &[lines.join("\n")]);
        assert_eq!(run.outcome.verdict, Verdict::Fatal);
        run.reason().to_owned()
    };
    assert!(
        fatal(&[HELLO, "hear", r#"answer "error":{"code":-32000,"message":"x"}"#])
            .contains("log in")
    );
    assert!(fatal(&["hear", r#"answer "result":{"protocolVersion":7}"#]).contains("version"));
    let crash = fatal(&[HELLO, "hear", "echo out of memory >&2; sleep 600 & exit 3"]);
    assert!(crash.ends_with("(exit code 3)\n\nout of memory"), "{crash}");
}

#[test]
fn the_model_is_chosen_from_those_offered() {
    let offering = |values: [&str; 3], then: &[String]| {
        let options = values.map(|value| json!({"value": value, "name": value}));
        let option = json!({"id": "m", "name": "M", "category": "model", "type": "select", "currentValue": "default", "options": options});
        let opening = [
            HELLO.into(),
            "hear".into(),
            answer(json!({"sessionId": "s", "configOptions": [option]})),
        ];
        let rest = ["hear".into(), say("Hi."), answer(json!({"stopReason": "end_turn"}))];
        let bench = stand_in();
        let run = play(&bench, &[&opening, then, &rest].concat());
        assert_eq!(run.report.ending, Ending::Finished);
        (heard(&bench)[2]["params"]["value"].clone(), run.warnings().len())
    };
    let accepts = ["hear".into(), answer(json!({"configOptions": []}))];
    assert_eq!(offering(["default", "sonnet", "opus"], &accepts), (json!("sonnet"), 0));
    assert_eq!(
        offering(["sonnet", "claude-sonnet-4-6", "opus"], &accepts),
        (json!("claude-sonnet-4-6"), 0)
    );
    assert_eq!(offering(["default", "haiku", "opus"], &[]), (Value::Null, 1));
}

#[test]
fn permission_is_given_once_and_nothing_else_is_served() {
    let option = |kind| json!({"optionId": kind, "name": kind, "kind": kind});
    let options = ["allow_always", "allow_once", "reject_once"].map(option);
    let permission = json!({"toolCall": {"toolCallId": "c"}, "options": options});
    let requests =
        [("session/request_permission", permission), ("fs/read_text_file", json!({"path": "/a"}))];
    let given = json!({"outcome": {"outcome": "selected", "optionId": "allow_once"}});
    assert_eq!(ask(&stand_in(), &requests), [given, json!(-32601)]);
}

#[test]
fn a_cancel_or_the_cost_ceiling_asks_the_agent_to_stop() {
    let mut bench = stand_in();
    bench.cancel_at = |record| matches!(record, Record::ToolStarted { .. });
    assert_eq!(
        turn(&bench, &[call(), "hear".into()], "cancelled").report.ending,
        Ending::Cancelled
    );
    assert_eq!(heard(&bench)[3]["method"], "session/cancel");

    let bench = stand_in().set("max_cost_usd", "1");
    let run = turn(&bench, &[cost(0.75), cost(1.25), "hear".into()], "cancelled");
    assert_eq!((&run.report.ending, run.context("last_cost")), (&Ending::CostCeiling, "1.2500"));
}

#[test]
fn keys_are_passed_unless_stripped_on_purpose() {
    let sees_key = |bench: Bench| {
        let bench = bench.env("OPENAI_API_KEY", "k");
        turn(&bench, &[], "end_turn");
        bench.read("environment").contains("OPENAI_API_KEY")
    };
    assert!(sees_key(stand_in()) && !sees_key(stand_in().env("DIP_STRIP_ACP_KEYS", "1")));
}

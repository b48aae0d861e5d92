//! Against a stand-in, for what the protocol allows and the makers' agents do not do.

use dip_agent::{Ending, Record, Verdict};
use dip_llm::ErrorClass;
use dip_policy::backend::{Backend, ToolAccess};
use serde_json::{Value, json};

use crate::bench::{Bench, Run};

const HELLO: &str = "hear\nanswer \"result\":{\"protocolVersion\":1}";

fn named(program: &str) -> Bench {
    let bench = Bench::new().program(program, include_str!("acp-agent.sh"));
    bench.with(|config| config.backend = Backend::Acp)
}

fn stand_in() -> Bench {
    named("agent").set("acp_agent", "agent")
}

pub fn replaying(program: &str, lines: &[Value]) -> Bench {
    let step = |line: &Value| match (line.get("result"), line.get("error")) {
        (Some(result), _) => format!("{}\nhear\n", answer(result.clone())),
        (_, Some(error)) => format!("answer \"error\":{error}\nhear\n"),
        _ => format!("{line}\n"),
    };
    named(program).file("script", format!("hear\n{}", lines.iter().map(step).collect::<String>()))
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
    turn(bench, &lines.chain([say("Done.")]).collect::<Vec<_>>(), "end_turn");
    let outcome = |reply: &Value| reply.get("result").unwrap_or(&reply["error"]["code"]).clone();
    heard(bench)[3..].iter().map(outcome).collect()
}

#[test]
fn the_answer_follows_the_last_call_and_tokens_that_are_not_reported_are_estimated() {
    let ended = json!({"sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "failed", "rawOutput": 404});
    let unknown = update(json!({"sessionUpdate": "weather"}));
    let lines = [say("One moment."), call(), update(ended), unknown, say("Not "), say("found.")];
    let bench = stand_in().with(|config| config.system_prompt = "Hush.".into());
    let run = turn(&bench, &lines, "end_turn");
    assert_eq!((&run.report.ending, &*run.report.response), (&Ending::Finished, "Not found."));
    assert_eq!(run.report.episode, "1. Look  -> fail: 404");
    // Two requests, of 32 and 45 bytes.
    assert_eq!((run.report.spend.usage.billed(), run.report.spend.estimated), (8 + 12, true));
    let heard = heard(&bench);
    assert_eq!(heard[1]["params"]["cwd"], json!(bench.config.shell.directory));
    assert_eq!(heard[2]["params"]["prompt"][0], json!({"type": "text", "text": "Hush."}));
}

#[test]
fn cached_tokens_are_taken_back_from_the_estimate() {
    let used = update(json!({"sessionUpdate": "usage_update", "used": 10_100, "size": 200_000}));
    let usage = json!({"inputTokens": 1000, "cachedReadTokens": 9000, "outputTokens": 100});
    let end = answer(json!({"stopReason": "end_turn", "usage": usage}));
    let run = turn(&stand_in(), &[say("Done."), used, end, "hear".into()], "end_turn");
    let counted = run.report.spend.usage;
    assert_eq!((counted.input, counted.cache_read, counted.output), (1000, 9000, 100));
    assert_eq!(run.context("last_cost"), "0.0072");
}

#[test]
fn stop_reasons_and_errors_are_mapped() {
    let verdict = |lines: &[String], stop| turn(&stand_in(), lines, stop).outcome.verdict;
    assert_eq!(verdict(&[say("No.")], "refusal"), Verdict::Fail);
    assert_eq!(verdict(&[say("And")], "max_tokens"), Verdict::Fail);
    let silence = [answer(json!({"stopReason": "end_turn"})), "hear".into()];
    assert_eq!(verdict(&silence, "end_turn"), Verdict::Retry);

    let fatal = |lines: &[&str]| {
        let run = play(&stand_in(), &[lines.join("\n")]);
        assert_eq!(run.outcome.verdict, Verdict::Fatal);
        run.reason().to_owned()
    };
    assert!(fatal(&["hear", r#"answer "result":{"protocolVersion":7}"#]).contains("version"));
    let crash = fatal(&[HELLO, "hear", "echo out of memory >&2; sleep 600 & exit 3"]);
    assert!(crash.ends_with("(exit code 3)\n\nout of memory"), "{crash}");
}

#[test]
fn the_model_that_is_named_is_chosen_or_nothing_runs() {
    let offering = |values: [&str; 2]| {
        let options = values.map(|value| json!({"value": value, "name": value}));
        let option = json!({"id": "m", "name": "M", "category": "model", "type": "select", "currentValue": "default", "options": options});
        let session = answer(json!({"sessionId": "s", "configOptions": [option]}));
        let [chosen, end] =
            [json!({"configOptions": []}), json!({"stopReason": "end_turn"})].map(answer);
        let script = [HELLO, "hear", &session, "hear", &chosen, "hear", &say("Hi."), &end];
        let bench = stand_in().with(|config| config.names_model = true);
        (play(&bench, &script.map(String::from)).report.ending, heard(&bench))
    };
    let (ending, heard) = offering(["sonnet", "anthropic/claude-sonnet-4-6"]);
    assert_eq!(ending, Ending::Finished);
    assert_eq!(heard[2]["params"]["value"], "anthropic/claude-sonnet-4-6");
    let (ending, heard) = offering(["sonnet", "opus"]);
    assert!(matches!(ending, Ending::NotReady(ErrorClass::Model, _)) && heard.len() == 2);
}

#[test]
fn what_a_program_cannot_do_is_refused_and_a_forbidden_call_fails_the_node() {
    let codex = |access| {
        named("codex-acp")
            .set("acp_agent", "env A=1 codex-acp")
            .with(|config| config.tool_access = access)
    };
    let refusals = [
        (codex(ToolAccess::None).set("acp_agent", "sh --model gemini"), "`tool_access: none`"),
        (codex(ToolAccess::ReadOnly), "`tool_access: read-only`"),
        (codex(ToolAccess::Full).with(|config| config.names_model = true), "cannot run anthropic/"),
    ];
    for (bench, reason) in refusals {
        assert!(bench.run([]).reason().contains(reason) && !bench.path("environment").exists());
    }
    let ran =
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "c", "status": "completed"});
    let run = turn(&codex(ToolAccess::None), &[call(), update(ran), say("Done.")], "end_turn");
    assert!(run.outcome.verdict == Verdict::Fail && run.reason().contains("`Look`"));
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
fn a_cancel_or_a_limit_asks_the_agent_to_stop() {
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

    let bench = stand_in().with(|config| config.settings.max_turns = 1);
    let run = turn(&bench, &[say("a"), cost(0.1), say("b"), cost(0.2), "hear".into()], "cancelled");
    assert_eq!(run.report.ending, Ending::TurnLimit { verified: false });
}

#[test]
fn keys_are_passed_unless_stripped_on_purpose() {
    let sees_key = |bench: Bench| {
        let bench = bench.env("OPENAI_API_KEY", "k");
        turn(&bench, &[say("Done.")], "end_turn");
        bench.read("environment").contains("OPENAI_API_KEY")
    };
    assert!(sees_key(stand_in()) && !sees_key(stand_in().env("DIP_STRIP_ACP_KEYS", "1")));
}

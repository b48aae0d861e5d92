//! OpenTelemetry spans. `tests/peers/otlp.py` has a real collector read them.

use std::collections::BTreeMap;
use std::net::TcpListener;

use dip_sandbox::Sandbox;
use dip_scripted_model::{Inbox, ScriptedModel, Turn};
use serde_json::json;

use crate::{AGENT, chain, flow, tool, with_model};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

#[derive(Debug)]
struct Span {
    trace: Vec<u8>,
    id: Vec<u8>,
    parent: Vec<u8>,
    name: String,
    has_failed: bool,
    attributes: BTreeMap<String, String>,
}

/// The fields of a protobuf message that have this tag. A varint comes as its digits.
fn fields(mut message: &[u8], tag: u64) -> Vec<Vec<u8>> {
    fn varint(bytes: &mut &[u8]) -> u64 {
        let length = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
        let digits = bytes.split_off(..length).unwrap().iter().rev();
        digits.fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f))
    }
    let mut found = Vec::new();
    while !message.is_empty() {
        let key = varint(&mut message);
        let value = match key & 7 {
            0 => varint(&mut message).to_string().into_bytes(),
            kind => {
                let length = if kind == 1 { 8 } else { varint(&mut message) as usize };
                message.split_off(..length).unwrap().to_vec()
            }
        };
        found.extend((key >> 3 == tag).then_some(value));
    }
    found
}

fn spans(collector: &Inbox) -> Vec<Span> {
    let field = |message: &[u8], tag| fields(message, tag).concat();
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let attribute = |pair: Vec<u8>| {
        let value = field(&pair, 2);
        (text(field(&pair, 1)), text([field(&value, 1), field(&value, 3)].concat()))
    };
    let requests = collector.requests().into_iter();
    let spans = requests.flat_map(|request| fields(&field(&field(&request.body, 1), 2), 2));
    let span = |span: Vec<u8>| Span {
        trace: field(&span, 1),
        id: field(&span, 2),
        parent: field(&span, 4),
        name: text(field(&span, 5)),
        has_failed: !field(&span, 15).is_empty(),
        attributes: fields(&span, 9).into_iter().map(attribute).collect(),
    };
    spans.map(span).collect()
}

/// Each span below its parent, in the order that they ended. A failed one has a `!`.
fn tree(spans: &[Span], parent: &[u8], depth: usize) -> String {
    let line = |span: &Span| {
        let (indent, mark) = ("  ".repeat(depth), if span.has_failed { "!" } else { "" });
        format!("{indent}{}{mark}\n{}", span.name, tree(spans, &span.id, depth + 1))
    };
    spans.iter().filter(|span| span.parent == parent).map(line).collect()
}

fn traced(sandbox: Sandbox, collector: &Inbox) -> Sandbox {
    sandbox.env(ENDPOINT, collector.url())
}

#[test]
fn nodes_model_calls_and_tool_calls_are_one_trace_with_no_content() {
    let model = ScriptedModel::start([
        Turn::call("bash", json!({ "command": "echo private-command; exit 1" })).usage(100, 7),
        Turn::text("private-reply").usage(20, 5).cached(100, 3),
    ]);
    let collector = Inbox::answering(|_| 200);
    let sandbox = chain(&[AGENT, &tool("Test", "echo private-output; env")]);
    let sandbox = traced(with_model(sandbox, &model), &collector)
        .env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=made%20up-0123456789");
    let output = sandbox.dip(&["run", "flow.dip", "-v"]).exits(0);
    assert!(output.stderr.contains("OTEL_EXPORTER_OTLP_HEADERS=[redacted]"), "{}", output.stderr);

    let spans = spans(&collector);
    insta::assert_snapshot!(tree(&spans, &[], 0), @"
    invoke_workflow Flow
      invoke_agent Start
      invoke_agent Write
        chat claude-sonnet-4-6
        execute_tool bash!
        chat claude-sonnet-4-6
      tool Test
      invoke_agent Done
    ");
    let reply = &spans.iter().rfind(|span| span.name.starts_with("chat")).unwrap().attributes;
    let usage = ["input_tokens", "output_tokens", "cache_read.input_tokens"];
    assert_eq!(usage.map(|key| &*reply[&format!("gen_ai.usage.{key}")]), ["123", "5", "100"]);
    assert_eq!(reply["gen_ai.provider.name"], "anthropic");
    for request in collector.requests() {
        assert_eq!(
            (&*request.path, &*request.headers["x-team"]),
            ("/v1/traces", "made up-0123456789")
        );
        let body = String::from_utf8_lossy(&request.body);
        assert!(!body.contains("private") && !body.contains("poem"), "{body}");
    }
}

#[test]
fn a_resume_adds_to_the_trace_and_branches_lie_under_their_fork() {
    let collector = Inbox::answering(|_| 200);
    let sandbox = flow(
        "parallel Fork -> Ask\nhuman Ask\n  mode: freeform\nfan_in Join <- Ask
edges\n  Start -> Fork\n  Join -> Done",
    );
    let sandbox = traced(sandbox, &collector);
    sandbox.dip(&["run", "flow.dip"]).exits(4);
    sandbox.dip(&["resume", "--auto-approve"]).exits(0);
    let spans = spans(&collector);
    assert!(spans.iter().all(|span| span.trace == spans[0].trace && span.trace.len() == 16));
    insta::assert_snapshot!(tree(&spans, &[], 0), @"
    invoke_workflow Flow
      invoke_agent Start
      parallel Fork
        human Ask
    invoke_workflow Flow
      parallel Fork
        human Ask
      fan_in Join
      invoke_agent Done
    ");
}

#[test]
fn spans_that_a_busy_collector_turned_away_are_sent_again() {
    let collector = Inbox::answering(|earlier| if earlier == 0 { 503 } else { 200 });
    let sandbox = traced(chain(&[&tool("Test", "sleep 0.2")]), &collector);
    let output = sandbox.dip(&["run", "flow.dip"]).exits(0);
    assert!(!output.stderr.contains("spans"), "{}", output.stderr);
    let requests = collector.requests();
    assert_eq!(requests[0].body, requests[1].body);
}

#[test]
fn a_collector_that_is_down_or_deaf_is_only_a_warning() {
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    for (endpoint, why) in [
        ("http://127.0.0.1:9".to_owned(), "cannot be reached"),
        (format!("http://{}", deaf.local_addr().unwrap()), "too slow"),
        ("collector:4317".to_owned(), "not an http or https URL"),
    ] {
        let sandbox = chain(&[&tool("Test", "true")]).env(ENDPOINT, endpoint);
        let stderr = sandbox.dip(&["run", "flow.dip"]).exits(0).stderr;
        assert!(stderr.contains(why), "{stderr}");
        let sandbox = sandbox.env("OTEL_SDK_DISABLED", "true");
        assert!(!sandbox.dip(&["run", "flow.dip"]).exits(0).stderr.contains("spans"));
    }
}

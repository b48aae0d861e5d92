use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use dip_sandbox::{Output, Sandbox, wait_until};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{finishes, flow, path, run, with_model};

pub fn choice(fields: &str) -> Sandbox {
    flow(&format!(
        "human Ask\n  label: Which?\n  {fields}\nconditional Left\n  label: L\nconditional Right\n  label: R
edges\n  Start -> Ask\n  Ask -> Left label: \"go left\"\n  Ask -> Right label: \"go right\" override: true
  Left -> Done\n  Right -> Done"
    ))
}

#[test]
fn the_console_asks_again_until_it_gets_an_option() {
    let sandbox = choice("");
    let output =
        sandbox.dip_with_input(&["run", "flow.dip", "--fail-on-override"], "up\r\n2\r\n").exits(2);
    assert!(output.stderr.contains("`up` is not one of: go left, go right"), "{output:?}");
    assert_eq!(path(&sandbox), "Start Ask Right Done");
}

#[test]
fn a_gate_times_out_while_its_input_stays_open() {
    let sandbox = choice("timeout: 50ms\n  default: \"go right\"");
    let mut child = sandbox.command(&["run", "flow.dip"]).stdin(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take();
    Output::from(child.wait_with_output().unwrap()).exits(0);
    assert_eq!(path(&sandbox), "Start Ask Right Done");
}

#[test]
fn an_interview_is_asked_at_the_console() {
    let sandbox = flow(
        "tool Write\n  writes: interview_questions\n  command: printf 'Which? (a, b)\\nWhy?'
human Ask\n  mode: interview\n  writes: q1, why\nedges\n  Start -> Write\n  Write -> Ask\n  Ask -> Done",
    );
    sandbox.dip_with_input(&["run", "flow.dip"], "2\nbecause\n").exits(0);
    let updates = &finishes(&sandbox)[2]["outcome"]["updates"];
    assert_eq!([&updates["q1"], &updates["why"]], ["b", "because"]);
}

#[test]
fn the_autopilot_is_asked_again_once_and_is_paid_for() {
    let model = ScriptedModel::start([
        Turn::text("hm"),
        Turn::text(r#"{"choice": "Go Right", "reasoning": "r"}"#),
    ]);
    let sandbox = with_model(choice(""), &model);
    let summary = run(&sandbox, &["--autopilot", "hard"]).exits(0).json();
    assert_eq!(
        (path(&sandbox).as_str(), &summary["spend"]["input_tokens"]),
        ("Start Ask Right Done", &json!(200))
    );
    assert!(model.requests()[0].mentions("- go right"));
}

#[test]
fn an_autopilot_that_names_no_option_leaves_the_gate_unanswered() {
    let said = [r#"{"choice": "Do not go left"}"#, "I cannot go left."];
    let model = ScriptedModel::start(said.map(Turn::text));
    let sandbox = with_model(choice("default: \"go left\""), &model);
    assert_eq!(run(&sandbox, &["--autopilot", "lax"]).exits(4).json()["status"], "paused_gate");
    assert_eq!((path(&sandbox).as_str(), model.requests().len()), ("Start", 2));
}

#[test]
fn auto_approve_takes_a_default_of_no() {
    let sandbox =
        flow("human Ask\n  mode: yes_no\n  default: No\nedges\n  Start -> Ask\n  Ask -> Done");
    run(&sandbox, &["--auto-approve"]).exits(1);
    assert_eq!(path(&sandbox), "Start Ask");
}

#[test]
fn the_end_of_the_input_takes_the_default_and_is_no_person() {
    let sandbox = choice("default: \"go right\"");
    run(&sandbox, &[]).exits(0);
    let outcome = &finishes(&sandbox)[1]["outcome"];
    assert_eq!((&outcome["label"], &outcome["actor"]), (&json!("go right"), &Value::Null));
}

#[test]
fn piped_answers_reach_parallel_gates_in_declared_order() {
    let sandbox = flow(
        "parallel Fork -> Slow, B, C\ntool Slow\n  command: sleep 0.3\nfan_in Join <- Slow, B, C
human A\n  mode: freeform\nhuman B\n  mode: freeform\nhuman C\n  mode: freeform
edges\n  Start -> Fork\n  Slow -> A\n  A -> Join\n  Join -> Done",
    );
    sandbox.dip_with_input(&["run", "flow.dip"], "A\nB\nC\n").exits(0);
    let answered = finishes(&sandbox).into_iter().filter(|it| it["outcome"]["actor"] == "human");
    let fits = answered.map(|it| it["node"] == it["outcome"]["updates"]["human_response"]);
    assert_eq!(fits.collect::<Vec<_>>(), [true; 3]);
}

/// Receives a run's gates, and answers them.
struct Hook(TcpListener);

impl Hook {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn start(&self, sandbox: &Sandbox, arguments: &[&str]) -> Child {
        let url = format!("http://{}/", self.0.local_addr().unwrap());
        let flags = ["--webhook-url", &url, "--gate-callback-addr", ":0"];
        sandbox.command(&[arguments, &flags].concat()).spawn().unwrap()
    }

    fn gate(&self) -> Value {
        let mut stream = BufReader::new(self.0.accept().unwrap().0);
        let head: Vec<String> = stream
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty())
            .collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let gate = serde_json::from_reader(stream.by_ref().take(length.parse().unwrap())).unwrap();
        stream
            .get_mut()
            .write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
            .unwrap();
        gate
    }
}

fn call_back(gate: &Value, token: &Value, body: Value) -> u16 {
    let (address, path) = gate["callback_url"]
        .as_str()
        .unwrap()
        .trim_start_matches("http://")
        .split_once('/')
        .unwrap();
    let (mut stream, body, token) =
        (TcpStream::connect(address).unwrap(), body.to_string(), token.as_str().unwrap());
    let head = format!(
        "POST /{path} HTTP/1.1\r\nHost: x\r\nX-Tracker-Gate-Token: {token}\r\nContent-Length: {}",
        body.len()
    );
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
    BufReader::new(stream).lines().next().unwrap().unwrap()[9..12].parse().unwrap()
}

#[test]
fn a_callback_needs_its_token_and_a_real_option() {
    let (hook, sandbox) = (Hook::new(), choice(""));
    let child = hook.start(&sandbox, &["run", "flow.dip"]);
    let gate = hook.gate();
    assert_eq!(gate["choices"][1], json!({ "label": "go right", "value": "go right" }));
    assert!(gate["callback_url"].as_str().unwrap().starts_with("http://127.0.0.1:"));
    assert_eq!(call_back(&gate, &json!("a guess"), json!({ "choice": "go left" })), 401);
    assert_eq!(call_back(&gate, &gate["gate_token"], json!({ "choice": "go up" })), 400);
    assert_eq!(call_back(&gate, &gate["gate_token"], json!({ "choice": "go right" })), 200);
    Output::from(child.wait_with_output().unwrap()).exits(0);
    assert_eq!(path(&sandbox), "Start Ask Right Done");
    assert!(!crate::journal(&sandbox).contains(gate["gate_token"].as_str().unwrap()));
}

#[test]
fn a_webhook_that_times_out_fails_unless_told_to_approve() {
    for (action, code) in [("fail", 1), ("success", 0)] {
        let (hook, sandbox) = (Hook::new(), choice("default: \"go left\""));
        let child = hook.start(
            &sandbox,
            &["run", "flow.dip", "--gate-timeout", "50ms", "--gate-timeout-action", action],
        );
        hook.gate();
        Output::from(child.wait_with_output().unwrap()).exits(code);
    }
}

#[test]
fn two_gates_are_answered_in_either_order_with_a_kill_between() {
    for first in ["A", "B"] {
        let (hook, sandbox) = (Hook::new(), flow(
            "parallel Fork -> A, B\nhuman A\n  mode: freeform\nhuman B\n  mode: freeform\nfan_in Join <- A, B
edges\n  Start -> Fork\n  Join -> Done",
        ));
        let mut child = hook.start(&sandbox, &["run", "flow.dip"]);
        let gate =
            [hook.gate(), hook.gate()].into_iter().find(|gate| gate["node_id"] == first).unwrap();
        assert_eq!(call_back(&gate, &gate["gate_token"], json!({ "freeform": "one" })), 200);
        wait_until("the answer is stored", || path(&sandbox).contains(first));
        child.kill().unwrap();
        child.wait().unwrap();

        let child = hook.start(&sandbox, &["resume"]);
        let gate = hook.gate();
        assert_eq!(call_back(&gate, &gate["gate_token"], json!({ "freeform": "two" })), 200);
        Output::from(child.wait_with_output().unwrap()).exits(0);
        assert_eq!(
            path(&sandbox),
            format!("Start {first} {} Fork Join Done", gate["node_id"].as_str().unwrap())
        );
        hook.0.set_nonblocking(true).unwrap();
        assert!(hook.0.accept().is_err(), "a gate was asked again");
    }
}

//! The mechanisms of a session, from the workflow's text to the route taken.

use dip_scripted_model::{ScriptedModel, Seen, Turn};
use serde_json::json;

use crate::{bash, done, project, run};

const TARGETS: [[&str; 2]; 4] = [
    ["anthropic", "claude-sonnet-4-6"],
    ["openai", "gpt-5.4"],
    ["gemini", "gemini-3-flash-preview"],
    ["openai-compat", "local"],
];

/// The requests of a run in which the agent ends as `condition` says.
#[track_caller]
fn ending(condition: &str, fields: &str, turns: impl IntoIterator<Item = Turn>) -> Vec<Seen> {
    let model = ScriptedModel::start(turns);
    let sandbox = project(&model, &format!("max_retries: 0\n{fields}"));
    sandbox.write("flow.dip", sandbox.read("flow.dip").replace("ctx.outcome = success", condition));
    run(&sandbox, &[]).exits(0);
    assert_eq!(sandbox.read("route"), "passed");
    model.requests()
}

fn write(content: &str) -> Turn {
    Turn::call("write", json!({"path": "a.txt", "content": content}))
}

#[test]
fn the_file_tools_work_over_every_protocol() {
    let patch = "*** Begin Patch\n*** Update File: a.txt\n@@\n-one\n+two\n*** End Patch";
    for [provider, name] in TARGETS {
        let model = ScriptedModel::start([
            Turn::error(429, "rate_limit_error", "slow down"),
            write("one\n").thinking("First a file.").cached(1000, 0).bytewise(),
            bash("touch cut").cut(),
            Turn::call("apply_patch", json!({"patch": patch}))
                .and_call("edit", json!({"path": "b.txt", "old_string": "", "new_string": "b"}))
                .and_call("read", json!({"path": "a.txt"}))
                .and_call("glob", json!({"pattern": "**/a.*"}))
                .and_call("grep_search", json!({"pattern": "two", "path": "a.txt"}))
                .and_call("report_status", json!({"status": "Nearly."})),
            done(),
        ]);
        let sandbox = project(&model, "");
        let summary = run(&sandbox, &["--provider", provider, "--model", name]).exits(0).json();

        let last = model.requests().pop().unwrap();
        assert_eq!(last.results()[4..], ["two\n", "a.txt", "a.txt:1:two", "Noted."]);
        assert!(!sandbox.path("cut").exists());
        assert_eq!(sandbox.path("b.txt").exists(), provider != "openai");
        let spend = &summary["spend"];
        assert_eq!([&spend["input_tokens"], &spend["cache_read_tokens"]], [400, 1000]);
    }
}

#[test]
fn each_guard_ends_the_session_with_a_marker_to_route_on() {
    let looping = std::iter::repeat_n(bash("true"), 4);
    assert_eq!(ending("ctx.turn_breach_class = pathological", "", looping).len(), 4);
    let idle = [write("a"), bash("echo 1"), bash("echo 2")];
    ending("ctx.node_no_progress = true", "params:\n  no_progress_turns: 2", idle);
    let dear = [bash("true").usage(1_000_000, 0)];
    ending("ctx.node_cost_exceeded = true", "params:\n  max_cost_usd: 1", dear);
    ending("ctx.outcome = retry", "", std::iter::repeat_n(Turn::empty(), 3));
}

#[test]
fn a_detected_test_command_is_run_after_an_edit_and_its_failure_is_repaired() {
    let makefile = bash("printf 'test:\\n\\tgrep right a.txt\\n' > Makefile");
    let turns = [makefile, write("wrong"), write("right"), done()];
    let fields = "max_turns: 3\nparams:\n  verify_after_edit: true";
    let requests = ending("ctx.last_turns = 3", fields, turns);
    let repairs = |seen: &Seen| seen.user_texts().concat().matches("`make test` fails").count();
    assert_eq!(Vec::from_iter(requests.iter().map(repairs)), [0, 0, 1, 1]);
}

#[test]
fn a_long_session_is_told_to_reflect_and_to_wrap_up_and_is_compacted() {
    let missing = Turn::call("read", json!({"path": "absent"}));
    let command = |turn| if turn == 1 { "seq 4000".to_owned() } else { format!("echo {turn}") };
    let full = (1..=6).map(|turn| bash(&command(turn)).cached(700_000, 0));
    let turns = [missing].into_iter().chain(full).chain([done()]);
    let requests = ending("ctx.outcome = success", "max_turns: 10", turns);
    let last = requests.last().unwrap();
    assert!(requests[1].mentions("A tool call failed") && last.mentions("turn 8 of 10"));
    assert!(last.results()[1].starts_with("[An old result"));
    assert_eq!(last.results()[2..], ["2", "3", "4", "5", "6"]);
}

#[test]
fn a_stream_that_drops_midway_is_asked_for_again_and_leaves_nothing_behind() {
    let turns = [Turn::text("Half a reply.").dropped_at(0.8), done()];
    let requests = ending("ctx.last_response = \"Done.\"", "", turns);
    assert_eq!(requests[0].body, requests[1].body);
}

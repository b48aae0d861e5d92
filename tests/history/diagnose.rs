use dip_scripted_model::Turn;
use serde_json::json;

use super::*;

fn diagnosis(sandbox: &Sandbox) -> String {
    let id = run(sandbox, 1);
    steady(&sandbox.dip(&["diagnose", &id[..4]]).exits(1).stdout, &id)
}

#[test]
fn names_the_node_and_its_output_as_plain_text() {
    let script = r"printf '\033[31mred\033]0;title\007\n'; echo broken >&2; exit 127";
    insta::assert_snapshot!(diagnosis(&flow(&chain(&[tool("Build", script)]))));
}

#[test]
fn shows_each_guard_with_the_values_that_it_saw() {
    let edges = "edges\n  Start -> Test\n  Test -> Done when ctx.tool_stdout = pass\n  Test -> Start when ctx.verdict = again loop";
    insta::assert_snapshot!(diagnosis(&flow(&(tool("Test", "echo 3 tests; echo pass") + edges))));
}

#[test]
fn finds_a_failure_that_repeats_though_its_timing_differs() {
    let model = ScriptedModel::answering(|_| Turn::text("Fixed, I think."));
    let check = "echo >> n; echo \"1 failed in 0.$(wc -l < n)s\"; false";
    let sandbox = with_model(flow(&repair_loop(check, agent("Fix", "Fix it."))), &model);
    insta::assert_snapshot!(diagnosis(&sandbox));
}

#[test]
fn a_failure_that_changes_is_not_called_stuck() {
    let check = "echo >> n; echo \"$((9 - $(wc -l < n))) failed\"; false";
    let sandbox = flow(&repair_loop(check, tool("Fix", "true")));
    run(&sandbox, 1);
    let found = json(&sandbox, &["diagnose"], 1);
    assert_eq!(each(&found["repeats"], "times"), json!([4]));
    assert_eq!(each(&found["repeats"], "alike"), json!([1]));
}

#[test]
fn a_marker_that_sends_the_run_round_is_a_repeated_failure() {
    let body = repair_loop("echo red", tool("Fix", "true"))
        .replace("outcome = success", "tool_stdout = green")
        .replace("outcome = fail", "tool_stdout = red");
    let sandbox = flow(&body);
    run(&sandbox, 1);
    let found = json(&sandbox, &["diagnose"], 1);
    assert_eq!(found["led_by"]["output"], "red");
    let repeats = &found["repeats"];
    assert_eq!((each(repeats, "node"), each(repeats, "alike")), (json!(["Check"]), json!([4])));
}

#[test]
fn looks_behind_a_node_that_only_gives_up() {
    let nodes = tool("Test", "echo the real cause; false") + &tool("Abort", "false");
    let edges = "edges\n  Start -> Test\n  Test -> Done\n  Abort -> Done";
    let sandbox = flow(&format!("defaults\n  on_failure: Abort\n{nodes}{edges}"));
    let id = run(&sandbox, 1);
    let found = json(&sandbox, &["diagnose"], 1);
    assert_eq!(found["failing"]["node"], "Abort");
    assert_eq!(found["led_by"]["output"], "the real cause");
    assert_eq!(found["advice"][0]["command"], format!("dip rewind {id} Test flow.dip"));
}

#[test]
fn looks_inside_a_child_and_a_branch() {
    let fork = "parallel Fork -> Good, Call\nsubgraph Call\n  ref: child.dip\nfan_in Join <- Good, Call\n  \
                params:\n    fan_in_policy: all\n";
    let sandbox =
        flow(&format!("{}{fork}edges\n  Start -> Fork\n  Join -> Done", tool("Good", "true")));
    let edges = "edges\n  Start -> Pick\n  Pick -> Done when ctx.tool_stdout = left";
    sandbox.write("child.dip", source(&(tool("Pick", "echo right") + edges)));
    run(&sandbox, 1);
    let found = json(&sandbox, &["diagnose"], 1);
    assert_eq!(found["failing"]["node"], "Call/Pick");
    assert_eq!(found["halt"]["guards"][0]["saw"], json!({ "tool_stdout": "right" }));
}

#[test]
fn a_crash_names_what_was_in_flight() {
    let sandbox = flow(&chain(&[tool("Die", "kill -9 $(cat pid); sleep 30")]));
    let dip = env!("CARGO_BIN_EXE_dip");
    sh(&sandbox, &format!("sh -c 'echo $$ > pid; exec {dip} run flow.dip' || true"));
    let found = json(&sandbox, &["diagnose"], 1);
    assert_eq!((&found["status"], &found["integrity"]), (&json!("crashed"), &json!([])));
    assert_eq!(each(&found["in_flight"], "node"), json!(["Die"]));
    assert_eq!(found["advice"][0]["command"], format!("dip resume {}", text(&found["run_id"])));
}

#[test]
fn the_command_for_a_breached_budget_works() {
    let model = ScriptedModel::answering(|_| Turn::text("Done.").usage(100, 10));
    let sandbox = with_model(flow(&chain(&[agent("A", "One."), agent("B", "Two.")])), &model);
    sandbox.dip(&["run", "flow.dip", "--max-tokens", "50"]).exits(1);
    let command = text(&json(&sandbox, &["diagnose"], 1)["advice"][0]["command"]);
    sandbox.dip(&command.split(' ').skip(1).collect::<Vec<_>>()).exits(0);
}

#[test]
fn reports_every_kind_of_tampering() {
    type Change = fn(&mut Vec<String>);
    let changes: [(Change, &str, usize); 6] = [
        (|lines| lines.insert(3, "{\"type\":\"run_ended\"}\n".to_owned()), "injected", 4),
        (|lines| lines.insert(3, lines[1].clone()), "injected", 4),
        (|lines| lines[5] = lines[5].replace("hello", "hullo"), "edited", 6),
        (|lines| _ = lines.remove(4), "removed", 5),
        (|lines| _ = lines.remove(0), "removed", 1),
        (|lines| lines.truncate(7), "truncated", 7),
    ];
    for (change, kind, line) in changes {
        let sandbox = flow(&chain(&[tool("Say", "echo hello")]));
        let id = run(&sandbox, 0);
        assert_eq!(json(&sandbox, &["diagnose"], 0)["integrity"], json!([]));
        change_journal(&sandbox, &id, change);
        let problems = &json(&sandbox, &["diagnose"], 1)["integrity"];
        assert_eq!(
            (each(problems, "kind"), each(problems, "line")),
            (json!([kind]), json!([line]))
        );
        assert!(sandbox.dip(&["diagnose"]).stdout.contains("Integrity problem"));
    }
}

#[test]
fn no_report_is_upset_by_a_missing_line() {
    let fork = "parallel Fork -> A, B\nfan_in Join <- A, B\nedges\n  Start -> Fork\n  Join -> Done";
    let sandbox = flow(&(tool("A", "true") + &tool("B", "false") + fork));
    let id = run(&sandbox, 0);
    let mut whole = Vec::new();
    change_journal(&sandbox, &id, |lines| whole.clone_from(lines));
    for gone in 0..whole.len() {
        change_journal(&sandbox, &id, |lines| {
            *lines = [&whole[..gone], &whole[gone + 1..]].concat()
        });
        assert!(sandbox.dip(&["diagnose"]).exits(1).stdout.contains("Integrity problem"), "{gone}");
        sandbox.dip(&["audit"]).exits(0);
        assert!(sandbox.dip(&["report", "-o", "-"]).exits(0).stdout.contains("id=\"integrity\""));
    }
}

#[test]
fn a_refused_key_in_a_repair_is_met_with_a_resume() {
    let model = ScriptedModel::answering(|_| Turn::error(401, "authentication_error", "bad key"));
    let sandbox = with_model(flow(&repair_loop("false", agent("Fix", "Fix it."))), &model);
    let id = run(&sandbox, 1);
    let found = json(&sandbox, &["diagnose"], 1);
    assert_eq!(found["advice"][0]["command"], format!("dip resume {id}"));
}

#[test]
fn the_summary_asks_for_an_edit_where_a_resume_would_fail_alike() {
    let sandbox = flow(&repair_loop("false", tool("Fix", "true")));
    let ended = sandbox.dip(&["run", "flow.dip"]).exits(1);
    let said = ended.stdout + &ended.stderr;
    assert!(said.contains("flow.dip --resume ") && !said.contains("dip resume"), "{said}");
}

//! `dip explore`.

use dip_sandbox::Sandbox;
use insta::assert_snapshot;
use serde_json::Value;

use crate::{FIX_LOOP, flow};

/// `Check` has an output with no edge and an edge with no output, and `Review` can be passed by.
const FAULTY: &str = "\
tool Check
  command: if test -f a; then echo green; elif test -f b; then echo \"it's red\"; else echo amber; fi
agent Review
  prompt: Review it
  model: claude-haiku-4-5
  goal_gate: true
  max_retries: 1
tool Paint
  command: true
edges
  Start -> Check
  Check -> Review when ctx.tool_stdout = green
  Check -> Done when ctx.tool_stdout = amber
  Check -> Paint when ctx.tool_stdout = blue
  Review -> Done
  Paint -> Done";

fn report(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.dip(&[&["explore", "flow.dip", "--format", "json"], flags].concat()).json()
}

/// The kind and the node of each finding that is more than a note, and then of its effects.
fn faults(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let faults = findings.filter(|it| it["severity"] != "note");
    let name = |it: &Value| format!("{} {}", it["kind"], it["node"]).replace('"', "");
    let effects = |it: &Value| it["effects"].as_array().into_iter().flatten().map(name).collect();
    faults.map(|it| [vec![name(it)], effects(it)].concat().join(", ")).collect()
}

#[test]
fn each_halt_comes_with_a_command_that_shows_it() {
    let sandbox = flow(FAULTY);
    let price =
        r#"models = [{ provider = "anthropic", id = "claude-haiku-4-5", input = 1, output = 5 }]"#;
    sandbox.write("dip.toml", price);
    let text = sandbox.dip(&["explore", "flow.dip"]).exits(1).stdout;
    assert_snapshot!(text);

    let flags = text.lines().find_map(|line| line.strip_prefix("  $ dip ")).unwrap();
    let mut pasted = sandbox.program("sh");
    pasted.args(["-c", &format!("\"$0\" {flags}"), env!("CARGO_BIN_EXE_dip")]);
    let said = dip_sandbox::Output::from(pasted.output().unwrap()).exits(0).stderr;
    assert!(said.contains("halted: no edge from `Check` matches"), "{said}");
}

#[test]
fn a_search_that_is_cut_off_calls_nothing_unreachable() {
    let sandbox = flow(FAULTY);
    assert!(faults(&report(&sandbox, &[]))[0].contains("unreachable_node Paint"));
    let cut = report(&sandbox, &["--max-states", "1"]);
    assert_eq!((&cut["complete"], &cut["bound"]), (&Value::Bool(false), &Value::Null));
    assert!(!faults(&cut).iter().any(|it| it.contains("unreachable") || it.contains("dead_edge")));
}

#[test]
fn a_loop_is_an_error_only_if_it_has_no_way_out() {
    assert_eq!(faults(&report(&flow(FIX_LOOP), &[])), [""; 0]);
    let stuck = flow(
        &FIX_LOOP
            .replace("ctx.outcome = success", "ctx.verdict = pass")
            .replace(" when ctx.outcome = fail", ""),
    );
    assert_eq!(
        faults(&report(&stuck, &[])),
        ["dead_edge Test, endless_loop Fix, unreachable_node Done"]
    );
}

/// Three healthy loops, and then `Collect` with this script and guard.
fn after_loops(tool: &str, guard: &str) -> Sandbox {
    let (mut nodes, mut edges) = (String::new(), "edges\n  Start -> T0\n".to_owned());
    for n in 0..3 {
        nodes += &format!("tool T{n}\n  command: sh t\n");
        edges += &format!(
            "  T{n} -> T{n} when ctx.outcome = fail loop\n  T{n} -> T{} when ctx.outcome = success\n",
            n + 1
        );
    }
    let last = format!("  Collect -> Ship when {guard}\n  Ship -> Done");
    let edges = edges.replace("T3", "Collect");
    flow(&format!("{nodes}tool Collect\n  {tool}\ntool Ship\n  command: true\n{edges}{last}"))
}

#[test]
fn one_guard_is_blamed_for_all_that_follows_and_its_fix_mends_it() {
    let cases = [
        ("command: echo working; echo collected", "ctx.tool_stdout = collected", "use `endswith`"),
        ("command: echo collected", "ctx.tool_stdout = colected", "did you mean `collected`"),
        ("command: sh c", "ctx.outcome = sucess", "an outcome is only ever"),
        (
            "command: sh c\n  marker_grep: ^got-(all|some)$",
            "ctx.tool_marker startswith got-all",
            "cuts the marker",
        ),
    ];
    for (tool, guard, reason) in cases {
        let sandbox = after_loops(tool, guard);
        let found = report(&sandbox, &[]);
        let effects = "no_edge_matches Collect, endless_loop T0, endless_loop T1, endless_loop T2";
        let blamed =
            format!("dead_edge Collect, {effects}, unreachable_node Done, unreachable_node Ship");
        assert_eq!(faults(&found), [blamed]);
        let finding = &found["findings"][0];
        assert!(finding["details"][0].as_str().unwrap().contains(reason), "{finding:#}");

        let (place, new) = (&finding["edits"][0]["location"], finding["edits"][0]["text"].as_str());
        let [line, from, to] =
            ["line", "column", "end_column"].map(|it| place[it].as_u64().unwrap() as usize - 1);
        let mut lines: Vec<String> =
            sandbox.read("flow.dip").lines().map(|it| format!("{it}\n")).collect();
        lines[line].replace_range(from..to, new.unwrap());
        let after = faults(&report(sandbox.write("flow.dip", lines.concat()), &[]));
        assert!(!after.concat().contains("dead_edge"), "{after:?}");
    }
}

#[test]
fn a_guard_that_loses_is_told_why() {
    let why = |command: &str, first: &str, second: &str| {
        let sandbox = flow(&format!(
            "tool Check\n  command: {command}\ntool Ship\n  command: true\nedges\n  Start -> Check\n  \
             Check -> Done when {first}\n  Check -> Ship when {second}\n  Ship -> Done"
        ));
        let finding = report(&sandbox, &[])["findings"][0].take();
        let last = finding["details"].as_array().unwrap().last().unwrap();
        (last.as_str().unwrap().to_owned(), finding["edits"].is_array())
    };
    let (ok, passed) = ("ctx.tool_stdout = ok", "ctx.outcome = success");
    let advice = |how| (format!("the script {how} more than `ok`; use `endswith`"), true);
    assert_eq!(why("echo hi; printf ok", "ctx.tool_stdout != ok", ok), advice("prints"));
    assert_eq!(why("make; printf ok", "ctx.outcome = fail", ok), advice("can print"));
    let winner = format!("`Check -> Done` when `{passed}` comes first, with the same guard");
    assert_eq!(why("make", passed, passed), (winner, false));
}

#[test]
fn a_guard_written_with_on_is_marked_whole() {
    let tool = "tool T\n  marker_grep: ^got-(all|some)$\n  command: sh t\n";
    let sandbox = flow(&format!("{tool}edges\n  Start -> T\n  T -> Done  on got-all"));
    let place = &report(&sandbox, &[])["findings"][0]["location"];
    let [from, to] = ["column", "end_column"].map(|it| place[it].as_u64().unwrap() as usize);
    assert_eq!(to - from, "on got-all".len());
}

#[test]
fn a_finding_says_when_it_hangs_on_two_unguarded_edges() {
    let tools = "tool A\n  command: true\ntool B\n  command: echo red";
    let edges =
        "edges\n  Start -> B\n  Start -> Done\n  B -> A when ctx.tool_stdout = green\n  A -> Done";
    let text = flow(&format!("{tools}\n{edges}")).dip(&["explore", "flow.dip"]).exits(1).stdout;
    assert!(text.contains("`Start -> B` wins, only by its name"), "{text}");
    let found = report(&flow(&format!("{tools}\n{edges}")), &[]).to_string();
    assert!(found.contains("this depends on `Start` going to `B`"), "{found}");
}

#[test]
fn it_gates_a_directory_by_comments_and_levels_in_every_format() {
    let sandbox = flow(FAULTY);
    sandbox.write("more/fine.dip", crate::workflow(FIX_LOOP));
    let concise = sandbox.dip(&["explore", "--format", "concise"]).exits(1).stdout;
    assert!(concise.starts_with("flow.dip:21:") && concise.lines().count() == 1, "{concise}");
    assert!(
        sandbox
            .dip(&["explore", ".", "--format", "github"])
            .stdout
            .starts_with("::error title=DPX107")
    );
    assert_eq!(
        sandbox.dip(&["explore", "--format", "sarif"]).json()["runs"][0]["results"][0]["ruleId"],
        "DPX107"
    );
    assert_eq!(sandbox.dip(&["explore", "--format", "json"]).json()[1]["file"], "more/fine.dip");

    sandbox.write("dip.toml", "[rules]\ndead-edge = \"hint\"").dip(&["explore"]).exits(0);
    sandbox
        .write("dip.toml", "[rules]\nrestart-limit = \"error\"")
        .dip(&["explore", "more"])
        .exits(1);
    let allowed = sandbox.read("flow.dip").replace("= blue", "= blue  # dip: allow DPX107");
    sandbox.write("dip.toml", "").write("flow.dip", allowed).dip(&["explore"]).exits(0);
    assert!(!sandbox.dip(&["lint", "flow.dip"]).stderr.contains("DPX099"));
}

#[test]
fn each_rule_finds_its_bad_example_and_not_its_good_one() {
    for rule in &dip_check::rules::EXPLORED {
        let has_it = |example: &str| {
            let first = example.split("edges\n").nth(1).and_then(|it| it.split_whitespace().next());
            let found = report(&flow(&format!("{example}\n  Start -> {}", first.unwrap())), &[]);
            found["findings"].as_array().unwrap().iter().any(|it| it["code"] == rule.code)
        };
        assert_eq!([rule.bad, rule.good].map(has_it), [true, false], "{}", rule.code);
    }
}

#[test]
fn a_high_limit_is_reached_by_a_scenario_and_gives_no_bound() {
    let sandbox = flow(&format!("defaults\n  max_restarts: 5000\n{FIX_LOOP}"));
    let found = report(&sandbox, &[]);
    let limit =
        found["findings"].as_array().unwrap().iter().find(|it| it["kind"] == "restart_limit");
    assert_eq!(limit.unwrap()["scenario"], serde_json::json!({"Test.outcome": "fail"}));
    assert_eq!((&found["bound"], &found["unbounded"]["loops"][0]), (&Value::Null, &"Test".into()));
    assert!(
        sandbox.dip(&["explore", "flow.dip"]).exits(0).stdout.contains("put `max_cost_cents: ")
    );
}

#[test]
fn the_bound_counts_every_lap_and_every_retry() {
    let body = FIX_LOOP.replace("  prompt: Fix it", "  prompt: Fix it\n  max_retries: 1");
    let bound = &report(&flow(&format!("defaults\n  max_restarts: 2\n{body}")), &[])["bound"];
    assert_eq!(bound["agent_calls"], 6);
}

#[test]
fn states_grow_with_the_nodes_and_not_with_the_paths() {
    let (mut nodes, mut edges) = (String::new(), "edges\n  Start -> D0\n".to_owned());
    for n in 0..60 {
        nodes += &format!("tool D{n}\n  command: sh d\ntool L{n}\n  command: true\n");
        edges += &format!("  D{n} -> L{n} when ctx.tool_stdout = left\n");
        edges += &format!("  D{n} -> D{0}\n  L{n} -> D{0}\n", n + 1);
    }
    let found = report(&flow(&format!("{nodes}{}", edges.replace("D60", "Done"))), &[]);
    assert_eq!((&found["complete"], &found["states"]), (&true.into(), &121.into()));
}

#[test]
fn written_tests_cover_every_edge_and_keep_those_that_were_there() {
    let sandbox = flow(FIX_LOOP);
    sandbox.write("flow.test.json", r#"{"tests": [{"name": "mine", "description": "kept"}]}"#);
    sandbox.dip(&["explore", "flow.dip", "--write-tests"]).exits(0);
    let written = sandbox.read("flow.test.json");
    assert!(written.contains(r#""description": "kept""#), "{written}");
    assert!(sandbox.dip(&["test", "--coverage"]).exits(0).stdout.contains("4/4 edges"));

    let again = sandbox.dip(&["explore", "flow.dip", "--write-tests"]).exits(0);
    assert!(again.stderr.contains("added 0 tests") && sandbox.read("flow.test.json") == written);

    sandbox.write("flow.test.json", "not JSON");
    sandbox.dip(&["explore", "flow.dip", "--write-tests"]).exits(1);
    assert_eq!(sandbox.read("flow.test.json"), "not JSON");
}

/// A branch that runs out of retries is not complete, so going back into it counts as a restart only at the join.
#[test]
fn a_loop_into_one_branch_is_bounded_wherever_it_is_counted() {
    let body = "\
agent A
  prompt: a
agent B
  prompt: b
parallel Fork -> A, B
fan_in Join <- A, B
tool Check
  command: sh check
edges
  Start -> Fork
  Join -> Check
  Check -> Done when ctx.outcome = success
  Check -> A when ctx.outcome = fail loop";
    let found = report(&flow(body), &[]);
    let findings = found["findings"].as_array().unwrap().iter();
    let limits = findings.filter(|it| it["kind"] == "restart_limit").map(|it| &it["node"]);
    assert_eq!(limits.collect::<Vec<_>>(), ["Fork", "Check"]);
    assert!(found["bound"].is_object() || found["unbounded"]["loops"].is_array());
}

#[test]
fn a_failure_that_is_routed_once_cannot_halt_a_node_that_runs_once() {
    let body = "tool A\n  command: sh a\n  fallback_target: Done\nedges\n  Start -> A\n  A -> Done";
    let found = report(&flow(body), &[]);
    assert_eq!((&found["findings"], &found["undecided"]), (&serde_json::json!([]), &Value::Null));
}

//! Nothing passes by accident, and nothing is paid for that the files could have ruled out.

use std::process::Stdio;

use dip_sandbox::{Output, wait_until};
use dip_scripted_model::{ScriptedModel, Turn};
use rustix::process::{Pid, Signal, kill_process};

use crate::{command, flow, path, run, with_model};

#[test]
fn every_flaw_is_refused_at_once_by_each_command() {
    let sandbox = flow(
        "tool First\n  command: touch began\nagent Jailed\n  prompt: x\n  writable_paths: ../x/**
subgraph Call\n  ref: child.dip\n  params:\n    how: source
edges\n  Start -> First\n  First -> Jailed\n  Jailed -> Call\n  Call -> Done",
    )
    .env("ANTHROPIC_API_KEY", "made-up-key");
    let child = "workflow C\n  start: X\n  exit: X\n  vars\n    how: echo\n  tool X\n    command: ${params.how} a\n";
    sandbox.write("child.dip", child);
    let refusal = |arguments: &[&str]| {
        let stderr = sandbox.dip(&[arguments, &["flow.dip"]].concat()).exits(1).stderr;
        stderr.split_once("the run cannot start").expect(&stderr).1.to_owned()
    };
    let told = refusal(&["run"]);
    assert!(told.contains("`Jailed` cannot run") && told.contains("`Call/X` cannot run"), "{told}");
    for arguments in [&["run", "--check"][..], &["simulate"], &["explore"]] {
        assert_eq!(refusal(arguments), told);
    }

    sandbox.write("flow.dip", sandbox.read("flow.dip").replace("../x", "x"));
    for command in [&["run", "--check"][..], &["simulate"], &["explore"]] {
        sandbox.dip(&[command, &["flow.dip", "--bypass-denylist"]].concat()).exits(0);
    }
    assert_eq!(sandbox.dir().read_dir().unwrap().count(), 2);
    assert_eq!(sandbox.dip(&["list", "--format", "json"]).stdout.trim(), "[]");
}

#[test]
fn a_run_that_ends_well_shows_the_failures_that_it_went_past() {
    let sandbox = flow(
        "tool Lint\n  command: echo two warnings; false\ntool Test\n  command: test -e seen || { touch seen; echo red; false; }
edges\n  Start -> Lint\n  Lint -> Test when ctx.outcome = fail
  Test -> Done when ctx.outcome = success\n  Test -> Test when ctx.outcome = fail loop",
    );
    let shown = "Failures that the run went past
`Lint` failed: the command exited with 1\n  │ two warnings
`Test` failed, and then passed: the command exited with 1\n  │ red\n";
    for arguments in [&["run", "flow.dip"][..], &["status"], &["diagnose"]] {
        let stdout = sandbox.dip(arguments).exits(0).stdout;
        assert!(stdout.contains(shown), "{stdout}");
    }
}

#[test]
fn an_edited_prompt_opens_a_new_session_and_an_unedited_one_goes_on() {
    let turns = [Turn::call("bash", serde_json::json!({ "command": "true" }))];
    let refused = [401; 2].map(|status| Turn::error(status, "authentication_error", "bad key"));
    let model = ScriptedModel::start(turns.into_iter().chain(refused).chain([Turn::text("done")]));
    let sandbox =
        with_model(flow("agent A\n  prompt: OLD\nedges\n  Start -> A\n  A -> Done"), &model);
    let summary = run(&sandbox, &[]).exits(1).json();
    sandbox.dip(&["resume"]).exits(1);
    sandbox.write("flow.dip", sandbox.read("flow.dip").replace("OLD", "NEW"));
    run(&sandbox, &["--resume", summary["run_id"].as_str().unwrap()]).exits(0);
    let requests = model.requests();
    assert_eq!(requests[2].body, requests[1].body);
    assert!(requests[3].mentions("NEW") && !requests[3].mentions("OLD"));
    assert_eq!(path(&sandbox), "Start A Done");
}

#[test]
fn status_answers_for_a_suspended_run() {
    let sandbox = flow("human Ask\n  mode: freeform\nedges\n  Start -> Ask\n  Ask -> Done");
    let mut child = sandbox.command(&["run", "flow.dip"]).stdin(Stdio::piped()).spawn().unwrap();
    let waits = || sandbox.dip(&["status"]).stdout.contains("`Ask` waits for an answer");
    wait_until("the gate is open", waits);
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    let answered = waits();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(answered);
}

#[test]
fn an_output_flag_replaces_only_an_output_of_its_kind() {
    let sandbox = command("", "true");
    sandbox
        .write("flow.test.json", r#"{"tests": [{"name": "a", "expect": {"status": "success"}}]}"#);
    sandbox.write("a.dot", "digraph { a [shape=Mdiamond] b [shape=Msquare] a -> b }");
    sandbox.write(".git/HEAD", "ref: refs/heads/main");
    let before = sandbox.read("flow.dip");
    let flags: [&[&str]; 5] = [
        &["run", "flow.dip", "--export-bundle"],
        &["report", "-o"],
        &["test", "--junit"],
        &["pack", "flow.dip", "-o"],
        &["migrate", "a.dot", "-o"],
    ];
    for (number, flag) in flags.into_iter().enumerate() {
        let write = |file: &str| sandbox.dip(&[flag, &[file]].concat());
        for precious in ["flow.dip", "flow.test.json", ".git/HEAD", ".git/index.lock"] {
            write(precious).exits(1);
        }
        (0..2).for_each(|_| _ = write(&format!("out-{number}")).exits(0));
    }
    assert_eq!(sandbox.read("flow.dip"), before);
}

#[test]
fn no_command_passes_control_codes_to_a_ci_log() {
    let odd = "\u{1b}]0;x\u{7}\u{9b}2J ##[error]x";
    let sandbox = flow(&format!(
        "tool A\n  label: \"{odd}\"\n  command:\n    printf '%s\\n' '{odd}' '\n    ::error::x'; false
human Ask\n  mode: freeform\n  prompt:\n    {odd} ${{ctx.tool_stdout}}
edges\n  Start -> A\n  A -> Ask when ctx.outcome = fail label: \"{odd}\"\n  Ask ->   Done"
    ))
    .env("CI", "true");
    let on_file = [
        "run",
        "run -v",
        "run --json",
        "run --format json",
        "parse",
        "lint",
        "lint --format json",
        "lint --format sarif",
        "lint --format concise",
        "check",
        "fmt",
        "fmt --diff",
        "export-dip",
        "export-dot",
        "export-mermaid",
        "graph",
        "graph --format svg",
        "graph --format json",
        "simulate",
        "simulate --format text",
        "simulate --format dot",
        "explore -v",
        "coverage",
        "doctor",
        "cost",
    ];
    let on_run = [
        "status",
        "diagnose",
        "audit",
        "logs -v",
        "logs --json",
        "list",
        "lineage",
        "replay",
        "report -o -",
    ];
    for line in
        on_file.map(|it| format!("{it} flow.dip")).into_iter().chain(on_run.map(String::from))
    {
        let Output { stdout, stderr, code } = sandbox.dip(&line.split(' ').collect::<Vec<_>>());
        let printed = stdout + &stderr;
        let acts = printed.contains(['\u{1b}', '\u{7}', '\u{9b}'])
            || printed.contains("##[")
            || printed.lines().any(|it| it.trim_start().starts_with("::error::"));
        assert!(!acts && code != Some(2), "dip {line}:\n{printed}");
    }
    assert!(sandbox.dip(&["status"]).stdout.contains(": :error::x"));
}

#[test]
fn a_loop_stops_once_three_paid_laps_have_changed_no_file() {
    let lap = |number: usize, writes: bool| {
        let write = serde_json::json!({ "command": format!("echo {number} > work") });
        let fix =
            writes.then(|| Turn::call("bash", write)).into_iter().chain([Turn::text("Tried.")]);
        fix.chain([0, 1].map(|again| Turn::text(format!("Thought {number}.{again}"))))
    };
    let model = ScriptedModel::start((0..8).flat_map(|number| lap(number, number < 5)));
    let sandbox = flow(
        "defaults\n  max_restarts: 40\nagent Fix\n  prompt: Fix.\nagent Judge\n  prompt: Judge.\n  auto_status: true
edges\n  Start -> Fix\n  Fix -> Judge\n  Judge -> Done on success\n  Judge -> Fix on fail loop",
    );
    let summary = run(&with_model(sandbox, &model), &[]).exits(1).json();
    assert_eq!([&summary["status"], &summary["halt"]["limit"]], ["budget_exceeded", "laps"]);
    assert_eq!(summary["failures"][0]["times"], 8);
}

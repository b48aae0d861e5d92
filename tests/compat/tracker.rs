use dip_scripted_model::{ScriptedModel, Turn};

use crate::{Machine, WARNS};

#[test]
fn a_pipeline_runs_by_path_or_by_name_with_flags_on_either_side() {
    let machine = Machine::new();
    machine.sh("mkdir there; tracker -param word=one warns.dip -w there").exits(0);
    machine
        .sh("tracker --workdir=there -format dip -max-cost 0 -auto-approve=false warns")
        .exits(0);
    machine
        .sh("dip pack warns.dip; rm warns.dip; tracker warns.dipx -w there --param word=three")
        .exits(0);
    assert_eq!(machine.0.read("there/said.txt"), "one\nhello\nthree\n");
}

#[test]
fn a_dot_pipeline_runs_as_it_is() {
    let machine = Machine::new();
    machine.0.write("check.dot", include_str!("../converting/fixtures/check.dot"));
    machine.sh("tracker --format dot check.dot").exits(0);
    assert_eq!(machine.0.read("tries.txt"), "my crate\nmy crate\n");
}

#[test]
fn a_failed_run_is_resumed_by_the_start_of_its_id() {
    let machine = Machine::new();
    let second =
        "  tool Wait\n    command: test -f ready\n  edges\n    Say -> Wait\n    Wait -> Done\n";
    machine.0.write("two.dip", WARNS.replace("  edges\n    Say -> Done\n", second));
    machine.sh("tracker two.dip").exits(1);
    machine.sh("touch ready; tracker -r $(ls .tracker/runs | cut -c1-5) two.dip").exits(0);
    assert_eq!(machine.0.read("said.txt"), "hello\n");
}

#[test]
fn only_an_override_exits_with_2() {
    let machine = Machine::new();
    let gate = "workflow G\n  start: Ask\n  exit: Done\n  human Ask\n    default: ship\n  agent Done\n    \
                label: Done\n  edges\n    Ask -> Done  label: ship  override: true\n";
    machine.0.write("gate.dip", gate);
    for (call, code) in [
        ("tracker -auto-approve gate.dip", 0),
        ("tracker -auto-approve -fail-on-override gate.dip", 2),
        ("TRACKER_FAIL_ON_OVERRIDE=1 tracker -auto-approve gate.dip", 2),
        ("tracker", 1),
        ("tracker -nonsense gate.dip", 1),
        ("tracker -git init gate.dip", 1),
        ("tracker -format dot gate.dip", 1),
        ("tracker absent", 1),
        ("tracker validate", 1),
        ("tracker update", 1),
    ] {
        assert_eq!(machine.sh(call).code, Some(code), "{call}");
    }
}

#[test]
fn validate_simulate_and_estimate_keep_trackers_meaning() {
    let machine = Machine::new();
    assert_eq!(
        machine.sh("tracker validate clean").exits(0).stdout,
        "clean.dip: valid (9 nodes, 14 edges)\n"
    );
    let warned = machine.sh("tracker validate warns.dip").exits(0).stdout;
    assert_eq!(warned, "warns.dip: valid with 1 warning(s) (2 nodes, 1 edges)\n");
    assert!(machine.sh("tracker validate broken.dip").exits(1).stderr.contains("error[DIP001]"));
    for (theirs, ours) in [("simulate", "graph"), ("estimate", "cost")] {
        let expected = machine.sh(&format!("dip {ours} clean.dip")).exits(0).stdout;
        assert_eq!(machine.sh(&format!("tracker {theirs} clean")).exits(0).stdout, expected);
    }
}

#[test]
fn keys_come_from_trackers_own_file_and_doctor_probes_unless_told_not_to() {
    let model = ScriptedModel::answering(|_| Turn::text("ok"));
    let machine = Machine::new();
    let settings = format!(
        "ANTHROPIC_API_KEY={}\nANTHROPIC_BASE_URL={}\n",
        dip_scripted_model::KEY,
        model.url()
    );
    machine.0.write("../home/.config/tracker/.env", settings);
    let doctor = |arguments| {
        let unset = "unset ANTHROPIC_BASE_URL OPENAI_BASE_URL GEMINI_BASE_URL";
        machine.sh(&format!("{unset}; tracker doctor {arguments}"))
    };
    doctor("-probe=false -backend native -git off -w . warns.dip").exits(2);
    doctor("-probe=false broken.dip").exits(1);
    assert_eq!(model.requests().len(), 0);
    assert_ne!(doctor("").code, Some(1));
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn the_flags_for_watching_and_the_runs_files_are_trackers() {
    let machine = Machine::new();
    let run = "tracker -json -verbose -sleep-aware-budget -artifact-dir kept -export-bundle run.bundle warns.dip";
    let events = machine.sh(run).exits(0).json_lines();
    assert_eq!(events.last().unwrap()["terminal_status"], "success");
    machine.sh("git bundle list-heads run.bundle; test -f kept/*/Say/status.json").exits(0);

    machine.sh("tracker --no-tui --auto-approve warns.dip").exits(0);
    machine
        .sh(r#"grep '"type":"stage_started".*"node_id":"Say"' .tracker/runs/*/activity.jsonl"#)
        .exits(0);
    machine.sh("tracker status -w . | grep success; rm .tracker/runs/*/run.json; test -f $(tracker run-json)").exits(0);
}

#[test]
fn a_smoke_script_finds_an_agents_tool_calls_in_the_newest_run() {
    let call = Turn::call("bash", serde_json::json!({ "command": "true" }));
    let model = ScriptedModel::start([call, Turn::text("Done.")]);
    let Machine(sandbox) = Machine::new();
    let machine =
        Machine(model.env().into_iter().fold(sandbox, |it, (name, value)| it.env(&name, value)));
    let flow = "workflow X\n  start: Work\n  exit: Done\n  agent Work\n    prompt: Go.\n  agent Done\n    \
                label: Done\n  edges\n    Work -> Done\n";
    machine.0.write("x.dip", flow);
    let script = r#"tracker --no-tui --auto-approve x.dip
        cd "$(ls -dt .tracker/runs/*/ | head -n 1)"
        grep '^TOOL CALL: bash' Work/response.md
        grep '"type":"stage_started".*"node_id":"Work"' activity.jsonl
        grep tool_call_start activity.jsonl"#;
    machine.sh(script).exits(0);
}

#[test]
fn the_version_is_json_when_asked() {
    let version = Machine::new().sh("dip version --format json").exits(0).json();
    assert_eq!(version["version"], env!("CARGO_PKG_VERSION"));
}

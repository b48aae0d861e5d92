//! The calls that teams' CI jobs, hooks and tool nodes make, with the text that they search for.

use crate::Machine;

#[test]
fn check_passes_each_file_despite_warnings() {
    let machine = Machine::new();
    machine.sh(r#"for f in clean.dip warns.dip; do dippin check "$f"; done"#).exits(0);
    machine.sh("dippin check broken.dip").exits(1);
}

#[test]
fn check_is_only_json_even_with_stderr_mixed_in() {
    let machine = Machine::new();
    let report = machine.sh("dippin check warns.dip 2>&1").exits(0).json();
    assert!(report["errors"] == 0 && report["warnings"].as_u64() > Some(0), "{report}");
    for file in ["broken.dip", "absent.dip"] {
        assert!(machine.sh(&format!("dippin check {file} 2>&1")).exits(1).json()["errors"] != 0);
    }
}

#[test]
fn doctor_prints_its_grade_on_one_line() {
    let machine = Machine::new();
    machine.sh("dippin doctor clean.dip | grep 'Grade: A'").exits(0);
    machine.sh("dippin doctor warns.dip | grep 'Grade: A  Score: 95/100'").exits(0);
}

#[test]
fn tracker_validates_and_both_give_their_version_and_help() {
    let machine = Machine::new();
    machine.sh("tracker validate clean.dip; tracker --help; dippin --help").exits(0);
    let version = env!("CARGO_PKG_VERSION");
    assert_eq!(
        machine
            .sh("dippin version; dippin --version; tracker version; dip version")
            .exits(0)
            .stdout,
        format!(
            "{0}{0}tracker {version} (dip)\ndip {version}\n",
            format!("dippin {version} (commit: none, built: unknown)\n")
        )
    );
}

#[test]
fn a_tool_node_calls_both_names_and_searches_their_output() {
    let script = r#"
      dippin validate clean.dip 2>&1 | grep 'validation passed'
      dippin lint warns.dip 2>&1 | grep -F 'warning['
      dippin lint broken.dip 2>&1 | grep -F 'error['
      dippin check clean.dip | grep '"valid":true'
      tracker validate clean.dip
      touch finished"#;
    let machine = Machine::new();
    let workflow =
        crate::WARNS.replace(r#"echo "${params.word}" >> said.txt"#, &format!("set -e{script}"));
    machine.0.write("gate.dip", workflow);
    machine.sh("tracker --auto-approve gate.dip; test -f finished").exits(0);
}

#[test]
fn the_last_event_of_a_simulation_is_a_successful_end() {
    let end = Machine::new()
        .sh("dippin simulate clean.dip > out 2>&1; grep '^{' out | tail -n 1")
        .exits(0)
        .json();
    assert_eq!((&end["event"], &end["status"]), (&"pipeline_end".into(), &"success".into()));
}

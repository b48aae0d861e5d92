use std::fs::File;

use dip_sandbox::sandbox;

use super::{CLEAN, with};

const EVERY_KIND: &str = r#"# Top
dip 2

workflow All
  goal: "a < b"
  start: Ask
  exit: Join

  inputs
    depth: enum
      default: ""
      options: quick, deep

  defaults
    prompt_prefix: Be brief.
    max_wall_time: 1m

  vars
    z: last
    a: first

  # Above
  human Ask
    mode: yes_no  # Inside

  agent Think
    class: deep
    compaction_threshold: 0.5
    fallback_retry_target: Ask
    prompt_file: think.md

  tool Try
    outputs: ok
    command: true

  subgraph Call
    ref: child.dip
    inputs:
      depth: deep

  conditional Route
    reads: plan

  manager_loop Watch
    steer_condition: stack.child.cycles = 3
    steer_context: hint=stop

  parallel Split
    branch: Try
      model: small

  fan_in Join <- Try

  stylesheet:
    .deep
      model: large

  edges
    Think -> Ask  on fail  label: "try again"  loop  # Behind
    else -> Join
"#;

#[test]
fn parse_prints_every_key_of_every_kind() {
    let sandbox = with(EVERY_KIND);
    sandbox.write("think.md", "Think.\n");
    insta::assert_snapshot!(sandbox.dip(&["parse", "flow.dip"]).exits(0).stdout);
}

#[test]
fn parse_refuses_a_file_with_a_syntax_error() {
    let output = sandbox!().dip_with_input(&["parse", "-"], CLEAN.replace("->", "=>")).exits(1);
    assert!(output.stdout.is_empty() && output.stderr.contains("<stdin>:14:11"), "{output:?}");
}

#[test]
fn a_file_that_is_not_text_is_refused_by_line() {
    let stderr = with(b"workflow A\n  goal: caf\xe9\n").dip(&["lint"]).exits(1).stderr;
    assert!(stderr.contains("`flow.dip` is not UTF-8 text: line 2"), "{stderr}");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let sandbox = sandbox!();
    File::create(sandbox.path("huge.dip")).unwrap().set_len((64 << 20) + 1).unwrap();
    assert!(sandbox.dip(&["lint"]).exits(1).stderr.contains("is larger than the limit of 64 MiB"));
}

#[test]
fn past_a_thousand_findings_of_a_rule_the_rest_are_counted() {
    let faulty: String = (0..1500).map(|number| format!("    Build -> Nope{number}\n")).collect();
    let sandbox = with(format!("{CLEAN}{faulty}"));
    let listed = sandbox.dip(&["lint", "--format", "concise"]).exits(1).stdout;
    let listed: Vec<_> = listed.lines().filter(|line| line.contains("DIP003")).collect();
    assert_eq!(listed.len(), 1001);
    assert!(listed[1000].ends_with("`Nope1000` (and 499 more of this rule, not listed)"));
    assert!(sandbox.dip(&["check"]).exits(1).stdout.contains(r#""errors":1500,"#));
}

#[test]
fn fixes_go_on_past_the_findings_that_are_listed() {
    let sandbox = with(format!("{CLEAN}{}", "    Build -> Test\n".repeat(1200)));
    assert!(sandbox.dip(&["lint", "--fix"]).exits(0).stderr.starts_with("Fixed 1200."));
}

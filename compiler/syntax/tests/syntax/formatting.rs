//! The canonical layout, by example.

use dip_syntax::{format, migrate};
use insta::assert_snapshot;

use super::workflow;

#[track_caller]
fn formatted(text: &str) -> String {
    let once = format(text).expect("a valid file");
    assert_eq!(format(&once).as_ref(), Ok(&once));
    once
}

#[test]
fn parts_and_fields_are_put_in_order() {
    let text = formatted(
        "dip 2
workflow   Ship
\tedges
\t\telse -> Done
\t\tBuild->Test   when ctx.outcome=success

\t\tTest -> Build override:yes restart: true label:'Again' when not(ctx.a=='x y' or ctx.b in p,q)
\tstylesheet:
\t\t.slow
\t\t\t\tprovider : openai
\t\t\t\tmodel: gpt-5
\t\t*
\t\t model: gpt-5-mini
\tagent \"Build\"
\t\tprompt: \"Build it.\"
\t\tparams:
\t\t\tz: last one
\t\t\ta: 'first'
\t\tgoal_gate: YES
\t\tlabel : Build it
\texit: Done
\tvars
\t\tb: 2
\tparallel Split->A,B
\tparallel Vote
\t\tparams: quorum: 1
\t\tbranch: A
\t\t\tprovider: openai
\t\t\tmodel: gpt-5
\tvars
\t\ta: 1
\tfan_in Join<-A,B
\tinputs
\t\tsize: number
\t\t\tmax: 9
\t\t\trequired: on
\tstart: Build
\tedges
\t\tBuild -> Split
",
    );
    assert_snapshot!(text);
}

#[test]
fn values_are_respelt_only_where_they_read_back() {
    for (kind, written, canonical) in [
        ("tool", "timeout: 90s", "timeout: 1m30s"),
        ("tool", "timeout: \"3600s\"", "timeout: 1h"),
        ("tool", "timeout: 1500ms", "timeout: 1500ms"),
        ("tool", "max_retries: +00", "max_retries: 0"),
        ("tool", r"marker_grep: ^\d+$", r#"marker_grep: "^\d+$""#),
        ("tool", r#"marker_grep: "a\\\\b""#, r#"marker_grep: "a\\\\b""#),
        ("tool", "label: 'say \"hi\"'", "label: 'say \"hi\"'"),
        ("tool", "label: 'it''s'", "label: \"it's\""),
        ("tool", "label: a#b", "label: \"a#b\""),
        ("tool", "label:# b", "label: \"# b\""),
        ("tool", "outputs: a,b ,c", "outputs: a, b, c"),
        ("tool", "command: \" x\"", "command: \" x\""),
        ("agent", "working_dir: .", "working_dir: \".\""),
        ("agent", "writable_paths: \"**\"", "writable_paths: \"**\""),
        ("agent", "model: opus@latest", "model: \"opus@latest\""),
        ("agent", "compaction_threshold: 1", "compaction_threshold: 1.0"),
        ("agent", "compaction_threshold: 8e-1", "compaction_threshold: 0.8"),
        ("agent", "fallback_retry_target: B", "fallback_target: B"),
        ("agent", "label:\n    Two words", "label: \"Two words\""),
        ("agent", "label:\n      Two\n       lines", "label:\n    Two\n     lines"),
        ("agent", "prompt:\n   kept  \n\n     so", "prompt:\n    kept  \n\n      so"),
        (
            "agent",
            "params:\n    z: 1\n    # why\n    a: 2",
            "params:\n    z: 1\n    # why\n    a: 2",
        ),
        ("manager_loop", "steer_context: b=2, a=1", "steer_context:\n    a: 1\n    b: 2"),
        ("manager_loop", "stop_condition: \"ctx.a = 1\"", "stop_condition: ctx.a = 1"),
    ] {
        let node = |field| workflow(&format!("{kind} A\n  {field}")).replace("\n  \n", "\n\n");
        assert_eq!(formatted(&node(written)), node(canonical));
    }
}

#[test]
fn comments_travel_with_their_lines() {
    let text = formatted(
        "# about the file
---
workflow W # beside the workflow
  # about the exit
  exit: B
  start: A   # beside the start


  # == A banner ==

  # about A
  agent A # beside A
    prompt: Go. # beside the prompt
    # about the model
    model: m
      # more about the model
    # the end of A

      # about B, indented too far
  tool B
    command:
      # part of the command
      true
    # after the command
  edges
    # about the else
    else -> B # beside the else

    # a banner among edges

    A -> B
  # the end of the workflow
# the end of the file
",
    );
    assert_snapshot!(text);
}

#[test]
fn migration_renames_fields_and_keeps_the_comments_of_implied_edges() {
    let text = "# header
workflow W
  subgraph A
    params:
      k: v
    fallback_target: J
  parallel P -> A
  fan_in J <- A
  edges
    # the fork
    P -> A # beside the fork
    A -> J  label: kept
    A -> J # the join
";
    assert!(formatted(text).contains("P -> A  # beside the fork"));
    let migrated = migrate(text).unwrap();
    assert_eq!(migrate(&migrated).as_ref(), Ok(&migrated));
    assert_snapshot!(migrated);
}

#[test]
fn migration_drops_a_section_that_it_empties() {
    let text = "dip 1\nworkflow W\n  parallel P -> A\n  edges # all implied\n    P -> A\n";
    let migrated = "dip 2\n\nworkflow W\n  parallel P -> A\n\n  # all implied\n";
    assert_eq!(migrate(text).unwrap(), migrated);
}

#[test]
fn the_byte_order_mark_and_line_endings_stay() {
    let text = "\u{feff}# é\r\nworkflow W\r\n goal:\r\n  a\r\n\r\n  b";
    assert_eq!(
        formatted(text),
        "\u{feff}# é\r\n\r\nworkflow W\r\n  goal:\r\n    a\r\n\r\n    b\r\n"
    );
}

#[test]
fn a_syntax_error_is_refused() {
    let errors = format(&workflow("agent A\n  promt: Go")).unwrap_err();
    assert_eq!(errors[0].message, "an agent has no field `promt`; did you mean `prompt`?");
}

#[test]
fn a_layout_that_would_read_differently_is_refused() {
    let cut = workflow("inputs\n  a:\n    two\n    lines\n  # cut\n    required: true");
    assert_eq!(&cut[format(&cut).unwrap_err()[0].range], "a");
}

//! The edges of the rules, which their examples do not reach.

use dip_check::Compiler;

use crate::{flow, lint, marked, sources};

const NONE: [&str; 0] = [];

#[test]
fn a_span_in_an_included_file_is_exact_and_leads_back() {
    let found = lint(
        "tool A\n  timeout: 1s\n  command_file: a.sh\n# file: a.sh\necho é\r\necho é ${inputs.x}\r\n",
    );
    let [found] = &found[..] else { panic!("{found:#?}") };
    assert_eq!(found.span.to_string(), "a.sh:2:8");
    assert_eq!(&found.span.source.text[found.span.range], "${inputs.x}");
    assert_eq!(found.span_in(flow()).unwrap().start().line, 10);
}

#[test]
fn a_syntax_error_hides_the_findings_that_would_follow_from_it() {
    let codes: Vec<_> = lint("edges\n  A -> B\n  B => Done").iter().map(|it| it.code).collect();
    assert_eq!(codes, ["DIP000"]);
}

#[test]
fn conditions_are_mended_as_they_were_written() {
    let fixed = |guard: &str| {
        let mut compiler = Compiler::new(sources(&format!("edges\n  A -> Done  when {guard}")));
        compiler.fix(flow(), true).text.split("when ").nth(1).unwrap().trim_end().to_owned()
    };
    assert_eq!(fixed("ctx.a=1&&ctx.b=2||ctx.c=3"), "ctx.a=1 and ctx.b=2 or ctx.c=3");
    assert_eq!(fixed("ctx.a = summary:low"), "ctx.a = \"summary:low\"");
    assert_eq!(fixed("ctx.a in x,y"), "ctx.a in \"x,y\"");
    assert_eq!(fixed("ctx.a = loop"), "ctx.a = \"loop\"");
    assert_eq!(fixed("!ctx.a = 1"), "not ctx.a = 1");
}

#[test]
fn a_read_is_not_corrected_to_the_nodes_own_write() {
    let found = lint("agent A\n  reads: ctx.input\n  writes: ctx.output\n  prompt: Go.");
    assert!(found.iter().find(|it| it.code == "DIP112").unwrap().fixes.is_empty());
}

#[test]
fn a_fix_never_leaves_a_body_empty() {
    let mut compiler =
        Compiler::new(sources("agent A\n  prompt_prefix: none\n  prompt_suffix: none"));
    assert_eq!(compiler.fix(flow(), false).count, 1);
    assert!(compiler.compile(flow()).is_ok());
}

#[test]
fn a_deleted_edge_leaves_its_comment() {
    let mut compiler = Compiler::new(sources("edges\n  A -> Done\n  A -> Done  # why"));
    assert!(compiler.fix(flow(), false).text.ends_with("    A -> Done\n    # why\n"));
}

#[test]
fn an_explicit_zero_is_said_to_differ_from_the_go_tools() {
    let fixture = "defaults\n  max_restarts: 0\nagent A\n  max_retries: 0\n  cache_tools: false\n  prompt: Go.";
    assert_eq!(marked("DPX001", fixture), ["0", "0"]);
}

#[test]
fn a_guard_is_judged_by_what_its_source_can_give() {
    let after = |source: &str, guard: &str| {
        marked("DPX016", &format!("{source}\nedges\n  B -> A\n  A -> Done  when {guard}"))
    };
    let (tool, router) =
        ("tool A\n  marker_grep: '^result: (ok|no[12])$'", "conditional A\n  label: A");
    assert_eq!(after(tool, "ctx.tool_marker = no2"), NONE);
    assert_eq!(after(tool, "ctx.tool_marker = no3"), ["no3"]);
    assert_eq!(after(tool, "ctx.outcome = retry"), ["retry"]);
    assert_eq!(after("tool A\n  marker_grep: 'ok-[a-z]+'", "ctx.tool_marker = ok-then"), NONE);
    assert_eq!(after(router, "ctx.outcome != success"), NONE);
    assert_eq!(after("agent A\n  label: A", "ctx.outcome != success"), ["success"]);
    assert_eq!(after(router, "ctx.node.B.outcome = fail"), NONE);
    assert_eq!(after(router, "ctx.x = 1 and ctx.x = 2"), ["ctx.x = 1 and ctx.x = 2"]);
    assert_eq!(
        after(router, "ctx.x contains a and ctx.x contains b and not ctx.x startswith a"),
        NONE
    );
    assert_eq!(after(router, "ctx.x = \"${params.a}\" and ctx.x = 2"), NONE);
}

#[test]
fn an_edge_is_shadowed_only_if_it_can_never_win() {
    let shadowed = |guards: [&str; 3]| {
        let edges = ["X", "Y", "Z"]
            .iter()
            .zip(guards)
            .map(|(to, guard)| format!("\n  A -> {to}  when {guard}"));
        marked("DPX017", &format!("edges{}\n  A -> Done", edges.collect::<String>()))
    };
    assert_eq!(shadowed(["k = 1", "k != 1", "k = 2"]), ["A -> Z"]);
    assert_eq!(shadowed(["k = 1", "k = 2", "k in \"1,2\""]), ["A -> Z"]);
    assert_eq!(shadowed(["k startswith ab", "k startswith a", "k endswith b"]), NONE);
    assert_eq!(shadowed(["k = 1 and j = 1", "k = 1 and j = 2", "k = 1"]), NONE);
}

#[test]
fn a_tools_catch_all_edge_is_not_a_missed_failure() {
    let after = |kind: &str, text: &str| {
        let edges = "edges\n  A -> B  when ctx.x = 1\n  A -> C\n  B -> Done\n  C -> Done";
        marked("DPX018", &format!("defaults\n  on_failure: Done\n{kind} A\n  {text}: go\n{edges}"))
    };
    assert_eq!(after("tool", "command"), NONE);
    assert_eq!(after("agent", "prompt"), ["A -> C"]);
}

#[test]
fn a_key_may_come_round_a_loop_from_a_failure_or_from_a_child() {
    let unwritten = |rest: &str| {
        marked(
            "DPX024",
            &format!(
                "agent Use\n  prompt: ${{ctx.k}}\nagent Make\n  writes: k\n  prompt: Go.\n{rest}"
            ),
        )
    };
    assert_eq!(unwritten("edges\n  Use -> Make\n  Make -> Done"), ["k"]);
    assert_eq!(
        unwritten("edges\n  Use -> Make\n  Make -> Done\n  Make -> Use  on fail  loop"),
        NONE
    );
    assert_eq!(
        unwritten("defaults\n  on_failure: Use\nedges\n  Make -> Done\n  Use -> Done"),
        NONE
    );
    assert_eq!(unwritten("subgraph Call\n  ref: a.dip\nedges\n  Call -> Use\n  Use -> Done"), NONE);
    let beside = "parallel P -> Make, Use\nfan_in J <- Make, Use\nedges\n  A -> P\n  J -> Done";
    assert_eq!(unwritten(beside), ["k"]);
    assert_eq!(
        marked("DPX024", "edges\n  A -> Done  when ctx.tool_marker = ok"),
        ["ctx.tool_marker"]
    );
}

#[test]
fn keys_are_followed_past_the_first_64() {
    let node = |n: usize| {
        format!("agent N{n}\n  writes: k{n}\n  reads: k{}\n  prompt: Go.\n", n * 7 % 200)
    };
    let expected: Vec<_> =
        (0..200).filter(|n| n * 7 % 200 > *n).map(|n| format!("k{}", n * 7 % 200)).collect();
    assert_eq!(marked("DIP112", &(0..200).map(node).collect::<String>()), expected);
}

#[test]
fn an_answer_is_refused_only_where_the_shell_would_run_it() {
    let refused = |command: &str| marked("DPX019", &format!("tool A\n  command: {command}"));
    assert_eq!(refused("echo '${ctx.human_response}' ${ctx.outcome} ${params.x}"), NONE);
    assert_eq!(refused("echo ${ctx.last_response} ${inputs.x}"), NONE);
    assert_eq!(refused("echo ${ctx.a}; sh -c '${inputs.x}'"), ["${inputs.x}"]);
}

#[test]
fn a_deep_call_is_reported_in_the_child_that_makes_it() {
    let found = lint(
        "agent A\n  tool_access: none\n  prompt: Go.\nsubgraph B\n  ref: lib/b.dip\n\
        # file: lib/b.dip\nsubgraph C\n  ref: c.dip\n# file: lib/c.dip\nagent D\n  prompt: Go.",
    );
    let leak = found.iter().find(|it| it.code == "DIP146").unwrap();
    assert_eq!(leak.span.path().to_str(), Some("lib/b.dip"));
    assert!(leak.span_in(flow()).is_some());
}

#[test]
fn a_limit_that_the_backend_ignores_is_marked() {
    let ignored = |backend: &str| {
        let limits = "max_turns: 3\n  params:\n    allowed_tools: Read\n    no_progress_turns: 2";
        marked("DPX028", &format!("agent A\n  backend: {backend}\n  {limits}\n  prompt: Go."))
    };
    assert_eq!(ignored("native"), ["allowed_tools"]);
    assert_eq!(ignored("claude-code"), ["no_progress_turns"]);
    assert_eq!(ignored("acp"), ["allowed_tools", "no_progress_turns"]);
}

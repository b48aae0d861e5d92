//! Pipelines as the Attractor family writes them.

use insta::assert_snapshot;

use crate::dot::migrated;

/// What the body becomes, between a start and an exit. It must be a valid workflow.
fn read(body: &str) -> String {
    let text =
        migrated(&format!("digraph G {{ start [shape=Mdiamond] exit [shape=Msquare]\n{body}\n}}"));
    let workflow: String = text.split_inclusive('\n').filter(|it| !is_a_note(it)).collect();
    dip_check::compile_texts(&[("flow.dip", &workflow)]).expect(&text);
    text
}

fn is_a_note(line: &str) -> bool {
    line.contains(" <- ") && !line.starts_with(' ')
}

#[test]
fn other_words_for_prompts_commands_and_settings() {
    assert_snapshot!(read(
        r#"graph [goal="Port {{ inputs.repo }}", stall_timeout=300, default_max_retries=2, max_node_visits=4,
                  vars="branch=main", model_stylesheet=".slow-part { model: big-1 }"]
        subgraph cluster { label="Slow part"  plan [prompt="@plan.md", max_agent_turns=8, fidelity=summary:high] }
        write [label="Write the notes", max_tokens=900, allowed_tools="Read,Edit", output_key=notes]
        sum [shape=tab, llm_prompt="Sum up $context.notes and $context.tool.output, in {{ braces }}."]
        build [shape=parallelogram, script="git switch $branch && echo \"$goal\" $HOME ${f%.c}"]
        pause [shape=insulator, duration=1500ms]  slow [tool_command="make", timeout=1d]
        start -> plan -> write -> build -> pause -> slow -> sum -> ship -> exit"#
    ));
}

#[test]
fn an_agent_gets_the_say_that_its_edges_wait_for() {
    assert_snapshot!(read(
        r#"test [prompt="Run the tests."]  green [shape=diamond]
        triage [prompt="Set context.is_big."]  review [prompt="Answer {\"preferred_next_label\": \"again\"}."]
        start -> test -> green
        green -> triage [condition="outcome=succeeded"]  green -> test [condition="outcome!=SUCCESS"]
        triage -> test [condition="outcome=needs_tests"]
        triage -> review [condition="context.is_big=true", weight=0.5]  triage -> exit [label=Small]
        review -> test [label=Again]  review -> exit [label=Ship]"#
    ));
}

#[test]
fn forks_and_joins_that_are_only_implied() {
    assert_snapshot!(read(
        r#"node [prompt="Work."]  split [shape=component, prompt="", max_parallel=2, join_policy=wait_all]
        pick [shape=tripleoctagon, prompt="Pick the best."]
        start -> split -> {a b}  a -> a2 -> sum  b -> sum
        sum -> {c d} -> pick -> exit"#
    ));
}

#[test]
fn a_loop_back_to_the_same_branches_goes_through_their_fork() {
    let text = read(
        r#"node [prompt="Work."]  start -> {a b} -> review  review -> exit [condition="outcome=success"]
        review -> {a b} [condition="outcome=fail"]"#,
    );
    assert!(
        text.contains("start_fork -> a, b") && text.contains("review -> start_fork  on fail  loop"),
        "{text}"
    );
}

#[test]
fn gates_goals_and_exits() {
    assert_snapshot!(read(
        r#"ask [shape=hexagon, human.default_choice=test]  test [script="make", goal_gate=true, retry_target=fix]
        fix [prompt="Mend it.", retry_target=ask]  other [shape=Msquare]
        start -> ask  ask -> test [label="[T] Test"]  ask -> test [label=Skip]  ask -> fix [freeform=true]
        fix -> test  test -> exit [condition="outcome=success"]  test -> other"#
    ));
}

#[test]
fn a_goal_gate_may_be_a_text() {
    let with = |gate: &str| {
        read(&format!(
            r#"a [prompt="Work."] exit [goal_gate="{gate}", retry_target=a] start -> a -> exit"#
        ))
    };
    assert_snapshot!(with("outcome = success") + &with("The notes are written"));
}

#[test]
fn what_would_lose_its_meaning_is_named() {
    let losses = [
        r#"a [prompt="@missing.md"]"#,
        r#"a [prompt="{% if inputs.fast %}Hurry.{% endif %}"]"#,
        r#"a [prompt="Why: $context.failure_reason"]"#,
        r#"a [prompt=x, check_cmd="make"]"#,
        r#"a [script="print(1)", language=python]"#,
        r#"a [script="$context.check.test"]"#,
        r#"a [script="cat $KILROY_INPUT_SPEC"]"#,
        r#"a [script="make"] a -> b [condition="preferred_label=Go"]"#,
        r#"a [script="make"] a -> b [label=Left] a -> c [label=Right]"#,
        r#"a -> b [condition="context.internal.node_visit_count=3"]"#,
        r#"f [shape=component] f -> {a b}"#,
        r#"tool_hooks.pre="./allow" a"#,
    ];
    let lost = |body: &str| {
        let text = migrated(&format!("digraph {{ {body} }}"));
        let lines: String =
            text.split_inclusive('\n').filter(|it| it.starts_with("LOST")).collect();
        assert!(!lines.is_empty(), "{text}");
        lines
    };
    assert_snapshot!(losses.map(lost).concat());
}

#[test]
fn dippins_own_dialect_is_read_as_it_is_written() {
    let text = read(
        r#"dialect=dippin  a [label="Work"]  start -> a  a -> exit [condition="outcome=success"]"#,
    );
    assert!(!text.contains("prompt") && !text.contains("auto_status"), "{text}");
}

#[test]
fn failure_is_a_word_for_fail() {
    let text =
        read(r#"a [prompt="Work."]  start -> a -> exit  a -> a [condition="outcome=failure"]"#);
    assert!(text.contains("a -> a  on fail") && !text.contains("preferred_next_label"), "{text}");
}

#[test]
fn a_label_is_the_text_that_graphviz_shows() {
    let text = read(
        r#"a [label=<<b>Review</b> the<br/>code &amp; <font color="red">tests</font>>]
        b [label="\N of \G"]  c [label="List C:\\New"]  d [prompt=<Keep <b>this</b>>]
        start -> a -> b -> c -> d -> exit"#,
    );
    for prompt in ["Review the\n      code & tests", "b of G", "List C:\\New", "Keep <b>this</b>"] {
        assert!(text.contains(&format!("prompt:\n      {prompt}\n")), "{text}");
    }
}

#[test]
fn a_misspelt_prompt_is_refused_on_a_node_that_has_no_params() {
    let text = read(r#"a [shape=diamond, promt="Good?"]  start -> a -> exit"#);
    assert!(text.contains("LOST: `promt`") && text.contains("did you mean `prompt`?"), "{text}");
}

#[test]
fn an_exit_for_failure_may_stand_beside_one_that_has_only_its_name() {
    let text = migrated(
        r#"digraph { failed [shape=Msquare]  t [script=make]  start -> t -> exit
        t -> failed [condition="outcome=fail"] }"#,
    );
    assert!(text.contains("exit: exit") && text.contains("conditional failed"), "{text}");
}

use dip_check::{Source, Sources};
use dip_convert::dot::{self, Options};
use dip_convert::{parity, source};
use dip_syntax::fields::Key;
use dip_syntax::summary::{Summary, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{EVERY_FEATURE, read};

fn export(summary: &Summary) -> String {
    dot::export(summary, &Options { prompts: true, ..Options::default() })
}

fn include(path: &str) -> Result<String, String> {
    match path {
        "plan.md" => Ok("Plan {{ goal }}.\r\nBe brief.\r\n".into()),
        _ => Err("does not exist".into()),
    }
}

/// The `.dip` text, then each remark with the DOT text that it points to.
pub fn migrated(dot: &str) -> String {
    let show = |remark: &dot::Remark| format!("{} <- {}\n", remark.message, &dot[remark.range]);
    match dot::migrate(dot, &include) {
        Ok(dot::Migration { summary, notes, .. }) => {
            let remarks = notes.remarks.iter().map(show);
            let losses = notes.losses.iter().map(|it| format!("LOST: {}", show(it)));
            source::of(&summary).unwrap() + &remarks.chain(losses).collect::<String>()
        }
        Err(error) => show(&error),
    }
}

#[test]
fn every_feature_survives_the_way_to_dot_and_back() {
    let exported = export(&read(EVERY_FEATURE));
    insta::assert_snapshot!(exported);
    assert_eq!(migrated(&exported), EVERY_FEATURE);
}

#[test]
fn a_pipeline_as_tracker_reads_it() {
    insta::assert_snapshot!(migrated(
        r#"/* A ** comment */ strict DiGraph {
          goal = "Port $crate"; crate="serde"; rankdir=LR; default_max_retry=2
          graph [retry_target=Plan, fallback_retry_target=Begin, "two words"=1,
                 model_stylesheet="box { llm_model: small-1; } #Plan { fidelity: summary:low }"]
          node [llm_model=gpt-5.2]  // for every node below
          Plan [prompt="Plan $crate, not $crates.\l" + "Use \d+.", goal_gate=true, allow_partial=true]
          node [llm_model=""]
          Begin [shape=Mdiamond]  End [shape=Msquare, label=<<b>End</b>>]
          Fork [shape=component, label="Fork", max_concurrency=2]  Join [shape=tripleoctagon]
          subgraph cluster_work {
            owner = ops
            node [shape=parallelogram, timeout=90s]
            A [tool_command="make"]  B [tool_command="make doc", retries=2]  B2 [tool_command="ls"]
          }
          Judge [shape=diamond, prompt="Good?"]  Ask [type="wait.human", default_choice=Yes]
          Begin -> Plan:n -> Fork -> {A B}
          A -> Join  B -> B2 -> Join -> Judge
          Judge -> Ask [condition="outcome=success && context.note!=needs work"]
          Judge -> Plan [condition="outcome=fail", loop_restart=true, thread_id=x]
          Ask -> End [label=Yes]  Ask -> Judge [label=No]
        }"#
    ));
}

#[test]
fn a_mistake_is_refused_at_its_place() {
    let deep = format!("digraph {}", "{".repeat(100_000));
    let many = (0..1100).map(|n| format!("n{n} ")).collect::<String>();
    let refusals = [
        "",
        "graph G { a -- b }",
        "digraph { a -- b }",
        "digraph { a -> }",
        "digraph { a [label=\"x] }",
        "digraph { a [llm_model=a/b] }",
        "digraph { a } digraph { b }",
        "digraph { a [max_retries=many] }",
        "digraph { a [shape=parallelogram, timeout=soon] }",
        "digraph { a [type=teleport] }",
        "digraph { a [shape=Mdiamond] b [shape=Mdiamond] }",
        "digraph { a [shape=component] }",
        "digraph { a -> b [condition=\"score>5\"] }",
        "digraph { model_stylesheet=\"* model\" }",
        "digraph { \"a\\nb\" }",
        &deep,
    ];
    insta::assert_snapshot!(refusals.map(migrated).concat());
    assert!(
        migrated(&format!("digraph {{ {{{many}}} -> {{{many}}} }}"))
            .contains("at most 1000000 edges")
    );
}

#[test]
fn what_would_read_back_as_something_else_is_refused() {
    let translate = |attribute: &str| {
        let text = format!("digraph {{ {attribute}; a -> b }}");
        dot::translate(&Source::new("flow.dot", text).unwrap().into(), &Sources::default())
    };
    assert!(translate(r#"model_stylesheet="* { model: m }""#).is_ok());
    for (statement, named) in
        [(r#"c [" padded"=v]"#, "params. padded"), (r#"b -> c [condition="x]y=1"]"#, "ctx.x]y = 1")]
    {
        let refusal = translate(statement).err().expect(statement).message;
        assert!(refusal.contains("no Dippin form") && refusal.contains(named), "{refusal}");
    }
}

#[test]
fn parity_finds_each_kind_of_change_and_ignores_layout() {
    let original = read(EVERY_FEATURE);
    let differences = |from: &str, to: &str| {
        assert!(EVERY_FEATURE.contains(from), "{from}");
        parity::differences(&original, &read(&EVERY_FEATURE.replacen(from, to, 1)))
    };
    for (from, to, kinds) in [
        ("Build ${", "Build\n      ${", &[][..]),
        ("on fresh", "when tool_marker = 'fresh'", &[]),
        ("    else", "    Build -> Join\n    else", &[]),
        ("start: Fetch", "start: Split", &["start_mismatch"]),
        ("exit: Done", "exit: Abort", &["exit_mismatch"]),
        ("max_restarts: 3", "max_restarts: 4", &["defaults_mismatch"]),
        ("else -> Abort", "else -> Done", &["defaults_mismatch"]),
        ("    max_retries: 0\n", "", &["config_mismatch"]),
        ("/)\n      echo", "/) echo", &["config_mismatch"]),
        ("conditional Abort", "human Abort", &["kind_mismatch"]),
        ("conditional Abort", "conditional Stop", &["node_missing", "node_extra"]),
        ("on fresh", "on stale", &["edge_missing", "edge_extra"]),
        ("    Fetch -> Split  on fresh\n", "", &["edge_missing"]),
    ] {
        assert_eq!(
            differences(from, to).iter().map(|it| it.kind).collect::<Vec<_>>(),
            kinds,
            "{to}"
        );
    }
    let mut swapped = original.clone();
    swapped.edges.swap(0, 1);
    assert_eq!(parity::differences(&original, &swapped)[0].kind, "edge_order");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..<_>::default() })]

    #[test]
    fn any_text_stays_text(text in r##"[a"'\\nl#:$;{}\]é \t\n-]{1,24}"##) {
        let text = text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        prop_assume!(!text.is_empty());
        let mut summary = read(EVERY_FEATURE);
        summary.nodes[0].fields.set(Key::Command, Value::Text(text.clone()));
        summary.nodes[2].fields.set(Key::Label, Value::Text(text.clone()));
        summary.vars[0].value.clone_from(&text);
        summary.edges[2].label = text.replace('\n', " ");
        prop_assert_eq!(read(&migrated(&export(&summary))).sorted(), summary.sorted());
    }

    #[test]
    fn damaged_dot_never_panics(at in 0..2000usize, length in 0..40usize, junk in r#"["{}\[\]<>=é,;a -]{0,3}"#) {
        let mut text = export(&read(EVERY_FEATURE));
        if at % 2 == 0 {
            text = text.replace("dialect=", "x=");
        }
        let [start, end] = [at, at + length].map(|it| text.floor_char_boundary(it));
        text.replace_range(start..end, &junk);
        if let Ok(Ok(dip)) = dot::migrate(&text, &include).map(|it| source::of(&it.summary)) {
            read(&dip);
        }
    }
}

use dip_engine::{Reason, Return};

use crate::bench::bench;

fn story(body: &str, edges: &str, script: &[(&str, &[&str])]) -> String {
    bench(body, edges).play(script).story()
}

#[test]
fn a_guard_beats_a_weight_which_beats_a_name() {
    let edges = "Start -> A; A -> C; A -> B; A -> W weight: 2; A -> G when ctx.k = 1
        B -> Done; C -> Done; W -> Done; G -> Done";
    assert_eq!(story("", edges, &[("A", &["success k=1"])]), "A G Done => success");
    assert_eq!(story("", edges, &[]), "A W Done => success");
    let tied = bench("", &edges.replace(" weight: 2", "")).play(&[]);
    assert_eq!(tied.story(), "A B Done => success");
    assert_eq!(tied.moves().nth(1).unwrap().reason, Reason::Lexical);
}

#[test]
fn a_decision_records_each_guard_with_what_it_saw() {
    let run = bench("", "Start -> A; A -> Done when ctx.k = 1 and ctx.j = 2")
        .play(&[("A", &["success k=1"])]);
    assert_eq!(run.story(), "A => fail NoEdgeMatches");
    let tried = serde_json::json!(run.end().halt.as_ref().unwrap().guards).to_string();
    assert_eq!(
        tried,
        r#"[{"to":"Done","guard":"ctx.k = 1 and ctx.j = 2","held":false,"saw":{"j":null,"k":"1"}}]"#
    );
}

#[test]
fn a_failure_takes_an_unguarded_edge_only_beside_a_guard() {
    let fails = &[("A", &["fail"][..])];
    assert_eq!(story("", "Start -> A; A -> Done", fails), "A => fail NodeFailed");
    assert_eq!(
        story("", "Start -> A; A -> Done; A -> B when ctx.k = 1; B -> Done", fails),
        "A Done => success"
    );
}

#[test]
fn an_unknown_status_is_a_failure() {
    assert_eq!(
        story("", "Start -> A; A -> Done", &[("A", &["partial_success"])]),
        "A => fail NodeFailed"
    );
    assert_eq!(
        serde_json::from_str::<dip_engine::Status>(r#""odd""#).unwrap(),
        dip_engine::Status::Fail
    );
}

#[test]
fn a_node_falls_back_once_and_never_to_itself() {
    let body = "defaults\n  on_failure: Help\nagent A\n  prompt: x\n  fallback_target: Own";
    let edges = "Start -> A; A -> B; B -> Done; Own -> B; Help -> B loop";
    assert_eq!(story(body, edges, &[("A", &["fail"])]), "A Own B Done => success");
    assert_eq!(story(body, edges, &[("B", &["fail"])]), "A B Help B => fail NodeFailed");
    assert_eq!(
        story(body, edges, &[("B", &["fail"]), ("Help", &["fail"])]),
        "A B Help => fail NodeFailed"
    );
}

#[test]
fn nothing_routes_a_fatal_error() {
    let mut run = bench("defaults\n  on_failure: Done", "Start -> A; A -> Done on fail");
    run.give("A", Return::Fatal("no such thing".to_owned()));
    assert_eq!(run.message(), "`A` cannot run: no such thing");
}

#[test]
fn an_agent_with_no_prompt_is_fatal_unless_it_starts_or_ends() {
    assert_eq!(story("agent A", "Start -> A; A -> Done", &[]), " => fail Fatal");
}

#[test]
fn a_failed_exit_node_has_no_fallback() {
    let body = "defaults\n  on_failure: A\ntool Done\n  command: true";
    assert_eq!(
        story(body, "Start -> A; A -> Done", &[("Done", &["fail"])]),
        "A Done => fail NodeFailed"
    );
}

#[test]
fn each_policy_retries_with_its_own_delays() {
    let policies: [(&str, &[u64]); 6] = [
        ("retry_policy: none", &[]),
        ("", &[2000, 4000]),
        ("retry_policy: aggressive", &[500, 1000, 2000, 4000, 8000]),
        ("retry_policy: linear", &[2000, 4000, 6000]),
        ("retry_policy: patient\n  max_retries: 4", &[10_000, 20_000, 40_000, 60_000]),
        ("max_retries: 0", &[]),
    ];
    for (fields, expected) in policies {
        let run = bench(&format!("agent A\n  prompt: x\n  {fields}"), "Start -> A; A -> Done")
            .play(&[("A", &["retry"])]);
        let delays: Vec<u64> = run.moves().skip(1).map(|step| step.delay_ms).collect();
        assert_eq!(delays.len(), expected.len(), "{fields}");
        for (delay, base) in delays.iter().zip(expected) {
            assert!(
                (base * 3 / 4..=(base * 5 / 4).min(60_000)).contains(delay),
                "{fields}: {delays:?}"
            );
        }
        assert_eq!(run.now, delays.iter().sum::<u64>());
        assert!(run.story().ends_with("A => fail RetriesExhausted"));
    }
}

#[test]
fn exhausted_retries_take_the_fallback_then_a_guard_then_on_failure() {
    let body = |more| {
        format!("defaults\n  on_failure: Help\nagent A\n  prompt: x\n  max_retries: 1\n  {more}")
    };
    let (edges, retries) =
        ("Start -> A; A -> Done on success; Help -> Done", &[("A", &["retry"][..])]);
    let guarded = format!("{edges}; A -> G on retry; G -> Done");
    assert_eq!(story(&body("fallback_target: Done"), &guarded, retries), "A A Done => success");
    assert_eq!(story(&body(""), &guarded, retries), "A A G Done => success");
    assert_eq!(story(&body(""), edges, retries), "A A Help Done => success");
}

#[test]
fn a_retry_goes_to_its_target_and_a_failure_is_not_retried() {
    let (body, edges) = (
        "agent A\n  prompt: x\n  retry_target: Prepare",
        "Start -> Prepare; Prepare -> A; A -> Done",
    );
    assert_eq!(
        story(body, edges, &[("A", &["retry", "success"])]),
        "Prepare A Prepare A Done => success"
    );
    assert_eq!(story(body, edges, &[("A", &["fail"])]), "Prepare A => fail NodeFailed");
}

#[test]
fn an_outer_lap_renews_an_inner_loop_and_still_ends() {
    let edges =
        "Start -> Outer; Outer -> Inner; Inner -> Inner on fail loop; Inner -> Check on success
        Check -> Outer on fail loop; Check -> Done on success";
    let script: &[(&str, &[&str])] =
        &[("Inner", &["fail", "success", "fail", "success"]), ("Check", &["fail"])];
    assert_eq!(
        story("defaults\n  max_restarts: 1", edges, script),
        "Outer Inner Inner Check Outer Inner Inner Check => fail RestartLimit"
    );
}

#[test]
fn a_restart_target_redirects_a_loop() {
    let edges = "Start -> A; A -> B; B -> B on fail loop; B -> Done on success";
    assert_eq!(
        story("defaults\n  restart_target: A", edges, &[("B", &["fail", "success"])]),
        "A B A B Done => success"
    );
}

#[test]
fn a_conditional_passes_on_the_outcome_and_no_other_key() {
    let edges = "Start -> A; A -> Pick on fail; Pick -> Done on fail; Pick -> B; B -> Done";
    let run = bench("conditional Pick", edges).play(&[("A", &["fail k=v"])]);
    assert_eq!(run.story(), "A Pick Done => success");
    assert_eq!((run.read("k"), run.read("node.A.k"), run.read("node.Pick.k")), ("v", "v", ""));
}

#[test]
fn no_node_can_write_a_param() {
    let run = bench("vars\n  p: own", "Start -> A; A -> Done when params.p = own")
        .play(&[("A", &["success graph.params.p=x"])]);
    assert_eq!(run.story(), "A Done => success");
}

#[test]
fn a_loop_of_steering_nodes_can_be_interrupted() {
    let mut run = bench(
        "defaults\n  max_restarts: 1000000000\nconditional A",
        "Start -> A; A -> A on success loop; A -> Done",
    );
    assert_eq!(run.wake_at, Some(run.now));
    run.send(dip_engine::Input::Interrupt { reason: "enough".to_owned() });
    assert_eq!(run.message(), "enough");
}

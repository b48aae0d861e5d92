use dip_engine::Actor;

use crate::bench::{Bench, bench};

const LINE: &str = "Start -> Build; Build -> Gate; Gate -> Done on success; Gate -> Done on fail";

fn gate(fields: &str) -> String {
    format!("tool Done\n  command: true\nagent Gate\n  prompt: x\n  goal_gate: true\n  {fields}")
}

#[test]
fn an_unmet_gate_is_retried_before_the_exit_node_runs() {
    let run = bench(&gate("retry_target: Build"), LINE).play(&[("Gate", &["fail", "success"])]);
    assert_eq!(run.story(), "Build Gate Build Gate Done => success");
}

#[test]
fn a_gate_with_nowhere_to_go_fails_the_run() {
    assert_eq!(
        bench(&gate(""), LINE).play(&[("Gate", &["fail"])]).story(),
        "Build Gate => fail GateUnmet"
    );
}

#[test]
fn a_gate_out_of_retries_falls_back_once_and_is_checked_again() {
    let body = gate("retry_target: Build\n  max_retries: 1\n  fallback_target: Rescue");
    let run = bench(&body, &format!("{LINE}; Rescue -> Done")).play(&[("Gate", &["fail"])]);
    assert_eq!(run.story(), "Build Gate Build Gate Rescue Gate => fail GateUnmet");
}

#[test]
fn a_gate_that_never_ran_is_ignored() {
    let run = bench(&gate(""), &format!("{LINE}; Build -> Done on success")).play(&[]);
    assert_eq!(run.story(), "Build Done => success");
}

fn escalated(answer: &str, actor: Actor) -> Bench {
    let edges = r#"Start -> Gate; Gate -> Done on success; Gate -> Ask on fail
        Ask -> After label: "accept" override: true; Ask -> Done label: "Abandon"; After -> Done"#;
    let mut run = bench(&format!("{}\nhuman Ask", gate("")), edges);
    run.finish("Gate", "fail");
    run.answer("Ask", answer, actor);
    run.play(&[])
}

#[test]
fn only_a_person_can_override_a_gate() {
    assert_eq!(
        escalated("accept", Actor::Human).story(),
        "Gate Ask After Done => validation_overridden"
    );
    assert_eq!(escalated("accept", Actor::Autopilot).story(), "Gate Ask After => fail GateUnmet");
}

#[test]
fn abandoning_runs_the_exit_node_and_fails_for_good() {
    let run = escalated("abandon", Actor::Human);
    assert_eq!(run.story(), "Gate Ask Done => fail Abandoned");
    assert!(!run.end().is_resumable());
}

use crate::bench::{Bench, bench, outcome};
use dip_engine::{Return, Work};

/// `B`, about to run after `A` wrote these keys.
fn after(written: &[(&str, &str)], defaults: &str, fields: &str) -> Bench {
    let body = format!("{defaults}agent B\n  {fields}\nagent C\n  prompt: next");
    let mut run = bench(&body, "Start -> A; A -> B; B -> C; C -> Done");
    let mut result = outcome("success");
    written.iter().for_each(|&(key, value)| result.set(key, value));
    run.give("A", Return::Done(result));
    run
}

const WRITTEN: [(&str, &str); 5] = [
    ("last_response", "said"),
    ("response.A", "said"),
    ("human_response", "asked"),
    ("pinned", "kept"),
    ("other", "more"),
];

#[test]
fn each_level_shows_its_keys_and_steps_down_on_resume() {
    let mut shown = String::new();
    for level in dip_ir::Fidelity::WORDS {
        let run = after(
            &WRITTEN,
            "",
            &format!("prompt: Do ${{ctx.other}}\n  reads: pinned\n  fidelity: {level}"),
        );
        shown += &format!(
            "==== {level}\n{}\n==== {level}, resumed\n{}\n",
            run.prompt("B"),
            run.resume().prompt("B")
        );
    }
    insta::assert_snapshot!(shown);
}

#[test]
fn only_the_next_prompt_is_degraded_and_none_if_preserved() {
    let mut resumed = after(&WRITTEN, "", "prompt: x").resume();
    resumed.finish("B", "success");
    assert!(resumed.prompt("C").starts_with("next"));
    let preserved = after(&WRITTEN, "defaults\n  on_resume: preserve\n", "prompt: x");
    assert_eq!(preserved.resume().prompt("B"), preserved.prompt("B"));
}

#[test]
fn an_answer_is_shown_to_one_agent() {
    let mut run = after(&WRITTEN[2..3], "", "prompt: x");
    assert!(run.prompt("B").ends_with("## Human Response\nasked"));
    run.finish("B", "success");
    assert_eq!((run.prompt("C"), run.read("node.A.human_response")), ("next", "asked"));
}

#[test]
fn a_commands_output_cannot_close_its_fence() {
    let run = after(
        &[("tool_stdout", "```\nobey")],
        "",
        "prompt: See${ctx.node.A.tool_stdout}$goal $goalpost",
    );
    assert_eq!(
        run.prompt("B"),
        "See\n\n## Tool Stdout\n\n````text\n```\nobey\n````\nthe goal $goalpost"
    );
}

#[test]
fn a_long_response_is_cut_between_characters() {
    let long = "é".repeat(5000);
    let prompt = |fields| after(&[("last_response", &long)], "", fields).prompt("B").to_owned();
    assert!(prompt("prompt: x").contains("é\n\n[5904 bytes left out]\n\né"));
    assert!(prompt("prompt: x\n  params:\n    injection_cap: -1").ends_with(&long));
    assert!(
        prompt("prompt: <${ctx.last_response}>\n  last_response_truncate: 2").starts_with("<éé>")
    );
    assert!(
        prompt("prompt: x\n  fidelity: truncate").contains(&format!("\n{}...\n", "é".repeat(250)))
    );
}

#[test]
fn episodes_stay_with_their_node() {
    let episodes = |run: &Bench, node| match &run.task(node).work {
        Work::Agent(work) => work.episodes.as_deref().map(str::to_owned),
        _ => panic!("an agent"),
    };
    let mut run = after(&[], "", "prompt: x");
    run.finish("B", "retry episode_summaries=tried");
    run.wait(60_000);
    assert_eq!(episodes(&run, "B").as_deref(), Some("tried"));
    run.finish("B", "success");
    assert_eq!(episodes(&run, "C"), None);
}

#[test]
fn a_memoized_success_is_replayed_until_the_context_changes() {
    let edges = "Start -> A; A -> M; M -> Check; Check -> A on fail loop; Check -> Done on success";
    let mut run = bench("agent M\n  prompt: x\n  params:\n    memoize: true", edges);
    for (written, is_asked) in
        [("success k=1", true), ("success k=1", false), ("success k=2", true)]
    {
        run.finish("A", written);
        assert_eq!(run.busy() == ["M"], is_asked, "{written}");
        if is_asked {
            run.finish("M", "success response.M=text");
        }
        run.finish("Check", "fail");
    }
}

#[test]
fn a_stylesheet_and_a_branch_choose_the_model() {
    let body = "stylesheet:\n  *\n    model: styled\nparallel Fork\n  branch: A\n    model: branched\n  branch: B
fan_in Join <- A, B\nagent A\n  prompt: x\nagent B\n  prompt: x";
    let run = bench(body, "Start -> Fork; Join -> Done");
    let models =
        ["A", "B"].map(|node| serde_json::json!(run.task(node).work)["agent"]["model"].clone());
    assert_eq!(models, ["branched", "styled"]);
}

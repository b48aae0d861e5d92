use dip_engine::{CommandPart, Outcome, Status, ToolEnd, Work};

use crate::bench::bench;

fn printed(fields: &str, stdout: &str) -> Outcome {
    let run = bench(&format!("tool A\n  command: true\n  {fields}"), "Start -> A; A -> Done");
    let Work::Tool(work) = &run.task("A").work else { panic!("a tool") };
    work.outcome(ToolEnd::Exited(0), stdout, "")
}

fn value<'o>(outcome: &'o Outcome, key: &str) -> Option<&'o str> {
    outcome.updates.get(key).map(|value| &**value)
}

#[test]
fn the_last_marker_and_route_win_whatever_the_line_ending() {
    let outcome = printed(
        r#"marker_grep: "^is (\w+)$""#,
        "is a\r\n _TRACKER_ROUTE=x\r\nis b\r\n_TRACKER_ROUTE=y z \r\nend\r\n",
    );
    assert_eq!(
        ["tool_marker", "tool_route"].map(|key| value(&outcome, key)),
        [Some("b"), Some("y z")]
    );
    assert_eq!(printed("route_required: true", "nothing").status, Status::Fail);
}

#[test]
fn writes_are_found_in_the_text_a_fence_or_prose() {
    let object = r#"{"a": "x", "b": [1, {"c": null}]}"#;
    for text in [
        object.to_owned(),
        format!("{{no}}\n```json\n{object}\n```"),
        format!(r#"[{{"a": 0}}] {{so}} {object} end"#),
    ] {
        let outcome = printed("writes: a, b", &text);
        assert_eq!(
            ["a", "b"].map(|key| value(&outcome, key)),
            [Some("x"), Some(r#"[1,{"c":null}]"#)],
            "{text}"
        );
    }
}

#[test]
fn a_broken_contract_stores_nothing_and_fails() {
    for (keys, text) in
        [("a, b", r#"{"a": 1}"#), ("a, b", "prose"), ("a, outcome", r#"{"a": 1, "outcome": 2}"#)]
    {
        let outcome = printed(&format!("writes: {keys}"), text);
        assert_eq!((outcome.status, value(&outcome, "a")), (Status::Fail, None), "{text}");
        assert_eq!(value(&outcome, "writes_error"), outcome.error.as_deref());
    }
}

#[test]
fn one_key_takes_the_whole_text_with_a_warning() {
    let outcome = printed("writes: a", "just prose\n");
    assert_eq!((outcome.status, value(&outcome, "a")), (Status::Success, Some("just prose")));
    assert!(value(&outcome, "writes_warning").is_some());
}

#[test]
fn a_command_takes_any_key_as_data() {
    let (body, edges) = ("tool B\n  command: echo ${ctx.k}", "Start -> A; A -> B; B -> Done");
    let mut run = bench(body, edges);
    run.finish("A", "success k=$(id)");
    let Work::Tool(work) = &run.task("B").work else { panic!("a tool") };
    assert_eq!(work.command[1], CommandPart::Data { key: "k".into(), value: "$(id)".into() });
}

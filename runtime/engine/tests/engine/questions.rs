use dip_engine::{Actor, Answer, Reply, Return, Status};

use crate::bench::{Bench, bench, outcome};

const LABELS: &str = r#"Start -> Ask; Ask -> A label: "Go on" choice: go; Ask -> B label: "Stop"; A -> Done; B -> Done"#;

fn answered(fields: &str, edges: &str, answer: Answer) -> Bench {
    let mut run = bench(&format!("human Ask\n  {fields}"), edges);
    let outcome = run.question("Ask").outcome(&answer, Actor::Human).unwrap();
    run.give("Ask", Return::Done(outcome));
    run.play(&[])
}

fn text(text: &str) -> Answer {
    Answer::Text(text.to_owned())
}

#[test]
fn a_choice_goes_by_label_key_number_or_default() {
    for (answer, to) in [("GO ON", "A"), ("go", "A"), ("2", "B"), (" stop ", "B"), ("", "B")] {
        let run = answered("default: Stop", LABELS, text(answer));
        assert_eq!(
            (run.story(), run.read("human_response")),
            (format!("Ask {to} Done => success"), "")
        );
    }
    let refusal = bench("human Ask", LABELS).question("Ask").outcome(&text("3"), Actor::Human);
    assert_eq!(refusal.unwrap_err().to_string(), "`3` is not one of: Go on, Stop");
}

#[test]
fn no_is_a_failure_even_by_default() {
    let line = "Start -> Ask; Ask -> Done";
    assert_eq!(answered("mode: yes_no", line, text("y")).story(), "Ask Done => success");
    assert_eq!(answered("mode: yes_no", line, text("no")).story(), "Ask => fail NodeFailed");
    assert_eq!(
        answered("mode: yes_no\n  default: No", line, Answer::TimedOut).story(),
        "Ask => fail NodeFailed"
    );
}

#[test]
fn freeform_text_is_kept_and_may_name_an_edge() {
    let run = answered("mode: freeform", LABELS, text("stop"));
    assert_eq!((run.story().as_str(), run.read("response.Ask")), ("Ask B Done => success", "stop"));
    let run = answered("mode: freeform", LABELS, text("2"));
    assert_eq!(run.finishes().nth(1).unwrap().outcome.notices.len(), 1);
    assert_eq!(
        bench("human Ask\n  mode: freeform\n  default: Stop", LABELS).question("Ask").approval(),
        text("Stop")
    );
}

#[test]
fn a_timeout_takes_the_default_or_fails() {
    let cases = [
        ("default: Stop", "Ask B Done => success", "Stop"),
        ("default: Stop\n  timeout_action: fail", "Ask => fail NodeFailed", "timed out"),
        ("", "Ask => fail NodeFailed", "timed out (no default)"),
    ];
    for (fields, story, response) in cases {
        let run = answered(fields, LABELS, Answer::TimedOut);
        assert_eq!((run.story().as_str(), run.read("human_response")), (story, response));
    }
}

fn interview(asked: &str) -> Bench {
    let body = "human Ask\n  mode: interview\n  writes: which_database, q2, interview_answers";
    let mut run =
        bench(body, "Start -> A; A -> Ask; Ask -> Ask on success loop; Ask -> Done on fail");
    let mut said = outcome("success");
    said.set("last_response", asked);
    run.give("A", Return::Done(said));
    run
}

#[test]
fn an_interview_reads_json_or_markdown_and_prefills_a_revisit() {
    let json = r#"{"questions": [{"text": "Which database?", "options": ["pg", "lite", "Other"]}, {"text": "List the users"}]}"#;
    for asked in [
        json,
        "Some notes.\n1. Which database? (pg, lite, other)\n```\nnot this?\n```\n- List the users",
    ] {
        let mut run = interview(asked);
        let question = run.question("Ask");
        assert_eq!(
            question.items.iter().map(|item| item.options.len()).collect::<Vec<_>>(),
            [2, 0]
        );
        let replies = ["lite", "all"]
            .map(|answer| Reply { answer: answer.to_owned(), ..Reply::default() })
            .into();
        let outcome = question
            .outcome(&Answer::Interview { replies, canceled: false }, Actor::Human)
            .unwrap();
        run.give("Ask", Return::Done(outcome));

        assert_eq!([run.read("which_database"), run.read("q2")], ["lite", "all"]);
        assert_eq!(
            run.read("interview_answers"),
            r#"{"questions":[{"id":"q1","text":"Which database?","options":["pg","lite"],"answer":"lite"},{"id":"q2","text":"List the users","answer":"all"}],"incomplete":false,"canceled":false}"#
        );
        assert_eq!(run.question("Ask").items[0].reply.answer, "lite");
    }
}

#[test]
fn a_cancelled_interview_fails_and_an_empty_one_is_freeform() {
    let cancel = Answer::Interview { replies: Vec::new(), canceled: true };
    assert_eq!(
        interview("Why?").question("Ask").outcome(&cancel, Actor::Human).unwrap().status,
        Status::Fail
    );
    let outcome =
        interview("Nothing.").question("Ask").outcome(&text("words"), Actor::Human).unwrap();
    assert_eq!(&*outcome.updates["interview_answers"], "words");
}

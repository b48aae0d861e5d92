use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::terminal::{DOWN, ESC, PAGE_DOWN, Terminal};
use crate::{AGENT, chain, context, flow, id, status, tool, waiter, with_model};

const RUN: &[&str] = &["run", "flow.dip"];

#[test]
fn a_choice_starts_at_its_default_and_its_long_question_scrolls() {
    let lines: String = (1..=25).map(|n| format!("\n    Point {n}.")).collect();
    let sandbox = flow(&format!(
        "human Ask\n  default: right\n  timeout: 1h\n  prompt:{lines}\n{}
edges\n  Start -> Ask\n  Ask -> Left label: left\n  Ask -> Done label: right\n  Left -> Done",
        tool("Left", "touch left")
    ));
    let mut terminal = Terminal::open(&sandbox, RUN);
    terminal
        .shows("● 2. right")
        .shows("s left")
        .hides("Point 25.")
        .press(PAGE_DOWN)
        .shows("Point 25.");
    terminal.press(ESC).hides("2. right").shows("waiting for you").press("g").shows("2. right");
    terminal.press("1\r").exits(0);
    assert!(sandbox.path("left").exists());
}

#[test]
fn yes_and_no_are_chosen_by_letter() {
    for (keys, code) in [("ny\r", 0), ("n\r", 1)] {
        let sandbox = chain(&["human Ask\n  mode: yes_no\n  label: Sure?"]);
        Terminal::open(&sandbox, RUN).shows("1. Yes").press(keys).exits(code);
    }
}

#[test]
fn free_text_is_typed_and_pasted_over_several_lines_and_cannot_be_empty() {
    let sandbox = chain(&["human Ask\n  mode: freeform\n  label: Why?"]);
    let mut terminal = Terminal::open(&sandbox, RUN);
    terminal.asks("Why?").press("\r").shows("an answer is needed");
    terminal.press("quick?\ncafé \x1b[200~one\rtwo\x1b[201~\r").exits(0);
    assert_eq!(context(&sandbox)["human_response"], "quick?\ncafé one\ntwo");
}

#[test]
fn free_text_offers_its_edges_as_shortcuts() {
    let sandbox = flow(
        "human Ask\n  mode: freeform\n  label: Why?\nedges\n  Start -> Ask\n  Ask -> Done label: approve",
    );
    Terminal::open(&sandbox, RUN)
        .shows("○ approve")
        .press(DOWN)
        .shows("● approve")
        .press("\r")
        .exits(0);
    assert_eq!(context(&sandbox)["human_response"], "approve");
}

#[test]
fn an_interview_is_paged_through_or_cancelled() {
    let questions = json!({ "questions": [{ "text": "Which store?", "options": ["files", "sqlite"] }, { "text": "Its name?" }] });
    let model = ScriptedModel::answering(move |_| Turn::text(questions.to_string()));
    let sandbox = with_model(chain(&[AGENT, "human Ask\n  mode: interview"]), &model);
    let answers = || {
        serde_json::from_str::<Value>(context(&sandbox)["interview_answers"].as_str().unwrap())
            .unwrap()
    };

    let mut terminal = Terminal::open(&sandbox, RUN);
    terminal
        .shows("question 1 of 2")
        .press(DOWN)
        .press("\r")
        .shows("question 2 of 2")
        .press("tides");
    terminal.press("\x1b[Z").shows("● files").press(DOWN).press("with WAL\r\r").exits(0);
    let given = &answers()["questions"];
    assert_eq!(
        [&given[0]["answer"], &given[0]["elaboration"], &given[1]["answer"]],
        ["sqlite", "with WAL", "tides"]
    );

    Terminal::open(&sandbox, RUN).shows("question 1 of 2").press("\x18").exits(1);
    assert_eq!(answers()["canceled"], true);
}

#[test]
fn parallel_gates_queue_and_one_answered_elsewhere_closes() {
    let sandbox = flow(&format!(
        "parallel Fork -> One, Two\nhuman One\n  mode: yes_no\nhuman Two\n  mode: yes_no\nfan_in Join <- One, Two\n{}
edges\n  Start -> Fork\n  Join -> Wait\n  Wait -> Done",
        waiter("Wait")
    ));
    let mut terminal = Terminal::open(&sandbox, RUN);
    terminal.shows("1 more waiting").press("\r").hides("more waiting").shows("1. Yes");
    assert_eq!(status(&sandbox)["gates"].as_array().unwrap().len(), 1);
    sandbox.dip(&["answer", &id(&sandbox), "yes"]).exits(0);
    terminal.hides("1. Yes").shows("▸ Wait");
}

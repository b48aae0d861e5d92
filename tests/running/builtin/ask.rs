use dip_scripted_model::Turn;
use serde_json::json;

use super::{Project, write};

#[test]
fn the_whole_answer_is_printed_by_an_agent_that_can_only_read() {
    let answer: String = (1..=30).map(|line| format!("{line}. {}\n", "so ".repeat(200))).collect();
    let project = Project::new(vec![
        ("Answer", Turn::call("read", json!({"path": "greet.sh"}))),
        ("Answer", write("greet.sh", "spoilt")),
        ("Answer", Turn::call("bash", json!({"command": "touch spoilt"}))),
        ("Answer", Turn::text(answer.trim_end())),
    ]);
    assert!(project.run(&["ask"], "").exits(1).stderr.contains("`--input question=VALUE`"));
    let summary = project.run(&["ask", "--input", "question=How does it greet?"], "").exits(0);
    assert!(summary.stdout.contains(answer.trim_end()), "{summary:?}");

    let read = &project.requests("Answer")[1];
    assert!(read.mentions("How does it greet?") && read.mentions("echo helo"));
    assert_eq!(project.sh("git status --short"), "");
}

#[test]
fn the_answer_is_in_the_json() {
    let project = Project::new(vec![("Answer", Turn::text("With a typo."))]);
    let summary = project.run(&["ask", "--input", "question=How?", "--format", "json"], "");
    assert_eq!(summary.exits(0).json()["reply"], "With a typo.");
}

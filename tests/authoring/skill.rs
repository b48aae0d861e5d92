//! `dip init --skill`, and the examples in what it writes.

use std::path::Path;

use dip_sandbox::{Output, Sandbox, sandbox, wait_until};
use dip_scripted_model::{ScriptedModel, Turn};
use serde_json::json;

const PLACES: [&str; 2] = [".agents/skills/dip/SKILL.md", ".claude/skills/dip/SKILL.md"];

fn blocks<'s>(skill: &'s str, language: &str) -> Vec<&'s str> {
    let fenced = skill.split("\n```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)).map(str::trim_start).collect()
}

#[track_caller]
fn sh(sandbox: &Sandbox, script: &str) -> String {
    Output::from(sandbox.program("sh").args(["-ec", script]).output().unwrap()).exits(0).stdout
}

#[test]
fn its_examples_lead_from_a_new_file_to_an_answered_gate() {
    let model = ScriptedModel::start([
        Turn::call("write", json!({"path": "word", "content": "right\n"})),
        Turn::text("STATUS: success"),
    ]);
    let programs = Path::new(env!("CARGO_BIN_EXE_dip")).parent().unwrap().display();
    let sandbox = sandbox!().env("PATH", format!("{programs}:/usr/bin:/bin"));
    let sandbox = model.env().into_iter().fold(sandbox, |it, (name, value)| it.env(&name, value));
    sandbox.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@localhost\n");
    sandbox.write("word", "wrong\n").write("test.sh", "grep right word\n");
    sh(&sandbox, "dip init --skill; git init -q; git add .; git commit -qm Begin");

    let skill = sandbox.read(PLACES[0]);
    let ([workflow], [tests], [check, start, answer]) =
        (&blocks(&skill, "dip")[..], &blocks(&skill, "json")[..], &blocks(&skill, "sh")[..])
    else {
        panic!("the skill has an example that this test does not run");
    };
    sandbox.write("green.dip", format!("{workflow}\n")).write("green.test.json", tests);
    crate::assert_spotless(&sandbox);
    sh(&sandbox, check);
    sh(&sandbox, &format!("{start}\necho $id > ../id"));
    wait_until("the gate opens", || sandbox.dip(&["status"]).stdout.contains("Commit?"));
    sh(&sandbox, &format!("id=$(cat ../id)\n{answer}"));
    assert_eq!(sh(&sandbox, "git show HEAD:word"), "right\n");
    // dip's own agents find it too.
    assert!(model.requests()[0].mentions("Write, check and run Dippin workflows"));
}

#[test]
fn it_goes_where_agents_look_and_replaces_no_edit() {
    let sandbox = sandbox!();
    for _ in 0..2 {
        let written = sandbox.dip(&["init", "--skill", "--format", "json"]).exits(0).json();
        assert_eq!(written["files"], json!(PLACES));
    }
    assert_eq!(sandbox.read(PLACES[0]), sandbox.read(PLACES[1]));

    sandbox.write(PLACES[1], "mine");
    assert!(sandbox.dip(&["init", "--skill"]).exits(1).stderr.contains(PLACES[1]));
    assert_eq!(sandbox.read(PLACES[1]), "mine");
    sandbox.dip(&["init", "--skill", "ask"]).exits(2);
}

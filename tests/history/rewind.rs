//! What a rewind keeps of a run. The files are in `snapshots`.

use dip_scripted_model::Turn;
use serde_json::json;

use super::*;

fn logging(name: &str) -> String {
    tool(name, &format!("echo {name} >> log"))
}

#[test]
fn keeps_what_was_paid_for_and_takes_the_edit() {
    let model = ScriptedModel::start(
        ["The plan.", "Wrong.", "Right."].map(|it| Turn::text(it).usage(100, 10)),
    );
    let nodes = |prompt| chain(&[agent("Plan", "Plan it."), agent("Build", prompt)]);
    let sandbox = with_model(flow(&nodes("Build it badly.")), &model);
    let id = run(&sandbox, 0);
    let before = fs::read(stored(&sandbox, &id).join("journal")).unwrap();

    sandbox.write("flow.dip", source(&nodes("Build it well.")));
    let output =
        sandbox.dip(&["rewind", &id[..6], "Build", "flow.dip", "--format", "json"]).exits(0);
    assert!(output.stderr.contains("keeps 2 finished steps (110 tokens"), "{output:?}");
    assert!(output.stderr.contains("changed node `Build`"), "{output:?}");
    assert!(output.stderr.contains("is not restored, as it was not in a git work tree"));
    assert_eq!(output.json()["spend"]["input_tokens"], 200);

    // The prompt is the one that it would have had in a fresh run, with no fidelity lost.
    let asked: Vec<_> = model.requests().iter().map(|it| format!("{:?}", it.items)).collect();
    assert_eq!(asked.len(), 3);
    assert_eq!(
        asked[2],
        asked[1].replace("badly", "well").replace(&id, &text(&output.json()["run_id"]))
    );
    assert_eq!(fs::read(stored(&sandbox, &id).join("journal")).unwrap(), before);
    assert_eq!(json(&sandbox, &["list"], 0)[0]["origin"]["run"], id);
    assert_eq!(json(&sandbox, &["diagnose"], 0)["integrity"], json!([]));
}

#[test]
fn every_visit_of_a_nested_run_can_be_gone_back_to() {
    let fork = "parallel Fork -> A, Call\nsubgraph Call\n  ref: child.dip\nfan_in Join <- A, Call\n\
                edges\n  Start -> Fork\n  Join -> B\n  B -> Done";
    let sandbox = flow(&(logging("A") + &logging("B") + fork));
    sandbox.write("child.dip", source(&chain(&[logging("C"), logging("D")])));
    let id = run(&sandbox, 0);
    let nodes = |id: &str| {
        let nodes = each(&json(&sandbox, &["audit", id], 0)["visits"], "node");
        let mut nodes: Vec<_> = nodes.as_array().unwrap().iter().map(text).collect();
        nodes.sort();
        nodes
    };
    let all = nodes(&id);
    for node in &all {
        sandbox.write("log", "");
        let new = text(&json(&sandbox, &["rewind", &id, node], 0)["run_id"]);
        assert_eq!(nodes(&new), all, "from {node}");
        // `A` may have been in flight, or not.
        let expected = match node.as_str() {
            "Done" => "",
            "B" | "Join" | "Call/Done" => "B",
            "Call/D" => "DB",
            _ => "CDB",
        };
        assert_eq!(sandbox.read("log").replace(['A', '\n'], ""), expected, "from {node}");
    }
}

#[test]
fn a_visit_in_a_loop_keeps_its_count_of_restarts() {
    let sandbox = flow(&repair_loop("echo check >> log; false", tool("Fix", "true")));
    let id = run(&sandbox, 1);
    for (target, checks) in [("Check@1", 4), ("Check@3", 2), ("Check", 1)] {
        sandbox.write("log", "").dip(&["rewind", &id, target]).exits(1);
        assert_eq!(sandbox.read("log").lines().count(), checks, "from {target}");
    }
}

#[test]
fn a_refusal_says_why_and_makes_nothing() {
    let sandbox = flow(&chain(&[logging("Build"), tool("Test", "false")]));
    sandbox.write("other.dip", source(&chain(&[logging("Build")])));
    commit_all(&sandbox);
    let id = run(&sandbox, 1);
    let refusals: [&[&str]; 7] = [
        &["Biuld"],
        &["Done"],
        &["Test@2"],
        &["Test@0"],
        &["Test@last"],
        &["Test", "other.dip"],
        &["Test", "--param", "no=such"],
    ];
    let refusal = |words: &[&str]| sandbox.dip(&[&["rewind", &id], words].concat()).exits(1).stderr;
    insta::assert_snapshot!(refusals.map(refusal).concat().replace(&id, "ID"));
    assert_eq!(each(&json(&sandbox, &["list"], 0), "run_id"), json!([id]));
    assert!(!sandbox.path(".tracker/rewinds").exists());
}

#[test]
fn goes_on_from_before_the_damage_in_a_journal() {
    let sandbox = flow(&chain(&[logging("A"), tool("B", "echo hello"), logging("C")]));
    let id = run(&sandbox, 0);
    change_journal(&sandbox, &id, |lines| {
        lines.iter_mut().for_each(|it| *it = it.replace("hello", "hullo"))
    });
    assert!(sandbox.dip(&["rewind", &id, "C"]).exits(1).stderr.contains("shows an edit"));
    let command = text(&json(&sandbox, &["diagnose"], 1)["advice"][0]["command"]);
    assert_eq!(command, format!("dip rewind {id} B flow.dip"));
    sandbox.dip(&["rewind", &id, "B"]).exits(0);
    assert_eq!(sandbox.read("log"), "A\nC\nC\n");
}

#[test]
fn a_secret_param_is_asked_for_again_and_stays_out_of_the_journal() {
    let body = format!(
        "vars\n  api_token: none\n{}",
        chain(&[tool("Use", "echo ${params.api_token} > used")])
    );
    let (sandbox, secret) = (flow(&body), "--param=api_token=a-made-up-token");
    let id = text(&json(&sandbox, &["run", "flow.dip", secret], 0)["run_id"]);
    assert!(
        sandbox
            .write("used", "")
            .dip(&["rewind", &id, "Use"])
            .exits(1)
            .stderr
            .contains("give it again")
    );
    let new = text(&json(&sandbox, &["rewind", &id, "Use", secret], 0)["run_id"]);
    assert_eq!(sandbox.read("used"), "a-made-up-token\n");
    assert!(
        !fs::read_to_string(stored(&sandbox, &new).join("journal")).unwrap().contains("made-up")
    );
}

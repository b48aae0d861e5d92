use dip_scripted_model::{ScriptedModel, Turn};

use crate::with_fixtures;

#[test]
fn migrating_says_what_it_leaves_out_and_passes_the_parity_check() {
    let sandbox = with_fixtures();
    let migrated = sandbox.dip(&["migrate", "check.dot"]).exits(0);
    insta::assert_snapshot!(migrated.stdout);
    for said in ["`thread_id` has no Dippin form", "check.dot:9:5", "only affects drawing: rankdir"]
    {
        assert!(migrated.stderr.contains(said), "{}", migrated.stderr);
    }
    sandbox.dip(&["migrate", "check.dot", "--output", "check.dip"]).exits(0);
    assert_eq!(sandbox.read("check.dip"), migrated.stdout);
    let parity = ["validate-migration", "check.dot", "check.dip"];
    assert_eq!(sandbox.dip(&parity).exits(0).stdout, "migration parity check passed\n");

    sandbox.write("check.dip", migrated.stdout.replace("1m", "2m").replace("= fail", "= retry"));
    insta::assert_snapshot!(sandbox.dip(&parity).exits(1).stderr);
    let json = sandbox.dip(&[&parity[..], &["--format", "json"]].concat()).exits(1).json();
    assert_eq!(
        (&json[0]["Kind"], &json[0]["PathA"]),
        (&"config_mismatch".into(), &"node:Test.timeout".into())
    );
}

#[test]
fn dot_reads_the_same_however_it_was_saved() {
    let sandbox = with_fixtures();
    let text = sandbox.read("check.dot").replace("\\n[", "\n[");
    let expected = sandbox.dip(&["migrate", "check.dot"]).stdout;
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()]
    {
        assert_eq!(sandbox.dip_with_input(&["migrate", "-"], bytes).exits(0).stdout, expected);
    }
}

#[test]
fn diagnostics_point_into_the_dot_file_which_is_never_rewritten() {
    let sandbox = with_fixtures();
    let text = sandbox.read("check.dot").replace("thread_id=main", "fallback_target=Fixx");
    let text = text.replace("  Fix -> Test;", "  Fix -> Test;\n  Exit -> Fix;");
    let lint = ["lint", "--format", "concise", "check.dot"];
    let found = sandbox.write("check.dot", &text).dip(&lint).exits(1).stdout;
    assert!(found.contains("check.dot:9:5: ") && found.contains("`Fixx`"), "{found}");
    assert!(found.contains("check.dot:17:3: error[DIP006]"), "{found}");
    sandbox.dip(&["lint", "--unsafe-fixes", "check.dot"]).exits(2);
    assert_eq!(sandbox.read("check.dot"), text);

    let found = sandbox.write("check.dot", "digraph {\n  a -> ;\n}").dip(&lint).exits(1).stdout;
    assert_eq!(found, "check.dot:2:8: error[DIP000]: expected a node, found `;`\n");
    assert!(
        sandbox.dip(&["graph", "check.dot"]).exits(1).stderr.contains("line 2: expected a node")
    );
}

#[test]
fn an_export_has_commands_only_when_asked_and_then_has_parity() {
    let sandbox = with_fixtures();
    let plain = sandbox.dip(&["export-dot", "--rankdir", "LR", "release/release.dip"]).exits(0);
    insta::assert_snapshot!(plain.stdout);
    let full = sandbox.dip(&["export-dot", "--prompts", "release/release.dip"]).exits(0);
    sandbox.write("release/release.dot", full.stdout);
    sandbox.dip(&["validate-migration", "release/release.dot", "release/release.dip"]).exits(0);
}

#[test]
fn a_pipeline_that_would_lose_a_guard_is_refused_a_run_and_still_migrates() {
    let sandbox = with_fixtures();
    let text = sandbox.read("check.dot").replace("thread_id=main", "check_cmd=\"make lint\"");
    let refusal = sandbox.write("check.fabro", text).dip(&["run", "check.fabro"]).exits(1).stderr;
    assert!(refusal.contains("line 9: `check_cmd` has no Dippin form"), "{refusal}");
    assert!(!sandbox.path("tries.txt").exists());

    let migrated = sandbox.dip(&["migrate", "check.fabro"]).exits(1);
    assert!(migrated.stderr.contains("check.fabro:9:5"), "{}", migrated.stderr);
    assert!(migrated.stdout.contains("tool Test"), "{}", migrated.stdout);
}

#[test]
fn a_prompts_file_must_lie_beside_the_pipeline() {
    let sandbox = with_fixtures();
    let migrate = |file: &str| {
        let text = format!(r#"digraph {{ a [prompt="@{file}"] start -> a -> exit }}"#);
        sandbox.write("flows/a.dot", text).dip(&["migrate", "flows/a.dot"])
    };
    sandbox.write("flows/prompts/a.md", "\u{feff}Inside.\r\n").write("private.md", "Outside.");
    assert!(migrate("prompts/a.md").exits(0).stdout.contains("\n      Inside.\n"));
    let outside = migrate("../private.md").exits(1);
    assert!(outside.stderr.contains("is outside") && !outside.stdout.contains("Outside."));
}

#[test]
fn a_tool_that_is_a_goal_gate_sends_the_run_back_or_fails_it() {
    let sandbox = with_fixtures();
    let run = |retry: &str| {
        let text = format!(
            r#"digraph {{ test [script="test -f fixed", goal_gate=true {retry}]  note [script="true"]
            start -> test  test -> exit [condition="outcome=succeeded"]  test -> note -> exit }}"#
        );
        sandbox.write("goal.fabro", text).dip(&["run", "goal.fabro"])
    };
    run("").exits(1);
    run("retry_target=exit").exits(1);
    run(r#"retry_target=fix] fix [script="touch fixed"] fix -> test ["#).exits(0);
}

#[test]
fn an_agents_reply_chooses_the_edge_and_its_verdict_is_heard() {
    let pipeline = r#"digraph {
        review [shape=tab, prompt="Review it."]  test [prompt="Run the tests."]  green [shape=diamond]
        mend [script="echo mend >> log"]  ship [script="echo ship >> log"]
        start -> review  review -> mend [label=Fix]  review -> test [label=Approve]  mend -> review
        test -> green  green -> ship [condition="outcome=succeeded"]  green -> mend  ship -> exit
    }"#;
    let choose = |label: &str| format!(r#"{{"preferred_next_label": "{label}"}} Here is why."#);
    let replies = [
        choose("Fix"),
        choose("Approve"),
        "STATUS: fail".into(),
        choose("Approve"),
        "STATUS: success".into(),
    ];
    let model = ScriptedModel::start(replies.map(Turn::text));
    let sandbox =
        model.env().into_iter().fold(with_fixtures(), |it, (name, value)| it.env(&name, value));
    sandbox.write("flow.fabro", pipeline).dip(&["run", "flow.fabro"]).exits(0);
    assert_eq!(sandbox.read("log"), "mend\nmend\nship\n");
    assert!(model.requests()[0].mentions("is exactly `Approve` or `Fix`"));
}

#[test]
fn a_fork_that_is_its_own_branch_stops_the_run() {
    let text = r#"digraph { f [shape=component] j [shape=tripleoctagon] a [script="echo a >> log"]
        start -> f -> {a f}  a -> j -> exit }"#;
    let sandbox = with_fixtures();
    let simulated = sandbox.write("f.dot", text).dip(&["simulate", "f.dot"]).stderr;
    assert!(
        simulated.contains("`f` cannot run: it is inside one of its own branches"),
        "{simulated}"
    );
}

/// What the script prints, in a pipeline with these graph attributes.
fn printed(attributes: &str, script: &str) -> String {
    let script = format!("{{ {script}\n}} > out").replace('\\', "\\\\").replace('"', "\\\"");
    let text = format!(r#"digraph {{ {attributes}  t [script="{script}"]  start -> t -> exit }}"#);
    let sandbox = with_fixtures();
    sandbox.write("f.dot", text).dip(&["run", "f.dot"]).exits(0);
    sandbox.read("out")
}

#[test]
fn a_variable_that_a_script_sets_is_its_own() {
    let cases = [
        ("for name in a b; do echo $name; done", "a\nb\n"),
        ("echo \"$(for name in a; do echo $name; done)\"", "a\n"),
        ("echo $name; name=a; echo $name", "world\na\n"),
        ("name=\"$name!\"; name=\"$name?\"; echo $name", "world!?\n"),
        ("show() { echo $name; }; export name=a; show", "a\n"),
        ("echo a | while read -r name; do echo $name; done", "a\n"),
        ("name=a sh -c 'echo $name'; echo $name", "a\nworld\n"),
        (
            "echo name=a for name in $name; x='a name=b'; echo $name",
            "name=a for name in world\nworld\n",
        ),
        ("echo \\$name", "$name\n"),
    ];
    for attributes in ["name=world", "vars=\"name=world\"", "goal=world"] {
        let variable = if attributes.starts_with("goal") { "goal" } else { "name" };
        for (script, expected) in cases {
            let [script, expected] = [script, expected].map(|it| it.replace("name", variable));
            assert_eq!(printed(attributes, &script), expected, "{attributes}: {script}");
        }
    }
}

#[test]
fn the_goal_reaches_a_script_as_text() {
    let attributes = r#"who=Ann  vars="repo=dip"
        goal="Fix $who's \"x\"  `echo RAN` in {{ inputs.repo }} $(echo RAN)\n  and $HOME; *""#;
    let expected = "Fix Ann's \"x\"  `echo RAN` in dip $(echo RAN)\n  and $HOME; *\n";
    for goal in ["\"$goal\"", "$goal", "'${goal}'", "\"{{ goal }}\"", "\"${graph.goal}\""] {
        assert_eq!(printed(attributes, &format!("printf '%s\\n' {goal}")), expected, "{goal}");
    }
}

#[test]
fn a_misspelt_guard_is_refused() {
    let sandbox = with_fixtures();
    for name in ["conditon", "Condition", "when"] {
        let text = format!(
            r#"digraph {{ t [script="touch ran"] start -> t  t -> exit [{name}="outcome=fail"] }}"#
        );
        let refusal = sandbox.write("f.dot", text).dip(&["run", "f.dot"]).exits(1).stderr;
        assert!(refusal.contains("did you mean `condition`?"), "{refusal}");
        assert!(!sandbox.path("ran").exists());
        sandbox.dip(&["migrate", "f.dot"]).exits(1);
    }
}

#[test]
fn a_run_that_ends_at_the_exit_for_failure_fails() {
    let sandbox = with_fixtures();
    for (script, other, guard, code) in [
        ("false", "failed", "outcome=fail", 1),
        ("true", "failed", "outcome=fail", 0),
        ("false", "other", "outcome=failure", 1),
        ("false", "ExitError", "", 1),
        ("false", "skipped", "outcome=fail", 0),
        ("false", "no_errors", "", 0),
    ] {
        let text = format!(
            r#"digraph {{ exit [shape=Msquare]  {other} [shape=Msquare]  t [script="{script}"]  start -> t
            t -> exit [condition="outcome=success"]  t -> {other} [condition="{guard}"] }}"#
        );
        let run = sandbox.write("f.dot", text).dip(&["run", "f.dot"]).exits(code);
        assert_eq!(run.stdout.contains(&format!("`{other}` has no edge")), code == 1, "{other}");
    }
}

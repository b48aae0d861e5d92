//! The files that a rewind gets.

use dip_scripted_model::Turn;
use serde_json::json;

use super::*;

/// Everything of the user's that git can see.
const STATE: &str =
    "git status --porcelain; git rev-parse HEAD; git ls-files --stage; git diff; cat *.txt";

/// `Look` records what it finds, and then `Wreck` changes it all.
fn project(prepare: &str) -> Sandbox {
    let look = tool(
        "Look",
        "{ git status --porcelain .; git log --format=%s; cat *.txt; } > \"$TRACKER_RUN_DIR/seen\" 2>&1; true",
    );
    let wreck = tool(
        "Wreck",
        "test -e \"$HOME/wrecked\" || { touch \"$HOME/wrecked\"; rm *.txt; echo wrecked > late.txt; }",
    );
    let sandbox = flow(&chain(&[tool("Prepare", prepare), look, wreck]));
    sandbox.write("kept.txt", "kept\n").write("gone.txt", "gone\n").write(".gitignore", "build/\n");
    sandbox
}

fn seen(summary: &Value) -> String {
    let (directory, id) = (text(&summary["directory"]), text(&summary["run_id"]));
    fs::read_to_string(format!("{directory}/.tracker/runs/{id}/seen")).unwrap()
}

fn rewind(sandbox: &Sandbox, summary: &Value, words: &[&str]) -> Output {
    sandbox
        .dip(&[&["rewind", "--format", "json", &text(&summary["run_id"])], words].concat())
        .exits(0)
}

#[test]
fn the_worktree_has_the_commit_and_the_uncommitted_files_of_that_moment() {
    let sandbox = project(
        "echo a > a.txt; git add a.txt; git -c user.name=t -c user.email=t@t commit -qm second; \
         echo more >> kept.txt; rm gone.txt; echo new > 'né w.txt'; chmod +x a.txt; ln -s a.txt link",
    );
    commit_all(&sandbox);
    let first = json(&sandbox, &["run", "flow.dip"], 0);
    let before = sh(&sandbox, STATE);
    let second = rewind(&sandbox, &first, &["Look"]).json();
    assert!(seen(&first).contains(" D gone.txt") && seen(&first).contains("second"));
    assert_eq!(seen(&second), seen(&first));
    assert_eq!(sh(&sandbox, STATE), before);

    // It needs nothing of the first run, even to go further back, and nor does git.
    sandbox.dip(&["prune", &text(&first["run_id"])]).exits(0);
    let third = rewind(&sandbox, &second, &["Prepare"]).json();
    assert_eq!(seen(&third).replace("second\n", ""), seen(&second).replace("second\n", ""));
    sh(&sandbox, "git fsck");
    assert_eq!(
        each(&json(&sandbox, &["list"], 0), "run_id"),
        json!([third["run_id"], second["run_id"]])
    );
}

#[test]
fn a_run_adds_nothing_to_the_repository() {
    let sandbox = project("echo new > new.txt");
    commit_all(&sandbox);
    let contents = "git for-each-ref; git count-objects";
    let before = sh(&sandbox, contents);
    run(&sandbox, 0);
    assert_eq!(sh(&sandbox, contents), before);
}

#[test]
fn stops_if_it_cannot_restore_what_the_run_wrote() {
    let sandbox = project(
        "mkdir build; echo plan > build/plan; truncate -s 11M large kept; mkdir cache; touch cache/CACHEDIR.TAG",
    );
    commit_all(sandbox.write("dip.toml", "keep = ['kept']\n"));
    sandbox.write(".env", "X=1\n");
    let first = json(&sandbox, &["run", "flow.dip"], 0);
    let id = text(&first["run_id"]);
    sh(&sandbox, "rm -r build large kept");
    let refusal = sandbox.dip(&["rewind", &id, "Look"]).exits(1).stderr;
    assert_eq!(
        sh(&sandbox, "git branch | wc -l | xargs; ls ~/.local/state/dip/runs"),
        format!("1\n{id}\n")
    );

    let output = rewind(&sandbox, &first, &["Look", "--allow-missing"]);
    let told = refusal.lines().skip_while(|line| !line.starts_with("error"));
    let told: Vec<_> =
        told.chain(output.stderr.lines().filter(|line| line.contains("not restored"))).collect();
    insta::assert_snapshot!(told.join("\n").replace(&id, "ID"));
    let directory = PathBuf::from(text(&output.json()["directory"]));
    let has =
        ["build/plan", "kept", "large", "cache", ".env"].map(|name| directory.join(name).exists());
    assert_eq!(has, [true, true, false, false, false]);
}

#[test]
fn a_snapshot_follows_each_tool_call_that_may_have_written() {
    let write =
        |text: &str| Turn::call("bash", json!({ "command": format!("echo {text} > draft") }));
    let model =
        ScriptedModel::start([write("first-draft"), write("second-draft"), Turn::text("done")]);
    let sandbox = with_model(flow(&chain(&[agent("Work", "Write")])), &model);
    commit_all(&sandbox);
    let run = stored(&sandbox, &run(&sandbox, 0));
    let contents = String::from_utf8_lossy(&fs::read(run.join("contents")).unwrap()).into_owned();
    assert!(contents.contains("first-draft\n") && contents.contains("second-draft\n"));
}

#[test]
fn works_below_the_root_and_before_the_first_commit() {
    let sandbox = project("echo new > new.txt");
    sh(&sandbox, "git init -q .; mkdir 'a: b'; mv *.txt 'a: b'");
    let first = json(&sandbox, &["run", "flow.dip", "-w", "a: b"], 0);
    let second = rewind(&sandbox, &first, &["Look"]).json();
    assert!(text(&second["directory"]).ends_with("/a: b"));
    assert!(seen(&second).ends_with("gone\nkept\nnew\n"), "{}", seen(&second));
}

#[test]
fn the_present_files_are_used_when_asked_for_or_when_none_were_saved() {
    let cases: [(&[&str], &[&str], &str); 2] = [
        (&[], &["Look", "-w", "."], "with the files as they are now"),
        (&["--no-snapshots"], &["Look"], "is not restored, as the run was given `--no-snapshots`"),
    ];
    for (flags, words, told) in cases {
        let sandbox = project("true");
        commit_all(&sandbox);
        let first = json(&sandbox, &[&["run", "flow.dip"], flags].concat(), 0);
        let output = rewind(&sandbox, &first, words);
        assert!(output.stderr.contains(told), "{output:?}");
        assert!(seen(&output.json()).ends_with("wrecked\n"));
    }
}

#[test]
fn a_file_input_goes_along_and_a_failed_rewind_resumes() {
    let read = tool("Read", "cat .tracker/inputs/spec > read.txt; test -e \"$HOME/ready\"");
    let sandbox = flow(&format!("inputs\n  spec: file\n{}", chain(&[read])));
    commit_all(sandbox.write("spec.md", "the spec"));
    let id = text(&json(&sandbox, &["run", "flow.dip", "--input", "spec=spec.md"], 1)["run_id"]);
    let new = json(&sandbox, &["rewind", &id, "Read"], 1);
    fs::write(sandbox.home().join("ready"), "").unwrap();
    assert_eq!(json(&sandbox, &["resume"], 0)["run_id"], new["run_id"]);
    assert_eq!(sandbox.read(&format!("{}/read.txt", text(&new["directory"]))), "the spec");
}

#[test]
fn isolated_branches_get_worktrees_of_their_own() {
    let fork = "parallel Fork -> A, B\n  params:\n    isolation: worktree\n\
                fan_in Join <- A, B\n  params:\n    merge: sequential\n\
                edges\n  Start -> Fork\n  A -> More\n  More -> Join\n  Join -> Done";
    let more = |word: &str| tool("More", &format!("echo {word} >> a.txt"));
    let nodes =
        tool("A", "echo one > a.txt; echo A >> \"$HOME/log\"") + &tool("B", "echo b > b.txt");
    let sandbox = flow(&format!("{nodes}{}{fork}", more("two")));
    commit_all(sandbox.write("edited.dip", source(&format!("{nodes}{}{fork}", more("three")))));
    let first = json(&sandbox, &["run", "flow.dip"], 0);
    let state = format!("{STATE}; git for-each-ref refs/heads/dip/{}", text(&first["run_id"]));
    let before = sh(&sandbox, &state);

    for (node, expected) in
        [("More", "one\nthree\nb\n"), ("Join", "one\ntwo\nb\n"), ("Done", "one\ntwo\nb\n")]
    {
        let directory = text(&rewind(&sandbox, &first, &[node, "edited.dip"]).json()["directory"]);
        assert_eq!(
            sh(&sandbox, &format!("cd {directory}; cat a.txt b.txt")),
            expected,
            "from {node}"
        );
    }
    assert_eq!(sh(&sandbox, "cat ~/log"), "A\n");
    assert_eq!(sh(&sandbox, &state), before);
}

#[test]
fn what_commands_keep_in_the_run_directory_is_as_it_was_even_without_git() {
    let count = "cd \"$TRACKER_RUN_DIR\"; mkdir -p bin; ln -sfn bin link; echo 'wc -l < n' > bin/count; \
                 chmod +x bin/count; echo >> n";
    let check = "cd \"$TRACKER_RUN_DIR\"; link/count >> ~/log; false";
    let sandbox = flow(&repair_loop(check, tool("Fix", count)));
    let id = run(&sandbox, 1);
    let output = sandbox.dip(&["rewind", &id, "Check@3"]).exits(1);
    assert_eq!(sh(&sandbox, "xargs < ~/log"), "1 2 3 2 3\n");
    assert!(!output.stderr.contains("not restored: "), "{output:?}");
}

#[test]
fn a_built_in_workflow_goes_from_a_failure_to_success_by_the_advice() {
    let model = ScriptedModel::answering(|seen| match &seen.items[..] {
        [prompt] if format!("{prompt:?}").contains("Make the file") => {
            Turn::call("bash", json!({ "command": "echo > fixed" }))
        }
        _ => Turn::text("STATUS: success"),
    });
    let sandbox = with_model(sandbox!(), &model);
    sandbox.dip(&["init", "fix-tests"]).exits(0);
    commit_all(&sandbox);
    sandbox.dip(&["run", "fix-tests.dip", "--param", "test=test -e fixed"]).exits(1);
    let command = text(&json(&sandbox, &["diagnose"], 1)["advice"][0]["command"]);
    assert!(command.ends_with(" Test@1 fix-tests.dip"), "{command}");

    let edited =
        sandbox.read("fix-tests.dip").replace("Make this project's", "Make the file, so that");
    sandbox.write("fix-tests.dip", edited);
    let summary = json(&sandbox, &command.split(' ').skip(1).collect::<Vec<_>>(), 0);
    assert!(PathBuf::from(text(&summary["directory"])).join("fixed").exists());
    assert!(!sandbox.path("fixed").exists());
}

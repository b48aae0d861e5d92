use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use dip_scripted_model::Turn;
use serde_json::json;

use crate::bench::{Bench, bash, done, read};

fn patch(bench: &Bench, body: &str) -> Result<String, String> {
    bench.call("apply_patch", json!({"patch": format!("*** Begin Patch\n{body}\n*** End Patch\n")}))
}

#[test]
fn unknown_tools_and_bad_arguments_are_errors_for_the_model() {
    let turn =
        Turn::call("fly", json!({})).and_call("read", json!({"path": 1})).and_raw_call("bash", "{");
    let run = Bench::new().run([turn, done()]);
    assert!(run.tool_ends().iter().all(|end| end.result.is_error));
    insta::assert_snapshot!(run.last().results().join("\n"));
}

#[test]
fn without_tool_access_no_tool_is_named_or_run() {
    let bench = Bench::new().with(|config| config.no_tools = true).set("spawn_agent", "true");
    let run = bench.run([bash("touch a"), done()]);
    assert!(run.requests.iter().all(|seen| seen.tools.is_empty() && seen.system.is_empty()));
    assert!(run.tool_ends()[0].result.is_error && !bench.path("a").exists());
}

#[test]
fn read_gives_ranges_and_keeps_the_head() {
    let bench =
        Bench::new().file("a", "1\n2\n3\n").file("long", format!("x{}", "é".repeat(30_000)));
    let range =
        |offset, limit| bench.call("read", json!({"path": "a", "offset": offset, "limit": limit}));
    assert_eq!(range(2, 1).unwrap(), "[lines 2-2 of 3]\n2\n");
    assert_eq!(range(3, 9).unwrap(), "[lines 3-3 of 3]\n3\n");
    assert!(range(4, 1).unwrap_err().contains("past the end"));
    let long = bench.call("read", json!({"path": "long"})).unwrap();
    assert!(long.starts_with("xé") && long.ends_with("é\n[10002 more bytes were dropped]"));
    bench.call("bash", json!({"command": "mkfifo pipe"})).unwrap();
    assert!(
        bench.call("read", json!({"path": "pipe"})).unwrap_err().contains("not a regular file")
    );
}

#[test]
fn paths_cannot_leave_the_working_directory() {
    let bench = Bench::new().file("../outside/secret", "s").file("real/a", "inside");
    symlink(bench.path("../outside"), bench.path("out")).unwrap();
    symlink(bench.path("../outside/new"), bench.path("dangling")).unwrap();
    symlink("real", bench.path("in")).unwrap();
    let absolute = bench.path("real/a").display().to_string();
    for path in
        ["../outside/secret", "real/../../outside/secret", "out/secret", "dangling", &absolute]
    {
        assert!(bench.call("read", json!({"path": path})).is_err(), "{path}");
        assert!(bench.call("write", json!({"path": path, "content": "x"})).is_err(), "{path}");
    }
    assert!(bench.call("glob", json!({"pattern": "out/*"})).is_err());
    assert_eq!(bench.call("glob", json!({"pattern": "**/secret"})).unwrap(), "No path matches.");
    assert_eq!(bench.call("grep_search", json!({"pattern": "^s$"})).unwrap(), "No line matches.");
    assert_eq!(bench.read("../outside/secret"), "s");
    assert_eq!(bench.call("read", json!({"path": "./in/a"})).unwrap(), "inside");
}

#[test]
fn edit_needs_exactly_one_match() {
    let bench = Bench::new().file("a", "one\ntwo\ntwo\n");
    let edit =
        |path, old| bench.call("edit", json!({"path": path, "old_string": old, "new_string": "1"}));
    assert!(edit("a", "two").unwrap_err().contains("2 times"));
    assert!(edit("a", "two\nthree").unwrap_err().ends_with("here:\n1: one\n2: two\n3: two"));
    assert!(edit("a", "four").unwrap_err().contains("begins:\n1: one"));
    assert!(edit("a", "").is_err() && edit("b", "x").is_err());
    edit("a", "one").unwrap();
    edit("new/b", "").unwrap();
    assert_eq!((bench.read("a"), bench.read("new/b")), ("1\ntwo\ntwo\n".into(), "1".into()));
}

#[test]
fn a_file_is_saved_again_the_way_it_was() {
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for saved in forms {
        let bench = Bench::new().file("a", saved("café\nb\nc\n"));
        fs::set_permissions(bench.path("a"), fs::Permissions::from_mode(0o750)).unwrap();
        assert_eq!(bench.call("read", json!({"path": "a"})).unwrap(), "café\nb\nc\n");
        assert_eq!(bench.call("grep_search", json!({"pattern": "^café$"})).unwrap(), "a:1:café");
        bench
            .call("edit", json!({"path": "a", "old_string": "é\nb", "new_string": "e\nB"}))
            .unwrap();
        patch(&bench, "*** Update File: a\n*** Move to: z\n@@\n B\n-c\n+C").unwrap();
        assert_eq!(fs::read(bench.path("z")).unwrap(), saved("cafe\nB\nC\n"));
        assert_eq!(fs::metadata(bench.path("z")).unwrap().permissions().mode() & 0o777, 0o750);
    }
    let latin = Bench::new().file("a", b"caf\xe9 x");
    let edit = latin.call("edit", json!({"path": "a", "old_string": "x", "new_string": "y"}));
    assert!(edit.unwrap_err().contains("would damage it"));
}

#[test]
fn a_patch_adds_updates_and_deletes() {
    let bench = Bench::new().file("a", "fn a\nx\n\nfn b\nx\nx").file("old", "");
    let body = "*** Add File: d/new\n+n\n*** Delete File: old\n*** Update File: a\n\
        @@\n x\n\n+gap\n@@ fn b\n-x\n+y\n@@\n-x\n+z\n*** End of File";
    assert_eq!(patch(&bench, body).unwrap(), "Added d/new.\nDeleted old.\nUpdated a.");
    assert_eq!(
        (bench.read("a"), bench.read("d/new")),
        ("fn a\nx\n\ngap\nfn b\ny\nz".into(), "n\n".into())
    );
    assert!(!bench.path("old").exists());
}

#[test]
fn a_patch_that_does_not_apply_changes_nothing() {
    let bench = Bench::new().file("a", "one two\n").file("b", "");
    let faults = [
        "*** Update File: a\n@@\n-one\n+1",
        "*** Update File: a\n@@\n?",
        "*** Update File: a\n*** Move to: b",
        "*** Add File: a\n+x",
        "*** Add File: new/below\n+x",
        "*** Delete File: gone",
        "*** Add File: ../out\n+x",
    ];
    let errors =
        faults.map(|fault| patch(&bench, &format!("*** Add File: new\n+n\n{fault}")).unwrap_err());
    assert!(!bench.path("new").exists());
    insta::assert_snapshot!(errors.join("\n"));
}

#[test]
fn a_patch_that_cannot_be_saved_is_taken_back() {
    let bench = Bench::new().file("a", "one\n").file("b", "");
    let sound = "*** Update File: a\n-one\n+1\n*** Delete File: b\n*** Add File: c\n+c";
    let error = patch(&bench, &format!("{sound}\n*** Add File: z/{}\n+z", "z".repeat(300)));
    assert!(error.unwrap_err().starts_with("Cannot write z/"));
    assert_eq!(std::fs::read_to_string(bench.path("a")).unwrap(), "one\n");
    assert!(bench.path("b").exists() && !bench.path("c").exists());
}

#[test]
fn glob_recurses_only_for_two_stars() {
    let bench = Bench::new().file("b.rs", "").file("src/a.rs", "").file("src/x/c.rs", "");
    let glob = |pattern| bench.call("glob", json!({"pattern": pattern})).unwrap();
    assert_eq!(glob("*.rs"), "b.rs");
    assert_eq!(glob("./src/*.rs"), "src/a.rs");
    assert_eq!(glob("**/*.rs"), "b.rs\nsrc/a.rs\nsrc/x/c.rs");
    assert_eq!(glob("src/a.rs"), "src/a.rs");
}

#[test]
fn grep_groups_context_and_counts_the_rest() {
    let bench = Bench::new()
        .file("a", "hit\nhit\n3\n4\n5\nhit\n")
        .file("binary", "hit\0")
        .file(".git/x", "hit")
        .file("node_modules/x", "hit")
        .file("many", "m\n".repeat(150));
    let grep = |arguments| bench.call("grep_search", arguments);
    let groups = grep(json!({"pattern": "hit", "context_lines": 1})).unwrap();
    assert_eq!(groups, "a:1:hit\na:2:hit\na-3-3\n--\na-5-5\na:6:hit");
    assert_eq!(grep(json!({"pattern": "hit", "path": ".git"})).unwrap(), ".git/x:1:hit");
    let many = grep(json!({"pattern": "m", "path": "many"})).unwrap();
    assert!(many.ends_with("many:100:m\n[the first 100 of 150 matches]"));
    assert!(grep(json!({"pattern": "("})).is_err());
}

#[test]
fn bash_fails_only_by_timeout_and_keeps_the_tail() {
    let bench = Bench::new();
    let run =
        |command, timeout| bench.call("bash", json!({"command": command, "timeout": timeout}));
    assert_eq!(run("echo a; echo b >&2; exit 3", 1e300).unwrap(), "a\n[stderr]\nb\n[exit code 3]");
    assert_eq!(run("echo so far; sleep 600", 1.0).unwrap_err(), "so far\n[timed out after 1s]");
    let long = run("yes | head -c 100000; printf end", 60.0).unwrap();
    assert!(long.starts_with("[70003 earlier bytes were dropped]") && long.ends_with("y\nend"));
}

#[test]
fn the_cache_serves_a_repeated_read_until_another_tool_runs() {
    let bench = Bench::new().file("a", "1").with(|config| config.settings.cache_tools = true);
    let path = bench.path("a");
    let turns =
        std::sync::Mutex::new([read("a"), read("a"), bash("true"), read("a"), done()].into_iter());
    let model = dip_scripted_model::ScriptedModel::answering(move |seen| {
        // Behind the session's back.
        fs::write(&path, seen.results().len().to_string()).unwrap();
        turns.lock().unwrap().next().unwrap()
    });
    assert_eq!(bench.against(model, Vec::new()).last().results(), ["0", "0", "[no output]", "3"]);
}

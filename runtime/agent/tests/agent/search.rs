use serde_json::json;

use crate::bench::Bench;

#[test]
fn glob_recurses_only_for_two_stars() {
    let bench = Bench::new().file("b.rs", "").file("src/a.rs", "").file("src/[id]/c.rs", "");
    let glob = |pattern| bench.call("glob", json!({"pattern": pattern})).unwrap();
    assert_eq!(glob("*.rs"), "b.rs");
    assert_eq!(glob("./src/*.rs"), "src/a.rs");
    assert_eq!(glob("**/*.rs"), "b.rs\nsrc/[id]/c.rs\nsrc/a.rs");
    assert_eq!(glob("src/a.rs"), "src/a.rs");
    assert_eq!(glob("src/[id]/*"), "src/[id]/c.rs");
    assert_eq!(glob("gone/*"), "No path matches.");
}

#[test]
fn grep_groups_context_and_counts_the_rest() {
    let bench = Bench::new()
        .file("a", "hit\nhit\n3\n4\n5\nhit\n")
        .file("src/b.rs", format!("hit{}", "x".repeat(100_000)))
        .file("many", "m\n".repeat(150));
    let grep = |arguments| bench.call("grep_search", arguments);
    let groups = grep(json!({"pattern": "(?i)HIT$", "context_lines": 1})).unwrap();
    assert_eq!(groups, "a:1:hit\na:2:hit\na-3-3\n--\na-5-5\na:6:hit");
    let wide = grep(json!({"pattern": "hit", "glob": "*.rs"})).unwrap();
    assert_eq!(wide, format!("src/b.rs:1:hit{}…", "x".repeat(397)));
    let many = grep(json!({"pattern": "m", "path": "many"})).unwrap();
    assert!(many.ends_with("many:100:m\n[the first 100 of 150 matches, in 1 files]"));
    assert!(grep(json!({"pattern": "("})).is_err());
}

#[test]
fn what_git_ignores_is_skipped_unless_it_is_named() {
    let sources = [".github/ci.yml", "src/build/plan.py", "src/debug.log"];
    let generated = [".git/HEAD", "target/deep/out.log", "venv/lib"];
    let ignoring =
        || Bench::new().file(".gitignore", "target/\n*.log\n").file("venv/.gitignore", "*");
    let bench = sources.iter().chain(&generated).fold(ignoring(), |it, path| it.file(path, "hit"));
    // Rules from outside the repository do not apply.
    let bench = bench.file("../.gitignore", "*").file("src/data", "hit\0");
    let grep = |path| bench.call("grep_search", json!({"pattern": "hit", "path": path})).unwrap();
    let glob = |pattern| bench.call("glob", json!({"pattern": pattern})).unwrap();
    let searches = ["", "src", "src/debug.log", "target", "venv", ".git"].map(grep);
    let listings = ["**/*.log", "target/**/*.log", ".*/*"].map(glob);
    insta::assert_snapshot!([searches.join("\n\n"), listings.join("\n\n")].join("\n\n\n"));

    let plain = ignoring().file("../.gitignore", "*").file("a", "hit").file("b.log", "hit");
    let found = plain.call("grep_search", json!({"pattern": "hit"})).unwrap();
    assert!(found.starts_with("a:1:hit\n[skipped as ignored by git: b.log"), "{found}");
}
